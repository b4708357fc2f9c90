"""Which words a person wrote, imported or accepted. Only those stand in full in the section."""

from collections.abc import Iterable

from django.db.models import Q

from memories.models import Memory, Revision, Source, State
from memories.store.history import in_batches

Action = Revision.Action
_FIELDS = ("text", "title")


def vouched(memories: Iterable[Memory]) -> dict[Memory, str]:
    """Those whose text a person stands behind, each with its title unless that is the agent's."""
    by_pk = {memory.pk: memory for memory in memories}
    # A memory's source tells neither that it was accepted nor who gave it its title.
    edits = Q(source=Source.AGENT) | Q(source=Source.USER, action__in=(Action.EDITED, Action.REVERTED))
    history = Revision.objects.filter(edits | Q(action=Action.ACCEPTED), before__isnull=False)
    by_people, by_agent = set(), set()
    for batch in in_batches(Memory.objects.values("pk"), list(by_pk)):
        rows = history.filter(memory__in=batch).order_by("number", "pk")
        for pk, action, source, before, after in rows.values_list(
            "memory", "action", "source", "before", "after"
        ):
            wording = {(pk, name, after[name]) for name in _FIELDS}
            changed = wording - {(pk, name, before[name]) for name in _FIELDS if before}
            sources = (before or after).get("source"), after.get("source")
            if action == Action.ACCEPTED:
                by_people |= wording
            elif not changed and sources == (Source.AGENT, Source.USER):
                # A person has saved the same text again, which says nothing of its title.
                by_people.add((pk, "text", after["text"]))
                by_agent.add((pk, "title", after["title"]))
            elif action == Action.REVERTED:
                undone = not changed and sources == (Source.USER, Source.AGENT)
                by_people -= wording if undone or after["state"] == State.PENDING else set()
            elif source == Source.AGENT:
                by_agent |= changed
            else:
                by_people |= changed
    by_agent |= {(pk, "text", memory.text) for pk, memory in by_pk.items() if memory.source == Source.AGENT}
    unreviewed = by_agent - by_people
    return {
        memory: "" if (pk, "title", memory.title) in unreviewed else memory.title
        for pk, memory in by_pk.items()
        if memory.always_on or (pk, "text", memory.text) not in unreviewed
    }
