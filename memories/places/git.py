"""What a repository's own files say about it. Git is never run, and none of its objects is opened.

The bridge's place.mjs fetches the same facts from a disk that the hub cannot see.
"""

import configparser
import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

# How much of HEAD's reflog is read, so that a repository's size and age cost nothing.
LOG_BYTES = 8192
LATEST_ENTRIES = 15

STAMP = r"\d{1,40}-(\d{1,20})(?:/.+)?"
LOG_ENTRY = r"([0-9a-f]{40,64}) (\d{1,20}) ([a-z]*(?: \([a-z]+\))?)"
_REFLOG_LINE = re.compile(
    r"^[0-9a-f]+ ([0-9a-f]{40,64}) [^\t\n]*> (\d{1,20}) \S+\t?([a-z]{0,20}(?: \([a-z]{1,20}\))?)",
    re.MULTILINE,
)
_URL_CREDENTIALS = re.compile(r"://[^/]*@")


class Checkout(NamedTuple):
    root: str
    main: str
    remote: str
    stamp: str
    log: str


class History(NamedTuple):
    """Where HEAD has been."""

    # Oldest first.
    commits: tuple[str, ...] = ()
    cloned: bool = False
    # It began with a first commit of its own.
    started_here: bool = False
    # The commits that HEAD was put on, as opposed to those that it made or pulled.
    jumps: frozenset[str] = frozenset()
    last_made: str = ""
    # A copied folder brings its reflog along, so this says that `last_made` is newer than the folder.
    made_here: bool = False


def history(log: str, stamp: str) -> History:
    entries = re.findall(LOG_ENTRY, log)
    if not entries:
        return History()
    arrivals = {commit: action for commit, _time, action in reversed(entries)}
    made = [(commit, int(time)) for commit, time, action in entries if action.startswith("commit")]
    last_made, made_at = made[-1] if made else ("", 0)
    created = re.fullmatch(STAMP, stamp)
    return History(
        commits=tuple(dict.fromkeys(commit for commit, _time, _action in entries if commit.strip("0"))),
        cloned=entries[0][2] == "clone",
        started_here=entries[0][2] == "commit (initial)",
        jumps=frozenset(commit for commit, action in arrivals.items() if action in ("reset", "checkout")),
        last_made=last_made,
        made_here=created is not None and made_at * 10**9 > int(created[1]),
    )


def repository_of(stamp: str) -> str:
    """The part of a stamp that a repository's worktrees share."""
    return stamp.partition("/")[0]


def top_of(folder: Path) -> Path | None:
    return next((top for top in (folder, *folder.parents) if (top / ".git").exists()), None)


def checkout_around(folder: Path) -> Checkout | None:
    if (root := top_of(folder)) is None:
        return None
    own, common = folders_of(root)
    main, worktree = root, ""
    if own != common:
        main, worktree = common.parent if common.name == ".git" else common, f"/{own.name}"
    stamp = _stamp(common / "description")
    remote, log = _remote_url(common / "config"), _log(common / "logs" / "HEAD")
    return Checkout(str(root), str(main), remote, stamp and stamp + worktree, log)


def folders_of(root: Path) -> tuple[Path, Path]:
    """Where git keeps a checkout's own HEAD, and what the repository's worktrees share."""
    own = root / ".git"
    if own.is_file():
        own = root / read(own).removeprefix("gitdir:").strip()
        if shared := read(own / "commondir").strip():
            return own, (own / shared).resolve()
    return own, own


def _stamp(path: Path) -> str:
    """Git writes this file once. Its inode and age survive a move, and no copy or clone has both."""
    if not path.is_file():
        return ""
    status = path.stat()
    # macOS gives a copy the original's birth time, and Python cannot read Linux's.
    is_born = sys.platform == "win32" and hasattr(status, "st_birthtime_ns")
    return f"{status.st_ino}-{getattr(status, 'st_birthtime_ns' if is_born else 'st_ctime_ns')}"


def _log(path: Path) -> str:
    """The first entry and the latest, without names, addresses or messages."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        first = file.readline(LOG_BYTES)
        file.seek(max(len(first), file.seek(0, os.SEEK_END) - LOG_BYTES))
        entries = _REFLOG_LINE.findall((first + b"\n" + file.read()).decode("latin-1"))
    return "\n".join(" ".join(entry) for entry in entries[:1] + entries[1:][-LATEST_ENTRIES:])


def _remote_url(path: Path) -> str:
    config = configparser.RawConfigParser(
        strict=False, allow_no_value=True, inline_comment_prefixes=("#", ";")
    )
    try:
        # Git gives indentation no meaning; configparser would read it as a continued value.
        config.read_file(line.strip() for line in read(path).splitlines())
    except configparser.Error:
        return ""
    remotes = ['remote "origin"', *(name for name in config.sections() if name.startswith("remote "))]
    url = next(filter(None, (config.get(name, "url", fallback="") for name in remotes)), "")
    return _URL_CREDENTIALS.sub("://", url.strip('"').replace("\\\\", "\\"))


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
