"""The terms and vectors of many texts, one row each. Not thread-safe."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memories.search.scoring.postings import Postings
from memories.search.scoring.terms import Terms
from memories.search.scoring.vectors import Floats, Vectors

Mask = NDArray[np.bool_]

K1 = 0.9
B = 0.4
# A store of three texts cannot tell a rare word from a common one, so it counts as this much larger.
UNSEEN_ROWS = 50


def with_room(array: NDArray[Any], rows: int) -> NDArray[Any]:
    """The array, or a longer copy of it, so that adding a row seldom copies."""
    if rows <= len(array):
        return array
    longer = np.zeros_like(array, shape=(rows + rows // 4 + 16, *array.shape[1:]))
    longer[: len(array)] = array
    return longer


class Field:
    def __init__(self) -> None:
        self._postings = Postings()
        self._lengths = np.zeros(0, np.float32)

    def add(self, first_row: int, documents: Sequence[Mapping[str, float]]) -> None:
        end = first_row + len(documents)
        self._postings.add(first_row, documents)
        self._lengths = with_room(self._lengths, end)
        self._lengths[first_row:end] = [sum(document.values()) for document in documents]

    def rarity(self, terms: Sequence[str], rows: int) -> dict[str, float]:
        """Of each term, among all the rows."""
        rarity = np.log((rows + UNSEEN_ROWS + 1) / (self._postings.count(terms) + 0.5))
        return dict(zip(terms, rarity.tolist(), strict=True))

    def scores(self, queries: Sequence[Mapping[str, float]], among: Mask) -> Floats:
        """BM25 of every row for each query, as a share of what the query could score.

        Only the rows `among` decide how rare a term is.
        """
        vocabulary: dict[str, int] = {}
        asked = [[vocabulary.setdefault(term, len(vocabulary)) for term in query] for query in queries]
        hits = self._postings.find(list(vocabulary))
        count = int(np.count_nonzero(among))
        holders = np.bincount(hits.terms, among[hits.rows], len(vocabulary)) + np.minimum(hits.unread, count)
        rarity = np.log((count + UNSEEN_ROWS + 1) / (holders + 0.5))
        unseen = math.log((count + UNSEEN_ROWS + 1) / 0.5)
        usual_length = max(float(self._lengths[: len(among)] @ among) / max(count, 1), 1)
        damping = K1 * (1 - B) + K1 * B / usual_length * self._lengths[hits.rows]
        strength = hits.counts * (K1 + 1) / (hits.counts + damping)
        scores = np.zeros((len(queries), len(among)), np.float32)
        for line, query, own in zip(scores, queries, asked, strict=True):
            weights = np.zeros(len(vocabulary), np.float32)
            weights[own] = rarity[own] * np.minimum(list(query.values()), 1)
            weights /= weights.sum() + 2 * unseen
            mine = np.flatnonzero((weights > 0)[hits.terms]) if len(own) < len(vocabulary) else slice(None)
            np.add.at(line, hits.rows[mine], strength[mine] * weights[hits.terms[mine]])
        return scores


class Index:
    def __init__(self) -> None:
        self.size = 0
        self._written, self._glossed = Field(), Field()
        self.drop_vectors(0)

    def drop_vectors(self, width: int) -> None:
        """Makes way for those of another model."""
        self._vectors = np.zeros((self.size, width), np.int8)
        self._scales = np.zeros(self.size, np.float32)

    def add(self, documents: Sequence[Terms]) -> range:
        rows = range(self.size, self.size + len(documents))
        self._written.add(rows.start, [document.written for document in documents])
        self._glossed.add(rows.start, [document.glossed for document in documents])
        self._vectors = with_room(self._vectors, rows.stop)
        self._scales = with_room(self._scales, rows.stop)
        self.size = rows.stop
        return rows

    def set_vectors(self, rows: Sequence[int], packed: Sequence[bytes]) -> None:
        if rows:
            vectors = np.frombuffer(b"".join(packed), np.int8).reshape(len(rows), -1)
            self._vectors[rows] = vectors
            self._scales[rows] = 1 / np.maximum(np.linalg.norm(vectors, axis=1), 1)

    @property
    def vectors(self) -> Vectors:
        """Keeps its length, whatever is added later."""
        return Vectors(self._vectors[: self.size], self._scales[: self.size])

    def keywords(self, queries: Sequence[Terms], among: Mask) -> Floats:
        scores = self._written.scores([query.written for query in queries], among)
        glossed = self._glossed.scores([query.glossed for query in queries], among)
        np.maximum(scores, glossed, out=scores)
        scores += glossed
        scores /= 2
        return scores
