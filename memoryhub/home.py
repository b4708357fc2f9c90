"""The data folder, which is private to its user."""

import os
import secrets
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path


def find_home() -> Path:
    chosen = os.environ.get("MEMORYHUB_HOME")
    return Path(chosen).expanduser().resolve() if chosen else user_data_path("memoryhub", appauthor=False)


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step, readable by its owner alone."""
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}.tmp")
    with open(draft, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)
    draft.replace(path)


def secret_key(home: Path) -> str:
    # A new key would sign everyone out and make django-q2 drop its queued tasks.
    path = home / "secret-key"
    if not path.exists():
        with FileLock(home / "secret-key.lock"):
            if not path.exists():
                write_private(path, secrets.token_urlsafe(50))
    return path.read_text(encoding="utf-8").strip()
