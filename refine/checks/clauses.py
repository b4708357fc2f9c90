"""Text cut into clauses, each with the headings over it. A draft and a candidate are cut in the same way."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from memories.text import sentences
from memories.text.small_words import NEGATION
from refine.checks.words import HAN, folded

_LABEL_END = re.compile(rf"{sentences.ENCLOSED}|(?P<end>:(?=\s|[\u3400-\u9fff])|：(?!\d))")
_ENDING = re.compile(r"(?:[。！；：]|(?<=[^\s./\\])[.!;:])\Z")
_BOLD = re.compile(r"`[^`]*`|(?<![A-Za-z0-9/*])\*\*(?=\w)([^*]{1,300})(?<![\s/])\*\*(?![A-Za-z0-9/*])")

MARKER = re.compile(
    r"\s*(?P<bullet>[-*+•·－](?:\s+|(?=[\u3400-\u9fff])))?"
    r"(?:[(（]?(?P<step>\d{1,3}|(?P<chapter>[一二三四五六七八九十]{1,2}))"
    r"(?:[)）]|[.．](?![\dA-Za-z])|、(?![\d一二三四五六七八九十]))\s*)?"
)
_HASHES = re.compile(r"(#{1,6})(?:\s+|(?=[\u3400-\u9fff]))(.+)")
_TITLE = re.compile(r"\*\*[^*]+\*\*[:：]?|【[^】]+】|\[[^\]]+\]|[A-Z'’]{2,}(?: [A-Z'’]+){0,2}|\W+")
_FEW_WORDS = re.compile(rf"[{HAN}]{{1,8}}|[A-Za-z'’]+(?: [A-Za-z'’]+){{0,2}}")
_RULER = re.compile(r"\s*([-=*_])\1{2,}\s*")
_FENCE = re.compile(r"\s*(?:- )?(?:```|~~~)[^`]*")

# A row stands over those that follow it with a higher rank. Markdown's headings have the ranks 1 to 6.
TITLE, PARAGRAPH, ITEM = 7, 8, 9
DEEPEST = 12
# An editor wraps no row that is shorter.
WRAPPED = 60


@dataclass(frozen=True, eq=False)
class Clause:
    """A sentence, or a part of one that a semicolon ends."""

    text: str
    # Outermost first. A label and the sentence that leads into a list are headings too.
    headings: tuple[str, ...]
    # The position of its row in the text, from 0.
    row: int
    # Its number in a numbered list.
    step: str = ""
    # In a paragraph after a list. Its writer may or may not have meant the list's heading for it.
    is_afterthought: bool = False

    @property
    def in_full(self) -> str:
        colons = (
            heading + ("：" if re.match(f"[{HAN}]", heading[-1]) else ": ") for heading in self.headings
        )
        return "".join((*colons, self.text))


@dataclass
class _Row:
    number: int
    rank: int
    text: str
    step: str
    is_item: bool
    is_block: bool
    after_gap: bool
    is_bare_label: bool = False

    @property
    def is_label(self) -> bool:
        return self.is_bare_label or self.text.endswith((":", "："))


def _bare(sentence: str) -> str:
    """Without the mark that ends it. A question mark stays, since a question is no order."""
    return _ENDING.sub("", sentence).strip() or sentence


def read(lines: Sequence[str], first: int = 0, labels: Collection[str] = ()) -> list[Clause]:
    """A few words that open a paragraph on a row of their own may be a label or a rule.

    They are a label if they only negate, or are among these labels, which are in lower case.
    """
    rows = _rows(lines, first)
    for row in rows:
        if row.rank == PARAGRAPH and row.after_gap and _FEW_WORDS.fullmatch(row.text):
            row.is_bare_label = row.text.lower() in labels or bool(NEGATION.fullmatch(folded(row.text)))
    is_afterthought = False
    found: list[Clause] = []
    above: list[tuple[_Row, str]] = []
    for at, row in enumerate(rows):
        while above and not _covers(above[-1][0], row, rows[at - 1]):
            above.pop()
        headings = tuple(heading for _, heading in above)
        texts = [row.text] if row.is_block or row.rank <= TITLE else sentences.stripped(row.text)
        if at + 1 < len(rows) and len(above) < DEEPEST and _covers(row, rows[at + 1], row):
            above.append((row, _bare(texts.pop())))
        follows_list = is_afterthought or (at > 0 and row.after_gap and rows[at - 1].is_item)
        is_afterthought = follows_list and row.rank == PARAGRAPH and not row.is_label
        label: tuple[str, ...] = ()
        for text in texts:
            found.append(Clause(_bare(text), (*headings, *label), row.number, row.step, is_afterthought))
            # In "Production: back up first. Ask me." the label stands over both sentences.
            if len(pieces := sentences.stripped(text, _LABEL_END)) > 1:
                label = (_bare(pieces[0]),)
    return found


def _covers(lead: _Row, row: _Row, previous: _Row) -> bool:
    """A row that ends in a colon also stands over its equals, up to a gap, a list's end or the next label."""
    if lead.is_block:
        return False
    if row.rank != lead.rank or lead.rank <= TITLE or not lead.is_label:
        return row.rank > lead.rank
    return previous is lead or not (row.is_label or row.after_gap or previous.rank > row.rank)


def _rows(lines: Sequence[str], first: int) -> list[_Row]:
    """A code block, a table and a wrapped sentence are each one row."""
    rows: list[_Row] = []
    is_fenced, after_gap = False, True
    for number, line in enumerate(lines, first):
        text, last = line.strip(), None if after_gap else rows[-1]
        if is_fenced or (last and last.is_block and text.startswith("|")):
            rows[-1].text += f"\n{text}"
            is_fenced = is_fenced and not _FENCE.fullmatch(line)
        elif _RULER.fullmatch(line):
            if last and last.rank == PARAGRAPH:
                last.rank = 1 if "=" in line else 2
        elif (row := _row(number, line, after_gap)).text:
            is_fenced = bool(_FENCE.fullmatch(line))
            if last and _continues(last, row):
                last.text += f" {row.text}"
            else:
                rows.append(row)
        after_gap = not (rows and (text or is_fenced))
    return rows


def _continues(last: _Row, row: _Row) -> bool:
    if row.is_item or row.is_block or last.is_block or min(last.rank, row.rank) <= TITLE:
        return False
    is_hanging = last.is_item and row.rank > last.rank and not last.is_label
    is_wrapped = len(last.text) > WRAPPED and last.text[-1].isalnum() and row.text[0].islower()
    return is_hanging or last.text.endswith((",", "，", "、")) or (is_wrapped and last.text[0].isupper())


def _row(number: int, line: str, after_gap: bool) -> _Row:
    marker = MARKER.match(line)
    assert marker
    text, step = line[marker.end() :].strip(), marker["step"] or ""
    is_item = bool(marker["bullet"] or step)
    is_block = bool(_FENCE.fullmatch(line)) or text.startswith("|")
    indent = len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
    if is_item or indent:
        # With no indent to tell, 一、 stands over 1., and 1. over a bullet.
        rank = ITEM + 3 * indent + (2 if marker["bullet"] or not step else 0 if marker["chapter"] else 1)
    elif heading := _HASHES.fullmatch(text):
        rank, text = len(heading[1]), heading[2]
    else:
        rank = TITLE if _TITLE.fullmatch(text) and not is_block else PARAGRAPH
    if not is_block:
        text = _BOLD.sub(lambda found: found[1] or found[0], text)
    return _Row(number, rank, text, step, is_item, is_block, after_gap)
