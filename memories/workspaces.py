"""Finding the workspace of a folder, and what people do to workspaces."""

from collections.abc import Sequence

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from memories import limits
from memories.actors import Actor
from memories.errors import Conflict, Invalid, NotFound
from memories.history import BATCH, Change, locked, writing
from memories.injecting import section_store
from memories.models import Revision, Workspace, WorkspaceKey
from memories.places import Place, Project, folder_key, identify
from memories.prepared import prepared
from memories.text import storable
from memories.validation import clean_line


def project_at(place: Place, *, by: Actor) -> Project | None:
    # On a team's hub, a member's paths are not the server's, and its disk is none of their business.
    return identify(place, may_read_disk=by.user.is_superuser)


def find(project: Project, *, by: Actor) -> Workspace | None:
    """Reads only."""
    return _choose(project, _known_keys(project, by), by)


def ensure(project: Project, *, by: Actor) -> Workspace:
    """Finds or creates the workspace, and notes any folder or remote that it did not know."""
    known = _known_keys(project, by)
    values = [*project.folders, *filter(None, [project.remote])]
    if all(value in known and known[value].remote == project.remote for value in values):
        return known[values[0]].workspace
    with locked(by.profile) as revision:
        known = _known_keys(project, by)
        workspace = _choose(project, known, by) or by.profile.workspaces.create(name=project.name)
        for value in values:
            key = known.get(value)
            if key is None:
                workspace.keys.create(
                    profile=by.profile, value=value, remote=project.remote, added_by=by.user
                )
            elif project.remote and key.remote != project.remote and not _is_elsewhere(key, project, by):
                _follow_remote(Change(by, revision), key, project.remote, workspace)
    return workspace


def named(name: str, *, by: Actor) -> Workspace:
    """By name or alias, ignoring case."""
    wanted = name.strip().casefold()
    everything = list(by.profile.workspaces.all())
    found = [w for w in everything if wanted in map(str.casefold, w.aliases)] or [
        w for w in everything if w.name.casefold() == wanted
    ]
    if not found:
        message = _("There is no workspace called “%(name)s”. There are: %(names)s.")
        names = ", ".join(dict.fromkeys(workspace.name for workspace in everything[:30]))
        raise NotFound(message % {"name": storable(name), "names": names or "–"}, field="name")
    if len(found) > 1:
        message = _("Several workspaces are called “%(name)s”. Rename one or give it an alias.")
        raise Conflict(message % {"name": name}, field="name")
    return found[0]


def create(name: str, *, by: Actor) -> Workspace:
    """A workspace with no folder yet. Merging it into the real one joins them."""
    with writing(by):
        return by.profile.workspaces.create(name=_clean_name(name, "name"))


def edit(
    workspace: Workspace,
    *,
    by: Actor,
    name: str | None = None,
    aliases: Sequence[str] | None = None,
    enabled: bool | None = None,
) -> Workspace:
    by.require_person()
    with writing(by):
        workspace = _reload(workspace, by)
        if name is not None:
            workspace.name = _clean_name(name, "name")
        if aliases is not None:
            workspace.aliases = list(dict.fromkeys(_clean_name(a, "aliases") for a in aliases if a.strip()))
            if len(workspace.aliases) > limits.ALIASES:
                raise Invalid(_("Give at most %(limit)d.") % {"limit": limits.ALIASES}, field="aliases")
        if enabled is not None:
            workspace.enabled = enabled
        workspace.save()
    if not workspace.enabled:
        section_store.clear_bridge_cache()
    return workspace


def merge(workspace: Workspace, *, into: Workspace, by: Actor) -> Workspace:
    """Moves everything over and deletes the emptied workspace."""
    by.require_person()
    if workspace == into:
        raise Invalid(_("Choose two different workspaces."), field="into")
    while True:
        with writing(by) as change:
            workspace, into = _reload(workspace, by), _reload(into, by)
            if _move_memories(change, workspace, into, most=BATCH) < BATCH:
                _absorb(workspace, into)
                return into


