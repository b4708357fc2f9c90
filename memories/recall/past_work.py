"""The excerpts of one recall: which are in context already, and the room that is left for more."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.db.models import QuerySet

from memories.db import deferred
from memories.db.prepared import prepared
from memories.models import Recall
from memories.models.conversation import new_uid
from memories.past import excerpts, lookup, reach, relevance, upkeep
from memories.past.excerpts import Excerpt
from memories.past.reach import Listener, Reach
from memories.places.conversations import Context
from memories.places.place import Place
from memories.recall import by_time, ledger, past_selection
from memories.recall.past_selection import Has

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
    # Its part of the recall's trace.
    trace: dict[str, Any] = field(default_factory=dict)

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
    if (where := reach.of_agent(context, Listener())) and (turns := upkeep.prepare(where).turns):
        turns.notice()


def for_message(
    message: str,
    context: Context,
    listener: Listener,
    *,
    shown: Collection[str] | None,
    has: Has,
    turn: int | None = None,
) -> Quoted:
    if (where := reach.of_agent(context, listener)) is None:
        return _switched_off(context)
    told = _told(context, shown) | _told_by_tools(context, where)
    found = by_time.excerpts_for(message, where, context, turn=turn, told=told, room=ROOM)
    if found is None:
        found = relevance.for_message(where, message, told=told, room=ROOM)
    return _quoted(found, ROOM, [message], where, context, has)


def for_files(
    paths: Sequence[str],
    call: str,
    context: Context,
    listener: Listener,
    *,
    shown: Collection[str] | None,
    has: Has,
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
    told = _told(context, shown) | _told_by_tools(context, where)
    found = relevance.for_files(where, paths, message, told=told, room=room)
    return _quoted(found, room, [message, call], where, context, has) if found else Quoted()


def previewed(
    message: str, context: Context, listener: Listener, *, has: Has, paths: Sequence[str] = (), call: str = ""
) -> Quoted:
    """For the first message of a new conversation or, given `paths`, for files opened on account of it."""
    place = context.place
    if context.workspace and not place.cwd:
        place = Place(cwd=str(reach.of_person(context.workspace, by=context.by).checkout or ""))
    context = replace(context, place=replace(place, session=new_uid()), conversation=None, parent=None)
    if (where := reach.of_agent(context, listener)) is None:
        return _switched_off(context)
    if not (where.workspace or where.checkout):
        return Quoted(trace={"off": "place"})
    quoted, told = for_message(message, context, listener, shown=(), has=has), set()
    if paths:
        room, told = quoted.room or 0, {key for each in quoted.excerpts for key in each.keys}
        found = relevance.for_files(where, paths, message, told=told, room=room) if room >= LEAST_ROOM else []
        quoted = _quoted(found, room, [message, call], where, context, has)
    quoted.trace["entries"] += past_selection.near_misses(
        where, message, paths, quoted.trace["entries"], told
    )
    quoted.trace["behind"] = lookup.count_unindexed(where)
    return quoted


def record_tool_use(found: list[Excerpt], context: Context, turn: int | None) -> None:
    if found:
        row = Recall(by_tool=True, turn_number=turn)
        Quoted(found).note_in(row)
        ledger.record(row, context, used=[], mentioned=[])


def _switched_off(context: Context) -> Quoted:
    return Quoted(trace={"off": "workspace" if context.by.profile.past_work else "profile"})


def _quoted(
    found: list[Excerpt], room: int, asked: list[str], where: Reach, context: Context, has: Has
) -> Quoted:
    found, entries = past_selection.select(found, asked, where, has, by=context.by)
    text = excerpts.frame(found, context.by.profile.zone)
    trace = {"entries": entries, "provider": where.provider, "commits": bool(where.checkout)}
    return Quoted(found, text, room - len(text), trace)


def _told(context: Context, shown: Collection[str] | None) -> set[str]:
    rows = [(row.uid, row.excerpts) for row in deferred.unwritten(context.key, Recall) if not row.by_tool]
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


def _told_by_tools(context: Context, where: Reach) -> set[str]:
    """A tool's result is in context for as long as its turn is."""
    held = where.in_context
    assert held
    quoted = [row.excerpts for row in deferred.unwritten(context.key, Recall) if row.by_tool]
    for key, turn, at, shown in _quoted_by_tools(list(held.conversations)) if held.conversations else ():
        if held.holds(key, held.from_turn if turn is None else turn, at.timestamp()):
            quoted.append(shown)
    return {key for shown in quoted for each in shown for key in each["keys"]}


@prepared
def _quoted_by_tools(conversation_ids: list[int]) -> QuerySet[Recall, Any]:
    rows = Recall.objects.filter(conversation__in=conversation_ids, by_tool=True).exclude(excerpts=[])
    return rows.values_list("conversation", "turn_number", "at", "excerpts")


@prepared
def _quoted_in(conversation_id: int) -> QuerySet[Recall, Any]:
    return (
        Recall.objects.filter(conversation=conversation_id, by_tool=False)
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
