"""One tool call's recall, from the request to the record: guards before the call, and memories after it."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache

from memories.models import Memory, Recall
from memories.models.actors import Actor
from memories.past.reach import Listener
from memories.places import conversations
from memories.places.place import Place
from memories.prompt import notices
from memories.prompt.loaded import NOTHING, Loaded
from memories.prompt.notices import Notices
from memories.recall import errors, ledger, traces
from memories.recall.for_message import KEPT_MESSAGE_CHARS, Preview, Recalled, record, worded
from memories.recall.tool_call import ToolCall
from memories.search.hits import Hit, Verdict
from memories.text.masking import masked_start


def recall(
    call: ToolCall,
    place: Place,
    *,
    by: Actor,
    shown: Collection[str] | None = None,
    section_id: str = "",
    loaded: Loaded = NOTHING,
    turn_number: int | None = None,
    listener: Listener | None = None,
    preview: Preview | None = None,
    message: str = "",
) -> Recalled:
    """`shown`, `section_id` and `loaded` say what is in the model's context.

    A preview writes nothing, and has no conversation to tell it the `message` that led to the call.
    """
    # These load numpy, which would slow every command.
    from memories.recall import budget, outdated, past_work, selection, triggers

    if not by.profile.enabled:
        return Recalled()
    context = preview.context if preview else conversations.find(place, by=by)
    if not context.enabled:
        return Recalled()
    scope, news, about = context.scope, Notices(), preview.about if preview else ()
    touched = triggers.touched_by(call, context)
    quoted = past_work.Quoted()

    @cache
    def read_ledger() -> ledger.Known:
        if preview:
            return ledger.at_start(preview.prompt)
        return ledger.read(context, section_id=section_id, shown=shown, loaded=loaded)

    def has(memory: Memory) -> bool:
        return read_ledger().has(memory)

    if call.output is None:
        # A guard holds whatever the model has been shown, and whatever the budget.
        hits = picks = triggers.guards(touched, scope)
        for hit in hits:
            hit.text, hit.verdict = hit.memory.text, Verdict.HELD
    else:
        # Match. Most calls end here.
        solving = errors.solutions(call.output, failed=call.failed, scope=scope, command=call.command)
        hits = _merged([*solving, *triggers.matches(touched, scope)])
        paths = [file.path for file in touched.files if not file.path.endswith("/")]
        if paths and preview:
            quoted = past_work.previewed(
                message, context, preview.listener, has=has, paths=paths, call=_described(call)
            )
        elif paths:
            quoted = past_work.for_files(
                paths, _described(call), context, listener or Listener(), shown=shown, has=has
            )
        if all(hit.verdict for hit in hits) and not (preview or quoted.text):
            return Recalled()

        # Gather what the model has already, and what has changed since.
        known = read_ledger()
        if not preview:
            news = notices.since(known.told, known.prompt, context, loaded)
            known.hear(news.told)

        # Select.
        picks = selection.select_for_step(hits, _described(call), scope, budget.for_step(by.profile), known)
        outdated.remark_on(picks, context, known.told, news)

    # Word.
    trace = {
        "mode": traces.Mode.STEP.value,
        "entries": traces.entries(hits, about, absent=Verdict.NO_TRIGGER),
    }
    recalled = worded(picks, news, by, trace)
    recalled.quote(quoted)

    # Record.
    if recalled.text and not preview:
        row = Recall(by_step=True, held=recalled.hold, turn_number=turn_number, message=_described(call))
        record(row, recalled, news, context)
    return recalled


def previewed(call: ToolCall, preview: Preview, message: str = "") -> Recalled:
    """What would come with the call's result or, if it has none yet, the guards that would hold it."""
    place, by = preview.context.place, preview.context.by
    found = recall(call, place, by=by, preview=preview, message=message)
    if call.output is None and not found.hold:
        return recall(replace(call, output=""), place, by=by, preview=preview, message=message)
    return found


def _merged(hits: list[Hit]) -> list[Hit]:
    """Each memory once. A near miss gives way to a match."""
    first: dict[int, Hit] = {}
    for hit in sorted(hits, key=lambda hit: hit.verdict is not None):
        first.setdefault(hit.number, hit)
    return list(first.values())


def _described(call: ToolCall) -> str:
    """What is kept of a call, and what “Not helpful” goes by. Its output is never part of it."""
    return masked_start(call.command or "\n".join(call.paths or call.writes), KEPT_MESSAGE_CHARS) or "…"
