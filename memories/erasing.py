"""Removing a memory for good. A person first sees `source_turns` and `out_of_reach`, then may `erase`."""

from collections.abc import Collection, Sequence

from django.db import connection, transaction
from django.db.models import Case, Exists, OuterRef, Q, When
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from memories.actors import Actor
from memories.capturing.quotes import overlap
from memories.errors import Conflict
from memories.history import Change, writing
from memories.injecting import section_store
from memories.models import Evidence, Memory, Revision, Source, State, Tombstone
from memories.models.memory import AMENDMENTS, MemoryQuerySet
from memories.models.turn import TurnQuerySet
from memories.text import fingerprint

# A recall keeps only the start of its message, so a long text is looked for by its own start.
SOUGHT_CHARS = 200
# A shorter text turns up by chance in words that have nothing to do with the memory.
SHORTEST_SOUGHT = 6
MOST_NAMED = 20

# Sent within the erasure's transaction, with `profile` and `texts`, to the apps that this one cannot import.
erased = Signal()


def source_turns(memory: Memory, *, by: Actor) -> TurnQuerySet:
    """The member's own turns that the memory came from or that repeat it."""
    sources = Q(pk__in=memory.evidence.values("turn")) | containing("text", _texts(memory))
    if memory.conversation_id and memory.turn_number is not None:
        sources |= Q(conversation=memory.conversation_id, number=memory.turn_number)
    return by.profile.turns.filter(sources, user=by.user)


def out_of_reach(memories: Sequence[Memory], *, by: Actor) -> list[str]:
    """Where the words stay, in sentences."""
    places = [
        *_copies(memories, by),
        _("Backups, exports and turn archives made before now."),
        _("Conversations that are open now: their model has already read it."),
        _("DSH's own session logs, and whatever the model's provider keeps."),
    ]
    if by.profile.memberships.count() > 1:
        places.append(_("Other members' turns, and the prompt cached on their computers."))
    if connection.vendor == "postgresql":
        places.append(_("PostgreSQL's write-ahead log, and old rows until it reuses their space."))
    return places


def erase(memory: Memory, *, by: Actor, with_turns: bool = False) -> None:
    by.require_person()
    with writing(by) as change:
        memory = change.reload(memory)
        if memory.state != State.TRASHED:
            raise Conflict(_("Move #%(number)d to the trash before erasing it.") % {"number": memory.number})
        rows = [*_offshoots(memory), memory]
        _remove_echoes(memory)
        turns = source_turns(memory, by=by)
        if with_turns:
            turns.remove()
        else:
            # Or the next distillation would send the erased words to a model, and propose them again.
            turns.waiting().update(distilled_at=timezone.now())
        for row in rows:
            _bury(change, row)
        transaction.on_commit(wipe_freed_space)


def wipe_freed_space() -> None:
    """SQLite zeroes what is deleted (secure_delete), but the old pages stay in its write-ahead log."""
    is_sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)" if is_sqlite else "VACUUM (SKIP_LOCKED)")


def containing(field: str, texts: Collection[str]) -> Q:
    starts = {text[:SOUGHT_CHARS] for text in texts if len(text) >= SHORTEST_SOUGHT}
    # SQLite refuses a chain of some hundred ORs, and a status note can have had that many wordings.
    return Q(Case(*(When(Q(**{f"{field}__contains": start}), True) for start in starts), default=False))


def _texts(memory: Memory) -> set[str]:
    """Every text that it has had."""
    snapshots = [
        values for entry in memory.revisions.all() for values in (entry.before, entry.after) if values
    ]
    return {memory.text, *(values["text"] for values in snapshots)}


def _offshoots(memory: Memory) -> MemoryQuerySet:
    """Proposals that hold its words: those to change it, and those that it took the place of."""
    replaced = Memory.objects.filter(profile=memory.profile_id, state=State.REPLACED)
    never_in_use = replaced.filter(revisions__action=Revision.Action.PROPOSED).exclude(
        revisions__after__state=State.ACTIVE
    )
    same_text = Memory.objects.filter(
        profile=memory.profile_id, fingerprint__in=[fingerprint(text) for text in _texts(memory)]
    )
    # If another memory has those words, that one may have taken the proposal's place.
    kept = same_text.without_amendments().exclude(pk=memory.pk).exclude(state=State.REPLACED)
    absorbed = (never_in_use & same_text).exclude(fingerprint__in=kept.values("fingerprint"))
    # A rule's card gives way to what distillation makes of the same words.
    cards = never_in_use.filter(source=Source.RULE, evidence__turn__in=memory.evidence.values("turn"))
    quotes = memory.evidence.values_list("quote", flat=True)
    keys = [
        *memory.proposals.filter(intent__in=AMENDMENTS).values_list("pk", flat=True),
        *absorbed.values_list("pk", flat=True),
        *(card.pk for card in cards if any(overlap(card.text, quote) for quote in quotes)),
    ]
    return Memory.objects.filter(pk__in=keys)


def _copies(memories: Sequence[Memory], by: Actor) -> list[str]:
    """What people wrote or accepted elsewhere is theirs to remove."""
    texts = {text for memory in memories for text in _texts(memory)}
    going = [row.pk for memory in memories for row in (memory, *_offshoots(memory))]
    others = Memory.objects.of(by).filter(containing("text", texts)).exclude(pk__in=going)
    copies = []
    if numbers := others.order_by("number").values_list("number", flat=True)[:MOST_NAMED]:
        named = ", ".join(f"#{number}" for number in numbers)
        copies.append(_("Other memories that hold the same words: %(numbers)s.") % {"numbers": named})
    history = Revision.objects.filter(persona_file__profile=by.profile).values_list("after", flat=True)
    if any(text in after["text"] for after in history for text in texts if len(text) >= SHORTEST_SOUGHT):
        copies.append(_("A persona file that holds or once held the same words, and its history."))
    return copies


def _remove_echoes(memory: Memory) -> None:
    profile, texts = memory.profile, _texts(memory)
    quoted = memory.evidence.filter(
        turn__conversation=OuterRef("conversation"), turn__number=OuterRef("turn_number")
    )
    # The message that it was drawn from says the same in other words.
    source = Q(Exists(quoted))
    if memory.conversation_id and memory.turn_number is not None:
        source |= Q(conversation=memory.conversation_id, turn_number=memory.turn_number)
    linked = Q(pk__in=memory.recalls.values("pk"))
    recalls = profile.recalls.filter(linked | source | containing("message", texts))
    messages = recalls.values("message")
    echoed = Q(last_message__in=messages) | containing("last_message", texts)
    profile.conversations.filter(echoed).update(last_message="")
    profile.dismissals.filter(Q(message__in=messages.filter(source)) | containing("message", texts)).delete()
    recalls.update(message="", trace={})
    Evidence.objects.filter(containing("quote", texts), profile=profile).exclude(memory=memory).delete()
    erased.send(Memory, profile=profile, texts=texts)


def _bury(change: Change, memory: Memory) -> None:
    section_store.remove(memory)
    Tombstone.objects.create(
        profile=memory.profile,
        number=memory.number,
        revision=change.revision,
        fingerprints=sorted({fingerprint(text) for text in _texts(memory)}),
        import_key=memory.import_key,
    )
    memory.delete()
