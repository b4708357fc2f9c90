"""A candidate's text, read as five sections of lines."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise

from refine.checks import clauses
from refine.checks.words import folded


class Part(StrEnum):
    """One of the five sections."""

    OVERVIEW = "overview"
    REQUIREMENTS = "requirements"
    PROHIBITIONS = "prohibitions"
    INFERRED = "inferred"
    UNSPECIFIED = "unspecified"


RULES = (Part.REQUIREMENTS, Part.PROHIBITIONS)
GUESSES = (Part.INFERRED, Part.UNSPECIFIED)

_TITLES = {
    Part.OVERVIEW: r"(requirements? )?(overview|summary)|(需求)?(概述|概览|概要|总览)",
    Part.REQUIREMENTS: r"(specific |detailed )?requirements|(具体|详细)?(要求|需求)",
    Part.PROHIBITIONS: r"prohibitions?( (and|&) \w+)?|禁止(事?项)?([与和及]\w\w)?",
    Part.INFERRED: r"inferred( additions?)?|inferences|推断(补充|内容)?",
    Part.UNSPECIFIED: r"unspecified( \w+)?|not specified|未(指定|说明|明确)\w{0,2}",
}
_HEADING = re.compile(
    r"[#*_【 ]*(?:[1-5一二三四五][.、)] ?)?[*_]*(?:"
    + "|".join(f"(?P<{section}>{title})" for section, title in _TITLES.items())
    + r")(?: ?\([^)]*\))?[*_】:# ]*",
    re.IGNORECASE,
)
LONGEST_HEADING = 80

_INFERENCE_MARK = re.compile(r"[*_]{0,2}(?:inferred|推[断斷])[*_]{0,2} ?[:：]", re.IGNORECASE)
_NOTHING = re.compile(
    r"[(（*_]*(?:(?:none|nothing|n/a|no (?:explicit )?(?:prohibitions?|limits|requirements)"
    r"(?: (?:or|and) limits)?)"
    r"(?: (?:were|was))?(?: (?:stated|specified|given|listed|mentioned|identified|provided))?"
    r"(?: in the draft)?"
    r"|[暂暫]?[无無](?:明[确確]的?)?(?:禁止\w{0,5})?|(?:原文|草稿|用[户戶])中?(?:未|[没沒]有)(?:提|[说說]明|明[确確])\w{0,12})?[)）*_.。]*",
    re.IGNORECASE,
)
# How the detailed version says that a rule was followed.
NOTE = re.compile(r"[(（*_]{0,3}(?:done when|怎[么麼]算做到|[验驗]收[:：])", re.IGNORECASE)


@dataclass(frozen=True)
class Line:
    # Its position in the text, from 0.
    number: int
    section: Part | None
    # Without the bullet.
    text: str

    @property
    def marked_inferred(self) -> bool:
        return bool(_INFERENCE_MARK.match(self.text))

    @property
    def is_guess(self) -> bool:
        return self.section in GUESSES or self.marked_inferred

    @property
    def is_rule(self) -> bool:
        # Text before any heading counts too, so that a reply with no sections is still compared.
        return self.section in (*RULES, None) and not self.marked_inferred


@dataclass
class Sheet:
    rows: list[str]
    headings: dict[int, Part] = field(default_factory=dict)
    lines: list[Line] = field(default_factory=list)
    # The rows of a section that only say "None".
    fillers: set[int] = field(default_factory=set)

    @property
    def inferences(self) -> list[Line]:
        return [x for x in self.lines if x.section == Part.INFERRED or x.marked_inferred]

    def title_over(self, number: int) -> str:
        starts = [start for start in self.headings if start < number]
        return self.rows[starts[-1]].strip("#* ") if starts else ""

    def clauses_of(self, lines: Collection[Line]) -> list[clauses.Clause]:
        """Section by section, so that no heading reaches into the next."""
        kept = {line.number for line in lines}
        rows = [row if number in kept else "" for number, row in enumerate(self.rows)]
        edges = [0, *self.headings, len(rows)]
        return [clause for start, end in pairwise(edges) for clause in clauses.read(rows[start:end], start)]

    def without(self, numbers: Collection[int] = (), sections: Collection[Part] = ()) -> str:
        """The text less those lines and sections, and less any heading that is left with nothing."""
        kept = {x.number for x in self.lines if x.number not in numbers and x.section not in sections}
        filled = {x.section for x in self.lines if x.number in kept}
        gone = {x.number for x in self.lines} - kept
        rows, section = [], None
        for number, row in enumerate(self.rows):
            section = self.headings.get(number, section)
            if section in filled and number not in gone:
                rows.append(row)
        return "\n".join(rows).strip()


def read(text: str) -> Sheet:
    sheet = Sheet(text.splitlines())
    section = None
    for number, row in enumerate(sheet.rows):
        if len(row) <= LONGEST_HEADING and (heading := _HEADING.fullmatch(folded(row).strip())):
            section = sheet.headings[number] = Part(str(heading.lastgroup))
            continue
        words = clauses.MARKER.sub("", row, count=1).strip()
        if len(words) > LONGEST_HEADING or not _NOTHING.fullmatch(words):
            sheet.lines.append(Line(number, section, words))
        elif section:
            sheet.fillers.add(number)
    return sheet
