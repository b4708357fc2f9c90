"""Reads a checkout's commits with git, in such a way that the repository cannot make git run anything.

Hooks, pagers, signing programs and lazy fetches all come from a repository's configuration. So git is
given an empty repository of ours, which borrows only the objects.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from memories.places import git

# The newest are kept.
MOST_COMMITS = 100_000
MESSAGE_CHARS = 20_000
# A commit that touches more files says nothing about any one of them.
MOST_FILES = 50
# How far back removed and renamed files are looked for.
NAMED_COMMITS = 5000
TIMEOUT_SECONDS = 60

_HEADER = re.compile(r"([0-9a-f]{40,64}) (\d*)\n(.*)", re.DOTALL)


class Unreadable(Exception):
    """Git is missing, or could not read the repository."""


class Commit(NamedTuple):
    id: str
    at: float
    message: str
    files: tuple[str, ...]


def state_of(root: Path) -> object:
    """Differs whenever the checkout's history may. It takes a few small reads, and no git."""
    try:
        own, common = git.folders_of(root)
        head = git.read(own / "HEAD")
        tip = git.read(common / head[4:].strip()) if head.startswith("ref: refs/") else ""
        others = [common / "packed-refs", common / "shallow"]
        others += [folder / "reftable" / "tables.list" for folder in (own, common)]
        return head, tip, [(path.stat().st_mtime_ns, path.stat().st_size) for path in others if path.exists()]
    except (OSError, ValueError):
        return None


def reachable(root: Path) -> list[str]:
    """The ids of HEAD and its ancestors, newest first."""
    return _borrowing(root, ["rev-list", f"--max-count={MOST_COMMITS}", "--stdin"], [_head(root)]).split()


def read(root: Path, ids: Sequence[str]) -> list[Commit]:
    log = ["log", "--no-walk=unsorted", "--stdin", "-z", "--format=%x00%H %at%n%B"]
    try:
        output = _borrowing(root, [*log, "--name-only", "--no-renames"], ids)
    except Unreadable:
        # A partial clone may lack the trees.
        output = _borrowing(root, log, ids)
    found = []
    # No message or name is empty or holds a NUL, so two in a row come only before a commit.
    for record in f"\0{output}".split("\0\0"):
        header, *names = record.strip("\0").split("\0")
        if parts := _HEADER.fullmatch(header):
            files = [name.removeprefix("\n") for name in names] if len(names) <= MOST_FILES else []
            at = min(int(parts[2][:12] or 0), 2**33)
            found.append(Commit(parts[1], at, _whole_lines(parts[3]), tuple(map(sys.intern, files))))
    return found


def file_names(root: Path, *, since: str = "") -> tuple[str, list[tuple[str, str]]]:
    """HEAD's id, and each file that its history or the index has had: its name, and any name it was given.

    The oldest come first. With the id from an earlier call, they are those touched since.
    """
    head = _head(root)
    changes = ["-z", "--name-status", "--find-renames"]
    log = [
        "log",
        "--stdin",
        "--ignore-missing",
        "--reverse",
        f"--max-count={NAMED_COMMITS}",
        "--format=",
        *changes,
    ]
    output = _borrowing(root, log, [head, f"^{since}"] if since else [head])
    index = str(git.folders_of(root)[0] / "index")
    with suppress(Unreadable):
        output += _borrowing(root, ["diff-index", "--cached", *changes, head], [head], GIT_INDEX_FILE=index)
    tracked = "" if since else _borrowing(root, ["ls-tree", "-rz", "--name-only", head], [head])
    found, words = [(name, "") for name in tracked.split("\0") if name], iter(output.split("\0"))
    for status in filter(None, map(str.strip, words)):
        found.append((next(words), next(words) if status.startswith("R") else ""))
    return head, found


def _head(root: Path) -> str:
    # This one call sees the configuration, since only that says how refs are stored. It opens no object.
    head = _run(root, ["--git-dir", str(git.folders_of(root)[0]), "rev-parse", "--verify", "-q", "HEAD"])
    if not re.fullmatch(r"[0-9a-f]{40,64}", head := head.strip()):
        raise Unreadable("HEAD names no commit.")
    return head


def _whole_lines(message: str) -> str:
    """A cut within a line could hide what a secret is."""
    return (message if len(message) <= MESSAGE_CHARS else message[:MESSAGE_CHARS].rpartition("\n")[0]).strip()


def _borrowing(root: Path, arguments: list[str], ids: Sequence[str], **variables: str) -> str:
    common = git.folders_of(root)[1]
    with TemporaryDirectory(prefix="memoryhub-") as folder:
        empty = Path(folder)
        (empty / "refs").mkdir()
        (empty / "HEAD").write_bytes(b"ref: refs/heads/none\n")
        if len(ids[0]) == 64:
            config = b"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
            (empty / "config").write_bytes(config)
        (empty / "shallow").write_bytes(git.read(common / "shallow").encode())
        arguments = ["--bare", "--git-dir", folder, *arguments]
        return _run(
            root, arguments, "\n".join([*ids, ""]), GIT_OBJECT_DIRECTORY=str(common / "objects"), **variables
        )


def _run(root: Path, arguments: list[str], given: str = "", **variables: str) -> str:
    program = _program(root)
    inherited = {name: value for name, value in os.environ.items() if not name.upper().startswith("GIT_")}
    bare = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "GIT_ALLOW_PROTOCOL": ""}
    try:
        done = subprocess.run(
            [program, "--no-pager", *arguments],
            input=given.encode(),
            capture_output=True,
            cwd=program.parent,
            env=inherited | bare | variables,
            timeout=TIMEOUT_SECONDS,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise Unreadable(str(error)) from error
    return done.stdout.decode(errors="replace")


def _program(root: Path) -> Path:
    """Never one in the current folder, where Windows looks first, nor one that the checkout holds."""
    for folder in map(Path, os.get_exec_path()):
        with suppress(OSError):
            program = folder / ("git.exe" if os.name == "nt" else "git")
            if (
                folder.is_absolute()
                and shutil.which(str(program))
                and not folder.resolve().is_relative_to(root)
            ):
                return program
    raise Unreadable("Git is not installed.")
