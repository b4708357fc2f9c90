"""A message, made ready to compare: the whole of it, and each passage if it has several."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from memories.search.scoring import generic, passages
from memories.search.scoring.terms import summed, terms
from memories.search.scoring.vectors import Encodes, Encoding, Floats, joined, unit
from memories.text import chinese
from memories.text.normalizing import normalized

# The model reads about this many words of a message. Its other passages are matched by keywords alone.
MOST_ENCODED = 200


@dataclass
class Meanings:
    # For each part: whether the model read it, and its vector.
    read: NDArray[np.bool_]
    vectors: Floats
    generic: Floats
    # The token vectors of the parts that the model read one by one.
    tokens: dict[int, Floats]


class Query:
    """The model reads it on other threads, so a caller does well to ask for meanings() last."""

    def __init__(self, text: str, encoder: Encodes | None, *, split: bool = True) -> None:
        """Takes readable() text."""
        pieces = passages.of_message(text) if split else []
        # The first part is the whole message.
        self.parts = [text, *pieces] if len(pieces) > 1 else [text]
        self.encoder = encoder
        self._read = _worth_encoding(self.parts)
        self._reading = encoder and encoder.begin([chinese.simplified(self.parts[n]) for n in self._read])
        found = [terms(part) for part in self.parts[1:]]
        found.insert(0, summed(found) if found else terms(text))
        self.terms = [generic.discounted(each) for each in found]
        self.generic_words = generic.likeness_in_words(found[0])

    def meanings(self) -> Meanings | None:
        """Waits for the model."""
        if not self.encoder or not self._reading:
            return None
        encodings = dict(zip(self._read, self._reading(), strict=True))
        vectors = np.zeros((len(self.parts), self.encoder.width), np.float32)
        for part, encoding in encodings.items():
            vectors[part] = encoding.vector
        if 0 not in encodings:
            # The mean of the passages ranks as well as encoding the whole again, in half the time.
            vectors[0] = unit(vectors.sum(axis=0))
        return Meanings(
            np.asarray(vectors.any(axis=1)),
            generic.without_the_generic(vectors, self.encoder),
            generic.likeness_in_meaning(vectors, self.encoder),
            {part: encoding.tokens for part, encoding in encodings.items()},
        )


def readable(message: str) -> str:
    """The message as ranking sees it. Takes about the same time however long it is."""
    return passages.abridged(normalized(passages.abridged(message))).strip()


def _worth_encoding(parts: list[str]) -> list[int]:
    if len(parts) == 1:
        return [0]
    # Code and logs take far more tokens than their words suggest.
    sizes = [max(passages.size(part), len(part) // 6) for part in parts[1:]]
    # In what is mostly a paste, a fair share of the middle is out of reach, so only the likeliest are read.
    room = MOST_ENCODED if sum(sizes) <= 2 * MOST_ENCODED else MOST_ENCODED // 3
    return [part for part, before in enumerate(accumulate([0, *sizes[:-1]]), 1) if before < room]


def encode_memory(text: str, cues: list[str], encoder: Encodes) -> Encoding:
    asked = encoder.encode([chinese.simplified(normalized(cue)) for cue in cues[:4]])
    return joined([_encode_body(text[:3000], encoder), *asked])


# Saving a memory reads it to find similar ones, and the background thread wants the same a moment later.
@lru_cache(maxsize=64)
def _encode_body(text: str, encoder: Encodes) -> Encoding:
    """The model reads the start of a long memory, in a few pieces. Keywords cover all of it."""
    start = normalized(text)
    pieces = [start]
    if passages.size(start) > passages.LONGEST:
        pieces = passages.pieces(start, passages.LONGEST * 2 // 3)[:3] or pieces
    return joined(encoder.encode([chinese.simplified(piece) for piece in pieces]))
