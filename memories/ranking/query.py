"""A message, made ready to compare: the whole of it, and each passage if it has several."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from memories.ranking import chinese, generic, sentences
from memories.ranking.terms import Terms, normalized, summed, terms
from memories.ranking.vectors import Encodes, Encoding, Floats, joined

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


@dataclass
class Query:
    # The first part is the whole message.
    parts: list[str]
    terms: list[Terms]
    generic_words: float
    meanings: Meanings | None


def readable(message: str) -> str:
    """The message as ranking sees it. Takes about the same time however long it is."""
    return sentences.abridged(normalized(sentences.abridged(message))).strip()


def prepare(text: str, encoder: Encodes | None, *, split: bool = True) -> Query:
    """Takes readable() text."""
    passages = sentences.passages(text) if split else []
    parts = [text, *passages] if len(passages) > 1 else [text]
    found = [terms(part) for part in parts[1:]]
    found.insert(0, summed(found) if found else terms(text))
    return Query(
        parts,
        [generic.discounted(each) for each in found],
        generic.likeness_in_words(found[0]),
        _meanings(parts, encoder) if encoder else None,
    )


def _worth_encoding(parts: list[str]) -> list[int]:
    if len(parts) == 1:
        return [0]
    # Code and logs take far more tokens than their words suggest.
    sizes = [max(sentences.size(part), len(part) // 6) for part in parts[1:]]
    # In what is mostly a paste, a fair share of the middle is out of reach, so only the likeliest are read.
    room = MOST_ENCODED if sum(sizes) <= 2 * MOST_ENCODED else MOST_ENCODED // 3
    return [part for part, before in enumerate(accumulate([0, *sizes[:-1]]), 1) if before < room]


def _meanings(parts: list[str], encoder: Encodes) -> Meanings:
    chosen = _worth_encoding(parts)
    encodings = dict(zip(chosen, encoder.encode([chinese.simplified(parts[n]) for n in chosen]), strict=True))
    tokens = {part: encoding.tokens for part, encoding in encodings.items()}
    # The mean of the passages ranks as well as encoding the whole again, in half the time.
    encodings[0] = joined(list(encodings.values()))
    vectors = np.zeros((len(parts), encoder.width), np.float32)
    for part, encoding in encodings.items():
        vectors[part] = encoding.vector
    return Meanings(
        np.asarray(vectors.any(axis=1)),
        generic.without_the_generic(vectors, encoder),
        generic.likeness_in_meaning(vectors, encoder),
        tokens,
    )


def encode_memory(text: str, cues: list[str], encoder: Encodes) -> Encoding:
    asked = encoder.encode([chinese.simplified(normalized(cue)) for cue in cues[:4]])
    return joined([_encode_body(text[:3000], encoder), *asked])


# Saving a memory reads it to find similar ones, and the background thread wants the same a moment later.
@lru_cache(maxsize=24)
def _encode_body(text: str, encoder: Encodes) -> Encoding:
    """The model reads the start of a long memory, in a few pieces. Keywords cover all of it."""
    start = normalized(text)
    pieces = [start]
    if sentences.size(start) > sentences.LONGEST:
        pieces = sentences.pieces(start, sentences.LONGEST * 2 // 3)[:3] or pieces
    return joined(encoder.encode([chinese.simplified(piece) for piece in pieces]))
