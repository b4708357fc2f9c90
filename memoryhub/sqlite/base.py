"""Django's SQLite backend, with a queue for the write lock.

SQLite's waiting writers sleep and try again, so under load one thread can miss its turn until it times
out. Here a process's threads wait in line, and only the first competes with other processes.
"""

import threading

from django.db import OperationalError
from django.db.backends.sqlite3 import base

_turn = threading.Lock()


class DatabaseWrapper(base.DatabaseWrapper):
    _has_turn = False

    def _start_transaction_under_autocommit(self) -> None:
        (patience_ms,) = self.connection.execute("PRAGMA busy_timeout").fetchone()
        self._has_turn = _turn.acquire(timeout=patience_ms / 1000)
        if not self._has_turn:
            raise OperationalError("database is locked")
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self._end_turn()
            raise

    # After a commit that fails, Django rolls back; after a rollback that fails, it closes.
    def commit(self) -> None:
        super().commit()
        self._end_turn()

    def rollback(self) -> None:
        super().rollback()
        self._end_turn()

    def close(self) -> None:
        super().close()
        self._end_turn()

    def _end_turn(self) -> None:
        if self._has_turn:
            self._has_turn = False
            _turn.release()
