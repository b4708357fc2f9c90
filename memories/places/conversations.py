"""Which conversation and workspace a request belongs to."""

from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from memories.db import deferred, wiping
from memories.db.prepared import prepared
from memories.errors import NotFound
from memories.models import Conversation, Evidence, Kind, Memory, Revision, Source, State, Workspace
from memories.models.actors import Actor
from memories.models.memory import IN_USE
from memories.models.scope import Scope
from memories.places import workspaces
from memories.places.matching import match
from memories.places.place import Place, folder_key, folder_name
from memories.store.history import Change, locked

# After one of these, a proposal's words are a person's own.
_ADOPTING = Q(after__state__in=IN_USE) | Q(action=Revision.Action.EDITED, source=Source.USER)


@dataclass(frozen=True)
class Context:
    """A place as the hub knows it. The conversation and workspace are None until they are stored."""

    by: Actor
    place: Place
    conversation: Conversation | None = None
    workspace: Workspace | None = None
    parent: Conversation | None = None
    # The workspace that is yet to be stored will be switched off.
    starts_off: bool = False
    # The name of the folder's project, if it had to be looked up.
    project_name: str = ""

    @property
    def enabled(self) -> bool:
        return self.by.profile.enabled and (self.workspace.enabled if self.workspace else not self.starts_off)

    @property
    def subagent(self) -> bool:
        """A subagent's task is not the user's words."""
        return self.place.subagent or bool(self.conversation and self.conversation.subagent)

    @property
    def scope(self) -> Scope:
        workspace_id = self.workspace.pk if self.workspace else None
        conversation_id = self.conversation.pk if self.conversation else None
        is_bound = self.conversation and self.conversation.bound
        top = self.place.git_main or self.place.git_root or self.place.cwd
        name = "" if is_bound else self.project_name or folder_name(top)
        return Scope(self.by.profile, self.by.user, workspace_id, conversation_id, folder_name=name)

    @property
    def key(self) -> tuple[object, ...]:
        """Names the conversation even before it is stored."""
        return self.by.profile.uid, self.by.user.pk, self.place.session, self.place.created_at, self.place.cwd


def find(place: Place, *, by: Actor) -> Context:
    """Reads only, except that a folder where memory is off is noted, since nothing will `enter` there."""
    conversation = _stored(by, place.session, place.created_at, place.cwd)
    if conversation and (conversation.workspace or not place.cwd):
        return Context(by, place, conversation, conversation.workspace)
    parent = _stored(by, place.parent)
    if parent and parent.bound:
        return Context(by, place, conversation, parent.workspace, parent)
    project = workspaces.project_at(place, by=by)
    if project is None:
        return Context(by, place, conversation, None, parent)
    found = match(project, by=by)
    if place.session and by.can_edit and not (found.enabled or workspaces.is_stored(found, project)):
        deferred.write(lambda: workspaces.ensure(project, by=by))
    return Context(by, place, conversation, found.workspace, parent, found.starts_off, project.name)


def enter(context: Context, **updates: Any) -> Context:
    """Stores the conversation and workspace if they are new, and sets `updates` on the conversation."""
    by, place, parent = context.by, context.place, context.parent
    conversation, workspace = context.conversation, context.workspace
    bound = bool(parent and parent.bound)
    if not (conversation and conversation.workspace_id) and not bound:
        project = workspaces.project_at(place, by=by)
        workspace = project and workspaces.ensure(project, by=by)
    elif conversation and place.git_stamp and by.can_edit:
        # A turn may run `git init` or change the remote. The conversation stays put, unless that merges it.
        project = workspaces.project_at(place, by=by)
        if project and workspaces.ensure(project, by=by) != workspace:
            conversation.refresh_from_db(fields=["workspace"])
            workspace = conversation.workspace
    if not place.session:
        return replace(context, conversation=None, workspace=workspace, parent=None)
    created = False
    if conversation is None:
        inherited = parent.section_id if parent and not place.subagent else None
        first = {"workspace": workspace, "bound": bound, "parent": parent, "section_id": inherited}
        conversation, created = by.profile.conversations.get_or_create(
            user=by.user,
            session=place.session,
            session_created=place.created_at,
            cwd=place.cwd,
            defaults={**first, "subagent": place.subagent, **updates},
        )
    if not created:
        updates["active_at"] = timezone.now()
        if workspace and not conversation.workspace_id:
            updates["workspace"] = conversation.workspace = workspace
        Conversation.objects.filter(pk=conversation.pk).update(**updates)
        if workspace and "workspace" in updates:
            workspace.note_arrivals()
    return replace(context, conversation=conversation, workspace=workspace)


