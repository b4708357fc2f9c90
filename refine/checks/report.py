"""Compares a candidate with its draft."""

from collections.abc import Iterator
from dataclasses import dataclass

from refine.checks import clauses, numbers, problems, sheet, verbatim, words
from refine.checks.alignment import Pair, align, likest
from refine.checks.clauses import Clause
from refine.checks.problems import Fault, Problem
from refine.checks.sheet import Line, Part, Sheet


@dataclass
class Report:
    # Every pair in the draft's order, with what is wrong in it.
    pairs: dict[Pair, list[Problem]]
    # Those of the pairs, and those of the sheet as a whole.
    problems: list[Problem]
    # The candidate's lines, by their position.
    lines: dict[int, Line]
    inferred: int

    @property
    def kept(self) -> int:
        return sum(len(pair.clauses) for pair in self.pairs if pair.same)

    @property
    def reworded(self) -> int:
        """Clauses that were left out count too."""
        return sum(len(pair.clauses) for pair in self.pairs if not pair.same)


def check(draft: str, text: str) -> Report:
    # The draft may be a sheet too, if it was adopted.
    candidate, earlier = sheet.read(text), sheet.read(draft)
    rules = candidate.clauses_of(_rule_lines(candidate, earlier))
    labels = {heading.lower() for rule in rules for heading in rule.headings}
    written = [c for c in clauses.read(earlier.rows, labels=labels) if c.row not in earlier.fillers]
    copied = verbatim.copies(written, rules, candidate)
    kept = set(verbatim.kept(written, rules, candidate, copied))
    pairs = align(written, rules, copied)

    for pair in pairs:
        pair.same = bool(pair.rules) and kept.issuperset(pair.rules)
    guesses = candidate.clauses_of([line for line in candidate.lines if line.is_guess])
    found: dict[Pair, list[Problem]] = {pair: [] for pair in pairs}
    rewordings = [pair for pair in pairs if not (pair.rules and pair.rules[0] in copied)]
    for pair, problem in _of_rewordings(rewordings, written, guesses):
        found[pair].append(problem)
    everything = [*(problem for own in found.values() for problem in own), *_of_sheet(candidate, draft)]
    lines = {line.number: line for line in candidate.lines}
    return Report(found, list(dict.fromkeys(everything)), lines, len(candidate.inferences))


def _rule_lines(candidate: Sheet, earlier: Sheet) -> list[Line]:
    """The overview, guesses and "Done when" notes are the model's own, unless the draft has them too."""
    known = "\n".join(earlier.rows).lower()
    carried = {(line.section, line.text) for line in earlier.lines}
    return [
        line
        for line in candidate.lines
        if (line.section, line.text) in carried
        or (line.is_rule and (not sheet.NOTE.match(line.text) or line.text.lower().rstrip(".。") in known))
    ]


def _of_rewordings(
    pairs: list[Pair], draft: list[Clause], guesses: list[Clause]
) -> Iterator[tuple[Pair, Problem]]:
    guessed = dict(likest([pair.clauses[0] for pair in pairs if not pair.rules], guesses, 3 / 4))
    pool = Pair([c for pair in pairs for c in pair.clauses], [rule for pair in pairs for rule in pair.rules])
    certain = problems.nowhere_else(draft, pool)
    draft_terms = words.terms("\n".join(clause.text for clause in pool.clauses))
    rule_terms = words.terms("\n".join(rule.text for rule in pool.rules))
    for pair in pairs:
        found = []
        if not pair.clauses:
            found = [Problem(Fault.UNSOURCED, r.text) for r in pair.rules if not sheet.NOTE.match(r.text)]
        elif pair.rules:
            found = [*problems.of_pair(pair, certain), *problems.of_phrases(pair, draft_terms, rule_terms)]
        elif not words.is_pleasantry((clause := pair.clauses[0]).text):
            fault = Fault.ONLY_INFERRED if clause in guessed else Fault.DROPPED
            found = [Problem(fault, clause.text), *problems.of_pair(pair, certain)]
        yield from ((pair, problem) for problem in dict.fromkeys(found))


def _of_sheet(candidate: Sheet, draft: str) -> Iterator[Problem]:
    for part in Part:
        if part not in candidate.headings.values():
            yield Problem(Fault.MISSING_SECTION, part)
    for line in candidate.inferences:
        if not line.marked_inferred:
            yield Problem(Fault.UNMARKED, line.text)
    # The overview is in the model's own words, but it is adopted too, so its measures must be the user's.
    overview = words.folded("\n".join(line.text for line in candidate.lines if line.section is Part.OVERVIEW))
    if measures := [found for found in numbers.read(overview) if found.unit and found.written[0].isdigit()]:
        values = {number.value for number in numbers.read(words.folded(draft))}
        yield from (
            Problem(Fault.NUMBER_ADDED, found.written) for found in measures if found.value not in values
        )
