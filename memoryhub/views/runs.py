"""The buttons that start distillation and the adding of cues: first the cost, then progress."""

from types import ModuleType

from django.http import HttpResponse
from django.shortcuts import render

from memories.models.actors import Actor
from memories.views.base import Request, profile_page
from refine import cues, distill, errors, routes
from refine.models import Purpose


@profile_page
def distill_panel(request: Request, by: Actor) -> HttpResponse:
    return _panel(request, by, distill, "review/distill.html")


@profile_page
def cues_panel(request: Request, by: Actor) -> HttpResponse:
    return _panel(request, by, cues, "overview/cues.html")


def _panel(request: Request, by: Actor, task: ModuleType, template: str) -> HttpResponse:
    by.require_editor()
    job = task.start(by) if request.method == "POST" else task.latest(by)
    context = {"job": job, "failure": job and errors.explain(job)}
    if job is None or job.finished:
        context |= {"estimate": task.estimate(by), "route": routes.describe(by, Purpose.DISTILL)}
    return render(request, template, context)
