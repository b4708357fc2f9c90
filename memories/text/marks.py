"""Short hashes by which words are known again once they are no longer kept."""

from collections.abc import Iterator
from hashlib import blake2b

from memories.text import chinese
from memories.text.echoes import size_of, substance

# In words of substance, of which a Chinese character is half.
RUN = 3


def of_text(text: str) -> str:
    """For this very text, and no part of it."""
    return blake2b(text.strip().encode(errors="replace"), digest_size=6).hexdigest()


def of_wording(text: str) -> frozenset[str]:
    """For each run of words, or for all of a text that is shorter. Case, script and punctuation are lost."""
    words = _words(text)
    return frozenset(_mark(run) for run in _runs(words) if size_of(run) >= RUN or run == words)


def sought_in(text: str) -> set[str]:
    """Those of `of_wording` for every text that this one repeats."""
    return {_mark(run) for run in _runs(_words(text))}


def _words(text: str) -> list[str]:
    return substance(text if text.isascii() else chinese.simplified(text))


def _runs(words: list[str]) -> Iterator[list[str]]:
    for start in range(len(words)):
        for end in range(start + 1, len(words) + 1):
            yield (run := words[start:end])
            if size_of(run) >= RUN:
                break


def _mark(run: list[str]) -> str:
    return blake2b(" ".join(run).encode(errors="replace"), digest_size=5).hexdigest()
