"""What can be shown to have gone wrong in a rewording. The rest is left to the reader of its diff."""

import re
from collections.abc import Iterator, Sequence, Set
from enum import Enum, auto
from typing import NamedTuple

from memories.text.small_words import NEGATION
from refine.checks import names, numbers, words
from refine.checks.alignment import Pair, likest
from refine.checks.clauses import Clause
from refine.checks.words import folded, terms

_COMMA = re.compile(r",(?!\d)| (?=but |and (?:do ?n|never|no ))", re.IGNORECASE)
# With fewer terms, a phrase that is gone may have been filler.
SHORTEST_PHRASE = 4


class Fault(Enum):
    DROPPED = auto()
    ONLY_INFERRED = auto()
    NEGATION_LOST = auto()
    NEGATION_ADDED = auto()
    WEAKENED = auto()
    REVERSED = auto()
    NUMBER = auto()
    UNIT = auto()
    NAME = auto()
    NUMBER_ADDED = auto()
    NAME_ADDED = auto()
    UNSOURCED = auto()
    UNMARKED = auto()
    MISSING_SECTION = auto()


class Problem(NamedTuple):
    fault: Fault
    # The word, number, clause or section at fault.
    subject: str


class _Side(NamedTuple):
    """The folded text of one side of a pair. What a clause has may be found in the other side's headings."""

    own: list[str]
    whole: str

    @classmethod
    def of(cls, clauses: Sequence[Clause]) -> "_Side":
        texts = dict.fromkeys(text for clause in clauses for text in (*clause.headings, clause.text))
        return cls([folded(clause.text) for clause in clauses], folded("\n".join(texts)))


def nowhere_else(draft: Sequence[Clause], rewordings: Pair) -> set[Problem]:
    """The numbers and names that are in none of the rewordings, or nowhere in the draft."""
    before, after = _Side.of(rewordings.clauses), _Side.of(rewordings.rules)
    before = before._replace(whole=_Side.of(draft).whole)
    return {*_of_numbers(before, after), *_of_names(before, after)}


def of_pair(pair: Pair, certain: Set[Problem]) -> Iterator[Problem]:
    """For a pair that has a clause. If it has no rule, this names what is lost with the clause."""
    before, after = _Side.of(pair.clauses), _Side.of(pair.rules)
    for found in (list(_of_numbers(before, after)), list(_of_names(before, after))):
        # Pairing is a guess, so what turns up in another pair has only moved, unless it was replaced.
        is_replaced = len({problem.fault for problem in found}) > 1
        yield from (p for p in found if is_replaced or p.fault is Fault.UNIT or p in certain)
    yield from _of_strength(before.whole, after.whole)
    # "At least seven" may become "no fewer than seven", and the other way round.
    if words.limits(before.whole) or not words.limits(after.whole):
        yield from (Problem(Fault.NEGATION_LOST, word) for word in _unmatched(pair.clauses, pair.rules))
    if words.limits(after.whole) or not words.limits(before.whole):
        yield from (Problem(Fault.NEGATION_ADDED, word) for word in _unmatched(pair.rules, pair.clauses))


def _of_numbers(before: _Side, after: _Side) -> Iterator[Problem]:
    old, new = (numbers.read("\n".join(side.own)) for side in (before, after))
    old_units, new_units = (_units(numbers.read(side.whole)) for side in (before, after))
    lost = [number for number in old if number.value not in new_units]
    added = [number for number in new if number.value not in old_units]
    for fault, these, others in ((Fault.NUMBER, lost, added), (Fault.NUMBER_ADDED, added, lost)):
        yield from (Problem(fault, number.written) for number in these if others or not number.is_vague)
    for number in old:
        units = new_units.get(number.value, set()) - {""}
        if number.unit and units and number.unit not in units:
            yield Problem(Fault.UNIT, number.measure)


def _units(found: list[numbers.Number]) -> dict[str, set[str]]:
    units: dict[str, set[str]] = {}
    for number in found:
        units.setdefault(number.value, set()).add(number.unit)
    return units


