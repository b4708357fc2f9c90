"""How the latest conversations ended, or those of some time. It needs no index."""

from collections.abc import Collection, Iterator
from datetime import UTC, datetime

from django.db.models import Max

from memories.models import Turn
from memories.past import excerpts, lookup, trust
from memories.past.excerpts import Excerpt
from memories.past.reach import Reach
from memories.past.trust import Said
from memories.text.periods import Period

# Of the latest conversations, so many are tried. All that was said in one may be barred.
TRIED = 8
# More are read than quoted, since a turn may repeat what an earlier one took off the record.
READ_TURNS, QUOTED_TURNS = 20, 6
# One conversation leaves room for what the steps bring up.
MOST_CHARS, HEADING_CHARS = 4000, 50

Ending = tuple[int, list[Said]]


def latest(reach: Reach, period: Period, *, to_the_end: bool, only: int | None = None) -> Iterator[Ending]:
    """Newest first. With `to_the_end`, one that went on after the period comes with its real end."""
    if reach.workspace is None:
        return
    own = Turn.objects.filter(
        profile=reach.profile,
        user=reach.user,
        conversation__workspace=reach.workspace,
        conversation__subagent=False,
    ).exclude(conversation__in=list(reach.in_context.conversations) if reach.in_context else [])
    if only is not None:
        own = own.filter(conversation=only)
    if reach.provider is not None:
        own = own.filter(provider=reach.provider)
    since = period.since or datetime.fromtimestamp(0, UTC)
    within = own.filter(at__gte=since, **({"at__lte": period.until} if period.until else {}))
    for _ in range(TRIED):
        if not (newest := within.order_by("-at", "-pk").values_list("conversation", "number").first()):
            return
        key, last = newest
        if to_the_end:
            last = Turn.objects.filter(conversation=key).aggregate(last=Max("number", default=last))["last"]
        said = trust.turns(reach, key, max(last - READ_TURNS, 0), last)
        if said := [each for each in said if to_the_end or each.at >= since]:
            yield key, said[-QUOTED_TURNS:]
        within = within.exclude(conversation=key)


def quoted(endings: list[Ending], *, told: Collection[str], room: int) -> list[Excerpt]:
    """Oldest first, and within `room` characters once framed."""
    room -= len(excerpts.OPENING) + len(excerpts.CLOSING) + 2
    # What is in context already is not replaced by whatever came before it.
    endings = [(key, said) for key, said in endings if said[-1].key not in told]
    found = []
    for done, (key, said) in enumerate(endings):
        chars = min(room // (len(endings) - done) - HEADING_CHARS, MOST_CHARS)
        kept = lookup.fitting([each for each in reversed(said) if each.key not in told], chars)
        if (excerpt := lookup.excerpt_of(key, kept, chars)).text:
            room -= len(excerpt.text) + HEADING_CHARS
            found.append(excerpt)
    return sorted(found, key=lambda excerpt: excerpt.at)
