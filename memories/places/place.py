"""Where a request comes from, and the keys by which its project is known."""

import ntpath
import os
import posixpath
import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple

from django.utils.translation import gettext as _

from memories import limits
from memories.errors import Invalid
from memories.places import git
from memories.text.normalizing import storable
from memories.text.sizes import byte_size

_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\|//[^/]")
_MACOS_PATH = re.compile(r"/(?:Users|Volumes)/", re.IGNORECASE)
_URL_REMOTE = re.compile(r"(\w[\w+]*)://(?:[^/]*@)?(\[[^\]/]*\]|[^/:]*)(:\d+)?/*([^?#]*)")
_SCP_REMOTE = re.compile(r"(?:[^/]*@)?([^/:\\]+):/*(.*)")


@dataclass(frozen=True)
class Place:
    session: str = ""
    cwd: str = ""
    # When DSH created the session, in epoch milliseconds.
    created_at: int = 0
    parent: str = ""
    subagent: bool = False
    # The top of the checkout. "" says that there is none; None, that the caller did not look.
    git_root: str | None = None
    # The top of the main checkout, if this one is a linked worktree.
    git_main: str = ""
    git_remote: str = ""
    # Names this very checkout, wherever it is moved.
    git_stamp: str = ""
    # The first and the latest entries of HEAD's reflog.
    git_log: str = ""


class Folder(NamedTuple):
    key: str
    stamp: str


class Project(NamedTuple):
    name: str
    # The checkout and then the main checkout, or a plain folder.
    folders: list[Folder]
    # The key of the folder that the request came from, which may lie deeper.
    cwd: str
    remote: str
    # None if nobody has looked.
    is_repository: bool | None
    history: git.History
    # Whether the hub has seen it for itself, and so can look for the member's other folders too.
    on_this_disk: bool

    @property
    def stamp(self) -> str:
        return git.repository_of(self.folders[0].stamp)


def identify(place: Place, *, may_read_disk: bool) -> Project | None:
    if not place.cwd:
        return None
    _check_path(place.cwd, "cwd")
    seen = with_repository(Place(cwd=place.cwd)) if may_read_disk else Place()
    on_this_disk = seen.git_root is not None and _agrees(place, seen)
    if on_this_disk and not place.git_stamp:
        place = seen
    tops = [top for top in (place.git_root, place.git_main) if top] or [place.cwd]
    for top in tops:
        _check_path(top, "git_root")
    stamps = [place.git_stamp, git.repository_of(place.git_stamp)]
    return Project(
        name=folder_name(tops[-1]),
        folders=list(map(Folder, dict.fromkeys(map(folder_key, tops)), stamps)),
        cwd=folder_key(place.cwd),
        remote=_remote_of(place),
        is_repository=bool(place.git_root or place.git_remote) or (None if place.git_root is None else False),
        history=git.history(place.git_log, place.git_stamp),
        on_this_disk=on_this_disk,
    )


def with_repository(place: Place) -> Place:
    """Adds what this computer's disk says about the folder, if it has that folder."""
    folder = Path(place.cwd)
    try:
        if not folder.is_absolute() or not folder.is_dir():
            return place
        folder = folder.resolve()
        checkout = git.checkout_around(folder)
    except (OSError, ValueError):
        return place
    facts = {f"git_{name}": value for name, value in checkout._asdict().items()} if checkout else {}
    return replace(place, cwd=str(folder), **{"git_root": "", **facts})


def folder_name(path: str) -> str:
    name = _pure(path).name.removesuffix(".git") or path
    return " ".join(storable(name).split())[: limits.NAME_CHARS]


def is_windows(path: str) -> bool:
    return bool(_WINDOWS_PATH.match(path))


def ignores_case(path: str) -> bool:
    return is_windows(path) or bool(_MACOS_PATH.match(path))


def folder_key(path: str) -> str:
    """Equal for two spellings of one folder, by the rules of the system that the path is from."""
    path = storable(path)
    if _WINDOWS_PATH.match(path):
        path = path.replace("\\\\?\\UNC\\", "\\\\").removeprefix("\\\\?\\")
        path = ntpath.normpath(path).replace("\\", "/").rstrip("/").lower()
    elif _MACOS_PATH.match(path):
        path = unicodedata.normalize("NFC", posixpath.normpath(path)).lower()
    else:
        path = posixpath.normpath(path)
    return f"folder:{path}"


def remote_key(url: str, *, base: str = "") -> str:
    """Equal for the HTTPS and SSH addresses of one repository, and free of credentials."""
    url = storable(url).strip().removeprefix("file://")
    if found := _URL_REMOTE.match(url):
        scheme, host, port, path = found.groups("")
        # An SSH port says nothing about which site this is; a web port may.
        host += port if scheme.startswith("http") and port not in (":80", ":443") else ""
        address = f"{host}/{path}".lower()
    elif not _WINDOWS_PATH.match(url) and (found := _SCP_REMOTE.match(url)):
        address = f"{found[1]}/{found[2]}".lower()
    else:
        address = folder_key(str(_pure(base or url) / url)).removeprefix("folder:")
    key = "remote:" + address.rstrip("/").removesuffix(".git").rstrip("/")
    _check_size(key, "git_remote")
    return key


def _remote_of(place: Place) -> str:
    base = place.git_main or place.git_root or place.cwd
    return remote_key(place.git_remote, base=base) if place.git_remote else ""


def _agrees(told: Place, seen: Place) -> bool:
    """Whether the caller speaks of the folder that the hub sees there, and not of another computer's."""
    if told.git_root is None:
        return not told.git_remote or bool(seen.git_root)
    if told.git_stamp:
        return told.git_stamp == seen.git_stamp
    root = told.git_root and folder_key(os.path.realpath(told.git_root))
    return root == (seen.git_root and folder_key(seen.git_root)) and _remote_of(told) == _remote_of(seen)


def _pure(path: str) -> PurePosixPath | PureWindowsPath:
    return PureWindowsPath(path) if _WINDOWS_PATH.match(path) else PurePosixPath(path)


def _check_path(path: str, field: str) -> None:
    _check_size(path, field)
    if not (path.startswith("/") or _WINDOWS_PATH.match(path)):
        raise Invalid(_("Give the folder as an absolute path."), field=field)


def _check_size(text: str, field: str) -> None:
    if byte_size(storable(text)) > limits.PATH_BYTES:
        raise Invalid(_("The limit is %(limit)d bytes.") % {"limit": limits.PATH_BYTES}, field=field)
