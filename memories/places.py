"""Where a request comes from, and the keys by which its project is known."""

import configparser
import ntpath
import posixpath
import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple

from django.utils.translation import gettext as _

from memories import limits
from memories.errors import Invalid
from memories.text import byte_size, storable

_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\|//[^/]")
_MACOS_PATH = re.compile(r"/(?:Users|Volumes)/", re.IGNORECASE)
_URL_REMOTE = re.compile(r"(\w[\w+]*)://(?:[^/]*@)?(\[[^\]/]*\]|[^/:]*)(:\d+)?/*([^?#]*)")
_URL_CREDENTIALS = re.compile(r"://[^/]*@")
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


class Project(NamedTuple):
    name: str
    # Keys of the checkout and then the main checkout, or of a plain folder.
    folders: list[str]
    # The key of the folder that the request came from, which may lie deeper.
    cwd: str
    remote: str


def identify(place: Place, *, may_read_disk: bool) -> Project | None:
    if not place.cwd:
        return None
    _check_path(place.cwd, "cwd")
    if place.git_root is None and may_read_disk:
        place = with_repository(place)
    tops = [top for top in (place.git_root, place.git_main) if top] or [place.cwd]
    for top in tops:
        _check_path(top, "git_root")
    name = _pure(tops[-1]).name.removesuffix(".git") or tops[-1]
    return Project(
        name=" ".join(storable(name).split())[: limits.NAME_CHARS],
        folders=list(dict.fromkeys(map(folder_key, tops))),
        cwd=folder_key(place.cwd),
        remote=remote_key(place.git_remote, base=tops[-1]) if place.git_remote else "",
    )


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


def _pure(path: str) -> PurePosixPath | PureWindowsPath:
    return PureWindowsPath(path) if _WINDOWS_PATH.match(path) else PurePosixPath(path)


def _check_path(path: str, field: str) -> None:
    _check_size(path, field)
    if not (path.startswith("/") or _WINDOWS_PATH.match(path)):
        raise Invalid(_("Give the folder as an absolute path."), field=field)


def _check_size(text: str, field: str) -> None:
    if byte_size(storable(text)) > limits.PATH_BYTES:
        raise Invalid(_("The limit is %(limit)d bytes.") % {"limit": limits.PATH_BYTES}, field=field)


def with_repository(place: Place) -> Place:
    """Reads git's files rather than running git, which is slower and may not be installed."""
    folder = Path(place.cwd)
    try:
        if not folder.is_absolute() or not folder.is_dir():
            return place
        folder = folder.resolve()
        root = next((top for top in (folder, *folder.parents) if (top / ".git").exists()), None)
        if root is None:
            return replace(place, cwd=str(folder))
        main, common = root, root / ".git"
        if common.is_file():
            common = root / _read(common).removeprefix("gitdir:").strip()
            if (common / "commondir").is_file():
                common = (common / _read(common / "commondir").strip()).resolve()
                main = common.parent if common.name == ".git" else common
        remote = _remote_url(common / "config")
    except (OSError, ValueError):
        return place
    return replace(place, cwd=str(folder), git_root=str(root), git_main=str(main), git_remote=remote)


def _remote_url(path: Path) -> str:
    config = configparser.RawConfigParser(
        strict=False, allow_no_value=True, inline_comment_prefixes=("#", ";")
    )
    try:
        # Git gives indentation no meaning; configparser would read it as a continued value.
        config.read_file(line.strip() for line in _read(path).splitlines())
    except (OSError, configparser.Error):
        return ""
    remotes = ['remote "origin"', *(name for name in config.sections() if name.startswith("remote "))]
    url = next(filter(None, (config.get(name, "url", fallback="") for name in remotes)), "")
    return _URL_CREDENTIALS.sub("://", url.strip('"').replace("\\\\", "\\"))


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")
