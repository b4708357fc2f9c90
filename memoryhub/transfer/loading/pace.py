"""Keeps an import from hogging the write lock."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

LONGEST_GAP_SECONDS = 0.25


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
