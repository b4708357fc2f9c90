"""How alike two texts are, and which part of a long one to show."""

from collections.abc import Mapping

from memories.search.scoring import passages
from memories.search.scoring.terms import Terms, terms


def overlap(first: Terms, second: Terms) -> float:
    """The share of their terms that two texts have in common, from 0 to 1."""

    def dice(one: Mapping[str, float], other: Mapping[str, float]) -> float:
        shared = sum(min(one[term], other[term]) for term in one.keys() & other.keys())
        return 2 * shared / (sum(one.values()) + sum(other.values())) if shared else 0

    return max(map(dice, first, second))


def best_part(text: str, wanted: Terms, chars: int) -> str:
    """At most `chars` characters, starting near the place that shares most with `wanted`."""
    step = max(chars // 3, 40)
    blocks = [terms(text[start : start + step + 20]).glossed for start in range(0, len(text), step)]
    holders = {term: sum(term in block for block in blocks) for term in wanted.glossed}
    worth = [
        sum(wanted.glossed[term] / holders[term] for term in block.keys() & holders.keys())
        for block in blocks
    ]
    place = worth.index(max(worth)) * step
    start = max(0, min(passages.start_before(text, place, step), len(text) - chars + 1))
    opening = "…" if start else ""
    if start + chars - len(opening) >= len(text):
        return opening + text[start:]
    return opening + text[start : start + chars - len(opening) - 1].rstrip() + "…"
