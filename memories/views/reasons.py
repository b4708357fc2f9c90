from collections.abc import Collection
from typing import NamedTuple

from memories.models import Memory, Workspace
from memories.models.actors import Actor
from memories.recall import past_traces, traces
from memories.views import excerpts


class Reasons(NamedTuple):
    overview: list[str]
    rows: list[tuple[traces.Reason, Memory | None]]
    past_overview: list[str]
    past_rows: list[tuple[past_traces.Reason, excerpts.Card]]


def reasons(
    trace: traces.Trace, by: Actor, workspace: Workspace | None, message: str, first: Collection[int] = ()
) -> Reasons:
    """A trace in sentences, each with the memory or excerpt that it is about."""
    # It loads numpy, which would slow every command.
    from memories.past.rereading import Reader

    reader = Reader(workspace, by=by)
    past = [
        (row, excerpts.card(excerpt, workspace, message, by))
        for row in past_traces.reasons(trace)
        if (excerpt := reader.excerpt(row.id, row.keys, message))
    ]
    rows = sorted(traces.reasons(trace), key=lambda row: (row.number not in first, not row.picked))
    memories = {m.number: m for m in Memory.objects.of(by).filter(number__in=[row.number for row in rows])}
    return Reasons(
        traces.overview(trace),
        [(row, memories.get(row.number)) for row in rows],
        past_traces.overview(trace),
        past,
    )
