"""The one way to save a form: write what the person changed, and nothing that someone else changed since."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, urlencode

from django import forms
from django.forms.boundfield import BoundField
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from memories.errors import Conflict, Invalid
from memories.text.normalizing import digest, storable

OPENED = "opened"


class Clash(Conflict):
    """Two people changed one field. A form that is sent again with this `opened` overwrites knowingly."""

    code = "clash"

    def __init__(self, message: str, *, field: str, opened: str) -> None:
        super().__init__(message, field=field)
        self.opened = opened


class EditForm(forms.BaseForm):
    """Its `initial` is the row as it is now, so build and check it under the lock that guards the write.

    Draw `opened_input` in the form. After validation, `cleaned_data` holds only the changed fields.
    """

    # A change to the key clashes with anyone else's change to the value's field too.
    depends_on: dict[str, str] = {}

    def opened_input(self) -> SafeString:
        """A digest of each field as the person last saw it."""
        seen = self._opened() | {
            name: self._now(name) for name in self.errors if self.has_error(name, "clash")
        }
        return format_html('<input type="hidden" name="{}" value="{}">', OPENED, urlencode(seen))

    def clean(self) -> dict[str, Any]:
        super().clean()
        opened = self._opened()
        edited = {
            name for name in self.cleaned_data if opened.get(name) != _mark(self[name], self[name].data)
        }
        self.cleaned_data = {name: value for name, value in self.cleaned_data.items() if name in edited}
        relied_on = {other for name, other in self.depends_on.items() if self.cleaned_data.get(name)}
        for bound in self._tracked():
            settled = (opened[bound.name], _mark(bound, bound.data))
            if bound.name in edited | relied_on and self._now(bound.name) not in settled:
                message = _(
                    "Since you opened this form, it was changed to “%(value)s”. "
                    "Nothing is saved yet. Save again to replace that with yours."
                )
                self.add_error(bound.name, forms.ValidationError(message, "clash", {"value": _shown(bound)}))
        return self.cleaned_data

    def changes(self) -> dict[str, Any]:
        """For a page. It raises a Refusal that names the first field at fault."""
        if self.is_valid():
            return self.cleaned_data
        name, errors = next(iter(self.errors.items()))
        if self.has_error(name, "clash"):
            raise Clash(
                str(errors[0]), field=name, opened=urlencode(self._opened() | {name: self._now(name)})
            )
        raise Invalid(str(errors[0]), field=name)

    def _tracked(self) -> Iterator[BoundField]:
        # Not even a digest of a stored key may reach the page.
        typed = (bound for bound in self if not bound.field.disabled)
        return (bound for bound in typed if not isinstance(bound.field.widget, forms.PasswordInput))

    def _now(self, name: str) -> str:
        return _mark(self[name], self[name].initial)

    def _opened(self) -> dict[str, str]:
        sent = dict(parse_qsl(self.data.get(OPENED, "")))
        return {bound.name: sent.get(bound.name) or self._now(bound.name) for bound in self._tracked()}


def _mark(bound: BoundField, value: Any) -> str:
    """Equal for a stored value and for what a browser sends back of it."""
    field = bound.field
    value = field.prepare_value(value)
    with suppress(forms.ValidationError):
        value = field.prepare_value(field.to_python(value))
    return digest(storable("" if value is None else str(value)))[:12]


def _shown(bound: BoundField) -> str:
    value = bound.field.prepare_value(bound.initial)
    if isinstance(value, bool):
        return _("yes") if value else _("no")
    labels = {str(key): label for key, label in getattr(bound.field, "choices", ())}
    return str(labels.get(str(value), "–" if value in (None, "") else value))
