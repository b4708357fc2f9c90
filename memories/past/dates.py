"""The dates that a search of past work is limited to."""

from datetime import datetime

from django.utils.translation import gettext as _

from memories.errors import Invalid
from memories.text import periods
from memories.text.periods import Period


def between(since: str, until: str, now: datetime) -> Period:
    """From the start of one named time to the end of another, in the zone of `now`. Either may be empty."""
    ends = {}
    for field, text in (("since", since), ("until", until)):
        if text.strip():
            if (named := periods.read(text, now)) is None:
                refusal = _(
                    '"%(text)s" is no date. '
                    'Write it as 2026-03-09, 2026-03, "yesterday", "last week", "3 days ago" or "上周三".'
                )
                raise Invalid(refusal % {"text": text[: periods.LONGEST]}, field=field)
            ends[field] = getattr(named, field)
    period = Period(**ends)
    if period.since and period.until and period.since > period.until:
        refusal = _('"%(since)s" is later than "%(until)s".')
        raise Invalid(refusal % {"since": since, "until": until}, field="since")
    return period
