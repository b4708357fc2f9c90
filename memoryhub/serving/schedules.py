"""What the worker does unasked. Schedules are rows, so each fires once however many workers there are."""

from datetime import timedelta

from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone
from django_q.models import Schedule, Task

from memoryhub import database

SWEEP = "memories.jobs.sweep"
EVERY_MINUTES = {
    SWEEP: 1,
    "refine.automatic.tick": 1,
    "memoryhub.transfer.uploads.prune": 10,
    "memoryhub.backups.store.make_daily": 60,
    "memories.pruning.prune": 24 * 60,
    "refine.spending.prune": 24 * 60,
    "memoryhub.serving.schedules.prune": 24 * 60,
}
FAILURES_KEPT = timedelta(days=7)


def register() -> None:
    """Those that exist keep their next time, so a restart does not run them again."""
    with database.exclusively():
        Schedule.objects.exclude(name__in=EVERY_MINUTES).delete()
        for task, minutes in EVERY_MINUTES.items():
            fields = {"func": task, "schedule_type": Schedule.MINUTES, "minutes": minutes}
            Schedule.objects.update_or_create(name=task, defaults=fields)
    # Jobs that a crash left behind need not wait a minute.
    Schedule.objects.filter(name=SWEEP).update(next_run=timezone.now())


def prune() -> None:
    SessionStore.clear_expired()
    Task.objects.filter(stopped__lt=timezone.now() - FAILURES_KEPT).delete()
