"""Which code is installed, so that a hub from before an upgrade can be told apart."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from django.conf import settings

PACKAGES = ("memoryhub", "memories", "refine")


def stamp() -> str:
    """Goes by the files, because `git pull` and an install from git leave the version number as it was."""
    files = [
        Path(folder, name)
        for package in PACKAGES
        for folder, _, names in os.walk(settings.PACKAGE_DIR.parent / package)
        for name in names
        if name.endswith((".py", ".js", ".mjs"))
    ]
    digest = sha256()
    for file in sorted(files):
        # An installer may be at work.
        with suppress(FileNotFoundError):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def is_installed() -> bool:
    return Path(__file__).exists()
