from django.http import HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import reswap, trigger_client_event

from memories import undoing
from memories.actors import Actor
from memories.views.base import Request, go, notify, numbers_in, page_url, profile_page


@profile_page
@require_POST
def undo(request: Request, by: Actor) -> HttpResponse:
    undoing.undo(numbers_in(request.POST.get("revisions", "").split()), by=by)
    notify(request, _("Undone."))
    if not request.htmx:
        return go(request, page_url(by, "memories"))
    # Lists reload themselves on this event, and keep any edit that is open.
    return trigger_client_event(reswap(HttpResponse(), "none"), "memories-changed")