def split(workspace: Workspace, keys: Sequence[WorkspaceKey], *, name: str, by: Actor) -> Workspace:
    """Gives some folders a workspace of their own. The memories stay until a person moves them."""
    by.require_person()
    with writing(by):
        workspace = _reload(workspace, by)
        moving = workspace.keys.filter(pk__in=[key.pk for key in keys])
        if not 0 < moving.count() < workspace.keys.count():
            raise Invalid(_("Choose some of this workspace's folders, but not all."), field="keys")
        new = create(name, by=by)
        folders, moved = [key.value for key in workspace.keys.all()], {key.value for key in moving}
        moving.update(workspace=new)
        following = workspace.conversations.filter(bound=False)
        for cwd in set(following.values_list("cwd", flat=True)):
            if _nearest(folders, around=cwd) in moved:
                following.filter(cwd=cwd).update(workspace=new)
    section_store.clear_bridge_cache()
    return new


def _known_keys(project: Project, by: Actor) -> dict[str, WorkspaceKey]:
    values = [*project.folders, project.remote, project.cwd]
    return {key.value: key for key in _keys(by.profile.pk, values)}


@prepared
def _keys(profile_id: int, values: list[str]) -> QuerySet[WorkspaceKey]:
    return WorkspaceKey.objects.filter(profile=profile_id, value__in=values).select_related("workspace")


def _choose(project: Project, known: dict[str, WorkspaceKey], by: Actor) -> Workspace | None:
    by_remote = known.get(project.remote)
    for value in project.folders:
        if (key := known.get(value)) and not _is_elsewhere(key, project, by):
            # A folder that gains the remote of a known project has become a clone of it.
            return by_remote.workspace if by_remote and key.remote != project.remote else key.workspace
    if by_remote:
        return by_remote.workspace
    # `git init` in a folder above this one.
    key = known.get(project.cwd)
    return key.workspace if key and not key.remote else None


def _is_elsewhere(key: WorkspaceKey, project: Project, by: Actor) -> bool:
    """Another member's computer may have a different repository at the same path."""
    return key.added_by_id != by.user.pk and bool(key.remote) and key.remote != project.remote


def _follow_remote(change: Change, key: WorkspaceKey, remote: str, workspace: Workspace) -> None:
    former, had_remote = key.workspace, bool(key.remote)
    key.workspace, key.remote = workspace, remote
    key.save()
    if former != workspace and not had_remote and not former.keys.exists() and change.by.can_edit:
        _move_memories(change, former, workspace)
        _absorb(former, workspace)


def _move_memories(change: Change, source: Workspace, target: Workspace, most: int | None = None) -> int:
    memories = source.memories.all()[:most]
    for memory in memories:
        change.update(memory, Revision.Action.EDITED, workspace=target)
    return len(memories)


def _absorb(workspace: Workspace, into: Workspace) -> None:
    workspace.keys.update(workspace=into)
    workspace.conversations.update(workspace=into)
    into.aliases = list(dict.fromkeys(into.aliases + workspace.aliases))[: limits.ALIASES]
    into.save()
    workspace.delete()
    section_store.clear_bridge_cache()


def _nearest(folders: list[str], *, around: str) -> str:
    inner = folder_key(around) + "/"
    return max((folder for folder in folders if inner.startswith(folder + "/")), key=len, default="")


def _reload(workspace: Workspace, by: Actor) -> Workspace:
    if (current := by.profile.workspaces.filter(pk=workspace.pk).first()) is None:
        raise NotFound(_("This workspace no longer exists."))
    return current


def _clean_name(name: str, field: str) -> str:
    if not (name := clean_line(name, field=field, chars=limits.NAME_CHARS)):
        raise Invalid(_("Give a name."), field=field)
    return name
