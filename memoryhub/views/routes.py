"""A profile's model routes. Owners choose them, and editors may try them."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from memories.errors import Invalid
from memories.forms.editing import EditForm
from memories.models.actors import Actor
from memories.store.history import locked
from memories.views.base import Request, go, notify, profile_page
from refine import routes
from refine.errors import ModelError
from refine.llm import chat
from refine.models import Purpose, Route


class RouteForm(EditForm, forms.Form):
    model = forms.CharField(required=False)
    provider = forms.CharField(required=False)
    url = forms.CharField(required=False)
    key = forms.CharField(required=False, widget=forms.PasswordInput)
    # A key must not go to an address that its owner has not seen.
    depends_on = {"key": "url"}


@profile_page
def listing(request: Request, by: Actor) -> HttpResponse:
    if request.method == "POST":
        by.require_owner()
        with locked(by.profile):
            stored = _shown(_route(by, _purpose(request)))
            values = (
                {} if "remove" in request.POST else stored | RouteForm(request.POST, initial=stored).changes()
            )
            routes.save(by=by, purpose=_purpose(request), **values)
        notify(request, _("Saved."))
        return go(request, request.path)
    rows = [
        (route, RouteForm(initial=_shown(route)), routes.describe(by, route.purpose))
        for route in (_route(by, purpose) for purpose in Purpose)
    ]
    return render(request, "settings/model.html", {"routes": rows})


@profile_page
@require_POST
def try_route(request: Request, by: Actor) -> HttpResponse:
    by.require_editor()
    try:
        context: dict[str, Any] = {"reply": chat.try_route(by, _purpose(request))}
    except ModelError as error:
        context = {"failure": error.message}
    return render(request, "settings/tried.html", context)


def _route(by: Actor, purpose: str) -> Route:
    return by.profile.routes.visible_to(by.user).filter(purpose=purpose).first() or Route(purpose=purpose)


def _shown(route: Route) -> dict[str, str]:
    return {"url": route.url, "provider": route.provider, "model": route.model}


def _purpose(request: Request) -> str:
    if (purpose := request.POST.get("purpose", "")) not in Purpose.values:
        raise Invalid(
            _("Choose one of: %(values)s.") % {"values": ", ".join(Purpose.values)}, field="purpose"
        )
    return purpose
