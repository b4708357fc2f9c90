"""Which of the excerpts that were found reach the model, and the trace of that."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from memories.db.prepared import prepared
from memories.models import Dismissal, Memory
from memories.models.actors import Actor
from memories.past import excerpts, keeping
from memories.past.excerpts import Excerpt
from memories.past.reach import Reach
from memories.past.search import Ranker, fetch, words_asked
from memories.recall.past_traces import Verdict
from memories.recall.selection import DISMISSALS_READ, DISMISSED_CHARS
from memories.search import similarity

NEAR_MISSES = 3

Entry = dict[str, Any]
# Whether the model can read a memory's whole text.
Has = Callable[[Memory], bool]


def select(
    found: list[Excerpt], asked: Sequence[str], where: Reach, has: Has, *, by: Actor
) -> tuple[list[Excerpt], list[Entry]]:
    """`asked` has the message and, for a step, its call."""
    picks, entries = [], []
    for excerpt in found:
        if _is_dismissed(excerpt, asked, by):
            entries.append(_entry(excerpt, Verdict.DISMISSED, where))
        elif (memory := keeping.memory_of(excerpt, where.workspace, by=by)) and (
            keeping.words_of(excerpt) in memory.text and has(memory)
        ):
            entries.append(_entry(excerpt, Verdict.SAVED, where, number=memory.number))
        else:
            entries.append(_entry(excerpt, Verdict.LATER if excerpt.later else Verdict.QUOTED, where))
            picks.append(excerpt)
    return picks, entries


def near_misses(
    where: Reach, message: str, paths: Sequence[str], entries: list[Entry], told: Collection[str]
) -> list[Entry]:
    """The best matches that have no entry. Only a preview takes the time to fetch them."""
    ranker, wanted = Ranker(where), words_asked(message)
    files = paths[:NEAR_MISSES] or ([""] if wanted else [])
    seen = {key for entry in entries for key in entry["keys"]}
    misses = []
    for match in (match for file in files for match in ranker.rank(wanted, count=NEAR_MISSES, file=file)):
        passage = fetch(where, match, wanted)
        if passage and seen.isdisjoint((excerpt := passage.excerpt(excerpts.MESSAGE_CHARS)).keys):
            seen.update(excerpt.keys)
            verdict = Verdict.WEAKER if entries else Verdict.UNCLEAR
            if all(key in told for key in excerpt.keys):
                verdict = Verdict.SHOWN
            misses.append(_entry(excerpt, verdict, where, crowd=round(match.crowd, 3)))
    return misses[:NEAR_MISSES]


def _entry(excerpt: Excerpt, verdict: Verdict, where: Reach, **facts: float) -> Entry:
    day = excerpt.at.astimezone(where.profile.zone).date().isoformat()
    figures = {"verdict": verdict.value, "score": round(excerpt.score, 3), **facts}
    return {"id": excerpt.id, "keys": excerpt.keys, "day": day, **figures}


def _is_dismissed(excerpt: Excerpt, asked: Sequence[str], by: Actor) -> bool:
    if turns := keeping.turns_of(excerpt):
        # What was added to the conversation after the mark has not been judged.
        marks = _marks_on_turns(by.user.pk, turns, excerpt.at)
    else:
        marks = _marks_on_commit(by.profile.pk, by.user.pk, excerpt.keys[0])
    messages = list(dict.fromkeys(marks))[:DISMISSALS_READ]
    return any(any(similarity.among_texts(text[:DISMISSED_CHARS], messages)) for text in asked if text)


@prepared
def _marks_on_turns(user_id: int, turn_ids: list[int], since: datetime) -> QuerySet[Dismissal, str]:
    marks = Dismissal.objects.filter(user=user_id, turn__in=turn_ids, at__gte=since)
    return marks.order_by("-pk").values_list("message", flat=True)


@prepared
def _marks_on_commit(profile_id: int, user_id: int, key: str) -> QuerySet[Dismissal, str]:
    marks = Dismissal.objects.filter(profile=profile_id, user=user_id, commit=key)
    return marks.order_by("-pk").values_list("message", flat=True)
