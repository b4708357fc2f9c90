"""What a message wants from memory, and which memories answer it."""

from collections.abc import Collection
from typing import NamedTuple

from memories.models import Profile
from memories.models.scope import Scope
from memories.recall import intent
from memories.recall.traces import NEAR_MISSES, Mode, Trace
from memories.search import ranking
from memories.search.embedding import runtime
from memories.search.hits import Hit
from memories.search.scoring import gate
from memories.search.scoring.query import Query, readable

PREVIOUS_CHARS = 300
# The keyword score that one telling word of a short message gives.
OWN_WORD = 0.1


class Reading(NamedTuple):
    message: str
    mode: Mode
    # None for small talk. An explicit request's holds only its subject, which may be empty.
    query: Query | None


def read(message: str, profile: Profile) -> Reading:
    """Sets the embedding model to work, which takes longer than anything else in a turn."""
    message = readable(message)
    if (subject := intent.explicit_subject(message)) is not None:
        return Reading(message, Mode.EXPLICIT, Query(subject, runtime.encoder, split=False))
    if profile.recall_mode == Profile.RecallMode.ALL:
        return Reading(message, Mode.ALL, Query(message, runtime.encoder))
    if intent.is_small_talk(message):
        return Reading(message, Mode.SMALL_TALK, None)
    return Reading(message, Mode.RELEVANT, Query(message, runtime.encoder))


def rank(
    reading: Reading, scope: Scope, *, places: int, previous: str, about: Collection[int]
) -> tuple[list[Hit], Trace]:
    """The hits, best first, and what a trace says about how they were found."""
    if (query := reading.query) is None:
        return [], {}
    reach, count, named = ranking.Reach.of(scope), places + NEAR_MISSES, scope.other_workspace_ids
    text, both = query.parts[0], None
    continues = intent.continues(text)
    if reading.mode == Mode.RELEVANT and previous and (continues or intent.points_back(text)):
        both = Query(f"{readable(previous[-PREVIOUS_CHARS:])} {text}", query.encoder, split=False)
    hits, behind = ranking.rank(reach, query, count=count, for_turn=True, also=about, named=named)
    facts: Trace = {"behind": behind, "named": bool(named), "semantic": query.encoder is not None}
    if reading.mode == Mode.RELEVANT:
        facts["threshold"] = gate.THRESHOLDS[scope.profile.recall_gate]
    # A mere "it" may point at anything, so the message must have a word of its own in the memory.
    own = {hit.number for hit in hits if hit.parts.keywords >= OWN_WORD}
    if both and (continues or own):
        together = ranking.rank(reach, both, count=count, for_turn=True, named=named).hits
        if together := [hit for hit in together if continues or hit.number in own]:
            return _blended(hits, together), facts | {"follows": True}
    return hits, facts


def _blended(alone: list[Hit], together: list[Hit]) -> list[Hit]:
    """Ranks a short follow-up by both readings, so that its own words count the most."""
    merged = {hit.number: hit for hit in alone}
    for hit in together:
        own = merged.get(hit.number, Hit(hit.number))
        hit.score += own.score / 2
        confidence = max(hit.parts.confidence, own.parts.confidence)
        hit.parts = hit.parts._replace(confidence=confidence, passage_score=hit.score)
        merged[hit.number] = hit
    return sorted(merged.values(), key=lambda hit: -hit.score)