def _of_names(before: _Side, after: _Side) -> Iterator[Problem]:
    old, new = (dict(found for text in side.own for found in names.read(text)) for side in (before, after))
    lost, added = names.missing(old, after.whole), names.missing(new, before.whole)
    yield from (Problem(Fault.NAME, name) for name in lost)
    # A corrected or spelt-out word may gain a capital, so a plain name is new only in place of another.
    yield from (Problem(Fault.NAME_ADDED, name) for name in added if new[name] or lost)


def _of_strength(before: str, after: str) -> Iterator[Problem]:
    # "Must not" is no firmer than "do not".
    for kind, text in (
        (words.OBLIGATION, re.sub(r"(?i)must (?=not|never)", "", before)),
        (words.ONLY, before),
    ):
        if (word := kind.search(text)) and not kind.search(after):
            yield Problem(Fault.WEAKENED, word[0])
    if (word := words.HEDGE.search(after)) and not words.HEDGE.search(before):
        firm = NEGATION.search(before) or words.OBLIGATION.search(before) or word
        yield Problem(Fault.WEAKENED, firm[0])
    for bound, opposite in ((words.AT_MOST, words.AT_LEAST), (words.AT_LEAST, words.AT_MOST)):
        is_turned = opposite.search(after) and not (opposite.search(before) or bound.search(after))
        if is_turned and (word := bound.search(before)):
            yield Problem(Fault.REVERSED, word[0])


def _phrases(side: Sequence[Clause]) -> dict[Clause, tuple[list[str], int]]:
    """The pieces between commas, each with its own negations and a count of all that may reach it."""
    found = {}
    for clause in side:
        above = [word for heading in clause.headings for word in NEGATION.findall(folded(heading))]
        reaching = len(above)
        above = [] if clause.is_afterthought else above
        for text in _COMMA.split(folded(clause.text)):
            own = NEGATION.findall(text)
            reaching += len(own)
            found[Clause(text.strip(), (), clause.row)] = (above + own, reaching)
            above = []
    return found


def _unmatched(side: Sequence[Clause], other_side: Sequence[Clause]) -> Iterator[str]:
    """A negation with no counterpart in the phrase that has the words which it governs."""
    phrases, others = _phrases(side), _phrases(other_side)
    total = sum(len(own) for own, _ in others.values())
    negated = terms(" ".join(NEGATION.split(other.text)[-1] for other in others if others[other][0]))
    counterparts = dict(likest([phrase for phrase, (own, _) in phrases.items() if own], list(others), 1 / 2))
    for phrase, (own, _) in phrases.items():
        if total < len({word.lower() for word in own}):
            yield own[0]
        elif (other := counterparts.get(phrase)) and not others[other][1]:
            # Of a run-on that was cut into lines, the likest line need not be the negated one.
            governed = terms(NEGATION.split(phrase.text)[-1])
            if governed and governed <= terms(other.text) and not governed <= negated:
                yield own[0]


def of_phrases(pair: Pair, draft_terms: Set[str], rule_terms: Set[str]) -> Iterator[Problem]:
    """A phrase that is gone or new, unless another took its place. The terms are those of all rewordings."""
    lost, added = _strangers(pair.clauses, pair.rules), _strangers(pair.rules, pair.clauses)
    if not (lost and added):
        yield from (Problem(Fault.DROPPED, text) for text in lost if not terms(text) <= rule_terms)
        yield from (Problem(Fault.UNSOURCED, text) for text in added if not terms(text) <= draft_terms)


def _strangers(side: Sequence[Clause], other_side: Sequence[Clause]) -> list[str]:
    known = terms(_Side.of(other_side).whole)
    phrases = ((phrase.text, terms(phrase.text)) for phrase in _phrases(side) if words.content(phrase.text))
    return [text for text, own in phrases if len(own) >= SHORTEST_PHRASE and own.isdisjoint(known)]
