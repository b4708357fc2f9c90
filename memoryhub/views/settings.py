"""A profile's settings and its model routes. Members may read the settings; owners change them."""

from copy import copy
from typing import Any, NamedTuple

from django.forms import ModelForm, modelform_factory
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from memories import profiles
from memories.actors import Actor
from memories.errors import Invalid
from memories.models import Profile
from memories.views.base import Request, changed, cleaned, go, notify, profile_page
from refine import llm, routes
from refine.errors import ModelError
from refine.models import Purpose, Route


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


@profile_page
def model(request: Request, by: Actor) -> HttpResponse:
    if request.method == "POST":
        values = {name: request.POST.get(name, "") for name in ("url", "provider", "model", "key")}
        routes.save(by=by, purpose=_purpose(request), **({} if "remove" in request.POST else values))
        notify(request, _("Saved."))
        return go(request, request.path)
    stored = {route.purpose: route for route in by.profile.routes.visible_to(by.user)}
    rows = [(stored.get(name) or Route(purpose=name), routes.describe(by, name)) for name in Purpose]
    return render(request, "settings/model.html", {"routes": rows})


@profile_page
@require_POST
def try_model(request: Request, by: Actor) -> HttpResponse:
    by.require_editor()
    try:
        context: dict[str, Any] = {"reply": llm.try_route(by, _purpose(request))}
    except ModelError as error:
        context = {"failure": error.message}
    return render(request, "settings/tried.html", context)


def _purpose(request: Request) -> str:
    if (purpose := request.POST.get("purpose", "")) not in Purpose.values:
        raise Invalid(
            _("Choose one of: %(values)s.") % {"values": ", ".join(Purpose.values)}, field="purpose"
        )
    return purpose
