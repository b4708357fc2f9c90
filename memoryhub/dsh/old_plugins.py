"""The three memory plugins that MemoryHub replaces: finding them, and switching them off and on."""

from pathlib import Path
from typing import NamedTuple

from memoryhub.dsh import layers
from memoryhub.dsh.homes import patch_path, profile_names
from memoryhub.dsh.patches import Patch

LONG_TERM = "dsh-long-term-memory"
THIRDPARTY = "dsh-thirdparty-memory"
LITE = "dsh-plugin-memory-lite"
PACKAGE_BY_ID = {
    "long-term-memory": LONG_TERM,
    "thirdparty-memory": THIRDPARTY,
    "memory-lite": LITE,
    "memory-lite-probe": LITE,
}


class OldPlugin(NamedTuple):
    package: str
    home: Path
    # Empty for a home with no profile yet.
    profile: str
    row: layers.Row

    @property
    def patch(self) -> Path:
        """The patch file that has the last word on it."""
        everywhere = patch_path(self.home)
        return everywhere if self.row.source == everywhere else patch_path(self.home, self.profile)


def find(home: Path, profile: str = "") -> list[OldPlugin]:
    """In one profile or else in each, switched off or not. Raises `Invalid` for a damaged patch file."""
    return [
        OldPlugin(package, home, name, row)
        for name in ([profile] if profile else profile_names(home) or [""])
        for row in layers.rows(home, name).values()
        if (package := row.name if row.name in PACKAGE_BY_ID.values() else PACKAGE_BY_ID.get(row.id))
    ]


def switch_off(path: Path, row_id: str) -> None:
    patch = Patch(path)
    patch.append({"id": row_id, "disabled": True})
    patch.save()


def switch_on(path: Path, row_id: str) -> None:
    """Takes back what `switch_off` added, if it is still there."""
    patch = Patch(path)
    ours = [index for index, entry in enumerate(patch.entries) if entry == {"id": row_id, "disabled": True}]
    if ours:
        patch.remove_entry(ours[-1])
        patch.save()
