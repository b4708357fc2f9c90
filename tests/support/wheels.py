"""Real wheels of this checkout, and a virtual environment for pip to put them in, without the network."""

import os
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from memoryhub.serving.release import PACKAGES

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = (*PACKAGES, "templates")
FILES = ("pyproject.toml", "hatch_build.py", "README.md", "LICENSE", ".gitignore")


def copy_source(folder):
    """As a fresh clone has it, with nothing compiled."""
    for name in FOLDERS:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "*.mo"))
    for name in FILES:
        shutil.copy(ROOT / name, folder)
    return folder


def build(source):
    """Returns the wheel's path."""
    (wheel,) = WheelBuilder(str(source)).build(versions=["standard"])
    return wheel


class Environment:
    """Has the given wheel installed, and borrows its dependencies from the environment of the tests."""

    def __init__(self, folder, wheel):
        venv.create(folder, symlinks=os.name != "nt", with_pip=True)
        paths = sysconfig.get_paths("venv", vars={"base": str(folder), "platbase": str(folder)})
        self.python, self.site = shutil.which("python", path=paths["scripts"]), Path(paths["purelib"])
        self.install(wheel)
        (self.site / "dependencies.pth").write_text(sysconfig.get_path("purelib"), encoding="locale")

    def install(self, wheel):
        self._pip("install", "--no-index", "--no-deps", "--no-compile", wheel)

    def uninstall(self):
        self._pip("uninstall", "--yes", "memoryhub")

    def _pip(self, *arguments):
        command = [self.python, "-I", "-m", "pip", "--isolated", "--disable-pip-version-check", *arguments]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
