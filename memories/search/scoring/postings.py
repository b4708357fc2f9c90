"""An inverted index in a few flat arrays, cheap to add to and small in memory."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Segments stop growing here, which bounds the pause that merging two of them causes.
LARGEST_SEGMENT = 400_000
# A query reads its rarest terms first and stops here. The terms left are too common to decide anything.
MOST_READ = 60_000


class Hits(NamedTuple):
    """One element for each pair of a query term and a row that holds it."""

    terms: NDArray[np.intp]
    rows: NDArray[np.int32]
    counts: NDArray[np.float32]
    # For each term: how many rows hold it, if it was too common to read, and otherwise 0.
    unread: NDArray[np.intp]


class Segment:
    """Postings sorted by the hash of their term."""

    def __init__(self, keys: NDArray[np.int64], rows: NDArray[np.int32], counts: NDArray[np.float16]) -> None:
        order = keys.argsort(kind="stable")
        keys, self.rows, self.counts = keys[order], rows[order], counts[order]
        starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
        self.keys = keys[starts]
        self.bounds = np.append(starts, len(keys)).astype(np.int32)

    def __len__(self) -> int:
        return len(self.rows)

    def merged(self, other: "Segment") -> "Segment":
        return Segment(
            np.concatenate([part.keys.repeat(np.diff(part.bounds)) for part in (self, other)]),
            np.concatenate([self.rows, other.rows]),
            np.concatenate([self.counts, other.counts]),
        )

    def spans(self, keys: NDArray[np.int64]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Where each key's postings start, and how many there are."""
        starts = self.bounds[self.keys.searchsorted(keys)]
        return starts, self.bounds[self.keys.searchsorted(keys, "right")] - starts


def _keys(terms: Sequence[str]) -> NDArray[np.int64]:
    return np.fromiter(map(hash, terms), np.int64, len(terms))


class Postings:
    def __init__(self) -> None:
        self._segments: list[Segment] = []

    def add(self, first_row: int, documents: Sequence[Mapping[str, float]]) -> None:
        keys = _keys([term for document in documents for term in document])
        if not len(keys):
            return
        rows = np.arange(first_row, first_row + len(documents), dtype=np.int32)
        counts = np.array([count for document in documents for count in document.values()], np.float16)
        segment = Segment(keys, rows.repeat([len(document) for document in documents]), counts)
        while self._segments and len(self._segments[-1]) < min(4 * len(segment), LARGEST_SEGMENT):
            segment = self._segments.pop().merged(segment)
        self._segments.append(segment)

    def count(self, terms: Sequence[str]) -> NDArray[np.intp]:
        """How many rows hold each term."""
        keys = _keys(terms)
        totals = np.zeros(len(keys), np.intp)
        for segment in self._segments:
            totals += segment.spans(keys)[1]
        return totals

    def find(self, terms: Sequence[str]) -> Hits:
        keys = _keys(terms)
        spans = [segment.spans(keys) for segment in self._segments]
        totals = np.zeros(len(keys), np.intp)
        for _, sizes in spans:
            totals += sizes
        rarest_first = totals.argsort(kind="stable")
        read = np.ones(len(keys), bool)
        # The rarest term that occurs is read however common it is, or a search for it would find nothing.
        read[rarest_first] = totals[rarest_first].cumsum() - totals[rarest_first] <= MOST_READ
        found, rows, counts = [np.empty(0, np.intp)], [np.empty(0, np.int32)], [np.empty(0, np.float16)]
        for segment, (starts, sizes) in zip(self._segments, spans, strict=True):
            sizes = sizes * read
            owners = np.arange(len(keys)).repeat(sizes)
            positions = np.arange(len(owners)) + (starts - sizes.cumsum() + sizes)[owners]
            found.append(owners)
            rows.append(segment.rows[positions])
            counts.append(segment.counts[positions])
        return Hits(
            np.concatenate(found),
            np.concatenate(rows),
            np.concatenate(counts).astype(np.float32),
            totals * ~read,
        )
