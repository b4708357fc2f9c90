"""Which line of the candidate carries each clause of the draft, and which clause each line comes from."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from rapidfuzz import fuzz

from refine.checks import clauses, runons, sheet
from refine.checks.clauses import Clause
from refine.checks.sheet import Line, Section
from refine.checks.tokens import Kind, Token, folded

# How many of the likeliest matches are scored in full, which keeps the work linear in the draft's length.
SHORTLIST = 24
# The share of a candidate's words that are its own, above which new words are no surprise.
FREE = 0.15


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

    def copies(self, clause: Clause) -> bool:
        """Whether it has no word of its own, so that whatever it lacks was left out, not reworded."""
        return self.clause.keys <= keys_of(clause.around)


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
            return min(held, key=len, default=[])[: SHORTLIST // 4]
        enough = max(votes.values()) / 3
        likely = [position for position, vote in votes.items() if vote >= enough]
        return sorted(sorted(likely, key=votes.__getitem__, reverse=True)[:SHORTLIST])


class Alignment:
    """`matches` leads from each clause to its likeliest part, and `Part.source` leads back.

    The two need not agree: a merged line carries several clauses, and a repeated rule has several parts.
    """

    def __init__(self, draft: str, lines: Sequence[Line]) -> None:
        self.draft = draft
        self.plain = folded(draft).lower()
        rows = [
            (sheet.BULLET.sub("", row, count=1), row.strip()) for row in draft.splitlines() if row.strip()
        ]
        split = clauses.split_list((text, text.strip() != row) for text, row in rows)
        self.clauses = [clause for found in split for clause in found]
        # A draft may itself say how to tell that something is done. Then such notes are the user's words.
        with_notes = bool(sheet.NOTE.search(draft))
        self.parts = _parts([line for line in lines if line.is_rule], with_notes)
        self.guesses = _parts([line for line in lines if line.is_guess], with_notes)
        self.overview = _parts([line for line in lines if line.section == Section.OVERVIEW], with_notes)

        self._align()
        if self._cut_run_ons():
            self._align()

    def _align(self) -> None:
        counts = Counter(key for clause in self.clauses for key in clause.keys)
        self._weights = {
            token.key: token.size / (1 + math.log(counts[token.key]))
            for clause in self.clauses
            for token in clause.content
        }
        self._contexts: dict[Clause, frozenset[str]] = {}
        self._derived: defaultdict[Clause, list[Part]] = defaultdict(list)
        finder = Finder(self.clauses)
        for part in self.parts:
            likely = [self.clauses[position] for position in finder.like(part.clause)]
            part.source = max(likely, key=lambda clause: self.likeness(clause, part), default=None)
            part.carries = []
            if part.source:
                self._derived[part.source].append(part)
        self.matches = self.match(self.parts)
        for clause, part in self.matches.items():
            part.carries.append(clause)

    def _cut_run_ons(self) -> bool:
        before, self.clauses = self.clauses, []
        for sentence in (clause.sentence for clause in before if clause.position == 0):
            pieces = []
            for clause in sentence:
                texts = runons.recut(clause, [part.clause for part in self._derived[clause]])
                pieces += [(text, clause.tokens if len(texts) == 1 else []) for text in texts]
            recut = clauses.sentence_of(pieces) if len(pieces) > len(sentence) else sentence
            recut[0].inherited = sentence[0].inherited
            self.clauses += recut
        return len(self.clauses) > len(before)

    @cached_property
    def uses(self) -> Counter[str]:
        return Counter(key for part in self.parts for key in part.clause.keys)

    @cached_property
    def rule_keys(self) -> frozenset[str]:
        return frozenset(self.uses)

    @cached_property
    def is_free(self) -> bool:
        """Whether the candidate puts the draft in its own words throughout, instead of keeping the user's."""
        new = [part for part in self.parts if part.clause.keys - self.draft_keys]
        # A line that carries nothing may be made up rather than reworded, so it counts half.
        reworded = (len({part.line for part in new}) + len({part.line for part in new if part.carries})) / 2
        return reworded >= 2 and len(self.rule_keys - self.draft_keys) > len(self.rule_keys) * FREE

    @cached_property
    def latin_words(self) -> str:
        """The draft's Latin words in order, each between spaces."""
        return f" {' '.join(re.findall('[a-z]+', self.plain))} "

    @cached_property
    def guessed(self) -> dict[Clause, Part]:
        return self.match(self.guesses)

    @cached_property
    def summarised(self) -> dict[Clause, Part]:
        return self.match(self.overview)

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
        if clause.keys == other.keys and bool(clause.negations) == bool(other.negations):
            score += 0.6
        # The small words count too: "if you can't run it" is not "unless you ran it".
        return score + fuzz.ratio(clause.plain, other.plain, processor=str.lower) / 100

    def _fit(self, clause: Clause, part: Part) -> float:
        """Between parts that are about as like it, a clause takes the one that was made from it."""
        return self.likeness(clause, part) + 0.4 * (part.source is clause)

    def match(self, parts: Sequence[Part]) -> dict[Clause, Part]:
        """The likeliest of these parts for each clause that shares a word with any."""
        finder = Finder([part.clause for part in parts])
        return {
            clause: max((parts[at] for at in likely), key=partial(self._fit, clause))
            for clause in self.clauses
            if (likely := finder.like(clause))
        }

    def carriers(self, clause: Clause) -> list[Part]:
        """The parts of a clause's own line and of any other line made from it, the best match first."""
        if clause not in self.matches:
            return []
        best = self.matches[clause]
        found = [best, *self._derived[clause][: SHORTLIST // 3]]
        parts = [*found, *(near for part in found for near in part.neighbours)]
        # A repeated part says nothing more, and would make the work quadratic.
        firsts = {part.clause.plain: part for part in reversed(parts)}
        return [firsts[text] for text in dict.fromkeys(part.clause.plain for part in parts)]

    def is_displaced(self, value: Token, clause: Clause) -> bool:
        """Whether a value survives in its line, while the part with its clause's words has another."""
        words = frozenset(token.key for token in clause.content if token.kind is Kind.WORD)
        shares = {part.clause: self.share(words, part.clause.keys) for part in self.carriers(clause)}
        closest = max(shares.values())
        return closest > 0.6 and all(
            value.key not in home.keys
            and any(token.kind is value.kind and token.key not in clause.keys for token in home.content)
            for home, share in shares.items()
            if share == closest
        )


def sources(part: Part) -> list[Clause]:
    """The sentences of the draft that a part's line was made from."""
    found = (clause for near in part.neighbours for clause in (near.source, *near.carries[:3]) if clause)
    return list(dict.fromkeys(clause for source in found for clause in source.around))


def keys_of(several: Iterable[Clause]) -> frozenset[str]:
    return frozenset(key for clause in several for key in clause.keys)


def forces_of(several: Iterable[Clause]) -> set[str]:
    return {force for clause in several for force in clause.forces}


def _parts(lines: list[Line], with_notes: bool) -> list[Part]:
    parts: list[Part] = []
    rows = ((f"{line.text} {line.note}" if with_notes else line.text, line.indented) for line in lines)
    for line, found in zip(lines, clauses.split_list(rows), strict=True):
        made = [Part(clause, line, []) for clause in found]
        for at, part in enumerate(made):
            part.neighbours = made[max(0, at - SHORTLIST // 2) : at + SHORTLIST // 2]
        parts += made
    return parts
