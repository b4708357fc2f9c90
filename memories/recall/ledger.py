"""What a conversation's model has been told, by its section, its recalls, its tools and DSH itself."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from django.db.models import F, QuerySet

from memories.db import deferred
from memories.db.prepared import prepared
from memories.models import Memory, Recall, Section
from memories.places import conversations
from memories.places.conversations import Context
from memories.prompt import section, stamps
from memories.prompt.loaded import NOTHING, Loaded
from memories.prompt.stamps import Told


@dataclass
class Known:
    prompt: Section | None
    told: Told
    # The numbers of the memories whose whole text is in the model's context.
    in_full: set[int]
    # Those of them that have come up since the section.
    recalled: set[int] = field(default_factory=set)
    loaded: Loaded = NOTHING

    def hear(self, told: Told) -> None:
        self.told |= told
        # Word that one has changed, without its new text, outdates the text that the model had.
        outdated = {int(key) for key, stamp in told.items() if stamps.is_title(stamp)}
        self.recalled = (self.recalled | stamps.numbers_in_full(told)) - outdated
        self.in_full = (self.in_full | self.recalled) - outdated

    def has(self, memory: Memory) -> bool:
        """Whether the model can read the whole text, be it from us or in a rule file."""
        return memory.number in self.in_full or self.loaded.holds(memory)


def read(
    context: Context, *, section_id: str = "", shown: Collection[str] | None = None, loaded: Loaded = NOTHING
) -> Known:
    """`shown` names the earlier recalls that are still in the model's context; None means all of them."""
    known = at_start(section.adopt(section_id, context) if section_id else section.stored(context))
    known.loaded = loaded
    for earlier in recalls_in_context(context, shown):
        # Compaction may have dropped a tool's result without our knowing, so that one may come up again.
        if earlier.by_tool:
            known.told |= earlier.told
        else:
            known.hear(earlier.told)
    return known


def at_start(prompt: Section | None) -> Known:
    told: Told = dict(prompt.told) if prompt else {}
    return Known(prompt, told, stamps.numbers_in_full(told))


def record_tool_use(memories: Sequence[Memory], context: Context, *, read: bool) -> None:
    """Notes what a tool showed the model, so that it hears of later changes."""
    if memories:
        row = Recall(by_tool=True, told=stamps.of_memories(memories))
        record(row, context, used=memories if read else [], mentioned=memories)


def recalls_in_context(context: Context, shown: Collection[str] | None = None) -> list[Recall]:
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


def record(row: Recall, context: Context, *, used: Sequence[Memory], mentioned: Sequence[Memory]) -> None:
    def write() -> None:
        if used:
            counter = "read_count" if row.by_tool else "recall_count"
            counted = Memory.objects.filter(pk__in=[memory.pk for memory in used])
            counted.update(last_used_at=row.at, **{counter: F(counter) + 1})
        if not context.place.session:
            return
        updates = {} if row.by_tool or row.by_step else {"last_message": row.message}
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

    # Requests that name no session are no conversation, and must not see each other's rows.
    deferred.write_after_answering(write, key=context.key if context.place.session else None, row=row)
