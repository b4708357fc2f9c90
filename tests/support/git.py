"""Real repositories, made by the real git."""

import os
import shutil
import subprocess
import uuid

import pytest

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def git(folder, *arguments):
    folder.mkdir(parents=True, exist_ok=True)
    settings = [
        "user.name=Test",
        "user.email=test@example.com",
        "commit.gpgsign=false",
        "protocol.file.allow=always",
    ]
    options = [word for setting in settings for word in ("-c", setting)]
    subprocess.run(["git", *options, *map(str, arguments)], cwd=folder, check=True, capture_output=True)


def commit(folder, *options):
    git(folder, "commit", "--allow-empty", "-m", f"Work {uuid.uuid4()}", *options)


def repository(folder, remote=None):
    git(folder, "init")
    commit(folder)
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def clone(source, folder, remote=None, *options):
    """`remote` replaces the address that it was cloned from; "" removes it."""
    git(folder.parent, "clone", *options, source.as_uri(), folder)
    if remote is not None:
        git(folder, "remote", *(("set-url", "origin", remote) if remote else ("remove", "origin")))
    return folder


def delete(folder):
    # Windows refuses to delete git's read-only objects.
    for path in folder.rglob("*") if os.name == "nt" else ():
        path.chmod(0o700)
    shutil.rmtree(folder)
