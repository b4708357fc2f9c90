from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from memories import profiles
from memories.views.base import Request, go, memberships_of, signed_in


@signed_in
def home(request: Request) -> HttpResponse:
    names = [membership.profile.name for membership in memberships_of(request.user)]
    if not names:
        return redirect("new-profile")
    return redirect("overview", profiles.DEFAULT if profiles.DEFAULT in names else names[0])


@signed_in
def create(request: Request) -> HttpResponse:
    if request.method == "POST":
        profile = profiles.create(request.POST.get("name", ""), owner=request.user)
        return go(request, reverse("overview", args=[profile.name]))
    return render(request, "settings/new_profile.html", {"is_member": request.user.memberships.exists()})
