"""What rules and distillation share: turning something said into a proposal, or into more evidence."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from django.db.models import Q, QuerySet

from memories import actions, wording
from memories.actions import Outcome
from memories.actors import Actor
from memories.masking import mask
from memories.models import Evidence, Kind, Memory, Priority, Source, State, Turn
from memories.scope import Scope
from memories.text import fingerprint

# Proposals of a long conversation are compared with this many of its latest memories.
SAVED_LATELY = 200


@dataclass(frozen=True)
class Find:
    """A fact, with the exact words that back it."""

    text: str
    kind: str
    quote: str
    role: str = "user"
    tags: Sequence[str] = ()
    cues: Sequence[str] = ()
    priority: str = Priority.MEDIUM
    replaces: Memory | None = None
    repeats: Memory | None = None


class Fate(StrEnum):
    PROPOSED = "proposed"
    REPEATED = "repeats"
    # A person has rejected, retired or erased the same thing.
    DECLINED = "declined"


class Result(NamedTuple):
    fate: Fate
    memory: Memory | None = None


def propose(find: Find, turn: Turn, *, by: Actor, related: Collection[Memory] = ()) -> Result:
    """Call it inside `history.writing`. `related` are memories that the find may merely reword."""
    if _was_erased(find, turn):
        return Result(Fate.DECLINED)
    known = find.repeats or _already_known(find, turn, related)
    if known is None:
        known, outcome = actions.remember(
            find.text,
            by=by,
            kind=find.kind,
            workspace=turn.conversation.workspace,
            conversation=turn.conversation,
            turn_number=turn.number,
            tags=find.tags,
            cues=find.cues,
            priority=find.priority,
            sensitive="[masked " in find.text,
            replaces=find.replaces,
        )
        if outcome == Outcome.PROPOSED:
            _add_evidence(known, find, turn)
            return Result(Fate.PROPOSED, known)
    if not (known.in_use or known.state == State.PENDING):
        return Result(Fate.DECLINED)
    # The assistant may only be repeating what we told it, and the store must not feed on itself.
    if find.role == "user":
        _add_evidence(known, find, turn)
    return Result(Fate.REPEATED, known)


def scope_of(turn: Turn) -> Scope:
    return Scope(turn.profile, turn.user, turn.conversation.workspace_id, turn.conversation_id)


def saved_from(turns: Sequence[Turn]) -> QuerySet[Memory]:
    """What anyone saved during these turns. A caller that names no turn may mean any of its conversation."""
    numbers = Q(turn_number__in={turn.number for turn in turns}) | Q(turn_number=None)
    saved = Memory.objects.filter(numbers, conversation__in={turn.conversation_id for turn in turns})
    return saved.without_amendments().order_by("-number")


def _already_known(find: Find, turn: Turn, related: Collection[Memory]) -> Memory | None:
    text = mask(find.text).text
    same_text = turn.profile.memories.filter(fingerprint=fingerprint(text)).placed_in(scope_of(turn))
    # A fact keeps its identity when a model files it under another kind.
    same = [*same_text.without_amendments(), *(m for m in related if wording.says_the_same(text, m.text))]
    if find.replaces:
        # People do go back to an earlier choice.
        same = [m for m in same if not (m.state == State.REPLACED and m.updated_at < turn.at)]
    if not same and not find.replaces:
        same = [memory for memory in saved_from([turn])[:SAVED_LATELY] if _covers(memory, find, turn)]
    return max(same, key=lambda memory: (memory.in_use, memory.state == State.PENDING), default=None)


def _covers(memory: Memory, find: Find, turn: Turn) -> bool:
    """Whether a memory from the same turn is this find in other words."""
    # One reply may well draw two close facts from a turn: "port 8010 for the API", "port 8020 for admin".
    if memory.source == Source.DISTILL or memory.turn_number is None:
        return wording.mostly_within(find.text, memory.text, share=0.9)
    return any(wording.mostly_within(words, memory.text, share=0.6) for words in (find.text, find.quote))


def _was_erased(find: Find, turn: Turn) -> bool:
    """Said before the erasure, that is. Whoever says it again afterwards means it."""
    prints = {fingerprint(find.text), fingerprint(find.quote)}
    erased = turn.profile.tombstones.filter(erased_at__gte=turn.at).values_list("fingerprints", flat=True)
    return any(prints.intersection(fingerprints) for fingerprints in erased)


def _add_evidence(memory: Memory, find: Find, turn: Turn) -> None:
    # With the log switched off there is no turn to point to, nor a constraint to stop a second delivery.
    same = {"turn": turn} if turn.pk else {"turn": None, "quote": find.quote, "user": turn.user}
    values = {"profile": turn.profile, "user": turn.user, "role": find.role, "quote": find.quote}
    Evidence.objects.get_or_create(memory=memory, **same, defaults={**values, "said_at": turn.at})


def default_kind(turn: Turn) -> str:
    return Kind.PROJECT if turn.conversation.workspace_id else Kind.GENERAL
