"""The excerpts of one recall: which are in context already, and the room that is left for more."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet

from memories.db import deferred
from memories.db.prepared import prepared
from memories.models import Recall
from memories.past import excerpts, reach, relevance, upkeep
from memories.past.excerpts import Excerpt
from memories.past.reach import Listener
from memories.places.conversations import Context

# Characters for a message and its steps together, frames included.
ROOM = 6000
# Less would hold little but the frame.
LEAST_ROOM = 800


@dataclass
class Quoted:
    excerpts: list[Excerpt] = field(default_factory=list)
    text: str = ""
    # What is left for later steps. None where this recall changes nothing.
    room: int | None = None

    @property
    def summary(self) -> str:
        return f"quoted past work ({len(self.excerpts)})" if self.excerpts else ""

    def note_in(self, row: Recall) -> None:
        """By id, never by text, so that erasing and deleting have nothing to find here."""
        row.excerpts = [
            {"id": each.id, "keys": each.keys, "score": round(each.score, 3), "later": each.later}
            for each in self.excerpts
        ]
        row.excerpt_room = self.room


def prepare(context: Context) -> None:
    """Has the place's past work indexed before it is asked for."""
    if where := reach.of_agent(context, Listener()):
        upkeep.prepare(where)


def for_message(
    message: str, context: Context, listener: Listener, *, shown: Collection[str] | None
) -> Quoted:
    if (where := reach.of_agent(context, listener)) is None:
        return Quoted()
    found = relevance.for_message(where, message, told=_told(context, shown), room=ROOM)
    return _quoted(found, ROOM, context)


def for_files(
    paths: Sequence[str], context: Context, listener: Listener, *, shown: Collection[str] | None
) -> Quoted:
    """`paths` are given from the top of the repository."""
    if not paths or (where := reach.of_agent(context, listener)) is None:
        return Quoted()
    waiting = [row for row in deferred.unwritten(context.key, Recall) if row.excerpt_room is not None]
    conversation = context.conversation
    rooms = [row.excerpt_room for row in waiting] or (_room_left(conversation.pk) if conversation else [])
    if (room := rooms[-1] or 0 if rooms else ROOM) < LEAST_ROOM:
        return Quoted()
    messages = [
        conversation.last_message if conversation else "",
        *(row.message for row in waiting if not row.by_step),
    ]
    message = next(filter(None, reversed(messages)), "")
    found = relevance.for_files(where, paths, message, told=_told(context, shown), room=room)
    return _quoted(found, room, context) if found else Quoted()


def _quoted(found: list[Excerpt], room: int, context: Context) -> Quoted:
    text = excerpts.frame(found, context.by.profile.zone)
    return Quoted(found, text, room - len(text))


def _told(context: Context, shown: Collection[str] | None) -> set[str]:
    rows = [(row.uid, row.excerpts) for row in deferred.unwritten(context.key, Recall)]
    if shown:
        # A fork's context holds recalls that belong to its parent.
        rows += _quoted_under(list(shown), context.by.user.pk)
    elif shown is None and context.conversation:
        rows += _quoted_in(context.conversation.pk)
    return {
        key
        for uid, quoted in rows
        if shown is None or uid in shown
        for each in quoted
        for key in each["keys"]
    }


@prepared
def _quoted_in(conversation_id: int) -> QuerySet[Recall, Any]:
    return (
        Recall.objects.filter(conversation=conversation_id)
        .exclude(excerpts=[])
        .values_list("uid", "excerpts")
    )


@prepared
def _quoted_under(uids: list[str], user_id: int) -> QuerySet[Recall, Any]:
    return (
        Recall.objects.filter(uid__in=uids, user=user_id).exclude(excerpts=[]).values_list("uid", "excerpts")
    )


@prepared
def _room_left(conversation_id: int) -> QuerySet[Recall, Any]:
    rows = Recall.objects.filter(conversation=conversation_id, excerpt_room__isnull=False)
    return rows.order_by("-pk").values_list("excerpt_room", flat=True)[:1]
