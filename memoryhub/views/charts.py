"""The figures behind the overview's charts. The templates draw them as SVG."""

import json
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

from django.db.models import Case, Count, Q, QuerySet, Value, When
from django.utils.translation import gettext as _

from memories.db.prepared import prepared
from memories.models import PersonaFile, Profile, Recall, Section
from memories.models.actors import Actor
from memories.store.stored_sections import blocks
from memories.text.sizes import byte_size, estimate_tokens
from memoryhub import tools
from refine import spending as ledger

DAYS = 14


class Cost(NamedTuple):
    label: str
    size: int
    tokens: int
    percent: int


class Costs(NamedTuple):
    parts: list[Cost]
    size: int
    tokens: int


class Bar(NamedTuple):
    day: str
    whole: int
    part: int
    # Heights, as a percentage of the tallest bar.
    whole_height: int
    part_height: int


class Chart(NamedTuple):
    bars: list[Bar]
    most: int
    whole: int
    part: int


def costs(prompt: Section) -> Costs:
    """What every request to the model carries, in a conversation that has this section."""
    labels = {
        "guide": _("How to use memory"),
        **dict(PersonaFile.Name.choices),
        "always_on": _("Always-on memories"),
        "project": _("Project memories"),
        "contents": _("Titles of other memories"),
    }
    texts = {str(labels[name]): text for name, text in blocks(prompt.parts).items()}
    texts[_("Tool definitions")] = _tool_definitions()
    largest = max(map(byte_size, texts.values()))
    parts = [
        Cost(label, byte_size(text), estimate_tokens(text), _percent(byte_size(text), largest))
        for label, text in texts.items()
    ]
    return Costs(parts, sum(part.size for part in parts), sum(part.tokens for part in parts))


def recalls(by: Actor) -> Chart:
    """The member's messages each day, and how many of them brought something up."""
    today = ledger.midnight(by.profile)
    starts = [today - timedelta(days=ago) for ago in range(DAYS)]
    counts = {ago: (whole, part) for ago, whole, part in _recalls_per_day(by.profile.pk, by.user.pk, *starts)}
    return _chart([(starts[ago].date(), *counts.get(ago, (0, 0))) for ago in reversed(range(DAYS))])


def spending(profile: Profile) -> Chart:
    return _chart([(day, tokens, tokens) for day, tokens in ledger.per_day(profile, days=DAYS)])


@prepared
def _recalls_per_day(profile_id: int, user_id: int, *starts: datetime) -> QuerySet[Recall, Any]:
    # TruncDate would call back into Python for each row on SQLite.
    days_ago = Case(*(When(at__gte=start, then=Value(ago)) for ago, start in enumerate(starts)))
    rows = Recall.objects.of_messages().filter(profile=profile_id, user=user_id, at__gte=starts[-1])
    days = rows.annotate(ago=days_ago).values_list("ago")
    return days.annotate(whole=Count("pk"), part=Count("pk", filter=Q(size__gt=0)))


def _chart(days: Sequence[tuple[date, int, int]]) -> Chart:
    tallest = max(whole for _day, whole, _part in days)
    bars = [
        Bar(f"{day:%m-%d}", whole, part, _percent(whole, tallest), _percent(part, tallest))
        for day, whole, part in days
    ]
    return Chart(bars, tallest, sum(bar.whole for bar in bars), sum(bar.part for bar in bars))


def _percent(value: int, largest: int) -> int:
    """Anything above zero stays visible."""
    return max(round(100 * value / largest), 2) if value else 0


@cache
def _tool_definitions() -> str:
    return json.dumps(tools.definitions(), ensure_ascii=False, separators=(",", ":"))
