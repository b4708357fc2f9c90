"""What a tool call touches in its repository, and the memories and guards whose triggers match."""

import ntpath
import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from memories.db.prepared import prepared
from memories.models import Memory
from memories.models.scope import Scope
from memories.places import workspaces
from memories.places.conversations import Context
from memories.places.place import folder_key, ignores_case, is_windows
from memories.recall.tool_call import ToolCall
from memories.search import ranking
from memories.search.hits import Hit, Via
from memories.search.lookups import confirm
from memories.search.scoring.triggers import File, Trigger, given
from memories.text import effects
from memories.text.effects import Run

# For one trigger, the newest.
MOST_MATCHES = 200
# Stands for the repository's root in a preview, which has no folder.
_NOWHERE = "/repository"


class Touched(NamedTuple):
    runs: list[Run]
    files: list[File]
    written: list[File]
    # What a shell writes, and whether it is removed.
    swept: list[tuple[File, bool]]


@dataclass(frozen=True)
class _Checkout:
    folder: str
    # The keys of its top folder: one for each worktree and spelling, the longest first.
    roots: Sequence[str]

    def files(self, paths: Iterable[str]) -> list[File]:
        """Those that are inside."""
        return [file for file in map(self._file, dict.fromkeys(paths)) if file]

    def _file(self, path: str) -> File | None:
        if path.startswith(("~", "$")):
            return None
        if is_windows(self.folder):
            whole = ntpath.join(self.folder, path)
        else:
            whole = posixpath.join(self.folder, path.replace("\\", "/"))
        key = folder_key(whole).rstrip("/") + "/"
        root = next((root for root in self.roots if key.startswith(root)), None)
        return None if root is None else File(key[len(root) : -1] or ".", ignores_case(whole))


def touched_by(call: ToolCall, context: Context) -> Touched:
    checkout = _checkout(call, context)
    powershell = call.shell == "powershell" if call.shell else is_windows(checkout.folder)
    does = effects.of(call.command, powershell=powershell)
    removed = set(does.removed)
    swept = [
        (file, path in removed) for path in dict.fromkeys(does.written) for file in checkout.files([path])
    ]
    written = checkout.files([*call.writes, *does.written])
    # A word of a command may be a folder as well as a file.
    folders = [File(f"{file.path}/", file.any_case) for file in checkout.files(does.named)]
    written += [File(f"{file.path}/", file.any_case) for file, is_removed in swept if is_removed]
    files = [*checkout.files([*call.paths, *does.named]), *folders, *written]
    return Touched(does.runs, list(dict.fromkeys(files)), written, swept)


def guards(touched: Touched, scope: Scope) -> list[Hit]:
    """They come from the database, since the index may lag behind an import."""
    if not (touched.runs or touched.written):
        return []
    hits = [
        _hit(number, trigger)
        for number, paths, commands in _guards(*scope.keys, timezone.now())
        # Not those in its text, which often names what to do instead.
        if (trigger := next((each for each in given(paths, commands) if _holds(each, touched)), None))
    ][:MOST_MATCHES]
    confirm(hits, scope)
    return [hit for hit in hits if hit.memory]


def matches(touched: Touched, scope: Scope) -> list[Hit]:
    """Best first, not yet confirmed."""
    best: dict[int, Hit] = {}
    with ranking.current_index(scope.profile, hurried=True) as held:
        if not (found := held.triggers.matching([*touched.runs, *touched.files])):
            return []
        among = ranking.Reach.of(scope).mask(held)
        numbers, boosts = held["number"], held["boost"]
        for trigger in sorted(found, key=_closeness, reverse=True):
            for row in [row for row in found[trigger] if among[row]][-MOST_MATCHES:]:
                best.setdefault(int(numbers[row]), _hit(int(numbers[row]), trigger, float(boosts[row])))
    return sorted(best.values(), key=lambda hit: (hit.score, hit.number), reverse=True)


def _holds(trigger: Trigger, touched: Touched) -> bool:
    met: list[File | Run] = [*touched.runs, *touched.written]
    return any(map(trigger.matches, met)) or any(
        trigger.falls_to(file, removed=removed) for file, removed in touched.swept
    )


def _closeness(trigger: Trigger) -> float:
    """From 0 to 1. A trigger that somebody set comes before any from a text, and then the longer one."""
    words = len(trigger.text.split() if trigger.is_command else trigger.text.strip("*/").split("/"))
    exact = trigger.is_command or not (trigger.text.endswith("/") or "*" in trigger.text)
    return (not trigger.literal) / 2 + exact / 4 + (1 - 1 / (1 + words)) / 4


def _hit(number: int, trigger: Trigger, boost: float = 1) -> Hit:
    if trigger.is_command:
        via = Via.COMMAND_IN_TEXT if trigger.literal else Via.COMMAND
    else:
        via = Via.PATH_IN_TEXT if trigger.literal else Via.PATH
    return Hit(number, _closeness(trigger) * boost, boost=boost, via=via)


def _checkout(call: ToolCall, context: Context) -> _Checkout:
    place = context.place
    cwd = place.cwd or _NOWHERE
    roots = [folder_key(top) for top in (place.git_root or cwd, place.git_main, *call.roots) if top]
    if place.git_root is None and (project := workspaces.project_at(place, by=context.by)):
        roots = [folder.key for folder in project.folders] + list(map(folder_key, call.roots))
        # The hub has resolved the links in the folder's name, and the call's paths may still hold them.
        if project.cwd != folder_key(cwd):
            below = project.cwd.removeprefix(roots[0])
            roots.append(folder_key(cwd).removesuffix(below))
    join = ntpath.join if is_windows(cwd) else posixpath.join
    return _Checkout(
        join(cwd, call.workdir), sorted((root.rstrip("/") + "/" for root in roots), key=len)[::-1]
    )


@prepared
def _guards(
    profile_id: int, user_id: int, workspace_ids: list[int], conversation_id: int | None, now: datetime
) -> QuerySet[Memory, tuple[int, list[str], list[str]]]:
    scope = Scope.from_keys(profile_id, user_id, workspace_ids, conversation_id)
    rows = Memory.objects.within(scope, now).filter(guard=True).order_by("number")
    return rows.values_list("number", "paths", "commands")
