"""Runs that nobody pressed a button for, and why turns are not being distilled."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from memories import jobs
from memories.actors import Actor
from memories.models import Job, Membership, Role
from memories.text import estimate_tokens
from refine import cues, distill, prompts, routes, runs, spending
from refine.distill import batches
from refine.errors import Failure, ModelError, explain
from refine.models import Purpose

# However short the profile's own gap, a provider that has just refused is left alone this long.
PAUSE_AFTER_FAILURE = timedelta(minutes=10)
# A live worker takes a job within a second, unless another long one is running.
WORKER_PATIENCE = timedelta(minutes=2)


class Stall(NamedTuple):
    code: str
    message: str
    # When the oldest waiting turn was said, and how many wait.
    since: datetime
    turns: int


def tick() -> None:
    """Runs every minute. Any number of workers may run it at once."""
    spending.close_abandoned()
    members = Membership.objects.filter(
        profile__auto_distill=True, profile__enabled=True, user__is_active=True
    )
    for member in members.exclude(role=Role.VIEWER).select_related("profile", "user"):
        _start_what_is_due(Actor(member.user, member.profile, member.role))


def stall(by: Actor) -> Stall | None:
    """What keeps the member's turns waiting, if it is more than that nobody has asked yet."""
    waiting = batches.waiting(by)
    since = waiting.order_by("at").values_list("at", flat=True).first()
    if since is None or (cause := _cause(by)) is None:
        return None
    return Stall(*cause, since, waiting.count())


def _start_what_is_due(by: Actor) -> None:
    try:
        to = routes.choose(by, Purpose.DISTILL)
    except ModelError:
        return
    if not _is_idle(by) or not _can_afford_a_call(by):
        return
    if batches.waiting_for_automatic(by, to).exists():
        _start_if_due(distill.run, by)
    has_seen_memories = to.chosen or by.profile.turns.filter(user=by.user, provider=to.provider).exists()
    if has_seen_memories and _is_due(cues.run, by) and cues.lacking_for_automatic(by).exists():
        _start_if_due(cues.run, by)


def _start_if_due(task: jobs.Task, by: Actor) -> None:
    with transaction.atomic():
        spending.lock(by.profile)
        if _is_due(task, by):
            runs.start(task, by=by, automatic=True)


def _is_idle(by: Actor) -> bool:
    last = by.profile.turns.filter(user=by.user).aggregate(last=Max("at"))["last"]
    return last is None or timezone.now() - last >= timedelta(minutes=by.profile.distill_idle_minutes)


def _is_due(task: jobs.Task, by: Actor) -> bool:
    now, every = timezone.now(), runs.of(task, by)
    last = every.first()
    if last and last.state == Job.State.FAILED and now - (last.finished_at or now) < PAUSE_AFTER_FAILURE:
        return False
    automatic = every.filter(arguments__automatic=True)
    if automatic.filter(created_at__gt=now - timedelta(minutes=by.profile.distill_gap_minutes)).exists():
        return False
    today = automatic.filter(created_at__gte=spending.midnight(by.profile))
    return today.count() < by.profile.distill_runs_per_day


def _can_afford_a_call(by: Actor) -> bool:
    least = estimate_tokens(prompts.read("distill")) + runs.REPLY_TOKENS
    return spending.left(by.profile, automatic=True) > least


def _cause(by: Actor) -> tuple[str, str] | None:
    last = distill.latest(by)
    if last and not last.finished:
        return (
            ("NO_WORKER", _("No worker has taken up the run. Restart the hub.")) if _is_stuck(last) else None
        )
    if last and last.state == Job.State.FAILED and not _hit_an_earlier_cap(last):
        return last.error_code, explain(last)
    if not (by.profile.auto_distill and by.profile.enabled and by.can_edit):
        return None
    try:
        to = routes.choose(by, Purpose.DISTILL)
    except ModelError as error:
        return error.code, error.message
    if not _can_afford_a_call(by):
        return Failure.CAP.value, str(Failure.CAP.label)
    if batches.waiting_for_automatic(by, to).exists():
        return None
    if batches.waiting(by).filter(failures__lt=batches.AUTOMATIC_FAILURES).exists():
        message = _(
            "These conversations did not use %(name)s, so they are not sent there automatically. "
            "Distil them yourself, or choose a model route."
        )
        return "OTHER_PROVIDER", message % {"name": to.provider}
    return "GIVEN_UP", _("The model failed on these turns several times. Distil them yourself to try again.")


def _hit_an_earlier_cap(job: Job) -> bool:
    return job.error_code == Failure.CAP and job.created_at < spending.midnight(job.profile)


def _is_stuck(job: Job) -> bool:
    now = timezone.now()
    busy = Job.objects.filter(state=Job.State.RUNNING, long=True, lease_until__gt=now).exists()
    return not busy and now - (job.lease_until or job.created_at) > WORKER_PATIENCE
