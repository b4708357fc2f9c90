"""django-q2's cluster as threads of one process.

As five processes it takes five times the memory, and killing the first orphans the rest. Tasks mostly
wait for a model or the database, and `serve` replaces this process if it ends.
"""

import logging
import os
import threading
import time
import uuid
from collections.abc import Callable
from queue import Queue
from typing import Any

import psutil
from django.db import close_old_connections
from django_q.cluster import Sentinel
from django_q.conf import Conf
from django_q.scheduler import scheduler
from django_q.worker import worker

from memoryhub import leftovers
from memoryhub.serving import background, running, schedules

TICK_SECONDS = 0.5
SCHEDULER_SECONDS = 30
# For tasks to finish. A job that does not is offered again when its lease ends.
GRACE_SECONDS = 3
# Python rarely gives memory back, so after a large import a fresh process takes over.
GROWTH_BYTES = 80_000_000
# What django-q2 keeps in a worker's timer when it is not counting a task's seconds down.
IDLE, TIMED_OUT = -1, 0

logger = logging.getLogger(__name__)


class _Member(threading.Thread):
    """As much of a Process as the sentinel uses."""

    pid = os.getpid()
    timer: Any = None


class _Queue(Queue[Any]):
    def close(self) -> None: ...

    def join_thread(self) -> None: ...


class ThreadedSentinel(Sentinel):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(threading.Event(), threading.Event(), uuid.uuid4(), start=False)
        self.task_queue, self.result_queue = _Queue(Conf.QUEUE_LIMIT), _Queue()

    def spawn_process(self, target: Callable[..., None], *args: Any) -> _Member:
        member = _Member(target=target, args=args, name=target.__name__, daemon=True)
        if target is worker:
            member.timer = args[2]
            self.pool.append(member)
        member.start()
        return member

    def reincarnate(self, process: _Member) -> None:
        if process.timer is not None and process.timer.value == TIMED_OUT:
            # A thread cannot be killed.
            logger.error("A task ran for more than %s seconds.", Conf.TIMEOUT)
            os._exit(1)
        if process in self.pool:
            self.pool.remove(process)
            self.spawn_worker()
        else:
            super().reincarnate(process)

    @property
    def idle(self) -> bool:
        return self.task_queue.empty() and all(member.timer.value == IDLE for member in self.pool)


def run(parent_id: int) -> None:
    sentinel = ThreadedSentinel()
    threading.Thread(target=_follow, args=(parent_id, sentinel), daemon=True).start()
    # The sentinel's own rounds would start half a minute late, and trust the clock.
    Conf.SCHEDULER = False
    threading.Thread(target=_schedule, args=(sentinel,), daemon=True).start()
    sentinel.start()


def _schedule(sentinel: ThreadedSentinel) -> None:
    """What happens here depends on no schedule, so a wrong clock cannot put it off."""
    while not sentinel.stop_event.is_set():
        try:
            leftovers.clear()
            close_old_connections()
            schedules.follow_clock()
            scheduler(sentinel.broker)
        except Exception:
            logger.exception("Could not start the scheduled tasks.")
        time.sleep(SCHEDULER_SECONDS)


def _follow(parent_id: int, sentinel: ThreadedSentinel) -> None:
    """Ends this process when `serve` ends, even if that was killed."""
    try:
        parent, me = psutil.Process(parent_id), psutil.Process()
        most = me.memory_info().rss + GROWTH_BYTES
        while background.is_alive(parent) and not running.asked_to_stop(parent_id):
            if sentinel.idle and me.memory_info().rss > most:
                sentinel.stop_event.set()
            time.sleep(TICK_SECONDS)
    finally:
        sentinel.stop_event.set()
        time.sleep(GRACE_SECONDS)
        os._exit(0)
