"""The paths in a memory's text that a checkout once had, and no longer has.

A word may only look like a path, or name a file that is yet to be written. So git must have known it.
"""

import os
import threading
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath

from memories.past import commits
from memories.places import git
from memories.text.literals import paths_in

# Each missing path, and its new name or "".
Missing = dict[str, str]


def in_text(text: str, root: Path, *, patience: float | None = None) -> Missing:
    """With `patience`, it waits only so many seconds for git, and then goes by what is known so far."""
    absent = [path for path in paths_in(text) if "*" not in path and not os.path.lexists(root / path)]
    if not absent:
        return {}
    names = _names_of(root)
    names.refresh(patience)
    return {path: fate for path in absent if (fate := names.fate_of(path.rstrip("/"))) is not None}


class _Names:
    """Every file and folder that a checkout is known to have had."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._by_last_part: defaultdict[str, set[str]] = defaultdict(set)
        self._renamed: dict[str, str] = {}
        self._head = ""
        self._state: object = None
        self._reading: threading.Thread | None = None
        self._lock = threading.Lock()

    def refresh(self, patience: float | None) -> None:
        state = commits.state_of(self.root)
        with suppress(OSError, ValueError):
            state = state, (git.folders_of(self.root)[0] / "index").stat().st_mtime_ns
        with self._lock:
            if state != self._state and not (self._reading and self._reading.is_alive()):
                self._state, self._reading = state, threading.Thread(target=self._read, daemon=True)
                self._reading.start()
            reading = self._reading
        if reading:
            reading.join(patience)

    def fate_of(self, path: str) -> str | None:
        """None unless it is gone. A path that git never had may be the end of a longer one."""
        with self._lock:
            alike = self._by_last_part.get(path.rpartition("/")[2], set())
            meant = [path] if path in alike else [name for name in alike if name.endswith(f"/{path}")]
        if not meant or any(map(self._exists, meant)):
            return None
        name, seen = meant[0], set()
        while len(meant) == 1 and name not in seen and name in self._renamed:
            seen.add(name)
            if self._exists(name := self._renamed[name]):
                return name
        return ""

    def _exists(self, name: str) -> bool:
        return os.path.lexists(self.root / name)

    def _read(self) -> None:
        try:
            self._head, files = commits.file_names(self.root, since=self._head)
        except (commits.Unreadable, OSError, ValueError):
            return
        for name, new_name in dict.fromkeys(files):
            with self._lock:
                for path in (name, new_name):
                    while path and path not in (alike := self._by_last_part[path.rpartition("/")[2]]):
                        alike.add(path)
                        path = path.rpartition("/")[0]
        for name, new_name in files:
            if new_name:
                self._note_move(PurePosixPath(name), PurePosixPath(new_name))

    def _note_move(self, old: PurePosixPath, new: PurePosixPath) -> None:
        """A file that kept its name shows where its folders went."""
        self._renamed[str(old)] = str(new)
        if old.name == new.name and old.parent.name and new.parent.name:
            self._note_move(old.parent, new.parent)


_names_of = lru_cache(maxsize=8)(_Names)
