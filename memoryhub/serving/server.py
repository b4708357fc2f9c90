"""One `serve`, from claiming the home to leaving nothing behind."""

import logging
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack

from django.db import connection

from memories.db import wiping
from memories.errors import Refusal
from memories.search import embedding
from memoryhub import database, logs
from memoryhub.dsh.installing import update_bridges
from memoryhub.serving import background, release, running, schedules, web
from memoryhub.serving.running import Part, Process

TICK_SECONDS = 0.25
WORKER_RESTART_SECONDS = 3
WORKER_STOP_SECONDS = 8
UPGRADE_CHECK_SECONDS = 60

logger = logging.getLogger(__name__)


def serve(process: Process, on_ready: Callable[[], None]) -> None:
    """Returns when a signal or `memoryhub stop` asks it to. Refuses to go on without its database."""
    signals = _catch_signals()
    with running.claim(process), ExitStack() as stack:
        logs.configure(_log_name(process, "hub"), console=not process.background)
        if process.part != Part.WORKER:
            listener = stack.enter_context(web.listen(process.host, process.port))
            process.port = listener.getsockname()[1]
        database.prepare()
        database.verify()
        duties = [database.watch(), wiping.catch_up]
        if process.background:
            duties.append(_UpgradeWatch(process).check)
        if process.part != Part.WEB:
            # First, so that it starts while the model loads and not during the first turns.
            schedules.register()
            worker = _Worker(process)
            stack.callback(worker.stop)
            worker.keep_running()
            duties.append(worker.keep_running)
        if process.part != Part.WORKER:
            running.note_address(process)
            # Before the server's threads exist, since the model's set-up limits their heaps.
            _start_up(process)
            stack.enter_context(web.answering(listener))
        running.stopped_marker().unlink(missing_ok=True)
        process.ready = True
        process.publish()
        logger.info("Started: %s", process)
        on_ready()
        connection.close()
        while not signals and not running.asked_to_stop(process.pid):
            try:
                for duty in duties:
                    duty()
            except Refusal as refusal:
                # Nobody sees what a background hub prints.
                logger.error("Stopping: %s", refusal.describe())
                raise
            time.sleep(TICK_SECONDS)
        logger.info("Stopping: %s", process)


def _start_up(process: Process) -> None:
    if announcement := embedding.announcement():
        process.news.append(announcement)
    # Here, since it loads numpy, which would slow every command.
    from memories.past import upkeep
    from memories.search import startup

    startup.start()
    upkeep.start()
    for home in update_bridges():
        process.news.append(f"The bridge in {home} was updated. Restart DSH to use the new one.")
    for line in process.news if process.background else ():
        logger.info(line)


def _catch_signals() -> list[int]:
    caught: list[int] = []
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        # Under nohup, a closed terminal is to be ignored.
        if number and not (name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN):
            signal.signal(number, lambda number, frame: caught.append(number))
    return caught


def _log_name(process: Process, name: str) -> str:
    """Separate parts may share a home, so they leave their logs to the service manager."""
    return name if process.part == Part.WHOLE else ""


class _Worker:
    def __init__(self, parent: Process) -> None:
        self.parent = parent
        self.child: subprocess.Popen[bytes] | None = None
        self.not_before = 0.0

    def keep_running(self) -> None:
        if (self.child and self.child.poll() is None) or time.monotonic() < self.not_before:
            return
        if self.child and self.child.returncode:
            logger.error("The worker ended with status %s. Starting another.", self.child.returncode)
        self.not_before = time.monotonic() + WORKER_RESTART_SECONDS
        arguments = [str(self.parent.pid), _log_name(self.parent, "worker")]
        self.child = subprocess.Popen(
            [sys.executable, "-m", background.WORKER_MODULE, *arguments],
            creationflags=background.NO_WINDOW if sys.platform == "win32" else 0,
            stdout=subprocess.DEVNULL,
            **background.child_options(),
        )

    def stop(self) -> None:
        if self.child is None:
            return
        try:
            self.parent.ask_to_stop()
            self.child.wait(WORKER_STOP_SECONDS)
        except (OSError, subprocess.TimeoutExpired):
            self.child.kill()
            self.child.wait()


class _UpgradeWatch:
    """Nobody looks after a background hub, so it follows an upgrade or an uninstall by itself."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self.seen = process.release
        self.next_check = time.monotonic() + UPGRADE_CHECK_SECONDS

    def check(self) -> None:
        if time.monotonic() < self.next_check:
            return
        self.next_check = time.monotonic() + UPGRADE_CHECK_SECONDS
        before, self.seen = self.seen, release.stamp()
        # The same twice running, so an installer is not still at work.
        if self.seen != before or self.seen == self.process.release:
            return
        if release.is_installed():
            logger.info("MemoryHub was upgraded.")
            background.detach("start")
        else:
            logger.info("MemoryHub was uninstalled.")
            self.process.ask_to_stop()
