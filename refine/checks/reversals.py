"""Rules that were turned around with no negation: by an opposite word, or by two things changing places."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache
from itertools import combinations

from refine.checks import vocabulary
from refine.checks.alignment import Alignment, Part
from refine.checks.clauses import Clause
from refine.checks.problems import Fault, Problem
from refine.checks.tokens import HAN, UNITS, Token, tokenize

LONGEST_COMPARED = 60
_WORD = re.compile(rf"[{HAN}]|[^\W{HAN}]+")
_ARTICLES = frozenset({"a", "an", "the", "了"})
# Around these, the order does not matter.
_SYMMETRIC = frozenset(
    {"and", "or", "nor", "is", "are", "和", "或", "与", "及", "者", "跟", "是", "也", "并"}
)


def _spelled(words: list[str]) -> str:
    return (" " if words[0].isascii() else "").join(words)


@cache
def _alternatives() -> dict[tuple[str, ...], set[tuple[int, int]]]:
    """The rows and columns in OPPOSITES of each word, by the keys of its tokens."""
    places: dict[tuple[str, ...], set[tuple[int, int]]] = {}
    for row, line in enumerate(vocabulary.OPPOSITES.strip().splitlines()):
        for column, spellings in enumerate(line.split()):
            for word in spellings.split("/"):
                places.setdefault(tuple(token.key for token in tokenize(word)), set()).add((row, column))
    return places


def _choices(tokens: list[Token], start: int, end: int) -> dict[tuple[int, int], str]:
    spans = [tokens[at : at + 1] for at in range(start, end)]
    spans += [tokens[at : at + 2] for at in range(max(0, start - 1), end)]
    return {
        place: _spelled([token.written for token in span])
        for span in spans
        for place in _alternatives().get(tuple(token.key for token in span), ())
    }


def _replaced(source: Clause, clause: Clause) -> Iterator[tuple[Fault, str]]:
    """Words that gave way to their opposite or to another unit, among words that stayed where they were."""
    before, after = source.content[:LONGEST_COMPARED], clause.content[:LONGEST_COMPARED]
    matcher = SequenceMatcher(None, [token.key for token in before], [token.key for token in after])
    for edit, start, end, other_start, other_end in matcher.get_opcodes():
        if edit != "replace":
            continue
        old, new = _choices(before, start, end), _choices(after, other_start, other_end)
        for (row, column), word in old.items():
            if (row, column) not in new and any(row == other_row for other_row, _ in new):
                yield Fault.REVERSED, word
        was, now = before[start], after[other_start]
        if not was.is_han and len({UNITS.get(t.written.lower()) for t in (was, now)} - {None}) == 2:
            yield Fault.UNIT, was.written


def _words(clause: Clause) -> list[str]:
    return [word for word in _WORD.findall(clause.plain.lower()) if word not in _ARTICLES]


def _exchanged(carried: list[Clause], parts: list[Clause], edits: int) -> Iterator[str]:
    """The first of two things that changed places around words that did not: "A before B", "B before A"."""
    clauses = [_words(clause) for clause in carried]
    before = [word for words in clauses for word in words]
    after = [word for part in parts for word in _words(part)]
    shared = set(before) & set(after)
    if len({*before, *after} - shared - vocabulary.STOP_WORDS - vocabulary.STOP_CHARACTERS) > edits:
        return
    before, after = ([word for word in words if word in shared] for words in (before, after))
    if before == after or sorted(before) != sorted(after) or len(before) > LONGEST_COMPARED:
        return
    whole_clauses = [[word for word in words if word in shared] for words in clauses]
    differing = [at for at, pair in enumerate(zip(before, after, strict=True)) if pair[0] != pair[1]]
    start, end = differing[0], differing[-1] + 1
    for left, right in combinations(range(start + 1, end), 2):
        first, middle, last = before[start:left], before[left:right], before[right:end]
        if after[start:end] == last + middle + first and not _SYMMETRIC.issuperset(middle):
            is_meaningless = any(all(w in vocabulary.STOP_WORDS for w in side) for side in (first, last))
            if not (is_meaningless or (first in whole_clauses and last in whole_clauses)):
                yield _spelled(first)
                return


def of_part(part: Part, alignment: Alignment) -> Iterator[Problem]:
    source, clause = part.source, part.clause
    if source is None:
        return
    found: list[str] = []
    if source.keys != clause.keys and (source in part.carries or not clause.keys <= alignment.draft_keys):
        for fault, word in _replaced(source, clause):
            yield Problem(fault, word, source, part.line)
    # Where other words changed too, they may be why the order did.
    edits = 1 if alignment.is_free else 3
    if part.carries:
        found += _exchanged(part.carries, [clause], edits)
    if part is part.neighbours[0] and len(part.neighbours) > 1:
        carried = [c for c in source.around if any(c in near.carries for near in part.neighbours)]
        found += _exchanged(carried, [near.clause for near in part.neighbours], edits)
    for words in found:
        yield Problem(Fault.REVERSED, words, source, part.line)
