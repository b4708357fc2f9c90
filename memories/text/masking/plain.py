"""A text as the patterns read it, and the way back to the text as it was typed."""

import unicodedata
from typing import NamedTuple

from memories.text.masking.patterns import compiled, table


class Span(NamedTuple):
    start: int
    end: int
    kind: str


class PlainText:
    """Without decoration, with wide characters narrowed, and with earlier marks blanked out."""

    def __init__(self, typed: str) -> None:
        rules = table()["plain"]
        self._typed = typed
        self._decoration = compiled(rules["decoration"])
        text = self._decoration.sub("", typed)
        if not text.isascii():
            text = compiled(rules["wide"]).sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
        self.text = compiled(rules["mark"]).sub(lambda mark: "\ufffc" * len(mark[0]), text)

    def as_typed(self, spans: list[Span]) -> list[Span]:
        """Joined. Decoration at the edge of a span stays outside it."""
        if not spans:
            return []
        dropped = self._decoration.finditer(self._typed)
        upcoming, shift = next(dropped, None), 0

        def typed(at: int) -> int:
            nonlocal upcoming, shift
            while upcoming and upcoming.start() <= at + shift:
                shift += len(upcoming[0])
                upcoming = next(dropped, None)
            return at + shift

        return [Span(typed(start), typed(end - 1) + 1, kind) for start, end, kind in joined(spans)]


def joined(spans: list[Span]) -> list[Span]:
    """In order. Those that overlap become one, of the kind that was found first."""
    result: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        if not result or span.start > result[-1].end:
            result.append(span)
        elif span.end > result[-1].end:
            result[-1] = Span(result[-1].start, span.end, result[-1].kind)
    return result
