"""Trying what a start needs while the running hub still answers, so that a restart cannot end with none."""

import os
from importlib import import_module
from tempfile import TemporaryFile

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError

from memories.errors import Refusal
from memoryhub import database, logs
from memoryhub.serving import running, web

# Ample for a start's logs, records and write-ahead log.
ROOM_BYTES = 2_000_000


def rehearse(host: str, port: int) -> None:
    try:
        _write_files()
        database.rehearse()
        # The hub's own port will be free by then, which leaves the host to try.
        is_ours = any(process.port == port for process in running.processes())
        web.listen(host, 0 if is_ours else port).close()
        web.application()
        for part in ("server", "cluster"):
            import_module(f"{__package__}.{part}")
    except DatabaseError as error:
        raise _kept(database.explain(error)) from error
    except (Refusal, ImproperlyConfigured, ImportError, OSError) as error:
        raise _kept(str(error)) from error


def _kept(cause: str) -> Refusal:
    return Refusal(f"The hub keeps running, since a new one could not start. {cause}")


def _write_files() -> None:
    """By writing, since free space says nothing of quotas and permissions."""
    for folder in (settings.HOME, running.folder(), logs.path("start").parent):
        try:
            with TemporaryFile(dir=folder) as file:
                file.write(os.urandom(ROOM_BYTES))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            problem = f"{folder} cannot be written ({error.strerror})."
            raise Refusal(f"{problem} Check its permissions and the free space on its disk.") from error
    for name in ("start", "hub"):
        logs.path(name).open("ab").close()