def bind(conversation: Conversation, workspace: Workspace, *, by: Actor) -> None:
    """From now on the conversation reads and writes this workspace's memories."""
    _require_own(conversation, by)
    if workspace.profile_id != by.profile.pk:
        raise NotFound(_("This workspace no longer exists."))
    former, conversation.workspace, conversation.bound = conversation.workspace, workspace, True
    conversation.save(update_fields=["workspace", "bound"])
    for each in filter(None, (former, workspace)):
        each.note_arrivals()


def delete(conversation: Conversation, *, by: Actor) -> None:
    """Deletes its turns and whatever quotes them. Memories stay, but its ephemeral ones go to the trash."""
    by.require_person()
    _require_own(conversation, by)
    drawn = Q(turn__conversation=conversation) | Q(turn=None, memory__conversation=conversation)
    quotes = Evidence.objects.filter(drawn, profile=by.profile, user=by.user)
    # Not writing(): a read-only member's conversations are their own too.
    with locked(by.profile) as revision:
        change = Change(by, revision)
        for memory in conversation.memories.filter(kind=Kind.EPHEMERAL):
            change.update(memory, Revision.Action.TRASHED, state=State.TRASHED)
        adopted = by.profile.revisions.filter(memory__in=quotes.values("memory")).filter(_ADOPTING)
        quoting = Memory.objects.filter(
            pk__in=quotes.values("memory"), source__in=(Source.RULE, Source.DISTILL)
        )
        for proposal in quoting.exclude(pk__in=adopted.values("memory")):
            # What was said elsewhere too still stands, but a note about the user holds this very sentence.
            if proposal.kind == Kind.PERSONA or not proposal.evidence.exclude(pk__in=quotes):
                change.bury(proposal)
        quotes.delete()
        by.profile.dismissals.filter(
            user=by.user, message__in=conversation.recalls.values("message")
        ).delete()
        conversation.turns.all().remove()
        conversation.delete()
        wiping.after_commit()


@prepared
def _with_session(profile_id: int, user_id: int, session: str) -> QuerySet[Conversation]:
    same_id = Conversation.objects.filter(profile=profile_id, user=user_id, session=session)
    return same_id.select_related("workspace", "section").defer("section__parts")


def _stored(by: Actor, session: str, created_at: int = 0, cwd: str = "") -> Conversation | None:
    if not session:
        return None
    rows = _with_session(by.profile.pk, by.user.pk, session)
    candidates = [conversation for conversation in rows if may_be(conversation, created_at, cwd)]
    return max(
        candidates, key=lambda found: (found.session_created == created_at != 0, found.pk), default=None
    )


def may_be(conversation: Conversation, created_at: int, cwd: str) -> bool:
    if created_at and conversation.session_created:
        return created_at == conversation.session_created
    # Ids repeat. Without both creation times, another folder is the only sign of another session.
    return not cwd or not conversation.cwd or folder_key(conversation.cwd) == folder_key(cwd)


def _require_own(conversation: Conversation, by: Actor) -> None:
    if (conversation.profile_id, conversation.user_id) != (by.profile.pk, by.user.pk):
        raise NotFound(_("There is no such conversation."))
