"""A profile's settings. Members may read them; owners change them."""

from typing import Any, NamedTuple

from django.forms import ModelForm, modelform_factory
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from memories.errors import Invalid
from memories.forms.editing import EditForm
from memories.models import Profile
from memories.models.actors import Actor
from memories.store import profiles
from memories.store.history import locked
from memories.views.base import Request, go, notify, profile_page


class SettingsForm(EditForm, ModelForm[Profile]):
    pass


class Group(NamedTuple):
    title: Any
    form: Any


def _group(title: Any, names: str) -> Group:
    return Group(title, modelform_factory(Profile, SettingsForm, fields=names.split()))


GROUPS = {
    "general": _group(gettext_lazy("General settings"), "enabled time_zone"),
    "prompt": _group(gettext_lazy("System prompt"), "always_on_bytes project_bytes contents_bytes"),
    "recall": _group(
        gettext_lazy("Recall"),
        "recall_mode recall_gate recall_per_topic recall_memories recall_chars "
        "explicit_recall_memories explicit_recall_bytes search_all_workspaces",
    ),
    "past": _group(gettext_lazy("Past work"), "past_work past_work_any_provider"),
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
    if (group := GROUPS.get(name := request.POST.get("group", ""))) is None:
        raise Invalid(_("There is no such setting."))
    with locked(by.profile):
        form = group.form(request.POST, instance=Profile.objects.get(pk=by.profile.pk))
        profiles.configure(by=by, **form.changes())
    notify(request, _("Saved."))
    if not request.htmx:
        return go(request, request.path)
    # Only this form is drawn anew, so that what is typed in the others stays.
    context = {"name": name, "title": group.title, "form": group.form(instance=by.profile)}
    return render(request, "settings/group.html", context)
