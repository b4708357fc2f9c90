"""How much a message resembles those that need no memory at all."""

from collections import Counter
from functools import cache, lru_cache

import numpy as np

from memories.search.scoring.index import Index
from memories.search.scoring.terms import Terms, terms
from memories.search.scoring.vectors import Encodes, Floats
from memories.search.scoring.wordlists import lines
from memories.text.normalizing import normalized

REQUESTS = [normalized(line) for line in lines("generic_requests.txt")]
NEAREST = 5


@cache
def _keywords() -> tuple[Index, dict[str, float]]:
    documents = [terms(text) for text in REQUESTS + lines("small_talk.txt")]
    index = Index()
    index.add(documents)
    uses = Counter(term for document in documents for term in document.written | document.glossed)
    return index, {term: 1 / (1 + 0.3 * count) for term, count in uses.items()}


@lru_cache(maxsize=1)
def _vectors(encoder: Encodes) -> tuple[Floats, Floats]:
    vectors = np.array([encoding.vector for encoding in encoder.encode(REQUESTS)])
    return vectors, vectors.mean(axis=0)


def discounted(found: Terms) -> Terms:
    """Weighs a message's terms. Words such as "write" and "change" are rare in a store, yet say little."""
    discounts = _keywords()[1]
    return Terms(
        *(
            {term: min(weight, 1) * discounts.get(term, 1) for term, weight in field.items()}
            for field in found
        )
    )


def likeness_in_words(found: Terms) -> float:
    index = _keywords()[0]
    return float(index.keywords([found], np.ones(index.size, bool)).max())


def likeness_in_meaning(vectors: Floats, encoder: Encodes) -> Floats:
    return np.asarray(np.sort(np.inner(vectors, _vectors(encoder)[0]))[:, -NEAREST:].mean(axis=1))


def without_the_generic(vectors: Floats, encoder: Encodes) -> Floats:
    """Takes away half of what all requests share, so that a vague memory does not match every one."""
    return np.asarray(vectors - _vectors(encoder)[1] / 2)
