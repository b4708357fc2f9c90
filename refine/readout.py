"""What the checks found, put into words for the page, the admin and the command."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.utils.translation import gettext_lazy as _

from memories.text import diffs
from refine.checks.alignment import Pair
from refine.checks.problems import Fault, Problem
from refine.checks.report import Report
from refine.checks.sheet import Part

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
    Fault.UNIT: ("changed_units", _("The unit in “%(subject)s” is changed.")),
    Fault.NAME: ("missing_names", _("The name, path or command “%(subject)s” is missing or changed.")),
    Fault.NUMBER_ADDED: ("added_numbers", _("The number “%(subject)s” is not yours.")),
    Fault.NAME_ADDED: ("added_names", _("The name, path or command “%(subject)s” is not yours.")),
    Fault.UNSOURCED: ("unsourced_requirements", _("“%(subject)s” has no source in your draft.")),
    Fault.UNMARKED: ("unmarked_inferences", _("“%(subject)s” is not marked as inferred.")),
}
SECTIONS = {
    Part.OVERVIEW: _("Overview"),
    Part.REQUIREMENTS: _("Requirements"),
    Part.PROHIBITIONS: _("Prohibitions and limits"),
    Part.INFERRED: _("Inferred additions"),
    Part.UNSPECIFIED: _("Unspecified"),
}


@dataclass
class Row:
    """A pair as the page shows it, each side under its headings."""

    before: str
    after: str
    # The candidate's section, if that is the one for prohibitions.
    section: str
    problems: list[str]

    @cached_property
    def pieces(self) -> list[diffs.Piece]:
        """A capital at the start is not worth a mark."""
        is_capitalised = self.after[:1] == self.before[:1].upper()
        return diffs.compare(self.after[:1] + self.before[1:] if is_capitalised else self.before, self.after)

    @property
    def is_copy(self) -> bool:
        return not any(piece.removed or piece.added for piece in self.pieces)


def sentence(problem: Problem) -> str:
    is_section = problem.fault is Fault.MISSING_SECTION
    subject = SECTIONS[Part(problem.subject)] if is_section else problem.subject
    return FAULTS[problem.fault][1] % {"subject": subject}


def sentences(report: Report) -> list[str]:
    return list(dict.fromkeys(map(sentence, report.problems)))


def as_json(report: Report) -> dict[str, Any]:
    lists: dict[str, dict[str, None]] = {name: {} for name, _sentence in FAULTS.values()}
    for problem in report.problems:
        lists[FAULTS[problem.fault][0]][problem.subject] = None
    return {**{name: list(subjects) for name, subjects in lists.items()}, "inferred": report.inferred}


def tally(report: Report) -> str:
    counts = {"kept": report.kept, "reworded": report.reworded}
    if report.reworded:
        return _("%(kept)d kept word for word, %(reworded)d reworded: read these.") % counts
    return _("%(kept)d kept word for word, 0 reworded.") % counts


def rows(report: Report, *, same: bool) -> list[Row]:
    """In the draft's order, those with a problem first."""
    found = [_row(report, pair) for pair in report.pairs if pair.same == same]
    return sorted(found, key=lambda row: not row.problems)


def _row(report: Report, pair: Pair) -> Row:
    before, after = ("\n".join(clause.in_full for clause in side) for side in (pair.clauses, pair.rules))
    is_forbidden = any(report.lines[rule.row].section is Part.PROHIBITIONS for rule in pair.rules)
    section = str(SECTIONS[Part.PROHIBITIONS]) if is_forbidden else ""
    return Row(before, after, section, [sentence(problem) for problem in report.pairs[pair]])


def alignment(report: Report) -> list[dict[str, Any]]:
    """For the command's JSON: each clause of the draft, with the lines that carry it."""
    entries = []
    for pair in report.pairs:
        lines = [report.lines[row].text for row in dict.fromkeys(rule.row for rule in pair.rules)]
        carried = {"line": lines[0] if lines else None, "lines": lines, "same": pair.same}
        entries += [{"clause": c.text, "headings": list(c.headings), **carried} for c in pair.clauses]
    return entries
