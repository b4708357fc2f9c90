"""Finds credentials in plain text, by secret_patterns.toml. The bridge's masking.mjs does the same."""

import re
from collections.abc import Iterator
from typing import Any

from memories.text.masking.patterns import compiled, table
from memories.text.masking.plain import Span, joined

Place = tuple[int, int]
# For each separator and column of a table, how far down it has been read.
Read = dict[tuple[str, int], int]


def find(text: str) -> list[Span]:
    kinds: dict[Place, str] = {}
    read: Read = {}
    surroundings: dict[str, list[Span]] = {}

    def judge(places: Iterator[Place], shape: str, kind: str) -> None:
        for start, end in places:
            if (start, end) not in kinds and _has_shape(text[start:end], shape):
                kinds[start, end] = kind

    for label, name in _labels(text):
        start, end = name.span()
        for form in label.get("forms", ()):
            if after := compiled(form["after"]).match(text, end):
                judge(_places(text, start, after, form, read), form["shape"], label["kind"])
        if near := label.get("near"):
            around = Span(max(0, start - near["chars"]), end + near["chars"], label["kind"])
            surroundings.setdefault(near["shape"], []).append(around)
    for shape, stretches in surroundings.items():
        for start, end, kind in joined(stretches):
            judge(_words(text, start, end), shape, kind)
    return [Span(*place, kind) for place, kind in kinds.items()]


def _labels(text: str) -> Iterator[tuple[Any, re.Match[str]]]:
    rules = table()
    # "İ" is the one letter whose lower case is longer, which would shift every place behind it.
    lower, at = text.replace("İ", "I").lower(), 0
    while hint := compiled(rules["hint"]).search(lower, at):
        # One hint may begin inside another, as in " -password".
        at = hint.start() + 1
        for number in rules["hinted"][hint[0]]:
            label = rules["labels"][number]
            if name := compiled(label["name"]).match(text, hint.start()):
                yield label, name
    for label in rules["looks"]:
        for name in compiled(label["name"]).finditer(text):
            yield label, name


def _places(text: str, at: int, after: re.Match[str], form: dict[str, str], read: Read) -> Iterator[Place]:
    """Where the form says that a value stands, for the label that begins at `at`."""
    line = text[max(0, at - table()["before_chars"]) : at].rpartition("\n")[2]
    if not (before := compiled(form.get("before", "")).search(line)):
        return
    if "separator" in form:
        yield from _cells_below(text, after.end(), line, form["separator"], read)
    elif before.lastindex:
        yield at - len(line) + before.start(1), at - len(line) + before.end(1)
    else:
        yield after.span(1)


def _cells_below(text: str, at: int, heading: str, separator: str, read: Read) -> Iterator[Place]:
    split = compiled(separator).split
    column = len(split(heading)) - 1
    if at < read.get((separator, column), 0):
        return
    while (row := compiled(table()["row"]).match(text, at)) and len(parts := split(row[1])) > max(column, 1):
        if cell := compiled(table()["cell"]).match(parts[column]):
            start = row.start(1) + len("".join(parts[:column]))
            yield start + cell.start(1), start + cell.end(1)
        at = read[separator, column] = row.end()


def _words(text: str, start: int, end: int) -> Iterator[Place]:
    """A word that the start cuts is left out, and one that the end cuts is read whole."""
    rest = compiled(table()["rest_of_word"]).match
    start, end = (found.end() if at and (found := rest(text, at)) else at for at in (start, end))
    if not compiled(table()["worth_reading"]).search(stretch := text[start:end]):
        return
    for word in compiled(table()["word"]).finditer(stretch):
        if word[1]:
            yield start + word.start(1), start + word.end(1)


def _has_shape(value: str, shape: str) -> bool:
    rule = table()["shapes"][shape]
    return bool(compiled(rule["is"]).match(value)) and not any(
        compiled(table()["harmless"][name]).match(value) for name in rule["unless"]
    )
