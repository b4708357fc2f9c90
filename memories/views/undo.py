from django.http import HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from memories.models.actors import Actor
from memories.store import undoing
from memories.views.base import Request, changed, notify, numbers_in, profile_page


@profile_page
@require_POST
def undo(request: Request, by: Actor) -> HttpResponse:
    undoing.undo(numbers_in(request.POST.get("revisions", "").split()), by=by)
    notify(request, _("Undone."))
    return changed(request)
