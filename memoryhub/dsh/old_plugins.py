"""The three memory plugins that MemoryHub replaces: finding them, and switching them off and on."""

import json
from pathlib import Path
from typing import NamedTuple

from django.conf import settings

from memoryhub.dsh import layers
from memoryhub.dsh.homes import patch_path, profile_names
from memoryhub.dsh.patches import Entry, Patch
from memoryhub.home import write_private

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


class Switch(NamedTuple):
    """The entry that switches a plugin off, and the patch file that has it."""

    patch: str
    row_id: str

    @property
    def entry(self) -> Entry:
        return {"id": self.row_id, "disabled": True}


def find(home: Path, profile: str = "") -> list[OldPlugin]:
    """In one profile or else in each, switched off or not. Raises `Invalid` for a damaged patch file."""
    return [
        OldPlugin(package, home, name, row)
        for name in ([profile] if profile else profile_names(home) or [""])
        for row in layers.rows(home, name).values()
        if (package := row.name if row.name in PACKAGE_BY_ID.values() else PACKAGE_BY_ID.get(row.id))
    ]


def still_on(home: Path, profile: str = "") -> list[OldPlugin]:
    return [plugin for plugin in find(home, profile) if not plugin.row.disabled]


def switch_off(plugins: list[OldPlugin]) -> list[Switch]:
    switches = list(dict.fromkeys(Switch(str(plugin.patch), plugin.row.id) for plugin in plugins))
    for switch in switches:
        patch = Patch(Path(switch.patch))
        patch.append(switch.entry)
        patch.save()
        _record([*switched_off(), switch])
    return switches


def switched_off() -> list[Switch]:
    """Only those that we switched off, so that a plugin the user disabled is never switched on."""
    return [Switch(*each) for each in json.loads(_file().read_bytes())] if _file().exists() else []


def switch_on(switch: Switch) -> None:
    patch = Patch(Path(switch.patch))
    if places := [place for place, entry in enumerate(patch.entries) if entry == switch.entry]:
        patch.remove_entry(places[-1])
        patch.save()
    _record([other for other in switched_off() if other != switch])


def _record(switches: list[Switch]) -> None:
    write_private(_file(), json.dumps(list(dict.fromkeys(switches))))


def _file() -> Path:
    home: Path = settings.HOME
    return home / "switched-off-plugins.json"
