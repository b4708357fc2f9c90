"""Bookkeeping that must not hold up a turn: written at once if the database is free, otherwise soon."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from django.db import IntegrityError, OperationalError, connection, transaction

PATIENCE_MS = 15
# Past this many, the database is not merely busy, and newer bookkeeping is dropped.
MOST_WAITING = 10_000

logger = logging.getLogger(__name__)
Row = TypeVar("Row")


class _Waiting(NamedTuple):
    work: Callable[[], object]
    key: Hashable
    row: object


_queue: deque[_Waiting] = deque()
_lock = threading.Lock()


def write(work: Callable[[], object], *, key: Hashable = None, row: object = None) -> None:
    """Runs `work` in a transaction. While it waits, `unwritten(key, …)` includes `row`."""
    if not _queue:
        try:
            with _impatient_transaction():
                work()
            return
        # An integrity error here means that something the work refers to has just been deleted.
        except (OperationalError, IntegrityError):
            pass
    with _lock:
        if len(_queue) < MOST_WAITING:
            _queue.append(_Waiting(work, key, row))
        if len(_queue) == 1:
            threading.Thread(target=_drain, name="deferred-writes", daemon=True).start()


def unwritten(key: Hashable, kind: type[Row]) -> list[Row]:
    """Oldest first. Ask before reading the database, or a row written in between is missed."""
    with _lock:
        return [item.row for item in _queue if item.key == key and isinstance(item.row, kind)]


@contextmanager
def _impatient_transaction() -> Iterator[None]:
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"SET LOCAL lock_timeout = {PATIENCE_MS}")
            yield
        return
    connection.ensure_connection()
    connection.connection.execute(f"PRAGMA busy_timeout = {PATIENCE_MS}")
    try:
        with transaction.atomic():
            yield
    finally:
        usual = connection.settings_dict["OPTIONS"]["timeout"] * 1000
        connection.connection.execute(f"PRAGMA busy_timeout = {usual}")


def _drain() -> None:
    more = True
    while more:
        try:
            with transaction.atomic():
                _queue[0].work()
        except Exception as error:
            if "database is locked" in str(error):
                continue
            logger.warning("Could not note a use of the hub: %s", error)
        with _lock:
            _queue.popleft()
            more = bool(_queue)
    connection.close()
