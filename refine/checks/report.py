"""Runs every check on a candidate."""

from collections.abc import Iterator
from dataclasses import dataclass

from refine.checks import coverage, figures, names, negations, reversals, sheet, strength
from refine.checks.alignment import Alignment
from refine.checks.clauses import Clause
from refine.checks.forces import FIRM, Force
from refine.checks.problems import Fault, Problem
from refine.checks.sheet import Line, Section, Sheet
from refine.checks.tokens import Kind

# What became of a clause of the draft, and what a part of the candidate has of its own.
CLAUSE_CHECKS = (negations.of_clause, strength.of_clause, figures.of_clause, names.of_clause)
PART_CHECKS = (negations.of_part, strength.of_part, reversals.of_part, figures.of_part, names.of_part)


@dataclass
class Report:
    problems: list[Problem]
    # Each clause of the draft, with the line that carries it.
    pairs: list[tuple[Clause, Line | None]]
    inferred: int


def check(draft: str, text: str) -> Report:
    candidate = sheet.read(text)
    alignment = Alignment(draft, candidate.lines)
    places = {clause: coverage.locate(clause, alignment) for clause in alignment.clauses}
    unsourced = dict.fromkeys(part for part in alignment.parts if coverage.is_unsourced(part, alignment))
    dropped = [c for c, (_, problem) in places.items() if problem and problem.fault is Fault.DROPPED]
    stand_ins = coverage.stand_ins(dropped, unsourced, alignment)

    problems: list[Problem] = []
    for clause, (line, problem) in places.items():
        if clause in stand_ins:
            continue
        problems += [problem] if problem else []
        if line and line.is_rule and clause in alignment.matches:
            problems += [found for run in CLAUSE_CHECKS for found in run(clause, alignment)]
        elif problem:
            problems += _lost_with(clause, line)
    for part in alignment.parts:
        if part not in unsourced:
            problems += [found for run in PART_CHECKS for found in run(part, alignment)]
        elif part.line not in stand_ins.values():
            problems.append(Problem(Fault.UNSOURCED, part.clause.text, line=part.line))
    pairs = [(clause, stand_ins.get(clause, line)) for clause, (line, _) in places.items()]
    problems += _of_overview(alignment)
    problems += _of_structure(candidate)
    return Report(list(dict.fromkeys(problems)), pairs, len(candidate.inferences))


def _lost_with(clause: Clause, line: Line | None) -> Iterator[Problem]:
    """What goes missing from the rules along with a whole clause."""
    for token in clause.tokens:
        if figures.is_figure(token):
            yield Problem(Fault.NUMBER, token.written, clause, line)
        elif token.kind is Kind.CODE:
            yield Problem(Fault.NAME, token.written, clause, line)
        elif token.kind is Kind.FORCE and token.key in (*FIRM, Force.MUST, Force.ONLY):
            fault = Fault.NEGATION_LOST if token.key in FIRM else Fault.WEAKENED
            yield Problem(fault, token.written, clause, line)


def _of_overview(alignment: Alignment) -> Iterator[Problem]:
    """The overview is in the model's own words, but it is adopted too, so its figures must be the user's."""
    for part in alignment.overview:
        for token in part.clause.content:
            is_measure = token.kind is Kind.NUMBER and token.unit and token.written[0].isdigit()
            if is_measure and not figures.is_in_draft(token, alignment):
                yield Problem(Fault.NUMBER_ADDED, token.written, line=part.line)


def _of_structure(candidate: Sheet) -> Iterator[Problem]:
    for section in Section:
        if section not in candidate.headings.values():
            yield Problem(Fault.MISSING_SECTION, section)
    for line in candidate.inferences:
        if not line.marked_inferred:
            yield Problem(Fault.UNMARKED, line.text, line=line)
