"""Which of a workspace's memories stand in full in the section."""

from collections.abc import Collection
from typing import NamedTuple

from django.db.models import QuerySet

from memories.models import Memory, Priority, Source, State
from memories.models.scope import Scope
from memories.prompt import framing
from memories.prompt.loaded import Loaded
from memories.prompt.vouching import vouched
from memories.store.stored_sections import day_heading
from memories.text.sizes import byte_size

# Real lines are longer than this, which bounds how many rows are worth reading.
SHORT_LINE_BYTES = 40
FEWEST_ROWS = 200


class Layout(NamedTuple):
    # Oldest first: the day on which each was written, and its line.
    entries: dict[Memory, tuple[str, str]]
    # Those that can have only a title, the most deserving first.
    rest: list[Memory]
    # The bytes of the budget that remain.
    room: int


def lay_out(scope: Scope, loaded: Loaded, *, taken: Collection[Memory] = ()) -> Layout:
    """Fills the budget by priority, and then shortest first, which leaves the fewest out.

    Nothing here may depend on use or on the time, or the provider's cache would miss.
    """
    profile = scope.profile
    if scope.workspace_id is None:
        return Layout({}, [], 0)
    rows = Memory.objects.within(scope).filter(workspace=scope.workspace_id)
    most = max(profile.project_bytes // SHORT_LINE_BYTES, FEWEST_ROWS)
    # Read apart, so that a flood of the agent's notes cannot crowd out a person's rules.
    found = leading(rows.exclude(source=Source.AGENT), most) + leading(rows.filter(source=Source.AGENT), most)
    found = [memory for memory in found if memory not in taken and not loaded.holds(memory)]
    titles = vouched(found) if profile.project_bytes else {}
    lines = {memory: framing.bare_line(memory, title) for memory, title in titles.items()}
    entries: dict[Memory, tuple[str, str]] = {}
    room, days = profile.project_bytes, set()
    for memory in sorted(lines, key=lambda each: (_rank(each), byte_size(lines[each]), -each.number)):
        day = memory.stated_at.astimezone(profile.zone).date().isoformat()
        size = byte_size(lines[memory]) + 1 + (0 if day in days else byte_size(day_heading(day)) + 1)
        if size <= room:
            entries[memory], room = (day, lines[memory]), room - size
            days.add(day)
    rest = [memory for memory in found if memory not in entries]
    return Layout(
        dict(sorted(entries.items(), key=lambda entry: (entry[1][0], entry[0].number))),
        sorted(rest, key=lambda memory: (_rank(memory), -memory.number)),
        room,
    )


def leading(rows: QuerySet[Memory], most: int) -> list[Memory]:
    """The first by priority, and then newest first."""
    if len(found := list(rows[: most + 1])) > most:
        found = []
        for priority in Priority.values:
            found += rows.filter(priority=priority).order_by("-number")[: most - len(found)]
    return sorted(found, key=lambda memory: (Priority.values.index(memory.priority), -memory.number))


def _rank(memory: Memory) -> tuple[bool, bool, int]:
    return not memory.always_on, memory.state == State.DONE, Priority.values.index(memory.priority)
