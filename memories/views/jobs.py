from django.http import HttpResponse
from django.shortcuts import render
from django_htmx.http import trigger_client_event

from memories import jobs
from memories.models.actors import Actor
from memories.views.base import Request, profile_page
from memories.views.lookups import found


@profile_page
def progress(request: Request, by: Actor, pk: int) -> HttpResponse:
    """GET shows how far a job has come, and POST cancels it."""
    job = found(by.profile.jobs.visible_to(by.user), pk=pk)
    if request.method == "POST":
        jobs.cancel(job, by=by)
        job.refresh_from_db()
    response = render(request, "parts/job.html", {"job": job})
    return trigger_client_event(response, "job-finished") if job.finished else response
