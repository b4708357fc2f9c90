"""The form that adds and edits a memory, and the one that filters the list."""

import json
import re
from datetime import date, datetime, time
from typing import Any

from django import forms
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memories import limits
from memories.actors import Actor
from memories.fields import LinesField
from memories.history import from_snapshot, snapshot
from memories.models import Kind, Memory, Priority, State
from memories.models.memory import IN_USE, MemoryQuerySet
from memories.views.base import cleaned, numbers_in

SEARCH_CHARS = 200
SEARCH_WORDS = 8
KEPT_STATES = (State.ACTIVE, State.DONE, State.DISABLED)


def workspace_choices(by: Actor) -> list[tuple[int, str]]:
    """Workspaces that share a name are told apart by their number."""
    rows = list(by.profile.workspaces.values_list("pk", "name"))
    names = [name for _pk, name in rows]
    return [(pk, f"{name} ({pk})" if names.count(name) > 1 else name) for pk, name in rows]


def containing(query: str, *fields: str) -> Q:
    """Every word of the query is in one of the fields."""
    every = Q()
    for word in query.split()[:SEARCH_WORDS]:
        every &= Q(*((f"{field}__icontains", word) for field in fields), _connector=Q.OR)
    return every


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


class FilterForm(forms.Form):
    """Every field is a parameter of the list's URL."""

    q = forms.CharField(label=_("Search"), max_length=SEARCH_CHARS)
    kind = forms.ChoiceField(
        label=_("Kind"), choices=[("", _("Any kind")), ("always", _("Always on")), *Kind.choices]
    )
    state = forms.ChoiceField(
        label=_("State"),
        choices=[("", _("Active, done or disabled")), *State.choices, ("any", _("Any state"))],
    )
    workspace = forms.ChoiceField(label=_("Workspace"))
    priority = forms.ChoiceField(label=_("Priority"), choices=[("", _("Any priority")), *Priority.choices])
    expiry = forms.ChoiceField(
        label=_("Expiry"),
        choices=[
            ("", _("Any expiry")),
            ("expired", _("Expired")),
            ("later", _("Will expire")),
            ("never", _("Never expires")),
        ],
    )
    sensitive = forms.ChoiceField(
        label=_("Sensitivity"),
        choices=[("", _("Any sensitivity")), ("yes", _("Sensitive")), ("no", _("Not sensitive"))],
    )
    tag = forms.CharField(label=_("Tag"), max_length=limits.TAG_CHARS)
    used = forms.ChoiceField(choices=[("never", "")])

    def __init__(self, data: Any, *, by: Actor) -> None:
        super().__init__(data)
        self.workspaces = workspace_choices(by)
        set_choices(self, "workspace", [("", _("Any workspace")), *self.workspaces])
        for field in self.fields.values():
            field.required = False

    def menus(self) -> list[forms.BoundField]:
        return [self[name] for name in ("kind", "state", "workspace", "priority", "expiry", "sensitive")]

    def narrow(self, memories: MemoryQuerySet) -> MemoryQuerySet:
        """Applies everything but the search words."""
        given = cleaned(self)
        conditions = {
            "kind": {"always": Q(always_on=True)},
            "state": {"any": Q()},
            "expiry": {
                "expired": Q(expires_at__lte=timezone.now()),
                "later": Q(expires_at__gt=timezone.now()),
                "never": Q(expires_at=None),
            },
            "sensitive": {"yes": Q(sensitive=True), "no": Q(sensitive=False)},
            # What is always on is in every prompt, though no recall ever counts it.
            "used": {"never": Q(last_used_at=None, always_on=False, state__in=IN_USE)},
        }
        for name in ("kind", "state", "workspace", "priority", "expiry", "sensitive", "used"):
            if value := given[name]:
                memories = memories.filter(conditions.get(name, {}).get(value, Q((name, value))))
        if not given["state"]:
            # Said this way round, the database walks the numbers and stops at a page, with no sorting.
            memories = memories.exclude(state__in=[state for state in State if state not in KEPT_STATES])
        return memories.filter(_tagged(given["tag"])) if given["tag"] else memories

    def matching(self, memories: MemoryQuerySet) -> MemoryQuerySet:
        query = cleaned(self)["q"]
        if query.startswith(("#", "＃")) and (numbers := numbers_in(query.split())):
            return self.narrow(memories).filter(number__in=numbers)
        return self.narrow(memories).filter(containing(query, "text", "title"))


def _tagged(tag: str) -> Q:
    # SQLite keeps JSON with its non-ASCII characters escaped, and PostgreSQL without.
    return Q(tags__icontains=json.dumps(tag)) | Q(tags__icontains=json.dumps(tag, ensure_ascii=False))
