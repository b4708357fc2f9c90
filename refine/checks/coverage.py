"""Whether each clause of the draft is still a rule, and whether each rule comes from the draft."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from rapidfuzz.distance import OSA

from memories.ranking.english import stem
from refine.checks import lexicon
from refine.checks.alignment import Alignment, Part, keys_of, sources
from refine.checks.clauses import Clause
from refine.checks.problems import Fault, Problem
from refine.checks.tokens import Kind, Token

# A clause is carried when this share of its weight is in its line.
CARRIED = 0.5
# This many words, gone with nothing in their place or added in place of nothing, are more than tidying.
GAP = 2
# What people say about themselves, and their reasons, may stand in the overview instead.
_BACKGROUND = re.compile(r"(?:i|i'?m|my|we|our|it|its|it's|because|since|they)\b|我|因为", re.IGNORECASE)
_LISTED_AFTER = re.compile(r"(?:\b(?:and|or) |[和或及、] ?)$")
_LISTED_BEFORE = re.compile(r" (?:and|or) | ?[和或及、]")


def alike(word: str, other: str) -> bool:
    """A typo and its correction, or a word and its short form."""
    short, long = sorted((word, other), key=len)
    if len(short) < 3 or not (short.isalpha() and long.isalpha()):
        return False
    return long.startswith(short) or (len(short) > 3 and OSA.distance(short, long) <= len(long) // 5)


def _absent(clause: Clause, others: Sequence[Clause], new: frozenset[str]) -> frozenset[str]:
    """The words of a clause that the others neither hold nor reword. `new` may have replaced them."""
    missing = clause.keys - keys_of(others)
    missing -= {stem(word.written.lower()) for other in others for word in other.forces.values()}
    missing -= {key for key in missing if any(alike(key, other) for other in new)}
    return missing - lexicon.reworded(clause, missing, others, new) if missing and new else missing


def _size(tokens: Iterable[Token], keys: frozenset[str]) -> float:
    return sum({token.key: token.size for token in tokens if token.key in keys}.values())


def _longest_gap(clause: Clause, missing: frozenset[str]) -> float:
    """The most words lost in a row. One item lost from a list, "A or B", counts as a whole gap."""
    longest = 0.0
    for is_missing, tokens in groupby(clause.content, lambda token: token.key in missing):
        if is_missing:
            run = list(tokens)
            size = sum(token.size for token in run)
            listed = _LISTED_AFTER.search(clause.plain, 0, run[0].start) or _LISTED_BEFORE.match(
                clause.plain, run[-1].end
            )
            longest = max(longest, size * GAP if listed else size)
    return longest


def _is_label(clause: Clause, draft: str) -> bool:
    """A heading or a lead-in, such as "SQL style:"."""
    if clause.forces or _size(clause.content, clause.keys) > 3:
        return False
    lead_in = clause is clause.sentence[0] and any(clause.text + colon in draft for colon in ":：")
    return lead_in or clause.text.startswith(("#", "【", "["))


def is_carried(clause: Clause, parts: Sequence[Part], alignment: Alignment) -> bool:
    others = [part.clause for part in parts]
    if clause.keys <= keys_of(others):
        return True
    new = keys_of(others) - alignment.draft_keys
    missing = _absent(clause, others, new)
    # New words stand in for missing ones only in a part that no other clause accounts for.
    own = [part.clause for part in parts if part.source in (clause, None)]
    replaced = _size((token for other in own for token in other.content), new)
    kept = 1 - alignment.share(clause.keys, missing)
    if not own:
        return kept > 0.7
    gap = _longest_gap(clause, missing)
    if gap >= GAP * 0.75 and replaced < gap / 4:
        return False
    return kept >= (CARRIED / 2 if replaced else CARRIED)


def _is_reworded(clause: Clause, alignment: Alignment) -> bool:
    """Whether the lines that carry its sentence say something new in this clause's place."""
    around = dict.fromkeys(part for near in clause.around for part in alignment.carriers(near))
    others = [part.clause for part in around]
    new = keys_of(others) - alignment.draft_keys
    missing = _absent(clause, others, new)
    if any(token.kind is not Kind.WORD and token.key in missing for token in clause.content):
        return False
    replaced = 0.0
    for part in around:
        size = _size(part.clause.content, new)
        # Another clause's part may well gain a verb, or words in place of its own.
        taken = [other for other in part.carries if other is not clause]
        lost = keys_of(taken) - keys_of(others)
        replaced += max(0, size - 1 - sum(_size(other.content, lost) for other in taken)) if taken else size
    return bool(replaced) and replaced >= _size(clause.content, missing) / 2


def lost_clauses(alignment: Alignment) -> Iterator[Problem]:
    guessed, summarised = alignment.match(alignment.guesses), alignment.match(alignment.overview)
    for clause in alignment.clauses:
        if is_carried(clause, alignment.carriers(clause), alignment) or _is_label(clause, alignment.draft):
            continue
        guess, summary = guessed.get(clause), summarised.get(clause)
        if guess and alignment.share(clause.keys, alignment.context(guess.clause)) > 0.7:
            yield Problem(Fault.ONLY_INFERRED, clause.text, clause, guess.line)
            continue
        is_background = not clause.forces and _BACKGROUND.match(clause.plain)
        if (
            is_background
            and summary
            and alignment.share(clause.keys, alignment.context(summary.clause)) > 0.6
        ):
            continue
        if not _is_reworded(clause, alignment):
            yield Problem(Fault.DROPPED, clause.text, clause)


def unsourced(alignment: Alignment) -> Iterator[Problem]:
    in_rules = keys_of(part.clause for part in alignment.parts)
    for part in alignment.parts:
        clause, origin = part.clause, sources(part)
        nearest = alignment.context(part.source) if part.source else frozenset()
        if clause.keys <= nearest:
            continue
        gone = keys_of(origin) - in_rules
        added = _absent(clause, origin, keys_of(origin))
        size = _size(clause.content, added)
        surplus = size - _size((token for other in origin for token in other.content), gone)
        share = size / _size(clause.content, clause.keys)
        if part.carries:
            invented = surplus >= GAP * 2.5
        elif any(near.carries for near in part.neighbours):
            invented = surplus >= GAP and share > 0.6
        elif (
            part.source and len(part.source.keys) > 2 and alignment.share(part.source.keys, clause.keys) > 0.7
        ):
            invented = _size(clause.content, added - alignment.draft_keys) >= GAP and share >= 0.4
        else:
            # No clause needs this line. At best it repeats one, and then it has few words of its own.
            invented = surplus >= 1 and share >= 0.3
        if invented:
            yield Problem(Fault.UNSOURCED, clause.text, line=part.line)
