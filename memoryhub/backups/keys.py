"""Encrypts the route keys in a backup of tables from before keys were encrypted."""

import logging
import sqlite3
from contextlib import closing
from pathlib import Path

from refine import encryption

logger = logging.getLogger(__name__)


def encrypt_in(backup: Path) -> None:
    """Writes only if it holds a plain key. A damaged or read-only backup must not stop an upgrade."""
    try:
        with closing(sqlite3.connect(backup)) as database, database:
            database.execute("PRAGMA secure_delete=ON")
            for pk, key in database.execute("SELECT id, key FROM refine_route").fetchall():
                if (encrypted := encryption.encrypt(key)) != key:
                    database.execute("UPDATE refine_route SET key = ? WHERE id = ?", [encrypted, pk])
    except sqlite3.Error as error:
        logger.warning("Any route key in %s stays unencrypted: %s.", backup, error)
