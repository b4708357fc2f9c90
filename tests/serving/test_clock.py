"""A clock that was wrong for a while leaves its dates behind."""

from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone
from django_q.models import OrmQ, Schedule

from memoryhub.backups import store
from memoryhub.serving import health, schedules
from tests.support.hub import sqlite_only, wait_for

SHIFT = """
from datetime import timedelta
from django.utils import timezone
from django_q.models import Schedule
from memoryhub.serving import schedules
schedules.register()
Schedule.objects.update(next_run=timezone.now() + timedelta(days=30))
"""


def next_runs():
    return dict(Schedule.objects.values_list("name", "next_run"))


@pytest.mark.parametrize("days", [2, 30, 4000, -2, -20_000])
def test_schedules_from_another_clock_are_due_now(me, days):
    schedules.register()
    Schedule.objects.update(next_run=timezone.now() + timedelta(days=days))
    assert not health.worker_is_running()
    start = timezone.now()
    schedules.follow_clock()
    assert all(start <= at <= timezone.now() for at in next_runs().values())
    assert health.worker_is_running()


def test_schedules_on_time_keep_their_time(me):
    schedules.register()
    for name, minutes in schedules.EVERY_MINUTES.items():
        Schedule.objects.filter(name=name).update(next_run=timezone.now() + timedelta(minutes=minutes))
    before = next_runs()
    schedules.follow_clock()
    assert next_runs() == before and not schedules.ahead()


def test_tasks_and_leases_from_the_future_are_freed_and_those_in_use_are_not(me):
    soon, far = timezone.now() + timedelta(seconds=20), timezone.now() + timedelta(days=30)
    tasks = [OrmQ.objects.create(key="memoryhub", payload="", lock=at) for at in (soon, far)]
    jobs = [me.profile.jobs.create(user=me.user, state="running", lease_until=at) for at in (soon, far)]
    schedules.follow_clock()
    for row in tasks + jobs:
        row.refresh_from_db()
    assert tasks[0].lock == jobs[0].lease_until == soon
    assert tasks[1].lock <= timezone.now() and jobs[1].lease_until < timezone.now() + timedelta(minutes=1)


def test_doctor_tells_and_a_running_hub_heals(hub):
    wait_for(lambda: hub.database_url or list(hub.home.glob("backups/daily-*")))
    for backup in list(hub.home.glob("backups/daily-*")):
        backup.rename(backup.with_name("daily-29990101-000000-000000.sqlite3"))
    hub.stop()
    hub.python(SHIFT)
    report = hub.attempt("doctor").stdout
    assert "FAIL Clock: It has gone back" in report
    assert hub.database_url or "That date is in the future" in report

    hub.start()
    wait_for(lambda: hub.database_url or len(list(hub.home.glob("backups/daily-*"))) == 2)
    hub.python(SHIFT)
    wait_for(lambda: "Clock" not in (report := hub.attempt("doctor").stdout) and "2999" not in report)


@sqlite_only
def test_backups_rotate_in_the_order_in_which_they_were_made(
    transactional_db, settings, tmp_path, monkeypatch
):
    settings.HOME, made = tmp_path, []

    class Clock(datetime):
        @classmethod
        def now(cls, zone):
            return datetime(2027, 1, 1, tzinfo=UTC) + timedelta(days=day)

    monkeypatch.setattr(store, "datetime", Clock)
    for day in (0, *range(30, 38), 9, 10, -9000, 11):  # noqa: B007
        store.make_daily()
        made.append(store.latest().path)
        assert store.latest().at == Clock.now(UTC)
        assert set(store.folder().iterdir()) == set(made[-7:])
