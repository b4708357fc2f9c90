"""Which memories a message brings up. Choosing has no side effects."""

from collections.abc import Collection, Set
from typing import NamedTuple

from memories.models import Memory
from memories.scope import Scope
from memories.traces import Trace


class Pick(NamedTuple):
    memory: Memory
    score: float
    # The memory's text, or an excerpt of it.
    text: str


class Choice(NamedTuple):
    # Best first.
    picks: list[Pick]
    trace: Trace


def choose(
    scope: Scope,
    message: str,
    *,
    previous: str = "",
    shown: Set[int] = frozenset(),
    about: Collection[int] = (),
) -> Choice:
    """`shown` holds the numbers in the model's context. The trace accounts for each number in `about`."""
    # Imported late, since numpy would slow every command.
    from memories.selection import Selection

    selection = Selection(scope, message, previous=previous, shown=shown, about=about)
    picks = [Pick(each.memory, round(each.ranked.score, 4), each.text) for each in selection.picked()]
    return Choice(picks, selection.trace())
