"""Removing a memory for good. `plan` is the first of the two steps, and `erase` the second."""

from dataclasses import dataclass

from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from memories import section_store
from memories.actors import Actor
from memories.errors import Conflict
from memories.history import Change, writing
from memories.models import (
    Conversation,
    Dismissal,
    Evidence,
    Memory,
    Recall,
    Revision,
    Section,
    State,
    Tombstone,
    Turn,
)
from memories.models.memory import AMENDMENTS
from memories.models.turn import TurnQuerySet
from memories.text import fingerprint

# A recall keeps only the start of its message, so a long text is looked for by its own start.
SOUGHT_CHARS = 200
# A shorter text turns up by chance in words that have nothing to do with the memory.
SHORTEST_SOUGHT = 6


@dataclass(frozen=True)
class Plan:
    # The member's own turns that the memory came from or that repeat it.
    source_turns: TurnQuerySet
    out_of_reach: list[str]


def plan(memory: Memory, *, by: Actor) -> Plan:
    sources = Q(pk__in=memory.evidence.values("turn")) | _containing("text", _texts(memory))
    if memory.conversation_id and memory.turn_number is not None:
        sources |= Q(conversation=memory.conversation_id, number=memory.turn_number)
    out_of_reach = [
        _("Backups, exports and turn archives made before now."),
        _("Conversations that are open now: their model has already read it."),
        _("DSH's own session logs, and whatever the model's provider keeps."),
    ]
    if by.profile.memberships.count() > 1:
        out_of_reach.append(_("Other members' turns, and the prompt cached on their computers."))
    if connection.vendor == "postgresql":
        out_of_reach.append(_("PostgreSQL's write-ahead log, and old rows until it reuses their space."))
    return Plan(by.profile.turns.filter(sources, user=by.user), out_of_reach)


def erase(memory: Memory, *, by: Actor, with_turns: bool = False) -> None:
    by.require_person()
    with writing(by) as change:
        memory = change.reload(memory)
        if memory.state != State.TRASHED:
            raise Conflict(_("Move #%(number)d to the trash before erasing it.") % {"number": memory.number})
        turns = plan(memory, by=by).source_turns
        if with_turns:
            turns.remove()
        else:
            # Or the next distillation would send the erased words to a model, and propose them again.
            turns.waiting().update(distilled_at=timezone.now())
        _remove_echoes(memory)
        # Proposals to edit or retire it hold copies of its text.
        for row in (*memory.proposals.filter(intent__in=AMENDMENTS), memory):
            _bury(change, row)
        transaction.on_commit(wipe_freed_space)


def wipe_freed_space() -> None:
    """SQLite zeroes what is deleted (secure_delete), but the old pages stay in its write-ahead log."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        else:
            for model in (Memory, Revision, Evidence, Recall, Section, Conversation, Turn):
                cursor.execute(f"VACUUM (SKIP_LOCKED) {model._meta.db_table}")


def _texts(memory: Memory) -> set[str]:
    """Every text that it has had."""
    snapshots = [
        values for entry in memory.revisions.all() for values in (entry.before, entry.after) if values
    ]
    return {memory.text, *(values["text"] for values in snapshots)}


def _containing(field: str, texts: set[str]) -> Q:
    found = Q(pk__in=[])
    for text in texts:
        if len(text) >= SHORTEST_SOUGHT:
            found |= Q(**{f"{field}__contains": text[:SOUGHT_CHARS]})
    return found


def _remove_echoes(memory: Memory) -> None:
    profile, texts = memory.profile, _texts(memory)
    linked = Q(pk__in=memory.recalls.values("pk"))
    recalls = profile.recalls.filter(linked | _containing("message", texts))
    echoed = Q(last_message__in=recalls.values("message")) | _containing("last_message", texts)
    profile.conversations.filter(echoed).update(last_message="")
    recalls.update(message="", trace={})
    Dismissal.objects.filter(_containing("message", texts), profile=profile).delete()
    Evidence.objects.filter(_containing("quote", texts), profile=profile).delete()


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
