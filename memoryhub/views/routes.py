"""A profile's model routes. Owners choose them, and editors may try them."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from memories.actors import Actor
from memories.errors import Invalid
from memories.views.base import Request, go, notify, profile_page
from refine import llm, routes
from refine.errors import ModelError
from refine.models import Purpose, Route


@profile_page
def listing(request: Request, by: Actor) -> HttpResponse:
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
def try_route(request: Request, by: Actor) -> HttpResponse:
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
