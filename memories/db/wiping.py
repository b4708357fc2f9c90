"""Getting deleted text off the disk.

SQLite zeroes what is deleted (secure_delete), but the old pages last until its write-ahead log is emptied,
which a reader in another program can hold up. A file in the data folder says that this is still owed.
"""

from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import OperationalError, connection, transaction
from django.utils.translation import gettext as _

# Writers wait behind a wipe, so it does not wait long for a reader.
PATIENCE_MS = 1500


def after_commit() -> None:
    """Call it in the transaction that deletes."""
    if connection.vendor == "sqlite":
        _marker().touch()
        transaction.on_commit(lambda: wipe(PATIENCE_MS))


def is_owed() -> bool:
    return _marker().exists()


def explanation() -> str:
    return _(
        "The text is gone from the hub but still on the disk, because another program is reading the "
        "database. The hub wipes it as soon as that program stops."
    )


def catch_up() -> None:
    """For a running hub to call again and again."""
    if is_owed():
        wipe(patience_ms=0)


def wipe(patience_ms: int) -> None:
    with connection.cursor() as cursor, suppress(OperationalError):
        (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout = {patience_ms}")
        try:
            # This needs the write lock, so it cannot succeed while the deleting transaction is open.
            busy, *_ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")
        if busy:
            _marker().touch()
        else:
            _marker().unlink(missing_ok=True)


def _marker() -> Path:
    return Path(settings.HOME) / "wipe-owed"
