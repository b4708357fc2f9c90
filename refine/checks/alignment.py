"""Which line of the candidate carries each clause of the draft, and which clause each line comes from."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from refine.checks import clauses, sheet
from refine.checks.clauses import Clause
from refine.checks.sheet import Line, Section
from refine.checks.tokens import folded

# How many of the likeliest matches are scored in full, which keeps the work linear in the draft's length.
SHORTLIST = 24


@dataclass(eq=False)
class Part:
    """A clause of the candidate."""

    clause: Clause
    line: Line
    # Every part of the same line.
    neighbours: list["Part"] = field(repr=False)
    # The clause of the draft that it is most like.
    source: Clause | None = None
    # The clauses of the draft for which it is the best match.
    carries: list[Clause] = field(default_factory=list, repr=False)


class Finder:
    """Finds the clauses that share the rarest words with another."""

    def __init__(self, among: Sequence[Clause]) -> None:
        self.holding: defaultdict[str, list[int]] = defaultdict(list)
        for position, clause in enumerate(among):
            for key in clause.keys:
                self.holding[key].append(position)

    def like(self, clause: Clause) -> list[int]:
        votes: defaultdict[int, float] = defaultdict(float)
        for key in sorted(clause.keys):
            positions = self.holding.get(key, ())
            if len(positions) <= SHORTLIST * 4:
                for position in positions:
                    votes[position] += 1 / len(positions)
        if not votes:
            held = [self.holding[key] for key in sorted(clause.keys) if key in self.holding]
            return min(held, key=len, default=[])[:SHORTLIST]
        return sorted(sorted(votes, key=votes.__getitem__, reverse=True)[:SHORTLIST])


class Alignment:
    def __init__(self, draft: str, lines: Sequence[Line]) -> None:
        self.draft = draft
        self.plain = folded(draft).lower()
        self.clauses = [
            clause
            for row in draft.splitlines()
            for clause in clauses.split(sheet.BULLET.sub("", row, count=1))
        ]
        # A draft may itself say how to tell that something is done. Then such notes are the user's words.
        with_notes = bool(sheet.NOTE.search(draft))
        self.parts = _parts((x for x in lines if x.is_rule), with_notes)
        self.guesses = _parts((x for x in lines if x.is_guess), with_notes)
        self.overview = _parts((x for x in lines if x.section == Section.OVERVIEW), with_notes)

        counts = Counter(key for clause in self.clauses for key in clause.keys)
        self._weights = {
            token.key: token.size / (1 + math.log(counts[token.key]))
            for clause in self.clauses
            for token in clause.content
        }
        self._contexts: dict[Clause, frozenset[str]] = {}
        self.matches = self.match(self.parts)
        for clause, part in self.matches.items():
            part.carries.append(clause)
        finder = Finder(self.clauses)
        self._derived: defaultdict[Clause, list[Part]] = defaultdict(list)
        for part in self.parts:
            likely = [self.clauses[position] for position in finder.like(part.clause)]
            part.source = max(likely, key=lambda clause: self.likeness(clause, part), default=None)
            if part.source:
                self._derived[part.source].append(part)

    @cached_property
    def draft_keys(self) -> frozenset[str]:
        return frozenset(self._weights)

    def weight(self, keys: Iterable[str]) -> float:
        """Words that the draft uses once tell its clauses apart, and count the most."""
        return math.fsum(self._weights.get(key, 0.5) for key in keys)

    def share(self, keys: frozenset[str], found: frozenset[str]) -> float:
        return self.weight(keys & found) / self.weight(keys) if keys else 0

    def context(self, clause: Clause) -> frozenset[str]:
        """The words of a clause's whole sentence."""
        if clause not in self._contexts:
            self._contexts[clause] = keys_of(clause.around)
        return self._contexts[clause]

    def likeness(self, clause: Clause, part: Part) -> float:
        other = part.clause
        shared = self.weight(clause.keys & other.keys)
        score = shared / self.weight(clause.keys) + shared / self.weight(other.keys)
        around, other_around = self.context(clause), self.context(other)
        score += 1.2 * len(around & other_around) / len(around | other_around)
        return score + 0.05 * (bool(clause.negations) == bool(other.negations))

    def match(self, parts: Sequence[Part]) -> dict[Clause, Part]:
        """The likeliest of these parts for each clause that shares a word with any."""
        finder = Finder([part.clause for part in parts])
        return {
            clause: max((parts[at] for at in likely), key=lambda part: self.likeness(clause, part))
            for clause in self.clauses
            if (likely := finder.like(clause))
        }

    def carriers(self, clause: Clause) -> list[Part]:
        """The parts of a clause's own line and of any other line made from it, the best match first."""
        if clause not in self.matches:
            return []
        best = self.matches[clause]
        found = [best, *self._derived[clause][:SHORTLIST]]
        return list(dict.fromkeys([*found, *(near for part in found for near in part.neighbours)]))


def sources(part: Part) -> list[Clause]:
    """The sentences of the draft that a part's line was made from."""
    found = (clause for near in part.neighbours for clause in (near.source, *near.carries[:3]) if clause)
    return list(dict.fromkeys(clause for source in found for clause in source.around))


def keys_of(several: Iterable[Clause]) -> frozenset[str]:
    return frozenset(key for clause in several for key in clause.keys)


def _parts(lines: Iterable[Line], with_notes: bool) -> list[Part]:
    parts: list[Part] = []
    for line in lines:
        cut = clauses.split(f"{line.text} {line.note}" if with_notes else line.text)
        made = [Part(clause, line, []) for clause in cut]
        for at, part in enumerate(made):
            part.neighbours = made[max(0, at - SHORTLIST // 2) : at + SHORTLIST // 2]
        parts += made
    return parts
