"""Whether each clause of the draft is still a rule, and whether each rule comes from the draft."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from memories.ranking.english import stem
from refine.checks import asides, lexicon
from refine.checks.alignment import Alignment, Part, keys_of, sources
from refine.checks.clauses import Clause
from refine.checks.problems import Fault, Problem
from refine.checks.sheet import Line
from refine.checks.tokens import Kind, Token

# A clause is carried when this share of its weight is in its line.
CARRIED = 0.5
# This many words, gone with nothing in their place or added in place of nothing, are more than tidying.
GAP = 2
_JOINED_BEFORE = re.compile(r"(?:\b(?:and|or) |[和或及、] ?)$")
_JOINED_AFTER = re.compile(r" (?:and|or) | ?[和或及、]")


def _absent(clause: Clause, others: Sequence[Clause], new: frozenset[str]) -> frozenset[str]:
    """The words of a clause that the others lack. `new` may hold them in another spelling."""
    missing = clause.keys - keys_of(others)
    missing -= {stem(word.written.lower()) for other in others for word in other.forces.values()}
    return frozenset(key for key in missing if not any(lexicon.alike(key, other) for other in new))


def _is_exact(token: Token) -> bool:
    return token.kind is not Kind.WORD and token.key not in ("0", "1")


def _gaps(clause: Clause, missing: frozenset[str]) -> list[list[Token]]:
    runs = groupby(clause.content, lambda token: token.key in missing)
    return [list(tokens) for is_missing, tokens in runs if is_missing]


def _is_list_item(gap: list[Token], clause: Clause) -> bool:
    """Whether it is the whole of A or of B in "A or B", which matters however short it is."""
    if sum(token.size for token in gap) < 1:
        return False
    start, end = gap[0].start, gap[-1].end
    is_last = gap[-1] is clause.content[-1] and gap[0] is not clause.content[0]
    before = _JOINED_BEFORE.search(clause.plain, max(0, start - 6), start)
    return bool(_JOINED_AFTER.match(clause.plain, end) or (before and (is_last or "and" not in before[0])))


def _is_borrowed(clause: Clause, part: Part) -> bool:
    """Whether its words are in a line only because another sentence, which says more, has them too."""
    source = part.source
    if (
        source is None
        or part.clause.keys <= clause.keys
        or any(
            c.sentence is clause.sentence for near in part.neighbours for c in near.carries if c is not clause
        )
    ):
        return False
    is_repeat = len(source.keys - clause.keys) <= len(clause.keys) / 2
    return source is not clause and clause.keys & part.clause.keys <= source.keys and not is_repeat


def _is_carried(clause: Clause, parts: Sequence[Part], alignment: Alignment) -> bool:
    others = [part.clause for part in parts]
    if not parts or _is_borrowed(clause, parts[0]):
        return False
    if clause.keys <= keys_of(others):
        return True
    new = keys_of(others) - alignment.draft_keys
    missing = _absent(clause, others, new)
    merged = clause.around if alignment.is_free else ()
    # New words stand in for missing ones only in a part that no other clause accounts for.
    own = [part.clause for part in parts if part.source in (clause, None) or part.source in merged]
    replaced = sum(other.size(new) for other in own)
    kept = 1 - alignment.share(clause.keys, missing)
    if not own:
        return kept > 0.7
    for gap in _gaps(clause, missing):
        size = sum(token.size for token in gap)
        if (_is_list_item(gap, clause) and replaced < 0.5) or (
            size >= 1.5 and replaced < size / 4 and kept < 0.8
        ):
            return False
    return kept >= (CARRIED / 2 if replaced else CARRIED)


def _is_reworded(clause: Clause, alignment: Alignment) -> bool:
    """Whether the lines that carry its sentence say something new in this clause's place."""
    around = dict.fromkeys(part for near in clause.around for part in alignment.carriers(near))
    others = [part.clause for part in around]
    new = keys_of(others) - alignment.draft_keys
    missing = _absent(clause, others, new)
    if any(_is_exact(token) and token.key in missing for token in clause.content):
        return False
    replaced = 0.0
    for part in around:
        size = part.clause.size(new)
        # Another clause's part may well gain a verb, or words in place of its own.
        taken = [other for other in part.carries if other is not clause]
        lost = keys_of(taken) - keys_of(others)
        replaced += (
            max(0, size - (not alignment.is_free) - sum(other.size(lost) for other in taken))
            if taken
            else size
        )
    return bool(replaced) and replaced >= clause.size(missing) / 2


