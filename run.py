"""Runs MemoryHub from this checkout, with nothing installed but Python.

    python run.py serve     or any other command
    python run.py test      --quick leaves out the slow ones; further arguments go to pytest

What is needed goes into .venv, through pip and whichever mirror pip is set to use.
"""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# Tests of one file share servers, so each file stays on one worker.
IN_PARALLEL = ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]


def main(arguments):
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"MemoryHub needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    testing = arguments[:1] == ["test"]
    create_venv()
    # Where a pinned version has no build, as on an Intel Mac, pip may choose others.
    install_pins("base", ["--prefer-binary", "--editable", ROOT])
    if testing:
        install_pins("test")
    elif os.environ.get("MEMORYHUB_DATABASE_URL"):
        install_pins("postgres")
    # Building the package is also what compiles its translations.
    sources = [ROOT / "pyproject.toml", *sorted(ROOT.glob("*/locale/*/LC_MESSAGES/*.po"))]
    install("memoryhub", sources, ["--no-deps", "--editable", ROOT])
    if testing:
        os.chdir(ROOT)
        hand_over(["-m", "pytest", *IN_PARALLEL, *arguments[1:]])
    hand_over([ROOT / "manage.py", *arguments])


def create_venv():
    # pip comes last, so its presence shows that an earlier attempt was not cut short.
    if PYTHON.exists() and any(PYTHON.parent.glob("pip*")):
        return
    try:
        venv.create(VENV, symlinks=os.name != "nt", with_pip=True)
    except (OSError, subprocess.CalledProcessError, SystemExit):
        sys.exit(f"Could not create {VENV}. On Debian or Ubuntu, install the package python3-venv first.")
    print("Wherever you read `memoryhub COMMAND`, type `python run.py COMMAND` here.", file=sys.stderr)


def install(name, sources, *attempts):
    """Does nothing unless the sources have changed since last time, or the checkout has moved."""
    stamp = VENV / f"installed-{name}"
    digest = hashlib.sha256(os.fsencode(ROOT) + b"".join(file.read_bytes() for file in sources)).hexdigest()
    if stamp.exists() and stamp.read_text() == digest:
        return
    # On standard error, which leaves a command's own output fit for a pipe.
    print(f"Installing into .venv: {name}. The first time can take a few minutes.", file=sys.stderr)
    if not any(pip_install(arguments) for arguments in attempts):
        sys.exit("pip could not finish; its reason is above. Running this again carries on from there.")
    stamp.write_text(digest)


def install_pins(name, *other_attempts):
    pins = ROOT / "requirements" / f"{name}.txt"
    install(name, [pins], ["--requirement", pins], *other_attempts)


def pip_install(arguments):
    pip = [PYTHON, "-m", "pip", "install", "--disable-pip-version-check", "--no-input", "--no-user"]
    quietly = [] if sys.stderr.isatty() else ["--quiet"]
    return subprocess.call([*pip, *quietly, *arguments], stdin=subprocess.DEVNULL, stdout=sys.stderr) == 0


def hand_over(arguments):
    command = [str(part) for part in (PYTHON, *arguments)]
    if os.name != "nt":
        os.execv(PYTHON, command)
    # Windows has no exec. Ctrl+C reaches the child by itself, and this process waits for it to finish.
    signal.signal(signal.SIGINT, lambda number, frame: None)
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main(sys.argv[1:])
