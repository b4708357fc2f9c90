"""Whether a folder on this computer is part of a project."""

from pathlib import Path

from memories.places.place import Place, with_repository


def repository_around(folder: Path) -> Path | None:
    """The top of its checkout. A home folder that is kept in git is no project."""
    root = with_repository(Place(cwd=str(folder))).git_root
    return Path(root) if root and not Path.home().resolve().is_relative_to(root) else None
