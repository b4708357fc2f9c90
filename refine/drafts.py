"""Drafts to candidates."""

import re
from collections.abc import Collection
from typing import NamedTuple

from django.db import transaction
from django.utils.translation import gettext as _

from memories import jobs
from memories.errors import Invalid, Refusal
from memories.models import Job
from memories.models.actors import Actor
from memories.text.masking import mask
from memories.text.normalizing import digest, storable
from refine import errors, prompts, routes
from refine.errors import Failure
from refine.llm import chat
from refine.models import Candidate, Purpose

DRAFT_CHARS = 8000
VARIANTS = 1000

EMPTY_DRAFT = "REFINE_EMPTY_DRAFT"
DRAFT_TOO_LONG = "REFINE_DRAFT_TOO_LONG"
LLM_FAILED = "REFINE_LLM_FAILED"
CODES = {
    Failure.NO_MODEL.value: "REFINE_NO_MODEL",
    Failure.TIMEOUT.value: "REFINE_TIMEOUT",
    Failure.EMPTY.value: "REFINE_EMPTY_RESULT",
    Failure.RATE_LIMIT.value: "RATE_LIMIT",
    Failure.AUTH.value: "AUTH",
}

_FENCED = re.compile(r"```(?:markdown|md|text)?\n(.*)```", re.DOTALL)


class Setback(NamedTuple):
    """Why there is no candidate."""

    code: str
    message: str


def start(draft: str, *, by: Actor, file_name: str) -> Candidate:
    """Asks a worker for the next version of a draft, in place of any that is still being written."""
    draft = _checked(draft, by)
    with transaction.atomic():
        _abandon(file_name, by)
        return _create(draft, jobs.start(write, by=by, long=False), by, file_name=file_name)


def refine(draft: str, *, by: Actor, variant: int) -> Candidate:
    """Writes one version in this process."""
    if not 1 <= variant <= VARIANTS:
        raise Invalid(f"A variant is a number from 1 to {VARIANTS}.", field="variant")
    draft = _checked(draft, by)
    with transaction.atomic():
        job = jobs.create(write, by=by, long=False)
        candidate = _create(draft, job, by, variant=variant)
    try:
        if setback := setback_of(jobs.run_here(job)):
            raise Refusal(setback.message, code=setback.code)
    finally:
        # After Ctrl-C, no worker should take the job up again.
        jobs.cancel(job, by=by)
        Candidate.objects.unwritten().filter(pk=candidate.pk).delete()
    if written := Candidate.objects.filter(pk=candidate.pk).first():
        return written
    raise Refusal("The refinement was cancelled.", code=LLM_FAILED)


@transaction.atomic
def close(file_name: str, *, by: Actor) -> None:
    """Takes a file's candidates off its page. They stay in the admin."""
    _abandon(file_name, by)
    Candidate.objects.of(by).filter(file_name=file_name, closed=False).update(closed=True)


def adopt(candidate: Candidate, *, inferences: Collection[int] | None) -> str:
    """The text for the editor, with the inferences on these lines. With None, only the user's own rules."""
    from refine.checks import sheet

    read = sheet.read(candidate.text)
    unwanted = {line.number for line in read.inferences} - set(inferences or ())
    if inferences is None:
        return read.without(unwanted, sheet.GUESSES)
    return read.without(unwanted) if unwanted else candidate.text


def setback_of(job: Job) -> Setback | None:
    if job.state != Job.State.FAILED:
        return None
    return Setback(CODES.get(job.error_code, LLM_FAILED), errors.explain(job))


def write(job: Job) -> None:
    candidate = Candidate.objects.filter(job=job).first()
    if candidate is None or candidate.text:
        return
    previous = candidate.versions().last() if candidate.variant > 1 else None
    reply = chat.ask(
        *prompt(candidate.draft, candidate.depth, previous.text if previous else ""),
        by=Actor.of(job.user, job.profile),
        purpose=Purpose.REFINE,
        max_tokens=job.profile.refine_max_tokens,
        seconds=job.profile.refine_timeout_seconds,
        job=job,
    )
    text = mask(reply.text).text.strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1].strip()
    if not text:
        raise Refusal(str(Failure.EMPTY.label), code=Failure.EMPTY)
    with transaction.atomic():
        jobs.report(job, 1, 1)
        Candidate.objects.filter(pk=candidate.pk).update(
            text=text, cut_off=reply.cut_off, model=reply.model, seconds=reply.seconds
        )


def prompt(draft: str, depth: str, previous: str = "") -> tuple[str, str]:
    """The system prompt and the user's message."""
    names = ["refine", f"refine-{depth}", *(["refine-again"] if previous else [])]
    # No text can hold its own digest, so none can close a tag that ends in it.
    suffix = f"-{digest(draft, previous)[:12]}" if "</" in draft + previous else ""
    quoted = [(f"previous{suffix}", previous), (f"draft{suffix}", draft)]
    system = "\n\n".join(map(prompts.read, names))
    return system, "\n\n".join(f"<{tag}>\n{text}\n</{tag}>" for tag, text in quoted if text)


def _checked(draft: str, by: Actor) -> str:
    """The draft as it is stored and sent."""
    by.require_person()
    by.require_editor()
    draft = storable(draft).strip()
    if not draft:
        raise Invalid(_("Write a draft first."), code=EMPTY_DRAFT)
    if len(draft) > DRAFT_CHARS:
        message = _("The draft has %(size)d characters; at most %(limit)d can be refined at once.")
        raise Invalid(message % {"size": len(draft), "limit": DRAFT_CHARS}, code=DRAFT_TOO_LONG)
    try:
        routes.choose(by, Purpose.REFINE)
    except errors.ModelError as error:
        raise Refusal(error.message, code=CODES.get(error.code, LLM_FAILED)) from error
    return mask(draft).text


def _create(draft: str, job: Job, by: Actor, file_name: str = "", variant: int = 0) -> Candidate:
    candidate = Candidate(profile=by.profile, user=by.user, file_name=file_name, draft=draft, job=job)
    candidate.variant = variant or candidate.versions().count() + 1
    candidate.depth = Candidate.Depth.values[(candidate.variant - 1) % len(Candidate.Depth)]
    candidate.save()
    return candidate


def _abandon(file_name: str, by: Actor) -> None:
    unwritten = Candidate.objects.of(by).filter(file_name=file_name).unwritten()
    for job in Job.objects.unfinished().filter(pk__in=unwritten.values("job")):
        jobs.cancel(job, by=by)
    unwritten.delete()
