"""A candidate's text, read as five sections of lines."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import StrEnum

from refine.checks.tokens import folded


class Section(StrEnum):
    OVERVIEW = "overview"
    REQUIREMENTS = "requirements"
    PROHIBITIONS = "prohibitions"
    INFERRED = "inferred"
    UNSPECIFIED = "unspecified"


RULES = (Section.REQUIREMENTS, Section.PROHIBITIONS)
GUESSES = (Section.INFERRED, Section.UNSPECIFIED)

_TITLES = {
    Section.OVERVIEW: r"(requirements? )?(overview|summary)|(需求)?(概述|概览|概要|总览)",
    Section.REQUIREMENTS: r"(specific |detailed )?requirements|(具体|详细)?(要求|需求)",
    Section.PROHIBITIONS: r"prohibitions?( (and|&) \w+)?|禁止(事?项)?([与和及]\w\w)?",
    Section.INFERRED: r"inferred( additions?)?|inferences|推断(补充|内容)?",
    Section.UNSPECIFIED: r"unspecified( \w+)?|not specified|未(指定|说明|明确)\w{0,2}",
}
_HEADING = re.compile(
    r"[#*_【 ]*(?:[1-5一二三四五][.、)] ?)?[*_]*(?:"
    + "|".join(f"(?P<{section}>{title})" for section, title in _TITLES.items())
    + r")(?: ?\([^)]*\))?[*_】:# ]*",
    re.IGNORECASE,
)
LONGEST_HEADING = 80

BULLET = re.compile(
    r"\s*(?:[-*+]\s+(?:\[[ x]\]\s)?|[•·－①-⑳]|第[一二三四五六七八九十][，、：]"
    r"|[(（]?(?:\d{1,3}|[一二三四五六七八九十]{1,2}|[a-h](?=. ))(?:[.．](?!\d)|[)）、]))?\s*"
)
_INFERENCE_MARK = re.compile(r"[*_]{0,2}(?:inferred|推[断斷])[*_]{0,2} ?[:：]", re.IGNORECASE)
_NOTHING = re.compile(
    r"\W*(?:(?:none|nothing|n/a|no (?:explicit )?(?:prohibitions?|limits|requirements)"
    r"(?: (?:or|and) limits)?)"
    r"(?: (?:were|was))?(?: (?:stated|specified|given|listed|mentioned|identified|provided))?"
    r"(?: in the draft)?"
    r"|[暂暫]?[无無](?:明[确確]的?)?(?:禁止\w{0,5})?|(?:原文|草稿|用[户戶])中?(?:未|[没沒]有)\w{2,12})?\W*",
    re.IGNORECASE,
)
# How the detailed version says that a rule was followed.
NOTE = re.compile(
    r"\b(?:done when|done if|done means|how to (?:tell|check|verify)|you can tell|(?:met|satisfied) when)\b"
    r"|(?:^|(?<=[(.;—] )|(?<=\())(?:done|check|verify|verification|acceptance(?: criteria)?)[*_]{0,2}:"
    r"|(?:怎[么麼样樣]|如何)才?(?:算|判[断斷])|(?:[验驗]收|完成|判[断斷定]|[达達][成标標]|做到的?)(?:[标標][准準志]|方式)"
    r"|(?:[验驗]收|[验驗][证證]|做到\w{0,3}|[达達][标標])[*_]{0,2}[:：]",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Line:
    # Its position in the text, from 0.
    number: int
    section: Section | None
    # Without the bullet, and without the note that may follow.
    text: str
    note: str = ""
    indented: bool = False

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
    headings: dict[int, Section] = field(default_factory=dict)
    lines: list[Line] = field(default_factory=list)

    @property
    def inferences(self) -> list[Line]:
        return [x for x in self.lines if x.text and (x.section == Section.INFERRED or x.marked_inferred)]

    def without(self, numbers: Collection[int] = (), sections: Collection[Section] = ()) -> str:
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
            section = sheet.headings[number] = Section(str(heading.lastgroup))
            continue
        words = BULLET.sub("", row, count=1).strip()
        if len(words) <= LONGEST_HEADING and _NOTHING.fullmatch(words):
            continue
        if section in RULES and (note := NOTE.search(words)):
            rule = words[: note.start()].rstrip(" (（—–-*_")
            sheet.lines.append(Line(number, section, rule, words[note.start() :]))
        else:
            sheet.lines.append(Line(number, section, words, indented=row[0].isspace()))
    return sheet
