"""An excerpt is stored by its id alone. This reads it again for its member, under today's trust rules."""

import re
from collections.abc import Collection
from functools import cache

from memories.models import Workspace
from memories.models.actors import Actor
from memories.past import excerpts, reach, trust, upkeep
from memories.past.excerpts import Excerpt
from memories.past.reach import Reach
from memories.past.search import words_asked
from memories.past.trust import Message, Said

CHARS = 4000
MOST_TURNS = 200

_TURNS = re.compile(r"conversation:(\d{1,18}):(\d{1,10})-(\d{1,10})", re.ASCII)


class Reader:
    """Commits are sought in the checkout of `workspace`, and turns wherever their conversation is now."""

    def __init__(self, workspace: Workspace | None, *, by: Actor) -> None:
        self.workspace, self.by = workspace, by
        self._with_checkout = cache(lambda workspace: reach.of_person(workspace, by=by))

    def read(self, name: str, keys: Collection[str]) -> tuple[Workspace | None, list[Said]]:
        """Its workspace, and what is left of it."""
        workspace, said = self.workspace, []
        if turns := turns_in(name):
            own = self.by.profile.workspaces.filter(conversations=turns[0], conversations__user=self.by.user)
            workspace = own.first()
            said = trust.turns(Reach(self.by.profile, self.by.user, workspace), *turns)
        elif workspace:
            where = self._with_checkout(workspace)
            index = upkeep.current(where).commits
            if commit := index and index.find(name.removeprefix("commit:")):
                said = trust.commit(where, commit)
        return workspace, [each for each in said if each.key in keys]

    def excerpt(self, name: str, keys: Collection[str], about: str) -> Excerpt | None:
        said = self.read(name, keys)[1]
        return cut(name, said, about) if said else None


def cut(name: str, said: list[Said], about: str) -> Excerpt:
    """Of a long one, the parts that are `about` a message stay."""
    text = excerpts.cut(said, CHARS, words_asked(about))
    return Excerpt(name, said[-1].at, text, [each.key for each in said])


def turns_in(name: str) -> tuple[int, int, int] | None:
    """The conversation, and the numbers of the first and last turns. None for a commit."""
    if not (found := _TURNS.fullmatch(name)):
        return None
    conversation, first, last = map(int, found.groups())
    return conversation, first, min(last, first + MOST_TURNS)


def messages_in(excerpt: Excerpt) -> list[Message]:
    """Without the marks that quote it for a model. A gap between messages has no role."""
    found: list[tuple[str, list[str]]] = []
    for line in excerpt.text.split("\n"):
        if not line.startswith(">"):
            found.append(("", [line]) if line == trust.GAP else (line.removesuffix(":").lower(), []))
        elif found:
            found[-1][1].append(line[2:])
        else:
            found.append(("commit", [line[2:]]))
    return [Message(role, "\n".join(lines)) for role, lines in found]
