"""The form that adds and edits a memory."""

import re
from datetime import date, datetime, time
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memories import limits
from memories.actors import Actor
from memories.fields import LinesField
from memories.history import from_snapshot, snapshot
from memories.models import Kind, Memory, Priority
from memories.views.base import cleaned, numbers_in
from memories.views.lookups import workspace_choices


class TagsField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [tag.strip() for tag in re.split("[,，、]", super().clean(value)) if tag.strip()]

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(self.prepare_value(initial), data)


class TextField(forms.CharField):
    def to_python(self, value: Any) -> str:
        # A browser sends CRLF, which would make every text of several lines look edited.
        return (super().to_python(value) or "").replace("\r\n", "\n")


class MemoryForm(forms.Form):
    text = TextField(label=_("Text"), widget=forms.Textarea({"rows": 3}))
    kind = forms.ChoiceField(label=_("Kind"), choices=Kind.choices, initial=Kind.GENERAL)
    workspace = forms.TypedChoiceField(label=_("Workspace"), coerce=int, empty_value=None, required=False)
    priority = forms.ChoiceField(label=_("Priority"), choices=Priority.choices, initial=Priority.MEDIUM)
    tags = TagsField(label=_("Tags"), required=False, help_text=_("Separated by commas."))
    title = forms.CharField(label=_("Title"), required=False, max_length=limits.TITLE_CHARS)
    expires_at = forms.DateField(
        label=_("Last day of use"),
        required=False,
        widget=forms.DateInput({"type": "date", "min": "2000-01-01", "max": "2999-12-31"}, "%Y-%m-%d"),
    )
    cues = LinesField(label=_("Cues"), help_text=_("Requests in which it should come up, one per line."))
    sensitive = forms.BooleanField(label=_("Sensitive: never show it to an agent"), required=False)
    revision = forms.IntegerField(widget=forms.HiddenInput, required=False)

    def __init__(self, data: Any = None, *, by: Actor, memory: Memory | None = None, **options: Any) -> None:
        super().__init__(data, auto_id=f"edit-{memory.number if memory else 'new'}-%s", **options)
        self.by = by
        if not (memory and (memory.conversation_id or memory.kind == Kind.EPHEMERAL)):
            set_choices(self, "kind", [choice for choice in Kind.choices if choice[0] != Kind.EPHEMERAL])
        set_choices(self, "workspace", [("", "–"), *workspace_choices(by)])
        if memory:
            self.initial = _as_opened(memory, by, numbers_in([self.data.get("revision", "")]))

    def clean_expires_at(self) -> datetime | None:
        day = self.cleaned_data["expires_at"]
        if day and not date(2000, 1, 1) <= day < date(3000, 1, 1):
            raise forms.ValidationError(_("Choose a date from 2000 to 2999."))
        return datetime.combine(day, time(23, 59, 59), self.by.profile.zone) if day else None

    def values(self) -> dict[str, Any]:
        """As `remember` takes them."""
        values = {name: value for name, value in cleaned(self).items() if name != "revision"}
        return values | {"workspace": self.by.profile.workspaces.filter(pk=values["workspace"]).first()}

    def changes(self) -> dict[str, Any]:
        """Only what the person changed, so that what others changed meanwhile stays."""
        return {name: value for name, value in self.values().items() if name in self.changed_data}


def set_choices(form: forms.Form, name: str, choices: list[Any]) -> None:
    field = form.fields[name]
    assert isinstance(field, forms.ChoiceField)
    field.choices = choices


def _as_opened(memory: Memory, by: Actor, revision: list[int]) -> dict[str, Any]:
    """The memory's values when its form was opened."""
    entry = None
    if revision and revision[0] != memory.revision:
        entry = memory.revisions.open_to(by.user).filter(number__lte=revision[0]).first()
    values = from_snapshot(entry.after if entry else snapshot(memory))
    expires = values["expires_at"] and timezone.localdate(values["expires_at"])
    return values | {"workspace": values["workspace_id"], "expires_at": expires, "revision": memory.revision}
