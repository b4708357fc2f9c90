"""Making the database ready for this release, or saying why it cannot be."""

import os
import pkgutil
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from filelock import FileLock

from memories.errors import Refusal
from memories.store import profiles
from memoryhub.backups import keys, store
from memoryhub.serving import background, release, running
from memoryhub.sqlite.base import file_identity

# Any number will do, as long as every process on the database uses the same.
ADVISORY_LOCK = 7460

Migrations = set[tuple[str, str]]


def prepare() -> None:
    """Creates or migrates the database. When there is nothing to do, that costs two small queries."""
    if any(process.part == running.Part.RESTORE for process in running.processes()):
        raise Refusal("A backup is being restored. Try again when that has finished.")
    if connection.vendor != "sqlite" or used_marker().exists():
        _refuse_vanished()
        if not _pending():
            return
    with _hub_paused(), exclusively():
        _migrate()


def rehearse() -> None:
    """Refuses where a starting hub would, but changes nothing."""
    if connection.vendor != "sqlite":
        _pending()
        if _applied():
            # A standby server, or an account that may only read, refuses even this.
            with connection.cursor() as cursor:
                cursor.execute("UPDATE django_migrations SET app = app WHERE false")
        return
    _refuse_vanished()
    verify()
    path = store.database_file()
    if not os.access(path, os.W_OK):
        raise Refusal(f"The database {path} cannot be written. Check its permissions.")
    # For the backup, and for tables that the migration copies.
    if _pending() and shutil.disk_usage(settings.HOME).free < (needed := 2 * path.stat().st_size):
        raise Refusal(
            f"The upgrade needs {needed // 1_000_000 + 1:,} MB free on the disk of {settings.HOME}."
        )


def used_marker() -> Path:
    """Tells a home whose database has vanished from a new one."""
    home: Path = settings.HOME
    return home / "database-created"


@contextmanager
def exclusively() -> Iterator[None]:
    """Keeps out every other process that asks for the same, on whichever computer."""
    if connection.vendor == "sqlite":
        with FileLock(settings.HOME / "database.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [ADVISORY_LOCK])


def verify() -> None:
    """Reads every page, which finds damage that no query has met yet."""
    if connection.vendor == "sqlite" and (
        problem := store.find_damage(store.database_file(), thorough=False)
    ):
        raise Refusal(_damaged(problem))


def watch() -> Callable[[], None]:
    """Returns a check that refuses once the file is no longer the one that is there now."""
    if connection.vendor != "sqlite":
        return lambda: None
    path = store.database_file()
    opened = file_identity(path)

    def check() -> None:
        if file_identity(path) != opened:
            raise Refusal(f"The database {path} was deleted, emptied or replaced. {_way_to_restore()}")

    return check


def explain(error: DatabaseError) -> str:
    code = getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return _damaged(str(error))
    refused = f"The database refused: {str(error).strip().rstrip('.')}."
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        # SQLite calls a full disk an I/O error when it cannot make its companion files.
        return f"{refused} Check the free space on the disk of {settings.HOME}."
    if connection.vendor == "postgresql":
        return f"{refused} Check MEMORYHUB_DATABASE_URL and the server."
    return refused


def refuse_newer(applied: Migrations, subject: str) -> None:
    if unknown := sorted(f"{app}.{name}" for app, name in applied - _known() if app in release.PACKAGES):
        raise Refusal(f"{subject} comes from a newer release (it has {unknown[0]}). Upgrade MemoryHub.")


def _migrate() -> None:
    if _pending():
        if connection.vendor == "sqlite" and _applied():
            store.make(store.Reason.MIGRATION)
            for backup in store.existing():
                keys.encrypt_in(backup.path)
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
    profiles.local_user()
    if connection.vendor == "sqlite":
        used_marker().touch()


def _pending() -> bool:
    applied = _applied()
    refuse_newer(applied, "The database")
    return not _known() <= applied


def _applied() -> Migrations:
    if "django_migrations" not in connection.introspection.table_names():
        return set()
    with connection.cursor() as cursor:
        cursor.execute("SELECT app, name FROM django_migrations")
        return set(cursor.fetchall())


def _known() -> Migrations:
    # By file name, since importing every migration would slow every command.
    return {
        (app.label, module.name)
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path, "migrations"))])
    }


@contextmanager
def _hub_paused() -> Iterator[None]:
    """A hub from before an upgrade must not go on with tables that it does not know."""
    hub = running.whole_hub()
    if hub is None or not hub.ready or not hub.outdated:
        yield
        return
    if not hub.background:
        raise Refusal("The running hub is from before an upgrade. Run `memoryhub restart`.")
    background.make_way(hub.host, hub.port)
    yield
    background.start(hub.host, hub.port)


def _refuse_vanished() -> None:
    # Looking comes before connecting, which would create the file.
    if connection.vendor == "sqlite" and not (store.database_file().exists() and _applied()):
        raise Refusal(
            f"The database {store.database_file()} is missing or empty. {_way_to_restore()} "
            f"To begin again with nothing, delete {used_marker()}."
        )


def _damaged(problem: str) -> str:
    return f"The database {store.database_file()} is damaged ({problem}). {_way_to_restore()}"


def _way_to_restore() -> str:
    if latest := store.latest():
        return f'Restore the last backup: memoryhub restore "{latest.path}".'
    return "Restore a copy with `memoryhub restore FILE`; the data folder holds no backup."
