"""What an embedding model says about a text, and the compact form in which it is stored."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# The most token vectors kept for one memory, which bounds its row at 12 KB with the default model.
MOST_TOKENS = 256


class Encoding(NamedTuple):
    """Every vector here has length 1."""

    vector: Floats
    # What sets each token apart from the text as a whole.
    tokens: Floats


class Encodes(Hashable, Protocol):
    identity: str
    width: int

    def encode(self, texts: Sequence[str]) -> list[Encoding]: ...


class Packed(NamedTuple):
    # A byte for each dimension.
    vector: bytes
    # For each token, a bit for each dimension: its sign.
    tokens: bytes


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9), np.float32)


def quantized(rows: Floats, largest: int = 127) -> tuple[NDArray[np.int8], Floats]:
    """Each row as whole numbers, and what to multiply it by."""
    scales = np.maximum(np.abs(rows).max(axis=-1, keepdims=True).astype(np.float32), 1e-8) / largest
    return np.rint(rows / scales).astype(np.int8), scales


def joined(encodings: Sequence[Encoding]) -> Encoding:
    return Encoding(
        unit(np.mean([encoding.vector for encoding in encodings], axis=0)),
        np.concatenate([encoding.tokens for encoding in encodings]),
    )


def packed(encoding: Encoding) -> Packed:
    signs = np.packbits(encoding.tokens[:MOST_TOKENS] > 0, axis=1)
    return Packed(quantized(encoding.vector)[0].tobytes(), signs.tobytes())


def wording(queries: Sequence[Floats], stored: Sequence[bytes]) -> Floats:
    """For each query and stored text: how near, on average, a query token is to its nearest token there.

    One vector for a whole text blurs the single word that matters, and keywords miss its synonyms.
    """
    scores = np.zeros((len(queries), len(stored)), np.float32)
    present = [position for position, signs in enumerate(stored) if signs]
    if not present:
        return scores
    width = queries[0].shape[1]
    step = -(-width // 8)
    bits = np.frombuffer(b"".join(stored), np.uint8).reshape(-1, step)
    ones = np.unpackbits(bits, axis=1, count=width).astype(np.float32)
    starts = np.cumsum([0, *(len(stored[position]) // step for position in present[:-1])])
    for position, tokens in enumerate(queries):
        if len(tokens):
            nearest = np.maximum.reduceat(tokens @ ones.T, starts, axis=1)
            # From bits to signs, scaled so that a token scores about 1 against its own signs.
            nearest = (2 * nearest - tokens.sum(axis=1, keepdims=True)) / (0.8 * width**0.5)
            scores[position, present] = nearest.mean(axis=0)
    return scores
