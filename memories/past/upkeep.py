"""The indexes that this process holds, and the thread that keeps them current while live turns go first."""

import logging
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from django.core.signals import request_finished, request_started
from django.db import connection
from django.db.models import Max

from memories.models import Membership
from memories.models.actors import Actor
from memories.past import reach
from memories.past.commit_index import CommitIndex
from memories.past.corpus import Corpus
from memories.past.reach import Reach
from memories.past.turn_index import TurnIndex
from memories.places import git
from memories.text import periods

POLL_SECONDS = 1.0
# A request that finds an index outdated allows it this long, which is enough for a small change.
GRACE_SECONDS = 0.1
# The longest that the thread stands back at a time, so that a busy hub still gets its indexing done.
PAUSE_SECONDS = 0.1
# Each member's latest workspaces are loaded at the start. The others are when a conversation opens.
PRELOADED = 8
MOST_INDEXES, MOST_ROWS = 200, 400_000

logger = logging.getLogger(__name__)
Index = TypeVar("Index", bound=Corpus)

_held: dict[Hashable, Any] = {}
_lock = threading.Lock()
_running, _wake = threading.Event(), threading.Event()
# The threads that are answering a live turn.
_live: set[int] = set()


class Indexes(NamedTuple):
    turns: TurnIndex | None
    commits: CommitIndex | None


def prepare(where: Reach) -> Indexes:
    """Has the indexes loaded in the background."""
    turns = commits = None
    if workspace := where.workspace:
        key = (where.profile.uid, where.user.pk, workspace.pk)
        turns = _hold(key, lambda: TurnIndex(where.user.pk, workspace))
        turns.follow(workspace)
    if where.checkout and (repository := _repository(where.checkout)):
        commits = _hold(repository, CommitIndex)
        commits.watch(where.checkout)
    if any(index and index.waiting for index in (turns, commits)):
        _wake.set()
    return Indexes(turns, commits)


def current(where: Reach) -> Indexes:
    """With the newest turns in them. A process that has no thread for the rest loads that too."""
    found = prepare(where)
    if found.turns:
        found.turns.notice()
    behind = [index for index in found if index and index.waiting]
    if not _running.is_set():
        for index in behind:
            while index.waiting:
                index.work(lambda: None)
    elif behind:
        _allow_a_moment(behind)
    return found


def count_unindexed(by: Actor) -> int:
    """The member's turns and commits that cannot be found yet."""
    if not _running.is_set():
        return 0
    indexes: set[Corpus] = {index for where in _latest(by) for index in prepare(where) if index}
    indexes.update(index for key, index in _all().items() if _is_of(key, by))
    for index in indexes:
        index.notice()
    _wake.set()
    return sum(index.waiting for index in indexes)


def start() -> None:
    if not _running.is_set():
        _running.set()
        request_started.connect(_note_request)
        request_finished.connect(_note_answer)
        threading.Thread(target=_run_forever, name="past-work", daemon=True).start()
        threading.Thread(target=periods.warm_up, name="dates", daemon=True).start()


def _run_forever() -> None:
    preloaded, looked_at = False, 0.0
    while True:
        _wake.clear()
        try:
            if not preloaded:
                preloaded = True
                _preload()
            indexes = list(_all().values())
            if time.monotonic() > looked_at + POLL_SECONDS:
                looked_at = time.monotonic()
                _look_for_changes(indexes)
            if behind := [index for index in indexes if index.waiting]:
                index = min(behind, key=lambda index: index.waiting)
                index.work(_pause)
                index.was_awaited &= bool(index.waiting)
                continue
        except Exception as error:
            logger.warning("Could not index past work, and will try again: %s", error)
            connection.close()
            time.sleep(5 * POLL_SECONDS)
        _wake.wait(POLL_SECONDS)


def _look_for_changes(indexes: list[Corpus]) -> None:
    """In those that were used in the last hour. The others catch up when they are next asked."""
    for index in indexes:
        if time.monotonic() - index.used_at < 3600:
            _pause()
            index.notice()
            if isinstance(index, TurnIndex):
                index.review()


def _preload() -> None:
    for membership in Membership.objects.filter(user__is_active=True).select_related("user", "profile"):
        for where in _latest(Actor.of(membership.user, membership.profile)):
            prepare(where)


def _latest(by: Actor) -> list[Reach]:
    if not (by.profile.enabled and by.profile.past_work):
        return []
    own = by.profile.conversations.filter(user=by.user, workspace__isnull=False).values("workspace")
    keys = own.annotate(at=Max("active_at")).order_by("-at").values_list("workspace", flat=True)[:PRELOADED]
    workspaces = by.profile.workspaces.filter(pk__in=list(keys), enabled=True, past_work=True)
    return [reach.of_person(workspace, by=by) for workspace in workspaces]


def _is_of(key: Hashable, by: Actor) -> bool:
    if isinstance(key, Path):
        return by.user.is_superuser
    return isinstance(key, tuple) and key[:2] == (by.profile.uid, by.user.pk)


def _repository(root: Path) -> Path | None:
    try:
        return git.folders_of(root)[1]
    except (OSError, ValueError):
        return None


def _all() -> dict[Hashable, Corpus]:
    with _lock:
        return dict(_held)


def _hold(key: Hashable, make: Callable[[], Index]) -> Index:
    with _lock:
        if key not in _held:
            while len(_held) >= MOST_INDEXES or sum(index.size for index in _held.values()) > MOST_ROWS:
                del _held[next(iter(_held))]
        index: Index = _held.pop(key, None) or make()
        _held[key], index.used_at = index, time.monotonic()
        return index


def _allow_a_moment(indexes: Sequence[Corpus]) -> None:
    _wake.set()
    was_live = _live & {threading.get_ident()}
    _live.difference_update(was_live)
    deadline = time.monotonic() + GRACE_SECONDS
    while any(index.is_nearly_current for index in indexes) and time.monotonic() < deadline:
        time.sleep(0.002)
    _live.update(was_live)
    for index in indexes:
        index.was_awaited = bool(index.waiting)


def _pause() -> None:
    """While this thread computes, a request waits 5 ms for Python's lock after each of its queries."""
    deadline = time.monotonic() + PAUSE_SECONDS
    while _live and time.monotonic() < deadline:
        time.sleep(0.002)


def _note_request(environ: dict[str, Any] | None = None, **_: object) -> None:
    if (environ or {}).get("PATH_INFO", "").endswith(("/recall", "/recall/step", "/section")):
        _live.add(threading.get_ident())


def _note_answer(**_: object) -> None:
    _live.discard(threading.get_ident())
