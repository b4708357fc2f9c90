"""Each process's in-memory index of a profile, which follows the database by revision.

It only proposes: whatever it finds is then fetched under the access rules, so a stale index cannot leak.
"""

import math
import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
from django.db import connection
from django.db.models import QuerySet
from numpy.typing import NDArray

from memories.db.prepared import prepared
from memories.models import Memory, Priority, Profile, State, Tombstone
from memories.models.embedding import embedded_digest
from memories.models.memory import IN_USE, home_of
from memories.models.scope import Home, Scope
from memories.search.scoring import triggers
from memories.search.scoring.index import Index, Mask, with_room
from memories.search.scoring.terms import terms
from memories.search.scoring.vectors import Encodes, Vectors

# Rows loaded in one hold of the lock, which is as long as a turn ever queues behind the loading.
BATCH = 100
# A revision that touches this many memories is bulk work, which may lag. The newest other writes never do.
BULK = 20
MOST_URGENT = 1000
BULK_PAUSE_SECONDS = 3
# Over all profiles. A row takes about 2 KB.
MOST_ROWS = 200_000
IDLE_SECONDS = 30 * 60
# Loading a large profile again is slow, so the ones used last stay however idle they are.
ALWAYS_KEPT = 3

# Small enough to order matches of about equal relevance, and no others.
PRIORITY_BOOSTS = {Priority.HIGH.value: 1.04, Priority.MEDIUM.value: 1.0, Priority.LOW.value: 0.96}
DONE_BOOST = 0.88
PROJECT_BOOST = 1.01

COLUMNS = {
    "number": np.int32,
    "pk": np.int64,
    # A position in `audiences`. 0 is a row that an edit or erasure has left behind.
    "audience": np.int32,
    "expires": np.float64,
    "stated": np.float64,
    "boost": np.float32,
    "has_cues": np.bool_,
    # A hash of the words, which spares reading them again when only a state changes.
    "words": np.int64,
    # Kept by similarity.py: how the row stood when its pairs were put in `alike`.
    "compared": np.int32,
}
_FIELDS = (
    *("pk", "number", "title", "text", "tags", "cues", "kind", "state", "priority", "sensitive"),
    *("workspace_id", "conversation_id", "owner_id", "expires_at", "stated_at", "paths", "commands"),
    *("embedding__model", "embedding__digest", "embedding__vector"),
)


class Audience(NamedTuple):
    """Everything but expiry that decides who may get a memory. Few differ, so each is judged once."""

    in_use: bool
    sensitive: bool
    home: Home
    owner_id: int | None

    def is_open_to(self, user_id: int) -> bool:
        return self.owner_id in (None, user_id)

    def includes(self, scope: Scope) -> bool:
        return (
            self.in_use and not self.sensitive and self.home in scope.homes and self.is_open_to(scope.user.pk)
        )


