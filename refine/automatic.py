"""Runs that nobody pressed a button for."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from memories import jobs
from memories.models import Job, Membership, Role
from memories.models.actors import Actor
from refine import cues, distill, routes, runs, spending
from refine.distill import batches
from refine.errors import ModelError
from refine.models import Purpose

# However short the profile's own gap, a provider that has just refused is left alone this long.
PAUSE_AFTER_FAILURE = timedelta(minutes=10)
# Whatever is dated further ahead than this comes from a wrong clock, and delays nothing.
AHEAD = timedelta(hours=1)


def tick() -> None:
    """Runs every minute. Any number of workers may run it at once."""
    spending.close_abandoned()
    members = Membership.objects.filter(
        profile__auto_distill=True, profile__enabled=True, user__is_active=True
    )
    for member in members.exclude(role=Role.VIEWER).select_related("profile", "user"):
        _start_what_is_due(Actor(member.user, member.profile, member.role))


def _start_what_is_due(by: Actor) -> None:
    try:
        to = routes.choose(by, Purpose.DISTILL)
    except ModelError:
        return
    if not _is_idle(by) or not runs.can_afford_automatic(by.profile):
        return
    if batches.waiting_for_automatic(by, to).exists():
        _start_if_due(distill.run, by)
    if _is_due(cues.run, by) and cues.lacking_for_automatic(by, to).exists():
        _start_if_due(cues.run, by)


def _start_if_due(task: jobs.Task, by: Actor) -> None:
    with transaction.atomic():
        spending.lock(by.profile)
        if _is_due(task, by):
            runs.start(task, by=by, automatic=True)


def _is_idle(by: Actor) -> bool:
    turns = by.profile.turns.filter(user=by.user, at__lt=timezone.now() + AHEAD)
    last = turns.aggregate(last=Max("at"))["last"]
    return last is None or timezone.now() - last >= timedelta(minutes=by.profile.distill_idle_minutes)


def _is_due(task: jobs.Task, by: Actor) -> bool:
    now = timezone.now()
    every = runs.of(task, by).exclude(created_at__gt=now + AHEAD).exclude(finished_at__gt=now + AHEAD)
    last = every.first()
    if last and last.state == Job.State.FAILED and now - (last.finished_at or now) < PAUSE_AFTER_FAILURE:
        return False
    automatic = every.filter(arguments__automatic=True)
    if automatic.filter(created_at__gt=now - timedelta(minutes=by.profile.distill_gap_minutes)).exists():
        return False
    today = automatic.filter(created_at__gte=spending.midnight(by.profile))
    return today.count() < by.profile.distill_runs_per_day
