"""Turning an excerpt into a memory. `store/undoing.py` takes that back."""

from collections import Counter
from collections.abc import Collection

from django.db.models import Q
from django.utils.translation import gettext as _

from memories.errors import NotFound
from memories.models import Evidence, Memory, State, Workspace
from memories.models.actors import Actor
from memories.models.memory import IN_USE
from memories.past import rereading, trust
from memories.past.excerpts import Excerpt
from memories.store import actions
from memories.store.actions import Outcome, Saved
from memories.store.history import writing

QUOTE_CHARS = 1000


def keep(name: str, keys: Collection[str], about: str, workspace: Workspace | None, *, by: Actor) -> Saved:
    """A project memory that has the excerpt's words and date, and quotes each of its turns or its commit."""
    by.require_person()
    by.require_editor()
    workspace, said = rereading.Reader(workspace, by=by).read(name, keys)
    if not said:
        raise NotFound(_("This excerpt can no longer be quoted. Reload the page."))
    excerpt = rereading.cut(name, said, about)
    with writing(by) as change:
        if memory := memory_of(excerpt, workspace, by=by):
            return Saved(memory, Outcome.EXISTS)
        # The label also keeps a message that opens with "[global]" from choosing its own scope.
        label = f"Commit {name.removeprefix('commit:')[:10]}: " if excerpt.source == "commit" else ""
        text = label + words_of(excerpt)
        saved = actions.remember(text, by=by, workspace=workspace, stated_at=excerpt.at, guard=False)
        if saved.memory.revision == change.revision:
            own = {"profile": by.profile, "user": by.user, "memory": saved.memory, "kept": True}
            quotes = (
                Evidence(
                    turn_id=trust.turn_of(each.key),
                    role=each.messages[0].role,
                    quote=each.messages[0].text[:QUOTE_CHARS],
                    said_at=each.at,
                    **own,
                )
                for each in said
            )
            Evidence.objects.bulk_create(quotes, ignore_conflicts=True)
    return saved


def memory_of(excerpt: Excerpt, workspace: Workspace | None, *, by: Actor) -> Memory | None:
    """The one that was made from all of the excerpt, however it has been edited since."""
    if excerpt.source == "commit":
        # A rebase changes a commit's id, but neither its date nor its words.
        opening = words_of(excerpt).partition("\n")[0][:100]
        same = Q(role="commit", said_at=excerpt.at, quote__startswith=opening, memory__workspace=workspace)
    else:
        same = Q(turn__in=list(map(trust.turn_of, excerpt.keys)))
    quotes = Evidence.objects.filter(same, kept=True, profile=by.profile, user=by.user)
    counts = Counter(quotes.values_list("memory", flat=True))
    whole = [pk for pk, count in counts.items() if count >= len(excerpt.keys)]
    living = Memory.objects.of(by).filter(pk__in=whole, state__in=(*IN_USE, State.DISABLED))
    return living.order_by("number").first() if whole else None


def words_of(excerpt: Excerpt) -> str:
    return "\n".join(
        f"{role.title()}: {text}" if role in ("user", "assistant") else text
        for role, text in rereading.messages_in(excerpt)
    )
