"""What each release stored, as its own code wrote it. `recording.py` makes the archives."""

import hashlib
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

from tests.support.hub import POSTGRESQL

RELEASES = ["85b3536"]

ROOT = Path(__file__).resolve().parents[2]
DATABASE = "postgresql" if POSTGRESQL else "sqlite"


def archive_path(release):
    return ROOT / "tests" / "fixtures" / "releases" / f"{release}-{DATABASE}.zip"


def surroundings(hub, model, code):
    """What differs from one run to the next, by the marker that stands for it in an archive."""
    values = {
        # The name of the connection file for all of a DSH home's profiles.
        "CONNECTION": hashlib.blake2b(f"{hub.env['DSH_HOME']}\0".encode(), digest_size=16).hexdigest(),
        "CODE": code.as_posix(),
        "FOLDER": hub.home.parent.as_posix(),
        "PYTHON": Path(sys.executable).as_posix(),
        "DATABASE": hub.database_url,
        "MODEL": model.url,
        "HUB": hub.url,
        "PORT": f'"port": {hub.port}',
    }
    return {f"@@{name}@@": value for name, value in values.items() if value}


def replaced(text, pairs):
    for old, new in pairs:
        text = text.replace(old, new)
    return text


def make_repository(folder, remote):
    """The same history each time."""
    person = {"NAME": "Test", "EMAIL": "test@example.com", "DATE": "2025-01-01T00:00:00Z"}
    env = {f"GIT_{role}_{name}": person[name] for role in ("AUTHOR", "COMMITTER") for name in person}
    folder.mkdir(parents=True)
    for words in (["init"], ["commit", "--allow-empty", "-m", "Begin"], ["remote", "add", "origin", remote]):
        subprocess.run(["git", *words], cwd=folder, env=os.environ | env, check=True, capture_output=True)


def connect(hub):
    """To the hub's database, past the hub's code."""
    if not hub.database_url:
        return closing(sqlite3.connect(hub.home / "memoryhub.sqlite3", isolation_level=None))
    import psycopg

    return psycopg.connect(hub.database_url, autocommit=True)


def tables(hub):
    """Every row of every table."""
    listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    if hub.database_url:
        listing = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    found = {}
    with connect(hub) as database:
        for (name,) in database.execute(listing).fetchall():
            cursor = database.execute(f'SELECT * FROM "{name}"')
            columns = [column[0] for column in cursor.description]
            found[name] = [dict(zip(columns, row, strict=True)) for row in cursor.fetchall()]
    return found


class Recording:
    """A release's archive, fitted to a hub that has not run yet."""

    def __init__(self, release, hub, model):
        self.hub, self.folder = hub, hub.home.parent
        pairs = surroundings(hub, model, ROOT).items()
        with ZipFile(archive_path(release)) as archive:
            self._files = {
                replaced(name, pairs): replaced(archive.read(name).decode(), pairs)
                for name in archive.namelist()
            }
        self.facts = json.loads(self._files["facts.json"])

    def unpack_installation(self):
        """The data folder, the database, the DSH home and the project, as the release left them."""
        for name in self._files:
            if name.startswith(("home/", "dsh/")):
                self.unpack(name)
        make_repository(self.folder / "blog", self.facts["remote"])
        with connect(self.hub) as database:
            (database.execute if POSTGRESQL else database.executescript)(self._files["database.sql"])

    def unpack_backup(self):
        with closing(sqlite3.connect(path := self.folder / "backup.sqlite3")) as database:
            database.executescript(self._files["backup.sql"])
        return path

    def unpack(self, name):
        path = self.folder / name
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.write_bytes(self._files[name].encode())
        return path

    def export(self, name):
        return json.loads(self._files[f"exports/{name}.json"])
