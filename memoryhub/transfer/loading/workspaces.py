"""Finds the workspaces that a bundle names, and creates them once something needs them."""

from collections import defaultdict
from itertools import count

from memories import limits, workspaces
from memories.actors import Actor
from memories.errors import Invalid
from memories.history import locked
from memories.masking import masked_start
from memories.models import Workspace, WorkspaceKey
from memories.places import Place, Project
from memories.text import byte_size, storable
from memoryhub.transfer.records import Bundle, Ref, WorkspaceRecord

UNNAMED_PROJECT = "Unnamed project"
# A key is a folder or a remote with a prefix. PostgreSQL cannot index a much longer one.
KEY_BYTES = limits.PATH_BYTES * 3 // 2


class Workspaces:
    """In a dry run, what would be created exists only here, under a negative primary key."""

    def __init__(self, by: Actor, *, dry_run: bool) -> None:
        self.by, self.dry_run = by, dry_run
        self.made_up_keys = count(-1, -1)
        self.by_key: dict[str, Workspace] = {}
        self.by_name: defaultdict[str, list[Workspace]] = defaultdict(list)
        self.projects: dict[str, Project | None] = {}
        self.located: set[int] = set()
        # Those that received memories and have no folder yet.
        self.to_match: dict[int, str] = {}
        for workspace in by.profile.workspaces.prefetch_related("keys"):
            self._note(workspace, [key.value for key in workspace.keys.all()])

    def begin(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.by_ref: dict[Ref | None, Workspace] = {}
        # What an export lists as two stays two, however alike they are.
        self.claimed: set[Workspace] = set()

    def ensure_all(self) -> None:
        for ref in self.bundle.workspaces:
            self.ensure(ref)

    def likely(self, ref: Ref | None) -> list[Workspace]:
        """Where a copy of a memory may already be. A bare name may mean any workspace that has it."""
        if ref in self.by_ref and self.by_ref[ref].pk in self.located:
            return [self.by_ref[ref]]
        record = self._record(ref)
        if record.keys or self._project(record):
            return list(filter(None, [self._existing(record)]))
        return self.by_name[self._name(record).casefold()]

    def ensure(self, ref: Ref | None) -> Workspace:
        if ref not in self.by_ref:
            record = self._record(ref)
            self.by_ref[ref] = self._existing(record) or self._create(record)
        return self.by_ref[ref]

    def note_use(self, workspace: Workspace) -> None:
        if workspace.pk not in self.located:
            self.to_match[workspace.pk] = workspace.name

    def _record(self, ref: Ref | None) -> WorkspaceRecord:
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
        return {value: remote for value, remote in keys.items() if byte_size(value) < KEY_BYTES}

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

    def _create(self, record: WorkspaceRecord) -> Workspace:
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
        if self.bundle.is_export:
            self.claimed.add(workspace)
        return workspace

    def _note(self, workspace: Workspace, keys: list[str]) -> None:
        self.by_key.update(dict.fromkeys(keys, workspace))
        for name in {name.casefold() for name in (workspace.name, *workspace.aliases)}:
            self.by_name[name].append(workspace)
        if keys:
            self.located.add(workspace.pk)


def _line(text: str) -> str:
    return " ".join(masked_start(text, limits.NAME_CHARS).split())
