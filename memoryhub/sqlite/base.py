"""Django's SQLite backend, with a queue for the write lock.

SQLite's waiting writers sleep and try again, so under load one thread can miss its turn until it times
out. Here a process's threads wait in line, and only the first competes with other processes.
"""

import threading
from pathlib import Path

from django.db import OperationalError
from django.db.backends.sqlite3 import base

_turn = threading.Lock()


def file_identity(path: Path) -> tuple[int, int] | None:
    """Tells a file from another that has taken its name. A missing or empty one has none."""
    try:
        facts = path.stat()
    except FileNotFoundError:
        return None
    return (facts.st_dev, facts.st_ino) if facts.st_size else None


class DatabaseWrapper(base.DatabaseWrapper):
    _has_turn = False
    _opened: tuple[int, int] | None = None

    def init_connection_state(self) -> None:
        super().init_connection_state()
        self._opened = file_identity(Path(self.settings_dict["NAME"]))

    def _start_transaction_under_autocommit(self) -> None:
        # SQLite would go on writing to a file that no longer has a name.
        if self._opened and self._opened != file_identity(Path(self.settings_dict["NAME"])):
            raise OperationalError("the database file has been deleted, emptied or replaced")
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
