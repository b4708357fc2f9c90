"""Bookkeeping that must not hold up a turn: written at once if the database is free, otherwise soon."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import NamedTuple, TypeVar

from django.core.signals import request_finished, request_started
from django.db import IntegrityError, OperationalError, connection, transaction
from django.dispatch import receiver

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
# By thread: what waits for that thread's request to finish.
_parked: dict[int, list[_Waiting]] = {}
_lock = threading.Lock()
_request = threading.local()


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


def write_after_answering(work: Callable[[], object], *, key: Hashable, row: object) -> None:
    """Like write(), but not before the request being served has its answer."""
    # PostgreSQL may serve other web processes, which `unwritten` cannot tell.
    if connection.vendor == "sqlite" and getattr(_request, "is_open", False):
        with _lock:
            _parked.setdefault(threading.get_ident(), []).append(_Waiting(work, key, row))
    else:
        write(work, key=key, row=row)


@receiver(request_started)
def _note_request(**_: object) -> None:
    _request.is_open = True


# Django sends this once the server has passed the whole response on.
@receiver(request_finished)
def _write_parked(**_: object) -> None:
    _request.is_open = False
    try:
        for item in _parked.get(threading.get_ident(), ()):
            write(item.work, key=item.key, row=item.row)
    finally:
        with _lock:
            _parked.pop(threading.get_ident(), None)


def unwritten(key: Hashable, kind: type[Row]) -> list[Row]:
    """Oldest first. Ask before reading the database, or a row written in between is missed."""
    with _lock:
        items = chain(_queue, *_parked.values())
        return [item.row for item in items if item.key == key and isinstance(item.row, kind)]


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
