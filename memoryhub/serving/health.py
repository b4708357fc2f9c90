"""How the background work is doing, for the overview page, `status` and `doctor`."""

from datetime import datetime, timedelta

from django.db import connection
from django.utils import timezone
from django_q.models import Failure, Schedule

from memoryhub.backups import store
from memoryhub.serving import schedules

# The sweep is due each minute, and the scheduler looks every half minute.
OVERDUE = timedelta(minutes=1)


def worker_is_running() -> bool:
    """Goes by the database, since the worker may be on another computer."""
    on_time = Schedule.objects.filter(name=schedules.SWEEP, next_run__gt=timezone.now() - OVERDUE)
    return bool(on_time.exclude(pk__in=schedules.ahead()).exists())


def recent_failures() -> dict[str, str]:
    """Each scheduled task that failed the last time that it ran, with the cause."""
    failures = Failure.objects.filter(id__in=Schedule.objects.values("task"))
    return {task.func: str(task.result).partition(" : Traceback")[0] for task in failures}


def makes_backups() -> bool:
    return connection.vendor == "sqlite"


def last_backup() -> datetime | None:
    latest = store.latest()
    return latest.at if latest else None
