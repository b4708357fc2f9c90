"""Why waiting turns are not being distilled."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _

from memories.models import Job
from memories.models.actors import Actor
from refine import distill, routes, runs, spending
from refine.distill import batches
from refine.errors import Failure, ModelError, explain
from refine.models import Purpose

# A live worker takes a job within a second, unless another long one is running.
WORKER_PATIENCE = timedelta(minutes=2)


class Stall(NamedTuple):
    code: str
    message: str
    # When the oldest waiting turn was said, and how many wait.
    since: datetime
    turns: int


def find(by: Actor) -> Stall | None:
    """What keeps the member's turns waiting, if it is more than that nobody has asked yet."""
    waiting = batches.waiting(by)
    since = waiting.order_by("at").values_list("at", flat=True).first()
    if since is None or (cause := _cause(by)) is None:
        return None
    return Stall(*cause, since, waiting.count())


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
    if not runs.can_afford_automatic(by.profile):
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
