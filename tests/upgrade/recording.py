"""Records what a release stores, by running its own code: `python -m tests.upgrade.recording COMMIT`.

Run it once for each database, and add the commit to RELEASES. The archives are kept in the repository, since
a shallow clone lacks the commit, and its code may not run on later dependencies. Never record one again.
"""

import hashlib
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from tests.support.chat_model import ChatModel
from tests.support.hub import POSTGRESQL, Hub
from tests.upgrade import filling, releases

# Logs, locks and DSH's own files are left out.
STORED = (
    *("home/secret-key", "home/hub.json", "home/database-created", "home/tokens/*-*"),
    *("home/bridge/**/*", "home/uploads/**/*", "dsh/memoryhub/*", "dsh/*.yml"),
)


def record(release, folder):
    code = folder / "code"
    subprocess.run(["git", "archive", "-o", folder / "code.zip", release], cwd=releases.ROOT, check=True)
    shutil.unpack_archive(folder / "code.zip", code)
    command = [sys.executable, "-P", "-m", "memoryhub"]
    with (
        ChatModel() as model,
        Hub(folder / "hub", new=True, command=command, env={"PYTHONPATH": code}) as hub,
    ):
        facts = filling.fill(hub, model.answers(filling.reply))
        facts |= {"remote": filling.REMOTE, "migrations": _migrations(code)}
        files = _stored(hub) | {"facts.json": json.dumps(facts, indent=2)}
        pairs = [(value, marker) for marker, value in releases.surroundings(hub, model, code).items()]
    (path := releases.archive_path(release)).parent.mkdir(exist_ok=True)
    with ZipFile(path, "x", ZIP_DEFLATED) as archive:
        for name, text in sorted(files.items()):
            archive.writestr(releases.replaced(name, pairs), releases.replaced(text, pairs))
    return path


def _migrations(code):
    return {
        path.relative_to(code).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in sorted(code.glob("*/migrations/0*.py"))
    }


def _stored(hub):
    """All as text, so that paths and addresses can be replaced."""
    folder = hub.home.parent
    paths = [path for pattern in STORED for path in folder.glob(pattern) if path.is_file()]
    files = {path.relative_to(folder).as_posix(): path.read_bytes().decode() for path in paths}
    files |= {f"exports/{name}.json": hub.run("export", *who) for name, who in filling.EXPORTS.items()}
    if POSTGRESQL:
        return files | {"database.sql": _dump_postgresql(hub.database_url)}
    backup = Path(hub.run("backup"))
    return files | {"database.sql": _dump(hub.home / "memoryhub.sqlite3"), "backup.sql": _dump(backup)}


def _dump(path):
    with closing(sqlite3.connect(path)) as database:
        return "\n".join(database.iterdump())


def _dump_postgresql(url):
    command = ["pg_dump", "--inserts", "--no-owner", "--no-privileges", url]
    lines = subprocess.check_output(command, encoding="utf-8").splitlines()
    # These are for psql, or for one version of the server.
    return "\n".join(line for line in lines if not line.startswith(("\\restrict", "\\unrestrict", "SET ")))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(record(sys.argv[1], Path(scratch)))
