"""Which memories a message brings up. Choosing has no side effects."""

from collections.abc import Set
from typing import Any, NamedTuple

from memories import framing
from memories.models import Memory
from memories.scope import Scope
from memories.search import search


class Pick(NamedTuple):
    memory: Memory
    score: float
    # The memory's text, or an excerpt of it.
    text: str


class Choice(NamedTuple):
    picks: list[Pick]
    trace: dict[str, Any]


def choose(scope: Scope, message: str, *, previous: str = "", shown: Set[int] = frozenset()) -> Choice:
    profile = scope.profile
    picks: list[Pick] = []
    room = profile.recall_chars - len(framing.frame(["-"]))
    for memory, score in search(scope, message, limit=profile.recall_per_topic):
        size = len(framing.line(memory, profile.zone)) + 1
        if score >= 0.1 and memory.number not in shown and size <= room:
            picks.append(Pick(memory, score, memory.text))
            room -= size
    return Choice(picks, {"entries": [{"number": p.memory.number, "verdict": "picked"} for p in picks]})
