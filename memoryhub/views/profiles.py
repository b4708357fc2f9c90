from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from memories.errors import Invalid
from memories.models.actors import Actor
from memories.store import profiles
from memories.text.normalizing import storable
from memories.views.base import Request, go, memberships_of, notify, page_url, profile_page, signed_in


@signed_in
def home(request: Request) -> HttpResponse:
    own = [membership.profile for membership in memberships_of(request.user)]
    if not own:
        return redirect("new-profile")
    return redirect("overview", max(own, key=lambda profile: profile.is_default).name)


@signed_in
def create(request: Request) -> HttpResponse:
    if request.method == "POST":
        profile = profiles.create(request.POST.get("name", ""), owner=request.user)
        return go(request, reverse("overview", args=[profile.name]))
    return render(request, "settings/new_profile.html", {"is_member": request.user.memberships.exists()})


@profile_page
def rename(request: Request, by: Actor) -> HttpResponse:
    if request.method != "POST":
        return render(request, "settings/profile.html")
    profiles.configure(by=by, name=storable(request.POST.get("name", "")).strip())
    notify(request, _("Saved."))
    return go(request, page_url(by, "profile"))


@profile_page
@require_POST
def delete(request: Request, by: Actor) -> HttpResponse:
    by.require_owner()
    if request.POST.get("confirmation", "").strip() != by.profile.name:
        raise Invalid(_("Type the profile's name exactly."), field="confirmation")
    profiles.delete(by=by)
    notify(request, _("The profile %(name)s is deleted.") % {"name": by.profile.name})
    return go(request, reverse("home"))
