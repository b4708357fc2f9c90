"""Temporary copies in the data folder. One left by a killed process may hold text that is erased later."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from filelock import FileLock

# These are written in one go and renamed, by the bridge too, which takes no lock.
SMALL_DRAFTS = ("bridge/*/*.tmp", "bridge/spool/*/*.tmp", "tokens/*.tmp")
SMALL_DRAFT_SECONDS = 60


@dataclass(frozen=True)
class Draft:
    """A copy of the database, which is in use only while its lock is held."""

    name: str
    lock_name: str

    @property
    def path(self) -> Path:
        return Path(settings.HOME, self.name)

    def lock(self, *, blocking: bool = True) -> FileLock:
        return FileLock(settings.HOME / self.lock_name, blocking=blocking)

    def files(self) -> list[Path]:
        return [file for file in with_companions(self.path) if file.exists()]

    def remove(self) -> None:
        for file in self.files():
            file.unlink()


BACKUP = Draft("backups/unfinished", "backup.lock")
RESTORE = Draft("restoring.sqlite3", "restore.lock")


def with_companions(database: Path) -> list[Path]:
    return [database.with_name(database.name + suffix) for suffix in ("", "-wal", "-shm", "-journal")]


def clear() -> None:
    """Every command does this first, and the worker twice a minute, so what is busy can wait."""
    for draft in filter(Draft.files, (BACKUP, RESTORE)):
        # A lock that is taken raises an OSError too.
        with suppress(OSError), draft.lock(blocking=False):
            draft.remove()
    for pattern in SMALL_DRAFTS:
        for file in settings.HOME.glob(pattern):
            with suppress(OSError):
                if abs(time.time() - file.stat().st_mtime) > SMALL_DRAFT_SECONDS:
                    file.unlink()
