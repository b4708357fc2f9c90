"""Stores one bundle's turns."""

from collections.abc import Callable
from itertools import groupby

from django.utils.translation import gettext as _

from memories import limits
from memories.capture import turn_log
from memories.errors import Invalid
from memories.models import Conversation, RemovedTurn
from memories.places.conversations import Context
from memories.places.place import Place
from memories.text.masking import MARK
from memories.text.normalizing import storable
from memoryhub.transfer.loading.pace import batches
from memoryhub.transfer.loading.run import Run
from memoryhub.transfer.records import Bundle, ConversationRecord, TurnRecord
from memoryhub.transfer.report import Entry


def load_turns(run: Run, bundle: Bundle, entry: Entry, advance: Callable[[int], None]) -> None:
    for ref, turns in groupby(bundle.turns, key=lambda turn: turn.conversation):
        record = bundle.conversations.get(ref)
        for batch in batches(turns):
            try:
                if record is None or not record.session:
                    raise Invalid(_("The file does not describe its conversation."))
                _load(run, bundle, entry, record, batch)
            except Invalid as refusal:
                for turn in batch:
                    bundle.skip(f"{record.session if record else ref} #{turn.number}", refusal.message)
            advance(len(batch))
    if not run.dry_run:
        _load_removed(run, bundle)


def _load(
    run: Run, bundle: Bundle, entry: Entry, record: ConversationRecord, turns: list[TurnRecord]
) -> None:
    spoken = []
    for turn in turns:
        if any(message.role != "tool" and message.text.strip() for message in turn.messages):
            spoken.append(_exchange(turn))
        else:
            bundle.skip(f"{record.session} #{turn.number}", _("Nobody said anything in the turn."))
    known = run.conversations.find(record.id)
    unseen = turn_log.unseen(_context(run, record, known), spoken)
    new = [exchange for exchange in unseen if not (known and (known.pk, exchange.number) in run.turns)]
    workspaces = [] if record.workspace is None else run.workspaces.likely(record.workspace)
    if new and not (bundle.is_export or all(workspace.enabled for workspace in workspaces)):
        raise Invalid(_("Memory is switched off for its workspace."))
    entry.turns.present += len(spoken) - len(new)
    if not new:
        return
    conversation = run.conversations.ensure(record.id)
    assert conversation
    stored = turn_log.record_many(_context(run, record, conversation), new, dry_run=run.dry_run)
    masks_before = {exchange.number: turn_log.plain_text(exchange.messages).count(MARK) for exchange in new}
    entry.turns.added += len(stored)
    entry.turns.masked += sum(turn.text.count(MARK) > masks_before[turn.number] for turn in stored)
    run.report.next_steps.turns_to_distil += sum(turn.distilled_at is None for turn in stored)
    run.turns.update((conversation.pk, turn.number) for turn in stored)
    if stored and not (run.dry_run or bundle.is_export):
        last = max(turn.at for turn in stored)
        Conversation.objects.filter(pk=conversation.pk, active_at__lt=last).update(active_at=last)


def _exchange(turn: TurnRecord) -> turn_log.Exchange:
    messages = [{"role": message.role, "text": message.text} for message in turn.messages]
    names = (storable(turn.provider), storable(turn.model))
    return turn_log.Exchange(turn.number, messages, turn.at, *names, turn.distilled_at, turn.withheld)


def _context(run: Run, record: ConversationRecord, conversation: Conversation | None) -> Context:
    place = Place(session=storable(record.session), created_at=record.session_created)
    return Context(run.by, place, conversation)


def _load_removed(run: Run, bundle: Bundle) -> None:
    own = {"profile": run.by.profile, "user": run.by.user}
    for batch in batches(bundle.removed_turns):
        rows = [
            RemovedTurn(
                session=storable(turn.session)[: limits.SESSION_CHARS],
                session_created=turn.session_created,
                number=turn.number,
                **own,
            )
            for turn in batch
        ]
        with run.pace.turn():
            RemovedTurn.objects.bulk_create(rows, ignore_conflicts=True)
