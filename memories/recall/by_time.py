"""The excerpts for "continue", and for a question about a time."""

from collections.abc import Collection
from datetime import datetime
from itertools import islice

from memories.db import deferred
from memories.models import Recall
from memories.past import endings, lookup, relevance
from memories.past.excerpts import Excerpt
from memories.past.reach import Reach
from memories.past.search import Ranker
from memories.past.trust import Said
from memories.places.conversations import Context
from memories.recall import intent, looking_back
from memories.search.scoring.query import readable
from memories.text.periods import Period

MOST_CONVERSATIONS = 4


def excerpts_for(
    message: str, where: Reach, context: Context, *, turn: int | None, told: Collection[str], room: int
) -> list[Excerpt] | None:
    """None if the message is to be judged by its words, like any other."""
    message, now = readable(message), datetime.now(where.profile.zone)
    if context.subagent or not (asked := looking_back.read(message, now)):
        return [] if intent.is_small_talk(message) else None
    opens = _opens(message, context, turn, after_greeting=not asked.bare)
    if asked.resumes and not opens:
        return None if asked.subject else []
    period = asked.period or Period()
    if asked.subject and (asked.period or not asked.is_vague):
        wanted = lookup.words_sought(asked.subject)
        if passages := lookup.by_words(Ranker(where, *period), wanted, relevance.CANDIDATES):
            if asked.resumes:
                key = passages[0].match.stretch[0]
                if found := list(endings.latest(where, Period(), to_the_end=True, only=key)):
                    return endings.quoted(found, told=told, room=room)
            return relevance.for_passages(where, passages, told=told, room=room)
        # It may have been at another time. Failing that, it may have been said in other words.
        if not asked.is_vague and (not opens or relevance.for_message(where, message, told=(), room=room)):
            return None
    found = []
    for key, said in islice(endings.latest(where, period, to_the_end=asked.resumes), MOST_CONVERSATIONS):
        found.append((key, said))
        if not asked.period and _names_its_work(said, now):
            break
    return endings.quoted(found, told=told, room=room)


def _opens(message: str, context: Context, turn: int | None, *, after_greeting: bool) -> bool:
    """Whether nothing was said before it. The bridge may ask twice about one message."""
    conversation = context.conversation
    if context.place.parent or (conversation and conversation.parent_id):
        return False
    before = [
        row.message for row in deferred.unwritten(context.key, Recall) if not (row.by_tool or row.by_step)
    ]
    before += [conversation.last_message] if conversation else []
    before = [text for text in before if text and readable(text)[:100] != message[:100]]
    logged = list(conversation.turns.all()[:2]) if conversation else []
    earlier = max(len(logged), (turn or 1) - 1, bool(before))
    before += [text for each in logged for text in each.said_by_user]
    return not earlier or (
        after_greeting and earlier == 1 and bool(before) and all(map(intent.is_small_talk, before))
    )


def _names_its_work(said: list[Said], now: datetime) -> bool:
    """One that was only "hello" or "continue" needs the one before it to be understood."""
    for text in (message.text for each in said for message in each.messages if message.role == "user"):
        asked = looking_back.read(text, now)
        if not (intent.is_small_talk(text) or (asked and not asked.subject)):
            return True
    return len(said) == endings.QUOTED_TURNS
