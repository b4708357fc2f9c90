"""Which turns go to the model together, and which memories it sees beside them."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from django.db.models import Max, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from memories.capture import proposing
from memories.models import Conversation, Kind, Memory, Source, State, Turn
from memories.models.actors import Actor
from memories.search import lookups
from memories.text.sizes import estimate_tokens
from refine.distill import transcript
from refine.routes import Destination

TURNS = 32
TOKENS = 12_000
KNOWN_TOKENS = 3000
# With no more than this in scope, the model sees them all, and no search can miss a rewording.
FEW_MEMORIES = 60
RELATED_PER_TURN = 8
# The search covers every workspace, and what is out of scope is dropped afterwards.
SEARCHED = 100
QUERY_CHARS = 2000
# After this many failed runs a turn is sent only when a person asks.
AUTOMATIC_FAILURES = 4
SHOWN_STATES = (State.ACTIVE, State.DONE, State.PENDING, State.REJECTED, State.DISABLED)


def waiting(by: Actor) -> QuerySet[Turn]:
    """The member's own turns, but for those of a workspace whose memory is switched off."""
    switched_off = Conversation.objects.filter(workspace__in=by.profile.workspaces.filter(enabled=False))
    return by.profile.turns.filter(user=by.user).waiting().exclude(conversation__in=switched_off)


def waiting_for_automatic(by: Actor, to: Destination) -> QuerySet[Turn]:
    turns = waiting(by).filter(failures__lt=AUTOMATIC_FAILURES)
    # Someone who talks to a local model has not agreed to show it all to DSH's default provider.
    return turns if to.chosen else turns.filter(provider=to.provider)


def first(turns: QuerySet[Turn], by: Actor, tokens: int = TOKENS, *, proven: int = 0) -> list[Turn]:
    """The oldest turns of one workspace. Those that have failed go last, and fewer at a time.

    `proven` is how many such turns have just gone through together: the fault may have been the route's.
    """
    turns = turns.select_related("conversation__workspace", "user").defer("text").order_by("at", "pk")
    oldest = turns.filter(failures=0).first() or turns.order_by("failures", "at").first()
    if oldest is None:
        return []
    alike = turns.filter(failures=oldest.failures, conversation__workspace=oldest.conversation.workspace_id)
    batch: list[Turn] = []
    for turn in alike[: min(max(TURNS >> 2 * oldest.failures, 2 * proven, 1), TURNS)]:
        tokens -= estimate_tokens(transcript.of_turn(turn, by.profile.zone))
        if batch and tokens < 0:
            break
        batch.append(turn)
    return batch


def in_scope(turns: Sequence[Turn]) -> QuerySet[Memory]:
    """What these turns could repeat or contradict. A sensitive memory is never among them."""
    placed = Memory.objects.placed_in(proposing.scope_of(turns[0])).exclude(kind=Kind.EPHEMERAL)
    return placed.without_amendments().filter(sensitive=False)


def queued_by_rules(turns: Sequence[Turn]) -> QuerySet[Memory]:
    """What the rules queued from these turns, and nobody has touched since."""
    found = Memory.objects.untouched().filter(evidence__turn__in=turns, source=Source.RULE)
    return found.exclude(kind=Kind.GLOBAL).distinct()


def known(turns: Sequence[Turn], by: Actor) -> dict[Memory, str]:
    """The related memories, each with its line in the prompt."""
    memories = in_scope(turns).filter(state__in=SHOWN_STATES).exclude(expires_at__lte=timezone.now())
    # Shown these, the model would call its own reading of the same words a repeat.
    memories = memories.exclude(pk__in=queued_by_rules(turns).values("pk"))
    numbers = list(memories.values_list("number", flat=True)[: FEW_MEMORIES + 1])
    if len(numbers) > FEW_MEMORIES or _is_long(memories.filter(number__in=numbers)):
        numbers = list(dict.fromkeys(_most_related(turns, memories, by)))
    # A proposal from a backlog is as old as its quote, not as its row.
    said_at = Coalesce(Max("evidence__said_at", filter=Q(evidence__user=by.user)), "created_at")
    rows = {memory.number: memory for memory in memories.filter(number__in=numbers).annotate(said_at=said_at)}
    lines, room = {}, KNOWN_TOKENS
    for memory in (rows[number] for number in numbers if number in rows):
        line = transcript.of_memory(memory, memory.said_at, by.profile.zone)
        if (room := room - estimate_tokens(line)) < 0:
            break
        lines[memory] = line
    return dict(sorted(lines.items(), key=lambda entry: entry[0].number))


def _is_long(memories: QuerySet[Memory]) -> bool:
    texts = memories.values_list("text", flat=True)
    return sum(estimate_tokens(text[: transcript.KNOWN_CHARS]) + 10 for text in texts) > KNOWN_TOKENS


def _most_related(turns: Sequence[Turn], memories: QuerySet[Memory], by: Actor) -> Iterator[int]:
    """What was saved during the turns, then each turn's best match, then each one's second, and so on."""
    yield from proposing.saved_from(turns).values_list("number", flat=True)[:TURNS]
    queries = [
        " ".join(message["text"] for message in turn.messages if message["role"] == role)[-QUERY_CHARS:]
        for role in ("user", "assistant")
        for turn in turns
    ]
    found = [lookups.ranked_numbers(by.profile, by.user, query, limit=SEARCHED) for query in queries]
    candidates = {number for numbers in found for number in numbers}
    eligible = set(memories.filter(number__in=candidates).values_list("number", flat=True))
    rankings = [[number for number in numbers if number in eligible][:RELATED_PER_TURN] for numbers in found]
    yield from (number for rank in zip_longest(*rankings) for number in rank if number)
    # A search by keyword misses rewordings, which are likeliest for always-on rules and for the newest.
    yield from memories.filter(always_on=True).order_by("-number").values_list("number", flat=True)[:20]
    yield from memories.order_by("-number").values_list("number", flat=True)[:20]
