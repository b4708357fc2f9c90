"""The plugins of a DSH profile, as its bundles, its own patch and the home's patch add up."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memoryhub.dsh.homes import patch_path
from memoryhub.dsh.patches import Patch


@dataclass
class Row:
    id: str
    name: str = ""
    # Values may be `patches.Code`.
    config: dict[str, Any] = field(default_factory=dict)
    disabled: bool = False
    # The last file that mentions it.
    source: Path | None = None


def rows(home: Path, profile: str) -> dict[str, Row]:
    """By id. A row that is only ever changed is there too: its bundle may be out of sight."""
    found: dict[str, Row] = {}
    for path in [*_bundle_patches(home, profile), patch_path(home, profile), patch_path(home)]:
        for values in Patch(path).rows():
            if not isinstance(row_id := values.get("id"), str):
                continue
            row = found.setdefault(row_id, Row(row_id))
            row.name, row.source = row.name or str(values.get("name") or ""), path
            if "config" in values:
                # DSH replaces the whole config rather than merging it.
                row.config = values["config"] if isinstance(values["config"], dict) else {}
            if "disabled" in values:
                row.disabled = values["disabled"] is True
    return found


def _bundle_patches(home: Path, profile: str) -> Iterator[Path]:
    folder = patch_path(home, profile).parent
    for bundle in _manifest(folder, "profile", "bundles") or []:
        package = folder / "node_modules" / str(bundle)
        if isinstance(patch := _manifest(package, "bundle", "patch"), str):
            yield package / patch


def _manifest(folder: Path, group: str, key: str) -> Any:
    try:
        return json.loads((folder / "package.json").read_bytes())["dsh"][group][key]
    except (OSError, ValueError, LookupError, TypeError):
        return None