class ProfileIndex:
    """Hold `lock` to call any method."""

    def __init__(self, profile_id: int) -> None:
        self.profile_id = profile_id
        self.lock = threading.RLock()
        self.used_at = time.monotonic()
        self._clear()

    def _clear(self) -> None:
        self.index = Index()
        self.triggers = triggers.TriggerIndex()
        self.rows: dict[int, int] = {}
        self.audiences: dict[Audience, int] = {}
        # Pairs of rows that similarity.py has found, and their likeness.
        self.alike: dict[tuple[int, int], float] = {}
        self.model = ""
        self.revision = -1
        # The numbers whose rows are yet to be loaded, newest last.
        self.backlog: dict[int, None] = {}
        # Those of them that no answer may go without.
        self.urgent: set[int] = set()
        self.ever_complete = False
        # The last two looks that found bulk work.
        self._bulk_seen_at = (-math.inf, -math.inf)
        self._uncommitted: set[int] = set()
        self._columns: dict[str, NDArray[Any]] = {name: np.zeros(0, kind) for name, kind in COLUMNS.items()}

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column][: self.index.size]

    def snapshot(self) -> dict[str, NDArray[Any]]:
        """The columns, for use without the lock. A row's audience stays as it is now."""
        return {name: self[name] for name in COLUMNS} | {"audience": self["audience"].copy()}

    def where(self, test: Callable[[Audience], bool]) -> Mask:
        return np.array([False, *map(test, self.audiences)]).take(self["audience"])

    def vectors_for(self, encoder: Encodes | None) -> Vectors | None:
        """None if the model has changed since the caller took `encoder`."""
        return self.index.vectors if encoder and encoder.identity == self.model else None

    def unembedded(self) -> NDArray[np.intp]:
        return np.flatnonzero((self["audience"] > 0) & ~self.index.vectors.present)

    def notice_changes(self, encoder: Encodes | None) -> None:
        """Puts what has changed since the last look in the backlog."""
        revision = max(_revision_of(self.profile_id), default=0)
        # The first is a restored database. The second frees the rows that edits have left behind.
        if revision < self.revision or self.index.size > 2 * len(self.rows) + 1000:
            self._clear()
        if encoder and encoder.identity != self.model:
            self.model = encoder.identity
            self.index.drop_vectors(encoder.baseline)
            self.backlog = dict.fromkeys(self.rows) | self.backlog
        changed = list(self._uncommitted)
        if revision > self.revision:
            writes = sorted(_changed_since(self.profile_id, self.revision))
            changed += [number for _, number in writes]
            sizes = Counter(at for at, _ in writes)
            if self.ever_complete and max(sizes.values(), default=0) >= BULK:
                self._bulk_seen_at = (self._bulk_seen_at[1], time.monotonic())
            self.urgent.update([number for at, number in writes if sizes[at] < BULK][-MOST_URGENT:])
        self.load_next(changed)
        # What a transaction sees may yet be rolled back and its revision used again, so it is read anew.
        if connection.in_atomic_block:
            self._uncommitted.update(changed)
        else:
            self.revision, self._uncommitted = revision, set()

    def saw_bulk_lately(self, *, twice: bool = False) -> bool:
        """Twice means that the work, such as an import, is probably still going on."""
        return time.monotonic() - self._bulk_seen_at[0 if twice else 1] < BULK_PAUSE_SECONDS

    def load_next(self, numbers: Sequence[int]) -> None:
        for number in numbers:
            self.backlog.pop(number, None)
            self.backlog[number] = None

    def load_batch(self) -> None:
        waiting: Iterable[int] = self.urgent or reversed(self.backlog.keys())
        numbers = list(islice(waiting, BATCH))
        if numbers:
            found = _numbered(self.profile_id, numbers)
            self._load(numbers, sorted(found, key=lambda memory: memory.number))
            for number in numbers:
                del self.backlog[number]
            self.urgent.difference_update(numbers)
        self.ever_complete |= not self.backlog

    def _load(self, numbers: Sequence[int], memories: Sequence[Any]) -> None:
        words = {memory.number: _words(memory) for memory in memories}
        by_number = {memory.number: memory for memory in memories}
        for number in numbers:
            row = self.rows.get(number)
            if row is not None and (number not in words or self["words"][row] != _hash(by_number[number])):
                self["audience"][self.rows.pop(number)] = 0
        new = [number for number in words if number not in self.rows]
        self.rows.update(zip(new, self.index.add([terms(words[number]) for number in new]), strict=True))
        for number in new:
            self.triggers.add(self.rows[number], triggers.of(by_number[number]))
        rows = [self.rows[number] for number in words]
        self._columns = {name: with_room(column, self.index.size) for name, column in self._columns.items()}
        described = [self._describe(memory) for memory in memories]
        for name in described[0] if described else ():
            self._columns[name][rows] = [values[name] for values in described]
        vectors = {
            self.rows[memory.number]: bytes(memory.embedding__vector)
            for memory in memories
            if memory.embedding__model == self.model and memory.embedding__digest == embedded_digest(memory)
        }
        self.index.set_vectors(list(vectors), list(vectors.values()))

    def _describe(self, memory: Any) -> dict[str, float]:
        audience = Audience(memory.state in IN_USE, memory.sensitive, home_of(memory), memory.owner_id)
        boost = PRIORITY_BOOSTS[memory.priority]
        boost *= DONE_BOOST if memory.state == State.DONE else 1
        boost *= PROJECT_BOOST if memory.workspace_id else 1
        return {
            "number": memory.number,
            "pk": memory.pk,
            "audience": self.audiences.setdefault(audience, len(self.audiences) + 1),
            "expires": memory.expires_at.timestamp() if memory.expires_at else np.inf,
            "stated": memory.stated_at.timestamp(),
            "boost": boost,
            "has_cues": bool(memory.cues),
            "words": _hash(memory),
        }


