"""Finding a quote in a message, whatever a model did to its spacing, case and punctuation."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from string import ascii_letters

_GAP = re.compile(r"[\W_]+")
_NUMBER_OR_CHARACTER = re.compile(
    r"(?P<number>(?:(?<![0-9A-Za-z-])-)?\d+(?:,\d{3}(?!\d))*(?:[.．]\d+)*)|\S",
)


def bare(text: str) -> str:
    """Only the letters and digits."""
    return _GAP.sub("", unicodedata.normalize("NFKC", text).casefold())


def overlap(first: str, second: str) -> bool:
    """Whether the words of one lie within the other."""
    first, second = bare(first), bare(second)
    return first in second or second in first


def locate(quote: str, text: str) -> tuple[int, int] | None:
    """Where in `text` the quote starts and ends. A number matches only as a whole: 80 is not in 8080."""
    sought = "".join(letter for letter, _span in _letters(quote))
    if not sought or bare(quote) not in bare(text):
        return None
    letters = list(_letters(text))
    first = "".join(letter for letter, _span in letters).find(sought)
    if first < 0:
        return None
    start, end = letters[first][1][0], letters[first + len(sought) - 1][1][1]
    # An exact quote keeps the punctuation at its ends.
    if (exact := text.find(quote, max(end - len(quote), 0), start + len(quote))) >= 0:
        start, end = exact, exact + len(quote)
    return _whole_words(text, start, end)


def _letters(text: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each character that counts, and where it came from. A number keeps its sign and points, in brackets."""
    for found in _NUMBER_OR_CHARACTER.finditer(text):
        if number := found["number"]:
            kept = f"[{unicodedata.normalize('NFKC', number).replace(',', '')}]"
        else:
            kept = _bare_character(found[0])
        for letter in kept:
            yield letter, found.span()


def _whole_words(text: str, start: int, end: int) -> tuple[int, int]:
    """Whoever said "pnpm install" must not be shown saying "npm install"."""
    if text[start] in ascii_letters:
        start = len(text[:start].rstrip(ascii_letters))
    if text[end - 1] in ascii_letters:
        end = len(text) - len(text[end:].lstrip(ascii_letters))
    return start, end


@lru_cache(maxsize=10_000)
def _bare_character(character: str) -> str:
    return bare(character)
