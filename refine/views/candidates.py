"""The part of the persona files' page that refines a draft."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_POST

from memories.errors import Forbidden, Refusal
from memories.models import Job
from memories.models.actors import Actor
from memories.text import masking
from memories.views.base import Request, numbers_in, profile_page
from refine import drafts
from refine.models import Candidate


def context(by: Actor, name: str, shown: str = "", compared: str = "") -> dict[str, Any]:
    """The versions of the member's latest draft, and how the last request for one has gone."""
    on_page = Candidate.objects.of(by).filter(file_name=name, closed=False)
    latest = on_page.select_related("job").last()
    if latest is None:
        return {"name": name}
    versions = {str(version.pk): version for version in latest.versions()}
    candidate = versions.get(shown) or next(reversed(versions.values()), None)
    job = None if latest.text else latest.job
    return {
        "name": name,
        "latest": latest,
        # Once a version is adopted and refined again, its draft is nowhere else.
        "drafts": list(dict.fromkeys(on_page.values_list("draft", flat=True))),
        "job": job if job and not job.finished else None,
        "cancelled": job and job.state == Job.State.CANCELLED,
        "setback": job and drafts.setback_of(job),
        "masked": masking.MARK in latest.draft,
        "versions": list(versions.values()),
        "compared": versions.get(compared),
        **(_checked(candidate) if candidate else {}),
    }


def _checked(candidate: Candidate) -> dict[str, Any]:
    from refine import readout
    from refine.checks import sheet

    read = sheet.read(candidate.text)
    inferred = {line.number: line.text for line in read.inferences}
    return {
        "candidate": candidate,
        "problems": readout.sentences(candidate.report),
        "tally": readout.tally(candidate.report),
        "reworded": readout.rows(candidate.report, same=False),
        "kept": readout.rows(candidate.report, same=True),
        "rows": [
            {
                "number": number,
                "text": row,
                "indent": min(len(row) - len(row.lstrip()), 6) // 2,
                "heading": number in read.headings,
                "inferred": inferred.get(number),
            }
            for number, row in enumerate(read.rows)
            if row.strip()
        ],
    }


def _panel(request: Request, shown: dict[str, Any]) -> HttpResponse:
    return render(request, "persona/refinement.html", shown)


@profile_page
@require_GET
def show(request: Request, by: Actor, name: str) -> HttpResponse:
    return _panel(request, context(by, name, request.GET.get("version", ""), request.GET.get("compare", "")))


@profile_page
@require_POST
def start(request: Request, by: Actor, name: str) -> HttpResponse:
    """Refines the editor's text or, for another version, the draft that a candidate came from."""
    draft = request.POST.get("text", "")
    for pk in numbers_in([request.POST.get("again", "")]):
        draft = get_object_or_404(Candidate.objects.of(by), pk=pk).draft
    try:
        drafts.start(draft, by=by, file_name=name)
    except Forbidden:
        raise
    except Refusal as refusal:
        return _panel(
            request, {**context(by, name), "setback": drafts.Setback(refusal.code, refusal.message)}
        )
    return _panel(request, context(by, name))


@profile_page
@require_POST
def close(request: Request, by: Actor, name: str) -> HttpResponse:
    drafts.close(name, by=by)
    return _panel(request, context(by, name))


@profile_page
@require_GET
def adopt(request: Request, by: Actor, name: str, pk: int) -> HttpResponse:
    """Only gives text to the editor. Nothing is saved."""
    candidate = get_object_or_404(Candidate.objects.of(by).written(), file_name=name, pk=pk)
    ticked = None if "bare" in request.GET else numbers_in(request.GET.getlist("inference"))
    return render(request, "persona/adopted.html", {"text": drafts.adopt(candidate, inferences=ticked)})
