"""Cuts Markdown or plain text into headings, list items, paragraphs and code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from textwrap import dedent

from markdown_it import MarkdownIt

from memories.text import has_words

_BULLET = re.compile(
    r"\s*+(?:[-*+–—]\s|[•·●○◦▪■]|\d{1,9}(?:[.)]\s|[、．）]|\.(?=[\u4e00-\u9fff]))"
    r"|[(（]\d{1,3}[)）])\s*+(?:\[[ xX]\]\s)?"
)
# Only one that starts a line: inside a sentence it may be what the sentence is about.
_COMMENT = re.compile(r"^<!--(?:(?!<!--).)*?-->", re.DOTALL | re.MULTILINE)
_LABEL = re.compile(r"(?:\*\*|__)([^*_\n]++)(?:\*\*|__)[:：]?|[【\[]([^】\]\n]++)[】\]]")


class Shape(Enum):
    HEADING = auto()
    ITEM = auto()
    PARAGRAPH = auto()
    CODE = auto()


@dataclass(frozen=True, slots=True)
class Block:
    shape: Shape
    line: int
    text: str
    # Of a heading.
    level: int = 0

    @property
    def next_line(self) -> int:
        return self.line + self.text.count("\n") + 1


def blocks_in(text: str, first_line: int, *, by_line: bool) -> Iterator[Block]:
    text = dedent(_without_comments(text))
    parser = MarkdownIt().disable(["inline", "reference", "html_block"])
    if by_line:
        parser.disable(["lheading", "code"])
    lines, tokens = text.split("\n"), parser.parse(text)
    for position, token in enumerate(tokens):
        if not token.map or token.level != (1 if token.type == "list_item_open" else 0):
            continue
        line, own = first_line + token.map[0], lines[slice(*token.map)]
        match token.type:
            case "heading_open":
                yield Block(Shape.HEADING, line, tokens[position + 1].content, level=int(token.tag[1]))
            case "fence" | "code_block":
                yield Block(Shape.CODE, line, "\n".join(own).rstrip())
            case "list_item_open" | "paragraph_open" | "blockquote_open":
                yield from _cut(line, own, by_line=by_line, in_item=token.type == "list_item_open")


def label_in(text: str) -> str:
    """The words of a line that is all bold, or all in brackets."""
    found = _LABEL.fullmatch(text)
    return (found[1] or found[2]).strip() if found else ""


def ends_in_colon(text: str) -> bool:
    return text.rstrip("*_").endswith((":", "："))


def _cut(first_line: int, lines: list[str], *, by_line: bool, in_item: bool) -> Iterator[Block]:
    """People use more kinds of bullet than Markdown knows, and fewer empty lines than it asks for."""
    pieces: list[tuple[Shape, int, list[str]]] = []
    for line, text in enumerate(lines, first_line):
        bullet = _BULLET.match(text)
        after_item = in_item or (pieces and pieces[-1][0] == Shape.ITEM)
        introduces = label_in(text) or (after_item and ends_in_colon(text))
        if not pieces or (text[:1].strip() and (bullet or by_line or introduces)):
            shape = Shape.ITEM if bullet else Shape.PARAGRAPH
            pieces.append((shape, line, [text[bullet.end() :] if bullet else text]))
        else:
            pieces[-1][2].append(text)
    for shape, line, (first, *rest) in pieces:
        if has_words(text := "\n".join([first, dedent("\n".join(rest))]).strip()):
            yield Block(shape, line, text)


def _without_comments(text: str) -> str:
    """Line numbers stay as they are."""
    return _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
