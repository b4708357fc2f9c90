"""Real repositories, made by the real git."""

import os
import shutil
import subprocess
import time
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


def import_commits(folder, commits):
    """Adds many to the branch `main` at once. Each has a `message` and the names of its `files`."""
    head = subprocess.run(["git", "rev-parse", "-q", "--verify", "main"], cwd=folder, capture_output=True)
    parent, script = b"from " + head.stdout if head.stdout else b"", []
    for number, each in enumerate(commits):
        message, content = each["message"].encode(), uuid.uuid4().hex.encode()
        at = int(time.time()) - 60 * (len(commits) - number)
        script.append(b"commit refs/heads/main\ncommitter Test <test@example.com> %d +0000\n" % at)
        script.append(b"data %d\n%s\n%s" % (len(message), message, b"" if number else parent))
        script += [b"M 644 inline %s\ndata 32\n%s\n" % (name.encode(), content) for name in each["files"]]
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=b"".join(script), check=True)
