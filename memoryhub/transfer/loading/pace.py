"""Keeps an import from hogging the write lock: short transactions, with gaps between them."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from memories.store.history import BATCH
from memoryhub.transfer.records import Item

LONGEST_GAP_SECONDS = 0.25


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    rest = iter(items)
    while batch := list(islice(rest, BATCH)):
        yield batch


class Pace:
    """SQLite has no queue: a waiting writer looks now and then. This leaves it the lock half the time."""

    def __init__(self) -> None:
        self.free_until = 0.0

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Goes around a transaction. Work done since the last one counts towards the gap."""
        time.sleep(max(0.0, self.free_until - time.monotonic()))
        start = time.monotonic()
        yield
        end = time.monotonic()
        self.free_until = end + min(end - start, LONGEST_GAP_SECONDS)
