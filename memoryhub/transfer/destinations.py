"""Whose memories a file holds, by where it lies."""

import os
from itertools import takewhile
from pathlib import Path

from memories.models import Kind
from memories.places.checkouts import repository_around
from memoryhub.dsh.homes import find_homes
from memoryhub.transfer.records import EVERYWHERE, Destination

INSTRUCTION_FILES = ("agents.md", "claude.md", "claude.local.md")
# Without a repository, these show where a project is: in the folder that holds them.
AGENT_FOLDERS = (".claude", ".codex", ".dsh", ".cursor", ".gemini", ".github", ".windsurf", ".clinerules")
PROJECT_SIGNS = (*AGENT_FOLDERS, "memory-bank", ".cursorrules", ".windsurfrules", "gemini.md")


def of_file(path: Path) -> Destination:
    folder, home = path.parent, Path.home().resolve()
    # A dotfiles repository is often linked into the home folder, by file or by folder.
    own_folders = [_real(home / name) for name in AGENT_FOLDERS] + find_homes()
    is_linked = any(_real(own / path.name) == path for own in (home, *own_folders))
    own = next((own for own in own_folders if path.is_relative_to(own)), None)
    root = None if is_linked else repository_around(folder)
    # An agent may keep a project's worktree within its own folder.
    if root and not (own and own.is_relative_to(root)):
        return Destination(Kind.PROJECT, folder=str(root))
    if folder.name == "memory" and folder.parent.parent.name == "projects":
        # Claude Code names the folder after the project's path, in a way that cannot be undone.
        return Destination(Kind.PROJECT, name=folder.parent.name.strip("-"))
    is_instructions = path.name.lower() in INSTRUCTION_FILES
    if is_linked or own:
        return Destination(Kind.GLOBAL) if is_instructions and is_linked else EVERYWHERE
    sign = next((part for part in (path, *path.parents) if part.name.lower() in PROJECT_SIGNS), None)
    project = sign.parent if sign else folder if is_instructions else home
    return EVERYWHERE if project == home else Destination(Kind.PROJECT, folder=str(project))


def governed_folder(path: Path) -> str:
    """For a rule file below its project's root: the folder that it is about, from that root."""
    root = of_file(path).folder
    if not (root and path.is_relative_to(root)):
        return ""
    parts = path.parent.relative_to(root).parts
    own = tuple(takewhile(lambda part: part.lower() not in AGENT_FOLDERS, parts))
    return "/".join(own) if own != parts or path.name.lower() in INSTRUCTION_FILES else ""


def _real(path: Path) -> Path:
    # Unlike `resolve`, this never raises for a loop of links.
    return Path(os.path.realpath(path))
