"""The scope rule: every memory has one home, and a request reaches a few of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from memories.models.profile import Profile, User


class Home(NamedTuple):
    """A project memory's is its workspace, and an ephemeral one's its conversation."""

    workspace_id: int | None = None
    conversation_id: int | None = None


EVERYWHERE = Home()


@dataclass(frozen=True)
class Scope:
    """Whose memories a request may reach. `Memory.objects.within(scope)` applies it."""

    profile: Profile
    user: User
    workspace_id: int | None = None
    conversation_id: int | None = None
    # Those that the message names, or that a search covers.
    other_workspace_ids: frozenset[int] = frozenset()
    # What the caller's own folder is called. In a message, that name means no other workspace.
    folder_name: str = ""

    @cached_property
    def homes(self) -> frozenset[Home]:
        workspaces = map(Home, (self.workspace_id, *self.other_workspace_ids))
        return frozenset((EVERYWHERE, *workspaces, Home(conversation_id=self.conversation_id)))

    @property
    def workspace_ids(self) -> list[int]:
        return sorted(home.workspace_id for home in self.homes if home.workspace_id)

    @property
    def keys(self) -> tuple[int, int, list[int], int | None]:
        """For a prepared query, which takes only plain values. `from_keys` gives the same reach back."""
        return self.profile.pk, self.user.pk, self.workspace_ids, self.conversation_id

    @classmethod
    def from_keys(
        cls, profile_id: int, user_id: int, workspace_ids: list[int], conversation_id: int | None
    ) -> Self:
        return cls(Profile(pk=profile_id), User(pk=user_id), None, conversation_id, frozenset(workspace_ids))
