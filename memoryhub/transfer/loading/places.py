"""Finds the workspaces and conversations that a bundle names, and creates them once something needs them."""

from collections import defaultdict
from contextlib import suppress
from itertools import count

from django.utils import timezone
from django.utils.translation import gettext as _

from memories import limits, workspaces
from memories.actors import Actor
from memories.errors import Invalid
from memories.history import locked
from memories.masking import masked_start
from memories.models import Conversation, Workspace, WorkspaceKey
from memories.places import Place, Project, folder_key
from memories.text import byte_size, storable
from memoryhub.transfer.records import Bundle, ConversationRecord, Ref, WorkspaceRecord

UNNAMED_PROJECT = "Unnamed project"


class Places:
    """In a dry run, what would be created exists only here, under a negative primary key."""

    def __init__(self, by: Actor, *, dry_run: bool) -> None:
        self.by, self.dry_run = by, dry_run
        self.made_up_keys = count(-1, -1)
        self.by_key: dict[str, Workspace] = {}
        self.by_name: defaultdict[str, list[Workspace]] = defaultdict(list)
        self.by_session: defaultdict[str, list[Conversation]] = defaultdict(list)
        self.projects: dict[str, Project | None] = {}
        self.located: set[int] = set()
        # Those that received memories and have no folder yet.
        self.to_match: dict[int, str] = {}
        for workspace in by.profile.workspaces.prefetch_related("keys"):
            self._note(workspace, [key.value for key in workspace.keys.all()])
        for conversation in by.profile.conversations.filter(user=by.user).defer("last_message"):
            self.by_session[conversation.session].append(conversation)
        self.begin(Bundle())

    def begin(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.workspaces: dict[Ref | None, Workspace] = {}
        self.conversations: dict[Ref, Conversation] = {}
        # What an export lists as two stays two, however alike they are.
        self.claimed: set[Workspace | Conversation] = set()

    def restore_all(self) -> None:
        """For an export that fills an empty profile: even those that nothing refers to, and in order."""
        for ref in self.bundle.workspaces:
            self.workspace(ref)
        for ref in self.bundle.conversations:
            # The turns of one that cannot be stored are reported when their time comes.
            with suppress(Invalid):
                self.conversation(ref)

    def likely_workspaces(self, ref: Ref | None) -> list[Workspace]:
        """Where a copy of a memory may already be. A bare name may mean any workspace that has it."""
        if ref in self.workspaces and self.workspaces[ref].pk in self.located:
            return [self.workspaces[ref]]
        record = self._workspace_record(ref)
        if record.keys or self._project(record):
            return list(filter(None, [self._existing(record)]))
        return self.by_name[self._name(record).casefold()]

    def workspace(self, ref: Ref | None) -> Workspace:
        if ref not in self.workspaces:
            record = self._workspace_record(ref)
            self.workspaces[ref] = self._existing(record) or self._create_workspace(record)
        return self.workspaces[ref]

    def note_use(self, workspace: Workspace) -> None:
        if workspace.pk not in self.located:
            self.to_match[workspace.pk] = workspace.name

    def known_conversation(self, ref: Ref | None) -> Conversation | None:
        if ref is None or ref not in self.bundle.conversations:
            return None
        if ref not in self.conversations:
            record = self.bundle.conversations[ref]
            same_id = self.by_session[storable(record.session)]
            exact = [c for c in same_id if (c.session_created, c.cwd) == (record.session_created, record.cwd)]
            if not (matches := exact or [c for c in same_id if c not in self.claimed and _may_be(c, record)]):
                return None
            self.conversations[ref] = matches[-1]
        return self.conversations[ref]

    def conversation(self, ref: Ref | None) -> Conversation | None:
        if ref is None or ref not in self.bundle.conversations:
            return None
        return self.known_conversation(ref) or self._create_conversation(self.bundle.conversations[ref])

    def _workspace_record(self, ref: Ref | None) -> WorkspaceRecord:
        if ref is not None and ref in self.bundle.workspaces:
            return self.bundle.workspaces[ref]
        return WorkspaceRecord(id=ref or "", name=ref if isinstance(ref, str) else "")

    def _project(self, record: WorkspaceRecord) -> Project | None:
        if record.folder not in self.projects:
            try:
                self.projects[record.folder] = workspaces.project_at(Place(cwd=record.folder), by=self.by)
            except Invalid:
                self.projects[record.folder] = None
        return self.projects[record.folder]

    def _name(self, record: WorkspaceRecord) -> str:
        project = self._project(record)
        return _line(project.name if project else record.name or record.folder) or UNNAMED_PROJECT

    def _keys(self, record: WorkspaceRecord) -> dict[str, str]:
        """From each key to its remote."""
        keys = {storable(key.value): storable(key.remote) for key in record.keys}
        if project := self._project(record):
            keys |= dict.fromkeys(filter(None, [*project.folders, project.remote]), project.remote)
        return {value: remote for value, remote in keys.items() if byte_size(value) < 1.5 * limits.PATH_BYTES}

    def _existing(self, record: WorkspaceRecord) -> Workspace | None:
        if (project := self._project(record)) and (found := workspaces.find(project, by=self.by)):
            return found
        if keys := self._keys(record):
            return next((self.by_key[value] for value in keys if value in self.by_key), None)
        # Only a person says that a name means a folder: by merging, or by giving the alias.
        name = self._name(record).casefold()
        for workspace in self.by_name[name]:
            confirmed = workspace.pk not in self.located or name in map(str.casefold, workspace.aliases)
            if confirmed and workspace not in self.claimed:
                return workspace
        return None

    def _create_workspace(self, record: WorkspaceRecord) -> Workspace:
        profile, keys = self.by.profile, self._keys(record)
        aliases = list(dict.fromkeys(filter(None, map(_line, record.aliases[: limits.ALIASES]))))
        workspace = Workspace(
            profile=profile, name=self._name(record), aliases=aliases, enabled=record.enabled
        )
        if self.dry_run:
            workspace.pk = next(self.made_up_keys)
        else:
            with locked(profile):
                if project := self._project(record):
                    workspace = workspaces.ensure(project, by=self.by)
                else:
                    workspace.save()
                if record.created_at:
                    profile.workspaces.filter(pk=workspace.pk).update(created_at=record.created_at)
                common = {"profile": profile, "workspace": workspace, "added_by": self.by.user}
                rows = [WorkspaceKey(value=value, remote=remote, **common) for value, remote in keys.items()]
                WorkspaceKey.objects.bulk_create(rows, ignore_conflicts=True)
        self._note(workspace, list(keys))
        self._claim(workspace)
        return workspace

    def _note(self, workspace: Workspace, keys: list[str]) -> None:
        self.by_key.update(dict.fromkeys(keys, workspace))
        for name in {name.casefold() for name in (workspace.name, *workspace.aliases)}:
            self.by_name[name].append(workspace)
        if keys:
            self.located.add(workspace.pk)

    def _create_conversation(self, record: ConversationRecord) -> Conversation:
        session, cwd = storable(record.session), storable(record.cwd)
        if len(session) > limits.SESSION_CHARS or byte_size(cwd) > limits.PATH_BYTES:
            raise Invalid(_("The id or folder of its session is too long."))
        identity = {"user": self.by.user, "session": session, "session_created": record.session_created}
        fields = {
            "workspace": None if record.workspace is None else self.workspace(record.workspace),
            "parent": self.known_conversation(record.parent),
            "bound": record.bound,
            "subagent": record.subagent,
            "started_at": record.started_at or timezone.now(),
            "active_at": record.active_at or record.started_at or timezone.now(),
        }
        if self.dry_run:
            pk = next(self.made_up_keys)
            conversation = Conversation(pk=pk, profile=self.by.profile, cwd=cwd, **identity, **fields)
        else:
            conversation = self.by.profile.conversations.get_or_create(defaults=fields, cwd=cwd, **identity)[
                0
            ]
        self.by_session[session].append(conversation)
        self.conversations[record.id] = conversation
        self._claim(conversation)
        return conversation

    def _claim(self, row: Workspace | Conversation) -> None:
        if self.bundle.is_export:
            self.claimed.add(row)


def _may_be(conversation: Conversation, record: ConversationRecord) -> bool:
    """Session ids repeat. Where either side lacks the creation time, the folder has to tell."""
    if conversation.session_created and record.session_created:
        return conversation.session_created == record.session_created
    return not (conversation.cwd and record.cwd) or folder_key(conversation.cwd) == folder_key(record.cwd)


def _line(text: str) -> str:
    return " ".join(masked_start(text, limits.NAME_CHARS).split())
