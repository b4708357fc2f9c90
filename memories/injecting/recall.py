"""One message's recall: gather what the model already has, choose, and then record."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db.models import F, QuerySet
from django.utils.translation import gettext as _

from memories import conversations, deferred
from memories.actors import Actor
from memories.conversations import Context
from memories.errors import NotFound
from memories.history import locked
from memories.injecting import framing, notices, remember_request, section, stamps, traces
from memories.injecting.choosing import Pick, begin, choose
from memories.injecting.notices import Notices
from memories.injecting.stamps import Told
from memories.injecting.traces import Trace
from memories.masking import masked_start
from memories.models import Dismissal, Memory, Recall, Section
from memories.models.conversation import new_uid
from memories.places import Place
from memories.prepared import prepared
from memories.text import byte_size

KEPT_MESSAGE_CHARS = 500


@dataclass
class Answer:
    id: str = field(default_factory=new_uid)
    text: str = ""
    summary: str = ""
    picks: list[Pick] = field(default_factory=list)


class Preview(NamedTuple):
    text: str
    trace: Trace


def recall(
    message: str,
    place: Place,
    *,
    by: Actor,
    shown: Collection[str] | None = None,
    section_id: str = "",
    turn_number: int | None = None,
) -> Answer:
    """`shown` names the earlier recalls that are still in the model's context; None means all of them."""
    if not by.profile.enabled:
        return Answer()
    question = begin(message, by.profile)
    context = conversations.find(place, by=by)
    if not context.enabled:
        return Answer()
    prompt = section.adopt(section_id, context) if section_id else section.stored(context)
    told: Told = dict(prompt.told) if prompt else {}
    in_context = _told_in_full(told)
    for earlier in earlier_recalls(context, shown):
        told |= earlier.told
        # Compaction may have dropped a tool's result without our knowing, so that one may come up again.
        in_context |= set() if earlier.by_tool else _told_in_full(earlier.told)

    news = Notices()
    if not context.subagent and (request := remember_request.parse(message)):
        news = remember_request.carry_out(request, context, turn_number=turn_number)
        context = conversations.find(place, by=by)
    bound = bool(context.conversation and context.conversation.bound)
    news.extend(notices.since(told | news.told, prompt, context.scope, bound=bound))

    row = Recall(turn_number=turn_number, message=masked_start(message, KEPT_MESSAGE_CHARS))
    previous = context.conversation.last_message if context.conversation else ""
    choice = choose(
        context.scope, question, previous=previous, shown=_numbers(in_context | _told_in_full(news.told))
    )
    notice = framing.notice("\n\n".join(news.texts)) if news.texts else ""
    text = "\n".join(filter(None, [notice, notes(choice.picks, by, first=news.notes)]))

    picked = [pick.memory for pick in choice.picks]
    row.told, row.size, row.trace = news.told | _stamped(picked), byte_size(text), choice.trace
    _record(row, context, used=picked, mentioned=news.memories)
    return Answer(row.uid, text, _summary(picked, news), choice.picks)


def preview(message: str, context: Context, *, prompt: Section, about: Collection[int] = ()) -> Preview:
    """What the first message of a conversation with this section would bring up. Writes nothing."""
    if not context.enabled:
        return Preview("", {})
    question = begin(message, context.by.profile)
    choice = choose(context.scope, question, shown=_numbers(_told_in_full(prompt.told)), about=about)
    return Preview(notes(choice.picks, context.by), choice.trace)


def explained(message: str, context: Context, *, about: list[int]) -> dict[str, Any]:
    """A preview in plain words, for the command line."""
    if not context.enabled:
        return {"text": "", "explanation": ["Memory is switched off here."]}
    found = preview(message, context, prompt=section.compose(context.scope), about=about)
    return {"text": found.text, "explanation": traces.explain(found.trace)}


def notes(picks: Sequence[Pick], by: Actor, *, first: Sequence[str] = ()) -> str:
    return framing.frame([*first, *(framing.line(pick.memory, by.profile.zone, pick.text) for pick in picks)])


