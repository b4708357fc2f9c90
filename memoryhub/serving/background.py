"""Starting and stopping a hub that outlives the terminal."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

import psutil
from django.conf import settings
from filelock import FileLock

from memories.errors import Refusal
from memoryhub import logs
from memoryhub.serving import running

WORKER_MODULE = "memoryhub.serving.worker"
# Long enough to back up and migrate a large database first.
START_SECONDS = 600
STOP_SECONDS = 20
# Windows' process creation flags, which `subprocess` defines only there.
NO_WINDOW, NEW_PROCESS_GROUP, BREAK_AWAY_FROM_JOB = 0x08000000, 0x00000200, 0x01000000


def start(host: str | None = None, port: int | None = None) -> tuple[running.Process, bool]:
    """Returns the hub once it answers, and whether this call started it. An outdated one is replaced."""
    with FileLock(settings.HOME / "start.lock"):
        running.stopped_marker().unlink(missing_ok=True)
        hub = running.whole_hub()
        if hub and hub.background and hub.outdated:
            make_way(host, port)
        elif hub and (hub := _wait_until_ready(None)):
            if (host or hub.host, port or hub.port) != (hub.host, hub.port):
                raise Refusal(f"A {hub} is already running. `memoryhub restart` can move it.")
            return hub, False
        host, port = _or_last(host, port)
        output = logs.path("start")
        with output.open("wb", buffering=0) as file:
            # On a full disk this fails here, since the hub could not say so in the file.
            file.write(b"\n")
            child = detach("serve", "--background", "--host", host, "--port", str(port), output=file)
        if hub := _wait_until_ready(child):
            return hub, True
        last_words = output.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
        raise Refusal(last_words.removeprefix("Error: ") or f"The hub did not start. See {logs.path('hub')}.")


def make_way(host: str | None, port: int | None) -> None:
    """Stops the hub, unless the next one could not start."""
    from memoryhub.serving import rehearsal

    if running.processes():
        rehearsal.rehearse(*_or_last(host, port))
        stop()


def stop() -> list[running.Process]:
    """Returns those that were running, once they have ended."""
    found = [process for process in running.processes() if process.part != running.Part.RESTORE]
    family = []
    for process in found:
        with suppress(psutil.Error):
            family.append(parent := psutil.Process(process.pid))
            family += filter(_is_worker, parent.children(recursive=True))
        process.ask_to_stop()
    if not _ended(family, STOP_SECONDS):
        for member in filter(is_alive, family):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        _ended(family, STOP_SECONDS)
    return found


def detach(*arguments: str, output: Any = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
    """Runs one of our commands with no terminal and no window."""
    options = child_options() | {"stdout": output, "stderr": output}
    command = [sys.executable, "-m", "memoryhub", *arguments]
    if sys.platform != "win32":
        return subprocess.Popen(command, start_new_session=True, **options)
    flags = NO_WINDOW | NEW_PROCESS_GROUP
    try:
        # Some terminals put their children in a job that ends with the window.
        return subprocess.Popen(command, creationflags=flags | BREAK_AWAY_FROM_JOB, **options)
    except PermissionError:
        return subprocess.Popen(command, creationflags=flags, **options)


def child_options() -> dict[str, Any]:
    """A child works in the home, since Windows cannot delete a folder that a process is in."""
    paths = {"MEMORYHUB_HOME": str(settings.HOME)}
    if settings.EMBEDDINGS and os.path.isdir(settings.EMBEDDINGS):  # noqa: PTH112
        paths["MEMORYHUB_EMBEDDINGS"] = os.path.abspath(settings.EMBEDDINGS)  # noqa: PTH100
    variables = os.environ | paths | {"PYTHONIOENCODING": "utf-8", "PYTHONSAFEPATH": "1"}
    return {"cwd": settings.HOME, "env": variables, "stdin": subprocess.DEVNULL}


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _or_last(host: str | None, port: int | None) -> tuple[str, int]:
    last_host, last_port = running.last_address()
    return host or last_host, last_port if port is None else port


def _is_worker(process: psutil.Process) -> bool:
    # A browser that `serve` opened is its child too.
    return is_alive(process) and WORKER_MODULE in process.cmdline()


def _ended(family: list[psutil.Process], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while any(map(is_alive, family)):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def _wait_until_ready(child: subprocess.Popen[bytes] | None) -> running.Process | None:
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        hub = running.whole_hub()
        if hub and hub.ready:
            return hub
        if child.poll() is not None if child else hub is None:
            return None
        time.sleep(0.05)
    raise Refusal(f"The hub is still not ready. See {logs.path('hub')}.")