def locate(clause: Clause, alignment: Alignment) -> tuple[Line | None, Problem | None]:
    """The line that holds a clause, and what is wrong if that is not as a whole rule."""
    parts = alignment.carriers(clause)
    if _is_carried(clause, parts, alignment):
        return parts[0].line, None
    if asides.is_aside(clause, alignment):
        return None, None

    def held_by(part: Part) -> float:
        return alignment.share(clause.keys, alignment.context(part.clause))

    if (guess := alignment.guessed.get(clause)) and held_by(guess) > max([0.7, *map(held_by, parts[:1])]):
        return guess.line, Problem(Fault.ONLY_INFERRED, clause.text, clause, guess.line)
    # An editor moves the opening words, which say who is writing, to the overview.
    opens = alignment.is_free and not clause.forces and clause.sentence is alignment.clauses[0].sentence
    if opens and (summary := alignment.summarised.get(clause)) and held_by(summary) > 0.4:
        return summary.line, None
    line = parts[0].line if parts and parts[0].source is clause else None
    if _is_reworded(clause, alignment) or (alignment.is_free and line):
        around = (part.line for near in clause.around for part in alignment.carriers(near))
        return (parts[0].line if parts else next(around, None)), None
    return line, Problem(Fault.DROPPED, clause.text, clause, line)


def stand_ins(dropped: list[Clause], unsourced: Iterable[Part], alignment: Alignment) -> dict[Clause, Line]:
    """Among free wording, a clause with no line and a line with no clause are one thing said in two ways."""
    held = alignment.rule_keys
    wordy = (c for c in dropped if all(token.key in held for token in filter(_is_exact, c.content)))
    lines = dict.fromkeys(part.line for part in unsourced)
    return dict(zip(wordy, lines, strict=False)) if alignment.is_free else {}


def _is_foreign(part: Part, alignment: Alignment) -> bool:
    """Among free wording, only a line that is mostly new, and that no clause needs, stands out."""
    if any(near.carries for near in part.neighbours):
        return False
    origin, line = sources(part), [near.clause for near in part.neighbours]
    # It says a rule again, or it alone holds a word of the draft.
    if any(
        (len(c.keys) > 2 or any(map(_is_exact, c.content))) and alignment.share(c.keys, keys_of(line)) > 0.7
        for c in origin
    ):
        return False
    if alignment.weight(key for key in keys_of(line) & keys_of(origin) if alignment.uses[key] == 1) >= 1:
        return False
    added = sum(clause.size(_absent(clause, origin, keys_of(origin))) for clause in line)
    return added >= 1.5 and added / sum(clause.size(clause.keys) for clause in line) >= CARRIED


def is_unsourced(part: Part, alignment: Alignment) -> bool:
    clause, source = part.clause, part.source
    if source and clause.keys <= alignment.context(source):
        return False
    if alignment.is_free:
        return _is_foreign(part, alignment)
    origin = sources(part)
    added = _absent(clause, origin, keys_of(origin))
    size = clause.size(added)
    gone = keys_of(origin) - alignment.rule_keys
    surplus = size - sum(other.size(gone) for other in origin)
    share = size / clause.size(clause.keys)
    if part.carries:
        return surplus - clause.size(added & alignment.draft_keys) >= GAP * 2.5
    if any(near.carries for near in part.neighbours):
        return surplus >= GAP and share > 0.6
    # No clause needs this line. At best it repeats one, and then it has few words of its own.
    if source and len(source.keys) > 2 and alignment.share(source.keys, clause.keys) > 0.7:
        return clause.size(added - alignment.draft_keys) >= GAP and share >= 0.4
    return surplus >= 1 and share >= 0.3
