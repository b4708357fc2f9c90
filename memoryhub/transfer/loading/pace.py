"""Keeps an import from hogging the write lock."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

# SQLite has no queue: a waiting writer tries again every 25 ms or less at first, and needs to find it free.
GAP_SECONDS = 0.026


class Pace:
    def __init__(self) -> None:
        self.free_until = 0.0

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Goes around a transaction. Work done since the last one counts towards the gap."""
        time.sleep(max(0.0, self.free_until - time.monotonic()))
        yield
        self.free_until = time.monotonic() + GAP_SECONDS
