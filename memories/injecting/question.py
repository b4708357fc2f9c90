"""A turn's message, and what it wants from memory."""

from typing import NamedTuple

from memories.finding.embedding import runtime
from memories.injecting.traces import Mode
from memories.models import Profile
from memories.ranking import intent
from memories.ranking.query import Query, readable


class Question(NamedTuple):
    message: str
    mode: Mode
    # None for small talk. An explicit request's holds only its subject, which may be empty.
    query: Query | None


def read(message: str, profile: Profile) -> Question:
    message = readable(message)
    if (subject := intent.explicit_subject(message)) is not None:
        return Question(message, Mode.EXPLICIT, Query(subject, runtime.encoder, split=False))
    if profile.recall_mode == Profile.RecallMode.ALL:
        return Question(message, Mode.ALL, Query(message, runtime.encoder))
    if intent.is_small_talk(message):
        return Question(message, Mode.SMALL_TALK, None)
    return Question(message, Mode.RELEVANT, Query(message, runtime.encoder))
