"""Form fields that the pages and the admin share."""

from datetime import date, datetime, time
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


class LinesField(forms.CharField):
    """A list of short texts, typed one to a line."""

    def __init__(self, **options: Any) -> None:
        options.setdefault("widget", forms.Textarea({"rows": 3}))
        options.setdefault("help_text", _("One per line."))
        super().__init__(required=False, **options)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


def paths_field() -> LinesField:
    return LinesField(
        label=_("Paths"), help_text=_("One per line, as in .gitignore: db/migrations/ or *.proto.")
    )


def commands_field() -> LinesField:
    return LinesField(label=_("Commands"), help_text=_("One per line, by their leading words: git push."))


def guard_field() -> forms.BooleanField:
    label = _("Guard: ask me before the agent changes these paths or runs these commands")
    return forms.BooleanField(label=label, required=False)


class LastDayField(forms.DateField):
    """An expiry, typed as the day at whose end it falls in the current time zone."""

    def __init__(self) -> None:
        widget = forms.DateInput({"type": "date", "min": "2000-01-01", "max": "2999-12-31"}, "%Y-%m-%d")
        super().__init__(label=_("Last day of use"), required=False, widget=widget)

    def prepare_value(self, value: Any) -> Any:
        return timezone.localdate(value) if isinstance(value, datetime) else value

    def clean(self, value: Any) -> datetime | None:
        if (day := super().clean(value)) is None:
            return None
        if not date(2000, 1, 1) <= day < date(3000, 1, 1):
            raise forms.ValidationError(_("Choose a date from 2000 to 2999."))
        return datetime.combine(day, time(23, 59, 59), timezone.get_current_timezone())
