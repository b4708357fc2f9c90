"""The form that adds and edits a memory."""

import re
from typing import Any

from django import forms
from django.forms.models import model_to_dict
from django.utils.translation import gettext_lazy as _

from memories import limits
from memories.forms.editing import EditForm
from memories.forms.fields import LastDayField, LinesField, commands_field, guard_field, paths_field
from memories.models import Kind, Memory, Priority, Workspace
from memories.models.actors import Actor
from memories.views.lookups import workspace_choices


class TagsField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [tag.strip() for tag in re.split("[,，、]", super().clean(value)) if tag.strip()]


class NewMemoryForm(forms.Form):
    text = forms.CharField(label=_("Text"), widget=forms.Textarea({"rows": 3}))
    kind = forms.ChoiceField(label=_("Kind"), choices=Kind.choices, initial=Kind.GENERAL)
    workspace = forms.TypedChoiceField(label=_("Workspace"), coerce=int, empty_value=None, required=False)
    priority = forms.ChoiceField(label=_("Priority"), choices=Priority.choices, initial=Priority.MEDIUM)
    tags = TagsField(label=_("Tags"), required=False, help_text=_("Separated by commas."))
    title = forms.CharField(label=_("Title"), required=False, max_length=limits.TITLE_CHARS)
    expires_at = LastDayField()
    cues = LinesField(label=_("Cues"), help_text=_("Requests in which it should come up, one per line."))
    paths = paths_field()
    commands = commands_field()
    guard = guard_field()
    sensitive = forms.BooleanField(label=_("Sensitive: never show it to an agent"), required=False)

    def __init__(self, data: Any = None, *, by: Actor, memory: Memory | None = None, **options: Any) -> None:
        super().__init__(data, auto_id=f"edit-{memory.number if memory else 'new'}-%s", **options)
        self.by = by
        if not (memory and (memory.conversation_id or memory.kind == Kind.EPHEMERAL)):
            set_choices(self, "kind", [choice for choice in Kind.choices if choice[0] != Kind.EPHEMERAL])
        set_choices(self, "workspace", [("", "–"), *workspace_choices(by)])

    def clean_workspace(self) -> Workspace | None:
        return self.by.profile.workspaces.filter(pk=self.cleaned_data["workspace"]).first()


class MemoryForm(EditForm, NewMemoryForm):
    def __init__(self, data: Any = None, *, by: Actor, memory: Memory) -> None:
        NewMemoryForm.__init__(self, data, by=by, memory=memory, initial=model_to_dict(memory))


def set_choices(form: forms.Form, name: str, choices: list[Any]) -> None:
    field = form.fields[name]
    assert isinstance(field, forms.ChoiceField)
    field.choices = choices
