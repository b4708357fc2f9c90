"""Decides which workspace a folder belongs to. It only reads; `workspaces.ensure` stores the outcome.

Shared commits alone never join two folders, since projects that began from one template share them too.
"""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from django.db.models import Exists, OuterRef, Q, QuerySet

from memories.db.prepared import prepared
from memories.models import Memory, Workspace, WorkspaceKey
from memories.models.actors import Actor
from memories.models.memory import IN_USE
from memories.places.git import repository_of
from memories.places.place import Folder, Project, folder_key


@dataclass(frozen=True)
class Match:
    # None if it needs a new one.
    workspace: Workspace | None
    # What is stored about each of the project's folders, where that still describes it.
    keys: tuple[WorkspaceKey | None, ...] = ()
    # The member's records of whatever else was at those paths.
    displaced: tuple[WorkspaceKey, ...] = ()
    remote_key: WorkspaceKey | None = None
    # The evidence is mixed between this one and `workspace`, so a person is offered the merge.
    resembles: Workspace | None = None
    # The folder's former workspace, which is to be merged into `workspace`.
    absorbs: Workspace | None = None
    # A new workspace starts switched off if it may be one that was.
    starts_off: bool = False

    @property
    def enabled(self) -> bool:
        return self.workspace.enabled if self.workspace else not self.starts_off

    @property
    def past_work(self) -> bool:
        """For a new workspace: off if it may be one where it was off."""
        return all(
            each.past_work for each in (self.resembles, *(key.workspace for key in self.displaced)) if each
        )


def match(project: Project, *, by: Actor) -> Match:
    values = [*(folder.key for folder in project.folders), project.cwd, project.remote]
    # No key has the stamp "-", while many have none.
    stored = _keys(by.profile.pk, values, [folder.stamp or "-" for folder in project.folders])
    own = [key for key in stored if key.added_by_id == by.user.pk and key.is_folder]
    keys = [_key_of(folder, project, own) for folder in project.folders]
    if not any(keys):
        keys[0] = _carried_over(project, by) or _linked_here(project, by)
    paths = [folder.key for folder in project.folders]
    found = Match(
        workspace=None,
        keys=tuple(keys),
        displaced=tuple(key for key in own if key.value in paths and not key.vacated and key not in keys),
        remote_key=next((key for key in stored if key.value == project.remote), None),
    )
    if key := next(filter(None, keys), None):
        return _for_known_folder(found, key, project, by)
    return _for_new_folder(found, stored, project, by)


@prepared
def _keys(profile_id: int, values: list[str], stamps: list[str]) -> QuerySet[WorkspaceKey]:
    wanted = Q(profile=profile_id, value__in=values) | Q(profile=profile_id, stamp__in=stamps)
    return WorkspaceKey.objects.filter(wanted).select_related("workspace").order_by("pk")


def _key_of(folder: Folder, project: Project, own: list[WorkspaceKey]) -> WorkspaceKey | None:
    stamped = [key for key in own if folder.stamp and key.stamp == folder.stamp]
    here = [key for key in own if key.value == folder.key and not key.vacated and _describes(key, project)]
    return next(iter(stamped + here), None)


def _describes(key: WorkspaceKey, project: Project) -> bool:
    """Whether what was last seen at this path can be what is there now."""
    if project.is_repository is None:
        return True
    if not project.is_repository:
        return not (key.remote or key.stamp or key.commits)
    unrelated = bool(key.commits and project.history.commits and not _shares_commits(key, project))
    if key.stamp and project.stamp:
        if repository_of(key.stamp) == project.stamp:
            return True
    elif not unrelated:
        # `git init` and a first remote grow out of a folder. A clone replaces it.
        return key.remote == project.remote or not (key.remote or project.history.cloned)
    # It is another repository, and only a fresh clone of the same remote carries on from the old one.
    return key.remote == project.remote != "" and not (unrelated and project.history.started_here)


def _carried_over(project: Project, by: Actor) -> WorkspaceKey | None:
    """A repository that was restored or moved to another drive holds the last commit made in the old one."""
    if not project.history.commits:
        return None
    for key in _folders(by).filter(added_by=by.user, own_commit__in=project.history.commits):
        in_place = key.value == project.folders[0].key
        if key.remote == project.remote and (in_place or _is_gone(key, project)):
            return key
        if in_place and project.history.cloned:
            return key
    return None


def _for_known_folder(found: Match, key: WorkspaceKey, project: Project, by: Actor) -> Match:
    former, claimant = key.workspace, found.remote_key.workspace if found.remote_key else None
    is_settled = claimant in [each.workspace for each in found.keys if each]
    if project.is_repository is None or key.remote == project.remote or is_settled:
        return replace(found, workspace=former)
    if _has_left(key, project, by):
        if claimant is None:
            return replace(found, resembles=former, starts_off=not former.enabled)
        if former.enabled or not claimant.enabled:
            return replace(found, workspace=claimant, resembles=former)
    elif claimant and _can_join(key, claimant, project, by):
        return replace(found, workspace=claimant, absorbs=former)
    return replace(found, workspace=former, resembles=claimant)


