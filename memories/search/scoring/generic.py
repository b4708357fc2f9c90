"""The words that any request has, which say little of what past work it is about."""

from collections import Counter
from functools import cache

from memories.search.scoring.terms import Terms, terms
from memories.search.scoring.wordlists import lines


@cache
def _discounts() -> dict[str, float]:
    documents = [terms(text) for text in lines("generic_requests.txt") + lines("small_talk.txt")]
    uses = Counter(term for document in documents for term in document.written | document.glossed)
    return {term: 1 / (1 + 0.3 * count) for term, count in uses.items()}


def discounted(found: Terms) -> Terms:
    """Weighs a message's terms. Words such as "write" and "change" are rare in a store, yet say little."""
    discounts = _discounts()
    return Terms(
        *(
            {term: min(weight, 1) * discounts.get(term, 1) for term, weight in field.items()}
            for field in found
        )
    )
