"""What the worker does unasked. Schedules are rows, so each fires once however many workers there are."""

from datetime import timedelta

from django.contrib.sessions.backends.db import SessionStore
from django.db.models import DurationField, ExpressionWrapper, IntegerField, QuerySet, Value
from django.db.models.functions import Cast
from django.utils import timezone
from django_q.conf import Conf
from django_q.models import OrmQ, Schedule, Task

from memories import jobs
from memories.models import Job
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
# Between the clocks of a team's computers.
SKEW = timedelta(minutes=1)
INTERVAL = ExpressionWrapper(Cast("minutes", IntegerField()) * timedelta(minutes=1), DurationField())


def register() -> None:
    """Those that exist keep their next time, so a restart does not run them again."""
    with database.exclusively():
        Schedule.objects.exclude(name__in=EVERY_MINUTES).delete()
        for task, minutes in EVERY_MINUTES.items():
            fields = {"func": task, "schedule_type": Schedule.MINUTES, "minutes": minutes}
            Schedule.objects.update_or_create(name=task, defaults=fields)
    # Jobs that a crash left behind need not wait a minute.
    Schedule.objects.filter(name=SWEEP).update(next_run=timezone.now())


def ahead() -> QuerySet[Schedule]:
    """Those that wait longer than their interval, which only a clock that has gone back can cause."""
    rows: QuerySet[Schedule] = Schedule.objects.filter(next_run__gt=timezone.now() + SKEW + INTERVAL)
    return rows


def follow_clock() -> None:
    """Brings whatever was timed by another clock back to this one."""
    now = timezone.now()
    # The scheduler would step through each missed interval while it holds the write lock.
    overdue = Schedule.objects.filter(next_run__lt=Value(now - SKEW) - INTERVAL)
    # A queued task waits for the time in its lock.
    locked = OrmQ.objects.filter(lock__gt=now + timedelta(seconds=Conf.RETRY) + SKEW)
    leased = Job.objects.unfinished().filter(lease_until__gt=now + jobs.LEASE + SKEW)
    for rows, values in (
        (ahead() | overdue, {"next_run": now}),
        (locked, {"lock": now}),
        # A worker that is alive renews its lease in time.
        (leased, {"lease_until": now + jobs.LEASE}),
    ):
        # Looking takes no write lock.
        if rows.exists():
            rows.update(**values)


def prune() -> None:
    SessionStore.clear_expired()
    Task.objects.filter(stopped__lt=timezone.now() - FAILURES_KEPT).delete()
