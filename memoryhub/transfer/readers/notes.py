"""Markdown and plain text. Where one memory ends is a guess, so all of them go to the review queue."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from textwrap import dedent

from django.utils.translation import gettext as _
from markdown_it import MarkdownIt
from markdown_it.token import Token

from memories import limits
from memories.errors import Invalid
from memories.masking import masked_start
from memories.models import Kind, State
from memories.text import has_words
from memories.validation import GLOBAL_PREFIX
from memoryhub.transfer import sizes
from memoryhub.transfer.readers.values import as_typed, time_in, words_in
from memoryhub.transfer.records import Bundle, MemoryRecord

# A longer line that ends in a colon is a memory of its own.
LEAD_IN_CHARS = 200

_FRONT_MATTER = re.compile(
    r"^---[ \t]*\n(\w[\w-]*+:.*\n(?:(?:\w[\w-]*+:|[ \t]|- ).*\n){0,100})---[ \t]*$", re.MULTILINE
)
_FIELD = re.compile(r"^[ \t]*+(\w++):(.*)", re.MULTILINE)
_BULLET = re.compile(
    r"\s*+(?:[-*+–—]\s|[•·●○◦▪■]|\d{1,9}(?:[.)]\s|[、．）]|\.(?=[\u4e00-\u9fff]))"
    r"|[(（]\d{1,3}[)）])\s*+(?:\[[ xX]\]\s)?"
)
# Only one that starts a line: inside a sentence it may be what the sentence is about.
_COMMENT = re.compile(r"^<!--(?:(?!<!--).)*?-->", re.DOTALL | re.MULTILINE)
_INDEX_ENTRY = re.compile(r"\[[^\]]*\]\([^):]*\.md\)")


@dataclass(frozen=True)
class Style:
    """What the file's name and place say about it."""

    # Plain text has a memory on each line, where Markdown has one in each paragraph.
    by_line: bool = False
    kind: Kind = Kind.GENERAL
    # The project's folder, or else its name.
    folder: str = ""
    project: str = ""
    # Claude Code's MEMORY.md lists the files beside it.
    is_index: bool = False


def read(text: str, style: Style) -> Bundle:
    if "\0" in text:
        raise Invalid(_("This is not text in a known encoding. Save it as UTF-8."), code="not_text")
    lines = as_typed(text).split("\n")
    if len(lines) > sizes.LIST_LINES:
        message = _("The file has more than %(limit)d lines.")
        raise Invalid(message % {"limit": sizes.LIST_LINES}, code="too_large")
    notes = _Notes(style)
    for line, fields, body in _sections("\n".join(map(str.rstrip, lines))):
        # Claude Code and mem0's plugin put front matter before each memory.
        if "type" in fields or "id" in fields:
            notes.add_described(line, fields, body)
        else:
            notes.add_document(line, body)
    if not (notes.bundle.memories or notes.bundle.skipped):
        notes.bundle.warn(_("The file holds no list item or paragraph."))
    return notes.bundle


def _sections(text: str) -> Iterator[tuple[int, dict[str, str], str]]:
    """The first line, the front matter and the body of each."""
    line, start, fields = 1, 0, dict[str, str]()
    for block in _FRONT_MATTER.finditer(text):
        found = {name: value.strip(" \t\"'") for name, value in _FIELD.findall(block[1])}
        # Further down, only a memory's own front matter can be told from a paragraph between two rules.
        if block.start() == 0 or "id" in found:
            yield line, fields, text[start : block.start()]
            line, start, fields = line + text.count("\n", start, block.end()), block.end(), found
    yield line, fields, text[start:]


@dataclass
class _Notes:
    style: Style
    bundle: Bundle = field(default_factory=Bundle)
    heading: str = ""
    # "Never:" turns around the meaning of the items below it, so each of them repeats it.
    lead_in: str = ""
    # The memory that a block of code would illustrate.
    last: MemoryRecord | None = None

    def add_described(self, line: int, fields: dict[str, str], body: str) -> None:
        record = self._add(line, body.strip() or fields.get("description", ""))
        record.title, record.created_at = fields.get("name", ""), time_in(fields.get("created_at"))
        record.tags = words_in(fields.get("categories", "").strip("[]").replace('"', ""))
        if fields.get("type") == "user":
            record.kind, record.workspace = Kind.PERSONA, None

    def add_document(self, first_line: int, text: str) -> None:
        text = dedent(_without_comments(text))
        parser = MarkdownIt().disable(["inline", "reference", "html_block"])
        if self.style.by_line:
            parser.disable(["lheading", "code"])
        lines, tokens = text.split("\n"), parser.parse(text)
        for position, token in enumerate(tokens):
            if token.type == "heading_open" and token.level == 0:
                # A heading at the very top names the file.
                is_name = position == 0 and token.tag == "h1"
                self.heading = (
                    "" if is_name else masked_start(tokens[position + 1].content, limits.TITLE_CHARS)
                )
                self.lead_in, self.last = "", None
            elif token.map and token.level == (1 if token.type == "list_item_open" else 0):
                following = tokens[position + 3 : position + 4]
                self._add_block(token, lines[slice(*token.map)], first_line + token.map[0], following)

    def _add_block(self, token: Token, lines: list[str], line: int, following: list[Token]) -> None:
        if token.type == "list_item_open":
            self._add_lines(line, lines, split=self.style.by_line)
        elif token.type in ("fence", "code_block"):
            code = "\n".join(lines).rstrip()
            if self.last and len(self.last.text) <= limits.MEMORY_CHARS:
                self.last.text += f"\n{code}"
            else:
                self.last = self._add(line, code)
        elif token.type in ("paragraph_open", "blockquote_open"):
            ending, self.lead_in = lines[-1].strip(), ""
            before_list = any(after.type.endswith("list_open") for after in following)
            leads_in = (
                before_list and ending.rstrip("*").endswith((":", "：")) and len(ending) <= LEAD_IN_CHARS
            )
            leads_in = leads_in and (self.style.by_line or len(lines) == 1)
            self._add_lines(line, lines[:-1] if leads_in else lines, split=True)
            self.lead_in = f"{ending} " if leads_in else ""

    def _add_lines(self, first_line: int, lines: list[str], *, split: bool) -> None:
        items: list[tuple[int, list[str]]] = []
        for line, text in enumerate(lines, first_line):
            bullet = _BULLET.match(text)
            starts = split and text[:1].strip() and (bullet or self.style.by_line)
            if starts or not items:
                items.append((line, [text[bullet.end() :] if bullet else text]))
            else:
                items[-1][1].append(text)
        for line, (first, *rest) in items:
            text = "\n".join([first, dedent("\n".join(rest))]).strip()
            if self.style.is_index and _INDEX_ENTRY.match(text):
                self.bundle.skip(_label(line), _("It only points to another file."))
            elif has_words(text):
                self.last = self._add(line, text)

    def _add(self, line: int, text: str) -> MemoryRecord:
        prefix = GLOBAL_PREFIX.match(text)
        kind = Kind.GLOBAL if prefix else self.style.kind
        workspace = self.bundle.workspace_at(self.style.folder) or self.style.project
        record = MemoryRecord(
            label=_label(line),
            text=self.lead_in + (text[prefix.end() :] if prefix else text),
            title=self.heading,
            kind=kind,
            state=State.PENDING,
            workspace=workspace if kind == Kind.PROJECT else None,
        )
        self.bundle.memories.append(record)
        return record


def _without_comments(text: str) -> str:
    """Line numbers stay as they are."""
    return _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)


def _label(line: int) -> str:
    return _("line %(line)d") % {"line": line}
