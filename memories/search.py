"""Ranked look-ups, with no gate."""

from collections.abc import Collection
from typing import NamedTuple

from memories.models import Memory
from memories.scope import Scope


class Match(NamedTuple):
    memory: Memory
    score: float


def search(scope: Scope, query: str, *, limit: int) -> list[Match]:
    from memories.indexing import ranked

    scores = dict(ranked(scope, query)[:limit])
    found = Memory.objects.within(scope).filter(number__in=scores).select_related("workspace")
    return sorted((Match(memory, scores[memory.number]) for memory in found), key=lambda match: -match.score)


def similar(scope: Scope, text: str, *, limit: int = 3, exclude: Collection[int] = ()) -> list[Match]:
    """Memories that say nearly the same as `text`, other than those whose numbers are in `exclude`."""
    matches = search(scope, text, limit=limit + len(exclude))
    return [match for match in matches if match.score >= 0.3 and match.memory.number not in exclude][:limit]
