"""Reads a JSON file without holding its long lists in memory.

The standard library parses each value. ijson would stream too, but it names no line in an error, and it
garbles the half emoji that JavaScript leaves at the end of a text that it has cut.
"""

import io
import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

from django.utils.translation import gettext as _

from memories.errors import Invalid
from memories.files import too_large, unreadable
from memoryhub.transfer import sizes
from memoryhub.transfer.readers.values import damaged_json, refusing_bad_json
from memoryhub.transfer.records import Streamed

LONG_LISTS = ("memories", "turns", "entries", "results")
WINDOW_CHARS = 250_000
# A value or an error this near the window's end may be only half a number, word or escape.
EDGE_CHARS = 16

_SPACE = re.compile(r"[ \t\n\r]+")
_DECODER = json.JSONDecoder()


def read(path: Path) -> dict[str, Any]:
    """Checks the whole file. A list with no object around it comes as "memories"."""
    version = _version_of(path)
    document = {}
    for position, (name, value) in enumerate(_members(path, version)):
        if isinstance(value, Iterator):
            value = Streamed(partial(_items, path, version, position), sum(1 for _item in value))
        document[name] = value
    return document


def _items(path: Path, version: tuple[int, int], position: int) -> Iterator[Any]:
    for passed, (_name, value) in enumerate(_members(path, version)):
        if passed == position:
            yield from value
            return


def _version_of(path: Path) -> tuple[int, int]:
    try:
        stat = path.stat()
    except OSError as error:
        raise unreadable(error) from error
    if stat.st_size > sizes.STORE_BYTES:
        raise too_large(sizes.STORE_BYTES)
    return stat.st_size, stat.st_mtime_ns


def _members(path: Path, version: tuple[int, int]) -> Iterator[tuple[str, Any]]:
    """Each name with its value or, for a long list, with an iterator that serves until the next name."""
    if _version_of(path) != version:
        raise Invalid(_("The file changed while it was being read. Import it again."), code="busy")
    try:
        file = path.open("rb")
    except OSError as error:
        raise unreadable(error) from error
    encoding = json.detect_encoding(file.peek())
    with io.TextIOWrapper(file, encoding, errors="surrogatepass", newline="") as text:
        window = _Window(text)
        for name in window.names():
            if name in LONG_LISTS and window.peek() == "[":
                items = (window.value() for _item in window.elements("]"))
                yield name, items
                for _unread in items:
                    pass
            else:
                yield name, window.value()


class _Window:
    """A part of the text, and the place in it up to which it has been read."""

    def __init__(self, file: IO[str]) -> None:
        self.file, self.text, self.at = file, "", 0
        # What lies before the window: whole lines, and the start of the line that it begins in.
        self.lines = self.columns = 0

    def names(self) -> Iterator[str]:
        """Stops before each value at the top of the document."""
        if self.peek() == "[":
            yield "memories"
        elif self.peek() != "{":
            self.value()
        else:
            for _member in self.elements("}"):
                if self.peek() != '"':
                    raise self._damaged("Expecting property name enclosed in double quotes", self.at)
                name = self.value()
                self._expect(":")
                yield name
        if self.peek():
            raise self._damaged("Extra data", self.at)

    def elements(self, closing: str) -> Iterator[None]:
        """From an opening bracket, stops before each element."""
        self.at += 1
        if self.peek() != closing:
            yield
            while self.peek() != closing:
                self._expect(",")
                yield
        self.at += 1

    def peek(self) -> str:
        """The next character after any white space, or nothing at the end of the file."""
        while True:
            if space := _SPACE.match(self.text, self.at):
                self.at = space.end()
            if self.at < len(self.text) or not self._slide():
                return self.text[self.at : self.at + 1]

    def value(self) -> Any:
        self.peek()
        with refusing_bad_json():
            while True:
                try:
                    value, end = _DECODER.raw_decode(self.text, self.at)
                except json.JSONDecodeError as error:
                    may_go_on = self._is_at_edge(error.pos) or error.msg.startswith("Unterminated string")
                    if not (may_go_on and self._slide()):
                        raise self._damaged(error.msg, error.pos) from None
                else:
                    if not (self._is_at_edge(end) and self._slide()):
                        self.at = end
                        return value

    def _expect(self, sign: str) -> None:
        if self.peek() != sign:
            raise self._damaged(f"Expecting '{sign}' delimiter", self.at)
        self.at += 1

    def _is_at_edge(self, place: int) -> bool:
        return len(self.text) - place < EDGE_CHARS

    def _slide(self) -> bool:
        """Drops what has been read and takes in more, unless the file has ended."""
        with refusing_bad_json():
            more = self.file.read(max(WINDOW_CHARS, len(self.text) - self.at))
        if more:
            self.lines, self.columns = self._before(self.at)
            self.text, self.at = self.text[self.at :] + more, 0
        return bool(more)

    def _before(self, place: int) -> tuple[int, int]:
        if line_ends := self.text.count("\n", 0, place):
            return self.lines + line_ends, place - self.text.rindex("\n", 0, place) - 1
        return self.lines, self.columns + place

    def _damaged(self, cause: str, place: int) -> Invalid:
        lines, columns = self._before(place)
        return damaged_json(cause, lines + 1, columns + 1)
