"""The terms and vectors of many texts, one row each. Not thread-safe."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from memories.ranking.postings import Postings
from memories.ranking.terms import Terms

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]
Array = TypeVar("Array", bound=NDArray[Any])

K1 = 1.2
B = 0.5
# A store of three texts cannot tell a rare word from a common one, so it counts as this much larger.
UNSEEN_ROWS = 50


def with_room(array: Array, rows: int) -> Array:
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

    def scores(self, queries: Sequence[Mapping[str, float]], among: Mask) -> Floats:
        """BM25 of every row for each query, as a share of what the query could score.

        Only the rows `among` decide how rare a term is.
        """
        vocabulary = list({term: None for query in queries for term in query})
        hits = self._postings.find(vocabulary)
        count = int(np.count_nonzero(among))
        holders = np.bincount(hits.terms, among[hits.rows], len(vocabulary)) + np.minimum(hits.unread, count)
        rarity = np.log((count + UNSEEN_ROWS + 1) / (holders + 0.5))
        unseen = np.log((count + UNSEEN_ROWS + 1) / 0.5)
        usual_length = max(float(self._lengths[: len(among)] @ among) / max(count, 1), 1)
        damping = K1 * (1 - B + B * self._lengths[hits.rows] / usual_length)
        strength = hits.counts * (K1 + 1) / (hits.counts + damping)
        scores = np.empty((len(queries), len(among)), np.float32)
        for position, query in enumerate(queries):
            weights = rarity * [min(query.get(term, 0), 1) for term in vocabulary]
            weights /= weights.sum() + 2 * unseen
            scores[position] = np.bincount(hits.rows, strength * weights[hits.terms], len(among))
        return scores


class Index:
    def __init__(self) -> None:
        self.size = 0
        self._fields = (Field(), Field())

    def add(self, documents: Sequence[Terms]) -> range:
        rows = range(self.size, self.size + len(documents))
        for position, field in enumerate(self._fields):
            field.add(rows.start, [document[position] for document in documents])
        self.size = rows.stop
        return rows

    def keywords(self, queries: Sequence[Terms], among: Mask) -> Floats:
        written, glossed = (
            field.scores([query[position] for query in queries], among)
            for position, field in enumerate(self._fields)
        )
        return np.maximum(written, glossed)