def record_tool_use(memories: Sequence[Memory], context: Context, *, read: bool) -> None:
    """Notes what a tool showed the model, so that it hears of later changes."""
    if memories:
        row = Recall(by_tool=True, told=_stamped(memories))
        _record(row, context, used=memories if read else [], mentioned=memories)


def earlier_recalls(context: Context, shown: Collection[str] | None = None) -> list[Recall]:
    """Oldest first, with only `told` and `by_tool` loaded."""
    waiting = deferred.unwritten(context.key, Recall)
    by, conversation = context.by, context.conversation
    shown = None if shown is None else set(shown)
    own = _told_in(conversation.pk) if conversation else []
    stored = [row for row in own if shown is None or row.by_tool or row.uid in shown]
    # A fork's context holds recalls that belong to its parent.
    if others := set(shown or ()) - {row.uid for row in (*own, *waiting)}:
        rows = _told_under(list(others), by.user.pk)
        stored += [row for row in rows if row.profile_id == by.profile.pk]
    stored.sort(key=lambda row: row.pk)
    return stored + [row for row in waiting if shown is None or row.by_tool or row.uid in shown]


def _telling(rows: QuerySet[Recall]) -> QuerySet[Recall]:
    return rows.exclude(told={}).only("uid", "profile_id", "told", "by_tool")


@prepared
def _told_in(conversation_id: int) -> QuerySet[Recall]:
    return _telling(Recall.objects.filter(conversation=conversation_id))


@prepared
def _told_under(uids: list[str], user_id: int) -> QuerySet[Recall]:
    return _telling(Recall.objects.filter(uid__in=uids, user=user_id))


def dismiss(recall: Recall, memory: Memory, *, by: Actor) -> Dismissal:
    """Marks a recall as unhelpful: the memory stops coming up for this member's messages like that one."""
    by.require_person()
    own = (recall.profile_id, recall.user_id) == (by.profile.pk, by.user.pk)
    if not own or not recall.message or not recall.memories.contains(memory):
        raise NotFound(_("This recall did not bring up that memory."))
    with locked(by.profile):
        return by.profile.dismissals.get_or_create(user=by.user, memory=memory, message=recall.message)[0]


def undismiss(recall: Recall, memory: Memory, *, by: Actor) -> None:
    by.require_person()
    by.profile.dismissals.filter(user=by.user, memory=memory, message=recall.message).delete()


def _told_in_full(told: Told) -> set[str]:
    return {key for key, stamp in told.items() if not stamps.is_title(stamp)}


def _numbers(keys: Collection[str]) -> frozenset[int]:
    return frozenset(int(key) for key in keys if key.isdigit())


def _stamped(memories: Sequence[Memory]) -> Told:
    return {str(memory.number): stamps.of_memory(memory) for memory in memories}


def _record(row: Recall, context: Context, *, used: Sequence[Memory], mentioned: Sequence[Memory]) -> None:
    def write() -> None:
        if used:
            counter = "read_count" if row.by_tool else "recall_count"
            counted = Memory.objects.filter(pk__in=[memory.pk for memory in used])
            counted.update(last_used_at=row.at, **{counter: F(counter) + 1})
        if not context.place.session:
            return
        updates = {} if row.by_tool else {"last_message": row.message}
        conversation = conversations.enter(context, **updates).conversation
        assert conversation
        row.pk, row.profile, row.user, row.conversation = (
            None,
            context.by.profile,
            context.by.user,
            conversation,
        )
        row.save(force_insert=True)
        link = Recall.memories.through
        link.objects.bulk_create(link(recall=row, memory=memory) for memory in {*used, *mentioned})

    deferred.write_after_answering(write, key=context.key, row=row)


def _summary(picked: Sequence[Memory], news: Notices) -> str:
    parts = []
    if picked:
        parts.append("recalled " + ", ".join(f"#{memory.number}" for memory in picked))
    if news.texts:
        subjects = ", ".join(f"#{key}" if key.isdigit() else key for key in news.told)
        parts.append(f"news of {subjects}" if subjects else "could not save")
    return "MemoryHub: " + "; ".join(parts) if parts else ""
