"""Which memories a message brings up. Choosing has no side effects.

The ranking loads on first use, since numpy would slow every command.
"""

from collections.abc import Collection, Set
from typing import TYPE_CHECKING, NamedTuple

from memories.injecting.traces import Trace
from memories.models import Memory, Profile
from memories.scope import Scope

if TYPE_CHECKING:
    from memories.injecting.question import Question


class Pick(NamedTuple):
    memory: Memory
    score: float
    # The memory's text, or an excerpt of it.
    text: str


class Choice(NamedTuple):
    # Best first.
    picks: list[Pick]
    trace: Trace


def begin(message: str, profile: Profile) -> "Question":
    """Sets the model reading, which takes longer than anything else in a turn."""
    from memories.injecting import question

    return question.read(message, profile)


def choose(
    scope: Scope,
    question: "Question",
    *,
    previous: str = "",
    shown: Set[int] = frozenset(),
    about: Collection[int] = (),
) -> Choice:
    """`shown` holds the numbers in the model's context. The trace accounts for each number in `about`."""
    from memories.injecting.selection import Selection

    selection = Selection(scope, question, previous=previous, shown=shown, about=about)
    picks = [Pick(each.memory, round(each.ranked.score, 4), each.text) for each in selection.picked()]
    return Choice(picks, selection.trace())
