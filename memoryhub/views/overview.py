from django.http import HttpResponse
from django.shortcuts import render

from memories.actors import Actor
from memories.views.base import Request, profile_page


@profile_page
def overview(request: Request, by: Actor) -> HttpResponse:
    return render(request, "base.html")
