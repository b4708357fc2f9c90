"""How the background work is doing, for the overview page, `status` and `doctor`."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import connection
from django.db.models import Min
from django.utils import timezone
from django_q.models import Failure, Schedule

from memories.models import Job
from memoryhub.backups import store
from memoryhub.serving import schedules

# The sweep is due each minute, and the scheduler looks every half minute.
SILENCE = timedelta(minutes=2)


@dataclass(frozen=True)
class Worker:
    running: bool
    last_seen: datetime | None
    waiting_since: datetime | None


def worker() -> Worker:
    """Goes by the database, since the worker may be on another computer."""
    due = Schedule.objects.filter(name=schedules.SWEEP).values_list("next_run", flat=True).first()
    last_seen = due and min(due - timedelta(minutes=1), timezone.now())
    oldest = Job.objects.filter(state=Job.State.QUEUED).aggregate(at=Min("created_at"))["at"]
    return Worker(bool(last_seen and timezone.now() - last_seen < SILENCE), last_seen, oldest)


def recent_failures() -> dict[str, str]:
    """Each scheduled task that failed the last time that it ran, with the cause."""
    failures = Failure.objects.filter(id__in=Schedule.objects.values("task"))
    return {task.func: str(task.result).partition(" : Traceback")[0] for task in failures}


def makes_backups() -> bool:
    return connection.vendor == "sqlite"


def last_backup() -> datetime | None:
    latest = store.latest()
    return latest.at if latest else None
