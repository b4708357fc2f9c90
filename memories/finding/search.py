"""Ranked look-ups, with no gate. The ranking loads on first use, since numpy would slow every command."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from memories.models import Memory, Profile, User
from memories.prepared import prepared
from memories.scope import Scope

# A memory that shares no word with a page's query needs this much likeness in meaning to be listed.
LISTED_MEANING = 0.35


class Match(NamedTuple):
    memory: Memory
    score: float


class Pair(NamedTuple):
    first: Memory
    second: Memory
    score: float


class Duplicates(NamedTuple):
    pairs: list[Pair]
    # Memories yet to be compared. Each call with `compare` does a second's worth of them.
    uncompared: int


def search(scope: Scope, query: str, *, limit: int) -> list[Match]:
    from memories.finding import matching

    ranking = matching.rank(matching.Reach.of(scope), matching.query_of(query), count=limit)
    scores = {each.number: each.score for each in ranking.ranked[:limit] if each.score > 0}
    return _matches(scope, scores)


def similar(scope: Scope, text: str, *, limit: int = 3, exclude: Collection[int] = ()) -> list[Match]:
    """Memories that say nearly the same as `text`, other than those whose numbers are in `exclude`."""
    from memories.finding import resemblance

    scores = resemblance.like_text(scope, text, count=limit, exclude=exclude)
    return _matches(scope, scores)


def ranked_numbers(profile: Profile, user: User, query: str, *, limit: int) -> list[int]:
    """What a person's search finds, best first, in any state and workspace. Leaves out what is unrelated."""
    from memories.finding import matching

    reach = matching.Reach(profile, user, lambda standing: standing.is_open_to(user.pk), expired_too=True)
    ranked = matching.rank(reach, matching.query_of(query, split=False), count=limit).ranked
    return [
        each.number
        for each in ranked[:limit]
        if (each.parts.keywords > 0 or (each.parts.meaning or 0) >= LISTED_MEANING)
        and each.score >= ranked[0].score / 3
    ]


def near_duplicates(profile: Profile, user: User, *, limit: int, compare: bool = True) -> Duplicates:
    """Pairs in use, of one scope, that say nearly the same: the most alike first, the older of each first."""
    from memories.finding import resemblance

    pairs, uncompared = resemblance.pairs(profile, user, compare=compare)
    pairs = pairs[:limit]
    numbers = {number for first, second, _ in pairs for number in (first, second)}
    rows = profile.memories.open_to(user).filter(number__in=numbers).select_related("workspace")
    found = {memory.number: memory for memory in rows}
    return Duplicates(
        [Pair(found[a], found[b], score) for a, b, score in pairs if a in found and b in found], uncompared
    )


def fetch_within(scope: Scope, numbers: Collection[int]) -> list[Memory]:
    """Those of the memories that the access rule allows, whatever the index thinks."""
    if not numbers:
        return []
    return _within(
        scope.profile.pk,
        scope.user.pk,
        sorted(scope.workspace_ids),
        scope.conversation_id,
        scope.all_workspaces,
        list(numbers),
        timezone.now(),
    )


@prepared
def _within(
    profile_id: int,
    user_id: int,
    workspace_ids: list[int],
    conversation_id: int | None,
    all_workspaces: bool,
    numbers: list[int],
    now: datetime,
) -> QuerySet[Memory]:
    scope = Scope(
        Profile(pk=profile_id),
        User(pk=user_id),
        None,
        conversation_id,
        all_workspaces,
        frozenset(workspace_ids),
    )
    return Memory.objects.within(scope, now).filter(number__in=numbers).select_related("workspace")


def _matches(scope: Scope, scores: Mapping[int, float]) -> list[Match]:
    found = {memory.number: memory for memory in fetch_within(scope, scores)}
    return [Match(found[number], round(score, 4)) for number, score in scores.items() if number in found]
