"""“Not helpful”: a member's word that a memory should not have come up."""

from django.utils.translation import gettext as _

from memories.errors import NotFound
from memories.models import Dismissal, Memory, Recall
from memories.models.actors import Actor
from memories.store.history import locked


def dismiss(recall: Recall, memory: Memory, *, by: Actor) -> Dismissal:
    """Marks a recall as unhelpful: the memory stops coming up for this member's messages like that one."""
    by.require_person()
    own = (recall.profile_id, recall.user_id) == (by.profile.pk, by.user.pk)
    if not own or not recall.message or not recall.memories.contains(memory):
        raise NotFound(_("This recall did not bring up that memory."))
    with locked(by.profile):
        return by.profile.dismissals.get_or_create(user=by.user, memory=memory, message=recall.message)[0]


def undismiss(recall: Recall, memory: Memory, *, by: Actor) -> None:
    by.require_person()
    by.profile.dismissals.filter(user=by.user, memory=memory, message=recall.message).delete()
