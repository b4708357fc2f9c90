"""“Not helpful”: a member's word that a memory or an excerpt should not have come up."""

from django.db.models import Q, QuerySet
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


def dismiss_excerpt(recall: Recall, name: str, *, by: Actor) -> None:
    """The same for each of an excerpt's turns, or for its commit."""
    by.require_person()
    turns, commits = _quoted(recall, name, by)
    if not (recall.message and (turns or commits)):
        raise NotFound(_("This recall did not bring up that excerpt."))
    with locked(by.profile):
        for turn in by.profile.turns.filter(pk__in=turns).only("pk"):
            by.profile.dismissals.get_or_create(user=by.user, turn=turn, message=recall.message)
        for commit in commits:
            by.profile.dismissals.get_or_create(user=by.user, commit=commit, message=recall.message)


def undismiss_excerpt(recall: Recall, name: str, *, by: Actor) -> None:
    by.require_person()
    marks_on(recall, name, by=by).delete()


def marks_on(recall: Recall, name: str, *, by: Actor) -> QuerySet[Dismissal]:
    turns, commits = _quoted(recall, name, by)
    marked = Q(turn__in=turns) | Q(commit__in=commits)
    return by.profile.dismissals.filter(marked, user=by.user, message=recall.message)


def _quoted(recall: Recall, name: str, by: Actor) -> tuple[list[int], list[str]]:
    """The turns and the commits of one of the member's own excerpts."""
    # It loads numpy, which would slow every command.
    from memories.past.trust import turn_of

    own = (recall.profile_id, recall.user_id) == (by.profile.pk, by.user.pk)
    keys = [key for each in recall.excerpts if own and each["id"] == name for key in each["keys"]]
    return list(filter(None, map(turn_of, keys))), [key for key in keys if not turn_of(key)]
