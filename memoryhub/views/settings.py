"""A profile's settings. Members may read them; owners change them."""

from copy import copy
from typing import Any, NamedTuple

from django.forms import ModelForm, modelform_factory
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from memories import profiles
from memories.actors import Actor
from memories.errors import Invalid
from memories.models import Profile
from memories.views.base import Request, changed, cleaned, notify, profile_page


class Group(NamedTuple):
    title: Any
    form: type[ModelForm[Profile]]


def _group(title: Any, names: str) -> Group:
    return Group(title, modelform_factory(Profile, fields=names.split()))


GROUPS = {
    "general": _group(gettext_lazy("General settings"), "enabled time_zone"),
    "prompt": _group(gettext_lazy("System prompt"), "always_on_bytes contents_bytes"),
    "recall": _group(
        gettext_lazy("Recall"),
        "recall_mode recall_gate recall_per_topic recall_memories recall_chars "
        "explicit_recall_memories explicit_recall_bytes search_all_workspaces",
    ),
    "saving": _group(gettext_lazy("Saving"), "capture save_mode"),
    "distillation": _group(
        gettext_lazy("Distillation"),
        "auto_distill distill_idle_minutes distill_gap_minutes distill_runs_per_day daily_token_cap",
    ),
    "refinement": _group(gettext_lazy("Refinement"), "refine_timeout_seconds refine_max_tokens"),
}


@profile_page
def settings(request: Request, by: Actor) -> HttpResponse:
    if request.method != "POST":
        groups = [(name, group.title, group.form(instance=by.profile)) for name, group in GROUPS.items()]
        return render(request, "settings/settings.html", {"groups": groups})
    by.require_owner()
    if (group := GROUPS.get(request.POST.get("group", ""))) is None:
        raise Invalid(_("There is no such setting."))
    # Validating a model form writes to its instance.
    profiles.configure(by=by, **cleaned(group.form(request.POST, instance=copy(by.profile))))
    notify(request, _("Saved."))
    return changed(request)
