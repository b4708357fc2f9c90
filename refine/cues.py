"""Asks a model for the tags, cues and triggers of memories that have none. Their text is never changed."""

from collections.abc import Sequence
from math import ceil
from typing import Any

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _
from pydantic import BaseModel

from memories import jobs
from memories.capture.turn_log import clip
from memories.errors import Conflict
from memories.models import Job, Kind, Memory
from memories.models.actors import Actor
from memories.store import actions
from memories.store.history import writing
from memories.text.sizes import estimate_tokens
from refine import prompts, routes, runs, spending
from refine.distill import transcript
from refine.errors import Failure, ModelError
from refine.llm import replies
from refine.llm.replies import Cues, Lines, MemoryNumber, Tags
from refine.models import Purpose
from refine.routes import Destination

MEMORIES_PER_CALL = 25
TEXT_CHARS = 600
TYPICAL_ENTRY_TOKENS = 70
SAMPLED_MEMORIES = 50


class Entry(BaseModel):
    number: MemoryNumber
    tags: Tags = []
    cues: Cues = []
    paths: Lines = []
    commands: Lines = []


def lacking(by: Actor) -> QuerySet[Memory]:
    """Always-on and ephemeral memories need no cues to be found."""
    usable = Memory.objects.of(by).injectable().exclude(workspace__enabled=False)
    return usable.filter(Q(cues=[]) | Q(tags=[]), always_on=False).exclude(kind=Kind.EPHEMERAL)


def lacking_for_automatic(by: Actor, to: Destination) -> QuerySet[Memory]:
    # What a model passed over once is not paid for again each day.
    last = runs.of(run, by).filter(result__has_key="revision").first()
    memories = lacking(by).filter(revision__gt=last.result["revision"] if last else 0)
    if to.chosen:
        return memories
    # DSH's default provider gets only what the member's conversations with it could have recalled.
    turns = by.profile.turns.filter(user=by.user, provider=to.provider)
    in_reach = Q(workspace=None) | Q(workspace__in=turns.values("conversation__workspace"))
    return memories.filter(in_reach) if turns.exists() else memories.none()


def start(by: Actor, *, here: bool = False) -> Job:
    runs.require_allowed(by)
    if not lacking(by).exists():
        raise Conflict(_("Every memory has tags and cues."), code="nothing_waiting")
    routes.choose(by, Purpose.DISTILL)
    return runs.start(run, by=by, here=here)


def latest(by: Actor) -> Job | None:
    return runs.of(run, by).first()


def estimate(by: Actor) -> runs.Estimate:
    return estimate_for(list(lacking(by)[:SAMPLED_MEMORIES]), lacking(by).count())


def estimate_for(sample: Sequence[Memory], count: int) -> runs.Estimate:
    """For `count` memories like these."""
    if not sample:
        return runs.Estimate(0, 0)
    each = estimate_tokens(_prompt(sample)) // len(sample) + TYPICAL_ENTRY_TOKENS
    instructions = ceil(count / MEMORIES_PER_CALL) * estimate_tokens(prompts.read("cues"))
    return runs.Estimate(count, count * each + instructions)


def run(job: Job) -> dict[str, Any]:
    by = runs.actor(job)
    runs.count(job, {"filled": 0})
    to = routes.choose(by, Purpose.DISTILL)
    memories = lacking_for_automatic(by, to) if spending.is_automatic(job) else lacking(by)
    numbers = list(memories.order_by("workspace", "number").values_list("workspace", "number"))
    done, errors = 0, []
    for batch in _batches(numbers):
        jobs.report(job, done, len(numbers))
        try:
            _fill(batch, job, to)
        except ModelError as error:
            errors.append(error)
            if error.code not in runs.BATCH_FAILURES or len(errors) >= runs.PATIENCE:
                raise
        done += len(batch)
    jobs.report(job, done, len(numbers))
    if errors:
        raise errors[-1]
    return {**job.result, "revision": by.profile.revision}


def _batches(numbers: Sequence[tuple[int | None, int]]) -> list[list[int]]:
    """One workspace at a time."""
    batches: list[list[int]] = []
    for place, (workspace, number) in enumerate(numbers):
        if not batches or len(batches[-1]) == MEMORIES_PER_CALL or workspace != numbers[place - 1][0]:
            batches.append([])
        batches[-1].append(number)
    return batches


def _fill(numbers: list[int], job: Job, to: Destination) -> None:
    by = runs.actor(job)
    if not (sent := {memory.number: memory for memory in lacking(by).filter(number__in=numbers)}):
        return
    reply = runs.ask("cues", _prompt(list(sent.values())), job, by=by, to=to, max_tokens=runs.REPLY_TOKENS)
    entries = {entry.number: entry for entry in replies.entries(reply, Entry) if entry and entry.cues}
    if not entries.keys() & sent.keys():
        raise ModelError(Failure.BAD_REPLY)
    with writing(by):
        # Cues for a text that has been edited since would be wrong.
        current = lacking(by).filter(number__in=entries.keys() & sent.keys())
        unchanged = [memory for memory in current if memory.text == sent[memory.number].text]
        for memory in unchanged:
            actions.add_cues(memory, by=by, **entries[memory.number].model_dump(exclude={"number"}))
        runs.count(job, {"filled": len(unchanged)})


def _prompt(memories: Sequence[Memory]) -> str:
    return "\n".join(
        f'<memory number="{memory.number}">{transcript.contained(clip(memory.text, TEXT_CHARS))}</memory>'
        for memory in memories
    )
