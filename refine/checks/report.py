"""Runs every check on a candidate."""

from collections.abc import Iterator
from dataclasses import dataclass

from refine.checks import coverage, facts, force, sheet
from refine.checks.alignment import Alignment
from refine.checks.clauses import Clause
from refine.checks.problems import Fault, Problem
from refine.checks.sheet import Line, Section, Sheet


@dataclass
class Report:
    problems: list[Problem]
    # Each clause of the draft, with the line that carries it.
    pairs: list[tuple[Clause, Line | None]]
    inferred: int


def _of_structure(candidate: Sheet) -> Iterator[Problem]:
    for section in Section:
        if section not in candidate.headings.values():
            yield Problem(Fault.MISSING_SECTION, section)
    for line in candidate.inferences:
        if not line.marked_inferred:
            yield Problem(Fault.UNMARKED, line.text, line=line)


def check(draft: str, text: str) -> Report:
    candidate = sheet.read(text)
    alignment = Alignment(draft, candidate.lines)
    problems = [*coverage.lost_clauses(alignment), *coverage.unsourced(alignment)]
    lost = {problem.clause for problem in problems}
    invented = {problem.line for problem in problems if problem.fault is Fault.UNSOURCED}
    pairs: list[tuple[Clause, Line | None]] = []
    for clause in alignment.clauses:
        if clause in lost:
            problems += [*force.of_lost_clause(clause), *facts.of_lost_clause(clause)]
            pairs.append((clause, None))
        elif clause in alignment.matches:
            problems += [*force.of_clause(clause, alignment), *facts.of_clause(clause, alignment)]
            pairs.append((clause, alignment.matches[clause].line))
    for part in alignment.parts:
        if part.line not in invented:
            problems += [*force.of_line(part, alignment), *facts.of_line(part, alignment)]
    problems += _of_structure(candidate)
    return Report(list(dict.fromkeys(problems)), pairs, len(candidate.inferences))
