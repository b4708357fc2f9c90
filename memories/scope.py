from dataclasses import dataclass

from memories.models import Profile, User


@dataclass(frozen=True)
class Scope:
    """Whose memories a request may reach. `Memory.objects.within(scope)` applies it."""

    profile: Profile
    user: User
    workspace_id: int | None = None
    conversation_id: int | None = None
    all_workspaces: bool = False
    # Other workspaces that the message names.
    named_workspace_ids: frozenset[int] = frozenset()
    # What the caller's own folder is called. In a message, that name means no other workspace.
    folder_name: str = ""

    @property
    def workspace_ids(self) -> frozenset[int]:
        return self.named_workspace_ids | ({self.workspace_id} if self.workspace_id else set())
