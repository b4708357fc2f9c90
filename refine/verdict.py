"""What the checks found, put into words for the page, the admin and the command."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from django.utils.translation import gettext_lazy as _

from memories import diffing
from memories.text import has_words
from refine.checks.problems import Fault, Problem
from refine.checks.report import Report
from refine.checks.sheet import Section

# For each fault, its list in the command's JSON, and its sentence.
FAULTS = {
    Fault.NUMBER: ("missing_numbers", _("The number “%(subject)s” is missing or changed.")),
    Fault.NEGATION_LOST: ("missing_keywords", _("The negation “%(subject)s” is lost.")),
    Fault.WEAKENED: ("missing_keywords", _("The rule is weaker than you wrote it: see “%(subject)s”.")),
    Fault.MISSING_SECTION: ("missing_sections", _("The section “%(subject)s” is missing.")),
    Fault.DROPPED: ("dropped_clauses", _("“%(subject)s” is dropped, wholly or in part.")),
    Fault.ONLY_INFERRED: ("only_inferred", _("“%(subject)s” appears only among the model's guesses.")),
    Fault.NEGATION_ADDED: ("changed_rules", _("“%(subject)s” turns the rule around.")),
    Fault.REVERSED: ("changed_rules", _("The rule is turned around at “%(subject)s”.")),
    Fault.HARDENED: ("changed_rules", _("The rule is stricter than you wrote it: see “%(subject)s”.")),
    Fault.UNIT: ("changed_units", _("The unit in “%(subject)s” is changed.")),
    Fault.NAME: ("missing_names", _("The name, path or command “%(subject)s” is missing or changed.")),
    Fault.NUMBER_ADDED: ("added_numbers", _("The number “%(subject)s” is not yours.")),
    Fault.NAME_ADDED: ("added_names", _("The name, path or command “%(subject)s” is not yours.")),
    Fault.UNSOURCED: ("unsourced_requirements", _("“%(subject)s” has no source in your draft.")),
    Fault.UNMARKED: ("unmarked_inferences", _("“%(subject)s” is not marked as inferred.")),
}
SECTIONS = {
    Section.OVERVIEW: _("Overview"),
    Section.REQUIREMENTS: _("Requirements"),
    Section.PROHIBITIONS: _("Prohibitions and limits"),
    Section.INFERRED: _("Inferred additions"),
    Section.UNSPECIFIED: _("Unspecified"),
}


@dataclass
class Row:
    """Clauses of the draft beside the line that carries them."""

    clauses: list[str]
    line: str
    problems: list[str] = field(default_factory=list)

    def pieces(self) -> Iterator[tuple[str, bool]]:
        """The line, with the words that are the model's own set apart for the reader to judge."""
        for same, _removed, added in diffing.compare(" ".join(self.clauses), self.line):
            yield same, False
            yield (
                added,
                has_words(added) and added.strip(" .,`。，").lower() not in " ".join(self.clauses).lower(),
            )


def sentence(problem: Problem) -> str:
    is_section = problem.fault is Fault.MISSING_SECTION
    subject = SECTIONS[Section(problem.subject)] if is_section else problem.subject
    return FAULTS[problem.fault][1] % {"subject": subject}


def sentences(report: Report) -> list[str]:
    return list(dict.fromkeys(map(sentence, report.problems)))


def as_json(report: Report) -> dict[str, Any]:
    lists: dict[str, dict[str, None]] = {name: {} for name, _sentence in FAULTS.values()}
    for problem in report.problems:
        lists[FAULTS[problem.fault][0]][problem.subject] = None
    return {**{name: list(subjects) for name, subjects in lists.items()}, "inferred": report.inferred}


def rows(report: Report) -> list[Row]:
    """The draft in its own order, and then the lines at fault that carry none of it."""
    on_pair = defaultdict(list)
    paired = set(report.pairs)
    extra: dict[int, Row] = {}
    for problem in report.problems:
        if (problem.clause, problem.line) in paired:
            on_pair[problem.clause].append(sentence(problem))
        elif problem.line:
            clauses = [problem.clause.text] if problem.clause else []
            row = extra.setdefault(problem.line.number, Row(clauses, problem.line.text))
            row.problems.append(sentence(problem))
    table = []
    for line, pairs in groupby(report.pairs, lambda pair: pair[1]):
        carried = [clause for clause, _line in pairs]
        problems = dict.fromkeys(found for clause in carried for found in on_pair[clause])
        table.append(Row([clause.text for clause in carried], line.text if line else "", list(problems)))
    return [*table, *extra.values()]