def _words(memory: Any) -> str:
    return "\n".join([memory.title, memory.text, *memory.tags, *memory.cues])


def _hash(memory: Any) -> int:
    return hash((_words(memory), *memory.paths, None, *memory.commands))


@prepared
def _revision_of(profile_id: int) -> QuerySet[Profile, int]:
    return Profile.objects.filter(pk=profile_id).order_by().values_list("revision", flat=True)


@prepared
def _changed_since(profile_id: int, revision: int) -> QuerySet[Any, tuple[int, int]]:
    written, erased = (
        rows.filter(profile=profile_id, revision__gt=revision).values_list("revision", "number")
        for rows in (Memory.objects.all(), Tombstone.objects.all())
    )
    return written.union(erased, all=True)


@prepared
def _numbered(profile_id: int, numbers: list[int]) -> QuerySet[Memory, Any]:
    memories = Memory.objects.filter(profile=profile_id, number__in=numbers).without_amendments()
    return memories.values_list(*_FIELDS, named=True)


_indexes: OrderedDict[UUID, ProfileIndex] = OrderedDict()
_indexes_lock = threading.Lock()


def index_of(profile: Profile, *, touch: bool = True) -> ProfileIndex:
    with _indexes_lock:
        if profile.uid not in _indexes:
            _evict()
            _indexes[profile.uid] = ProfileIndex(profile.pk)
            _indexes.move_to_end(profile.uid, last=touch)
        found = _indexes[profile.uid]
        if touch:
            found.used_at = time.monotonic()
            _indexes.move_to_end(profile.uid)
        return found


def loaded() -> dict[UUID, ProfileIndex]:
    """The indexes that this process holds, after letting go of the idle ones."""
    with _indexes_lock:
        _evict()
        return dict(_indexes)


def _evict() -> None:
    rows = sum(held.index.size for held in _indexes.values())
    for uid, held in list(_indexes.items())[:-1]:
        idle = time.monotonic() - held.used_at > IDLE_SECONDS and len(_indexes) > ALWAYS_KEPT
        if idle or rows > MOST_ROWS:
            rows -= _indexes.pop(uid).index.size


@contextmanager
def caught_up(
    held: ProfileIndex, encoder: Encodes | None, *, patience: Callable[[ProfileIndex], float]
) -> Iterator[ProfileIndex]:
    """Holds the lock, having loaded every single write, and bulk work for as long as `patience` says."""
    start = time.monotonic()
    with held.lock:
        held.notice_changes(encoder)
        deadline = start + patience(held)
    while True:
        with held.lock:
            if held.urgent or time.monotonic() < deadline:
                held.load_batch()
            if not held.backlog or (not held.urgent and time.monotonic() >= deadline):
                yield held
                return
        let_others_in()


def let_others_in() -> None:
    """Python's locks are not fair: without a pause between two holds, nobody else would get one."""
    time.sleep(0.001)
