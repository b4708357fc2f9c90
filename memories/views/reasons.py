from collections.abc import Collection
from typing import NamedTuple

from memories.models import Memory
from memories.models.actors import Actor
from memories.recall import traces


class Reasons(NamedTuple):
    overview: list[str]
    rows: list[tuple[traces.Reason, Memory | None]]


def reasons(trace: traces.Trace, by: Actor, first: Collection[int] = ()) -> Reasons:
    """A trace in sentences, each with the memory that it is about."""
    rows = sorted(traces.reasons(trace), key=lambda row: (row.number not in first, not row.picked))
    memories = {m.number: m for m in Memory.objects.of(by).filter(number__in=[row.number for row in rows])}
    return Reasons(traces.overview(trace), [(row, memories.get(row.number)) for row in rows])
