"""Where DSH keeps its profiles on this computer."""

import os
from pathlib import Path

PATCH_NAME = "cordis.patch.yml"
DESKTOP = "com.yeagoo.dsh-desktop/harness"


def find_homes() -> list[Path]:
    """The homes that exist. Like DSH itself, this looks nowhere else once DSH_HOME is set."""
    candidates = [chosen] if (chosen := chosen_home()) else usual_homes()
    return list(dict.fromkeys(home.resolve() for home in candidates if home.is_dir()))


def chosen_home() -> Path | None:
    chosen = os.environ.get("DSH_HOME", "").strip()
    return Path(chosen).expanduser().resolve() if chosen else None


def usual_homes() -> list[Path]:
    """The command line's home, then those of the desktop apps for Windows. They may not exist."""
    homes = [Path.home() / ".dsh"]
    if roaming := os.environ.get("APPDATA"):
        homes += [Path(roaming, DESKTOP), Path(roaming, "@deepseek-ai/dsh-desktop")]
    if local := os.environ.get("LOCALAPPDATA"):
        homes += sorted(Path(local).glob(f"Packages/*/LocalCache/Roaming/{DESKTOP}"))
    return homes


def profile_names(home: Path) -> list[str]:
    folders = home.glob("profiles/*/")
    return sorted(folder.name for folder in folders if folder.name != "node_modules" and folder.is_dir())


def patch_path(home: Path, profile: str = "") -> Path:
    """One profile's patch file or, with no profile, the one that applies to them all."""
    return (home / "profiles" / profile if profile else home) / PATCH_NAME
