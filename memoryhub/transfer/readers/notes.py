"""Markdown and plain text. Where one memory ends is a guess, so all of them go to the review queue."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import PurePath

from django.utils.translation import gettext as _

from memories import limits
from memories.errors import Invalid
from memories.masking import mask, masked_start
from memories.models import Kind, State
from memories.text import has_words
from memories.validation import GLOBAL_PREFIX
from memoryhub.transfer import sizes
from memoryhub.transfer.readers.blocks import Block, Shape, blocks_in, ends_in_colon, label_in
from memoryhub.transfer.readers.values import as_typed, time_in, words_in
from memoryhub.transfer.records import Bundle, MemoryRecord

# A longer heading or lead-in is a memory of its own, and only a part of it is repeated.
CONTEXT_CHARS = 200

_FRONT_MATTER = re.compile(
    r"^---[ \t]*\n(\w[\w-]*+:.*\n(?:(?:\w[\w-]*+:|[ \t]|- ).*\n){0,100})---[ \t]*$", re.MULTILINE
)
_FIELD = re.compile(r"^[ \t]*+(\w++):(.*)", re.MULTILINE)
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])(?=.)")
_POINTS_AHEAD = re.compile(r"\b(?:following|these|below)\b|以下|下列|如下|下面|这些|這些", re.IGNORECASE)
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
    file_name: str = ""


def read(text: str, style: Style) -> Bundle:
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
    notes.bundle.memories = notes.memories
    if not (notes.memories or notes.bundle.skipped):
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
class _Heading:
    block: Block
    # What the memories below it repeat.
    words: str
    # Unless one of them holds it whole, it becomes a memory itself.
    kept: bool = False


@dataclass
class _Notes:
    """“Never” above a list turns its items around, so each text repeats its headings and its lead-in."""

    style: Style
    bundle: Bundle = field(default_factory=Bundle)
    memories: list[MemoryRecord] = field(default_factory=list)
    headings: list[_Heading] = field(default_factory=list)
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
        blocks = list(blocks_in(text, first_line, by_line=self.style.by_line))
        introduced = False
        for block, following in zip_longest(blocks, blocks[1:]):
            if block.shape == Shape.HEADING:
                self._open_heading(block)
            elif self._introduces(block, following):
                self._lead_in_with(block, self.lead_in if introduced else "")
                introduced = True
                continue
            else:
                self._add_block(block)
            introduced = False
            if not _continues(block, following):
                self.lead_in = ""
        self._close_headings(level=1)

    def _open_heading(self, block: Block) -> None:
        self._close_headings(block.level)
        self.last, name = None, self.style.file_name.casefold()
        if has_words(block.text) and block.text.casefold() not in (name, PurePath(name).stem):
            is_long = len(block.text) > CONTEXT_CHARS
            if is_long:
                self._add(block.line, block.text)
            words = masked_start(" ".join(block.text.split()), CONTEXT_CHARS).rstrip(":：")
            self.headings.append(_Heading(block, words, kept=is_long))

    def _close_headings(self, level: int) -> None:
        self.lead_in = ""
        while self.headings and self.headings[-1].block.level >= level:
            if not (heading := self.headings.pop()).kept:
                self._add(heading.block.line, heading.block.text)

    def _introduces(self, block: Block, following: Block | None) -> bool:
        if block.shape != Shape.PARAGRAPH or not following or following.shape in (Shape.HEADING, Shape.CODE):
            return False
        if ends_in_colon(block.text):
            return True
        if following.shape != Shape.ITEM:
            return self.style.by_line and bool(label_in(block.text))
        # In plain text, a line without a full stop is as likely to be a memory.
        is_phrase = not self.style.by_line and "\n" not in block.text and block.text[-1].isalnum()
        return bool(is_phrase or label_in(block.text) or _POINTS_AHEAD.search(_last_sentence(block.text)))

    def _lead_in_with(self, block: Block, outer: str) -> None:
        words = outer + " ".join((label_in(block.text) or block.text).split())
        if len(words) > CONTEXT_CHARS:
            self.lead_in = outer
            self._add(block.line, block.text)
            words = _last_sentence(mask(words).text)[-CONTEXT_CHARS:]
        self.lead_in = f"{words} " if ends_in_colon(words) else f"{words.rstrip('.。')}: "

    def _add_block(self, block: Block) -> None:
        if block.shape == Shape.CODE and self.last and len(self.last.text) <= limits.MEMORY_CHARS:
            self.last.text += f"\n{block.text}"
        elif self.style.is_index and _INDEX_ENTRY.match(block.text):
            self._keep_headings()
            self.bundle.skip(_label(block.line), _("It only points to another file."))
        else:
            self.last = self._add(block.line, block.text)

    def _add(self, line: int, text: str) -> MemoryRecord:
        prefix = GLOBAL_PREFIX.match(text)
        kind = Kind.GLOBAL if prefix else self.style.kind
        workspace = self.bundle.workspace_at(self.style.folder) or self.style.project
        path = " > ".join(heading.words for heading in self.headings)
        context = (f"{path}: " if path else "") + self.lead_in
        text = text[prefix.end() :] if prefix else text
        record = MemoryRecord(
            label=_label(line),
            # A fence or a table is one only at the start of a line.
            text=f"{context.rstrip()}\n{text}" if text.startswith(("```", "|")) else context + text,
            kind=kind,
            state=State.PENDING,
            workspace=workspace if kind == Kind.PROJECT else None,
        )
        self._keep_headings()
        self.memories.append(record)
        return record

    def _keep_headings(self) -> None:
        for heading in self.headings:
            heading.kept = True


def _continues(block: Block, following: Block | None) -> bool:
    """Whether a lead-in that covers this block covers the next too."""
    if following is None or following.shape != Shape.PARAGRAPH:
        return True
    return block.shape == Shape.PARAGRAPH and following.line == block.next_line


def _last_sentence(text: str) -> str:
    return _SENTENCE_BREAK.split(text)[-1]


def _label(line: int) -> str:
    return _("line %(line)d") % {"line": line}
