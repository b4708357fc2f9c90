"""Finding a quote in a message, whatever a model did to its spacing, case and punctuation."""

import re
import unicodedata
from functools import lru_cache

_GAP = re.compile(r"[\W_]+")


def bare(text: str) -> str:
    """Only the letters and digits."""
    return _GAP.sub("", unicodedata.normalize("NFKC", text).casefold())


def locate(quote: str, text: str) -> tuple[int, int] | None:
    """Where in `text` the quote starts and ends."""
    if quote and (start := text.find(quote)) >= 0:
        return start, start + len(quote)
    sought = bare(quote)
    if not sought or sought not in bare(text):
        return None
    letters, places = [], []
    for place, character in enumerate(text):
        kept = _bare_character(character)
        letters.append(kept)
        places += [place] * len(kept)
    start = "".join(letters).find(sought)
    return (places[start], places[start + len(sought) - 1] + 1) if start >= 0 else None


@lru_cache(maxsize=10_000)
def _bare_character(character: str) -> str:
    return bare(character)
