"""What an embedding model says about a text, and the compact form in which it is stored."""

from collections.abc import Callable, Hashable, Sequence
from itertools import accumulate
from typing import NamedTuple, Protocol

import numkong
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# The most token vectors kept for one memory, which bounds its row at 12 KB with the default model.
MOST_TOKENS = 256
# From this many queries, one pass over the rows for all of them beats a pass for each.
WORTH_PACKING = 4


class Encoding(NamedTuple):
    """Every vector here has length 1."""

    vector: Floats
    # What sets each token apart from the text as a whole.
    tokens: Floats


class Encodes(Hashable, Protocol):
    identity: str
    width: int

    def encode(self, texts: Sequence[str]) -> list[Encoding]: ...

    def begin(self, texts: Sequence[str]) -> Callable[[], list[Encoding]]: ...


class Packed(NamedTuple):
    # A byte for each dimension.
    vector: bytes
    # For each token, a bit for each dimension: its sign.
    tokens: bytes


class Vectors(NamedTuple):
    """The vector of each of many texts."""

    rows: NDArray[np.int8]
    # What gives a row length 1, or 0 while its text has no vector.
    scales: Floats

    @property
    def present(self) -> NDArray[np.bool_]:
        return self.scales > 0

    def of(self, rows: Sequence[int]) -> Floats:
        return np.asarray(self.rows[rows] * self.scales[rows, None], np.float32)

    def meaning(self, queries: Floats) -> Floats:
        """The dot product of each query with every row."""
        return dots(queries, self.rows) * self.scales


def unit(vectors: Floats) -> Floats:
    lengths = np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
    return np.asarray(vectors / np.maximum(lengths, 1e-9), np.float32)


def quantized(rows: Floats, largest: int = 127) -> tuple[NDArray[np.int8], Floats]:
    """Each row as whole numbers, and what to multiply it by."""
    scales = np.maximum(np.abs(rows).max(axis=-1, keepdims=True).astype(np.float32), 1e-8) / largest
    return np.rint(rows / scales).astype(np.int8), scales


def dots(queries: Floats, rows: NDArray[np.int8]) -> Floats:
    """`queries @ rows.T`, worked out in whole numbers, which is several times as fast."""
    whole_numbers, scales = quantized(queries)
    if len(rows) and len(queries) < WORTH_PACKING:
        products = np.asarray(numkong.cdist(whole_numbers, rows, "dot", out_dtype="float32"))
    else:
        products = np.asarray(numkong.dots_packed(rows, numkong.dots_pack(whole_numbers, "int8"))).T
    return np.asarray(np.multiply(products, scales, dtype=np.float32, order="C"))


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
    if not present or not any(map(len, queries)):
        return scores
    width = queries[0].shape[1]
    step = -(-width // 8)
    bits = np.frombuffer(b"".join(stored), np.uint8).reshape(-1, step)
    asked = np.concatenate(queries)
    products = dots(asked, np.unpackbits(bits, axis=1, count=width).view(np.int8))
    starts = np.cumsum([0, *(len(stored[position]) // step for position in present[:-1])])
    # From bits to signs, scaled so that a token scores about 1 against its own signs.
    nearest = 2 * np.maximum.reduceat(products, starts, axis=1) - asked.sum(axis=1, keepdims=True)
    nearest /= 0.8 * width**0.5
    for position, end in enumerate(accumulate(map(len, queries))):
        if count := len(queries[position]):
            scores[position, present] = nearest[end - count : end].sum(axis=0) / count
    return scores
