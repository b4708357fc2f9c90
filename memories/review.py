"""A person's decision on a proposal."""

from typing import Any

from django.utils.translation import gettext as _

from memories import twins
from memories.actions import copy_evidence, edit, revise
from memories.actors import Actor
from memories.errors import Conflict
from memories.history import Change, from_snapshot, snapshot, writing
from memories.models import Intent, Memory, Revision, State

Action = Revision.Action


def approve(proposal: Memory, /, *, by: Actor, keep_both: bool = False, **changes: Any) -> Memory:
    """Accepts a proposal, with the reviewer's own changes if any, and returns the memory that results.

    `keep_both` accepts a replacement without retiring its target.
    """
    by.require_person()
    with writing(by) as change:
        proposal = _still_pending(change, proposal)
        if changes:
            proposal = edit(proposal, by=by, **changes).memory
        if proposal.is_amendment:
            return _amend(change, proposal)
        target = proposal.target
        if proposal.intent == Intent.REPLACE and target and not keep_both:
            _retire_with_successors(change, target)
        twin = twins.find(proposal, by=by)
        if twin and twin.in_effect:
            return _absorb(change, proposal, into=twin)
        return change.update(proposal, Action.APPROVED, state=State.ACTIVE)


def reject(proposal: Memory, *, by: Actor) -> Memory:
    by.require_person()
    with writing(by) as change:
        return change.update(_still_pending(change, proposal), Action.REJECTED, state=State.REJECTED)


def count_waiting(by: Actor) -> int:
    return Memory.objects.of(by).pending().count()


def _still_pending(change: Change, proposal: Memory) -> Memory:
    proposal = change.reload(proposal)
    if proposal.state != State.PENDING:
        message = _("#%(number)d has already been reviewed.")
        raise Conflict(message % {"number": proposal.number}, code="already_reviewed")
    return proposal


def _retire_with_successors(change: Change, target: Memory) -> None:
    """If another proposal replaced the target first, that one is now the outdated value."""
    outdated, seen = [target], {target.pk}
    for memory in outdated:
        if memory.in_use:
            change.update(change.reload(memory), Action.REPLACED, state=State.REPLACED)
        elif memory.state == State.REPLACED:
            successors = memory.proposals.open_to(change.by.user).filter(intent=Intent.REPLACE)
            found = list(successors.exclude(pk__in=seen))
            seen |= {successor.pk for successor in found}
            outdated += found


def _amend(change: Change, proposal: Memory) -> Memory:
    if proposal.target is None:
        raise Conflict(_("The memory that this would change no longer exists."))
    target = change.reload(proposal.target)
    # The proposal's own fields hold whatever the reviewer has changed since it was made.
    first = proposal.revisions.last()
    proposed, now = first.after if first else snapshot(proposal), snapshot(proposal)
    # The reviewer saw the target's wording as it was then. Anything else must not slip through with it.
    reworded = any(
        getattr(target, name) != proposed[name] for name in {"text", "title"} - proposal.amendment.keys()
    )
    if reworded or not target.in_use:
        message = _("#%(number)d has changed since this was proposed. Reject the proposal.")
        raise Conflict(message % {"number": target.number})
    reviewed = {name: value for name, value in now.items() if name != "state" and value != proposed[name]}
    values = from_snapshot(proposal.amendment | reviewed)
    if "workspace_id" in values:
        values["workspace_id"] = proposal.workspace_id
    revise(change, target, Action.APPROVED, **values)
    return _absorb(change, proposal, into=target)


def _absorb(change: Change, proposal: Memory, *, into: Memory) -> Memory:
    copy_evidence(proposal, to=into)
    change.update(proposal, Action.APPROVED, state=State.REPLACED)
    return into