def _has_left(key: WorkspaceKey, project: Project, by: Actor) -> bool:
    """Whether a change of remote may mean another project, rather than a new address for this one."""
    if key.commits and project.history.jumps - set(key.commits.split()):
        return True
    if not key.remote:
        return False
    # A clone that turns away from the workspace's earlier clones may have used them as its template.
    earlier = _folders(by).filter(workspace=key.workspace, pk__lt=key.pk, vacated=False)
    earlier = earlier.exclude(stamp="").exclude(remote__in=["", project.remote])
    return any(repository_of(each.stamp) != project.stamp and not _is_gone(each, project) for each in earlier)


def _can_join(key: WorkspaceKey, target: Workspace, project: Project, by: Actor) -> bool:
    """Whether a lone folder that gains a known remote can be merged with nothing for a person to decide."""
    source = key.workspace
    if key.remote or not by.can_edit or source.keys.exclude(pk=key.pk).exists():
        return False
    if target.enabled and not source.enabled:
        return False
    if key.commits and not any(_shares_commits(each, project) for each in target.keys.all()):
        return False
    texts = source.memories.filter(state__in=IN_USE).values("fingerprint")
    in_use = Memory.objects.filter(workspace__in=[source, target], state__in=IN_USE, fingerprint__in=texts)
    return not in_use.filter(
        Exists(in_use.filter(fingerprint=OuterRef("fingerprint"), pk__lt=OuterRef("pk")))
    )


def _for_new_folder(found: Match, stored: list[WorkspaceKey], project: Project, by: Actor) -> Match:
    former = found.displaced[0] if found.displaced else None
    # A history that was begun afresh here is not vouched for by the address that it took over.
    if found.remote_key and not (former and former.remote == project.remote):
        claimant = found.remote_key.workspace
        if former is None or former.remote:
            return replace(found, workspace=claimant)
        if former.workspace.enabled or not claimant.enabled:
            return replace(found, workspace=claimant, resembles=former.workspace)
        return replace(found, resembles=claimant, starts_off=True)
    if former is None and (key := _earlier_folder(stored, project, by)):
        return replace(found, workspace=key.workspace)
    alike = [*found.displaced, *_with_shared_commits(project, by)]
    if not project.remote:
        alike += [key for key in stored if key.value == project.folders[0].key and not key.remote]
    likeliest = max(alike, key=lambda key: _shares_commits(key, project), default=None)
    starts_off = not all(key.workspace.enabled for key in alike)
    return replace(found, resembles=likeliest.workspace if likeliest else None, starts_off=starts_off)


def _earlier_folder(stored: list[WorkspaceKey], project: Project, by: Actor) -> WorkspaceKey | None:
    """The folder that `git init` was run above, or one that members share by its path alone."""
    for key in stored:
        if key.vacated or key.remote or key.value not in (project.cwd, project.folders[0].key):
            continue
        if key.added_by_id == by.user.pk:
            is_same = not key.stamp and _describes(key, project)
        elif project.is_repository:
            # Two computers may have different repositories at one path.
            is_same = repository_of(key.stamp) == project.stamp != "" or _has_worked_in(key, project, by)
        else:
            is_same = _describes(key, project)
        if is_same:
            return key
    return None


def _has_worked_in(key: WorkspaceKey, project: Project, by: Actor) -> bool:
    """Whether this path has already led the member to a colleague's workspace, with no clone there since."""
    folders = key.workspace.conversations.filter(user=by.user, bound=False).values_list("cwd", flat=True)
    is_inside = (f"{folder_key(cwd)}/".startswith(f"{key.value}/") for cwd in folders.distinct())
    return not (project.remote and project.history.cloned) and any(is_inside)


def _linked_here(project: Project, by: Actor) -> WorkspaceKey | None:
    """A folder that is known by its path alone, where a link to this one now stands."""
    if not project.on_this_disk:
        return None
    # A network share may take seconds to say that it is away.
    unstamped = _folders(by).filter(added_by=by.user, stamp="", vacated=False)
    for key in unstamped.exclude(value__startswith="folder://"):
        if folder_key(os.path.realpath(str(key))) == project.folders[0].key and _describes(key, project):
            return key
    return None


def _with_shared_commits(project: Project, by: Actor) -> list[WorkspaceKey]:
    shared = Q(pk__in=[])
    for commit in project.history.commits:
        shared |= Q(commits__contains=commit)
    return list(_folders(by).filter(shared))


def _shares_commits(key: WorkspaceKey, project: Project) -> bool:
    return not set(key.commits.split()).isdisjoint(project.history.commits)


def _is_gone(key: WorkspaceKey, project: Project) -> bool:
    return key.vacated or (project.on_this_disk and not Path(str(key), ".git").exists())


def _folders(by: Actor) -> QuerySet[WorkspaceKey]:
    return (
        WorkspaceKey.objects.filter(profile=by.profile).folders().select_related("workspace").order_by("pk")
    )
