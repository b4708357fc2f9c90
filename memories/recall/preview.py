"""A preview in plain words, for the command line."""

from typing import Any

from memories.errors import Invalid
from memories.models import Section
from memories.models.actors import Actor
from memories.past.reach import Listener
from memories.places.conversations import Context
from memories.prompt import section
from memories.recall import for_step, traces
from memories.recall.for_message import Preview, Recalled
from memories.recall.tool_call import ToolCall
from memories.search.hits import Verdict

LATEST_TURNS = 500


def explained(
    message: str | None, call: ToolCall, context: Context, *, about: list[int], provider: str
) -> dict[str, Any]:
    if message is None and call.is_empty:
        raise Invalid("Give a message, or a tool call's path, command or output.", field="message")
    if not context.enabled:
        return {"text": "", "excerpts": [], "in_section": [], "explanation": ["Memory is switched off here."]}
    preview = Preview(context, section.compose(context.scope), about, Listener(provider))
    found = preview.of(message or "") if call.is_empty else for_step.previewed(call, preview, message or "")
    return {
        "text": found.text,
        "excerpts": [each.as_json() for each in found.quoted.excerpts] if found.quoted else [],
        "in_section": in_section(found, preview.prompt),
        "explanation": traces.explain(found.trace),
    }


def in_section(found: Recalled, prompt: Section) -> list[str]:
    """The lines of the section that match, and that a recall therefore passes over."""
    shown = {entry["number"] for entry in found.trace.get("entries", ()) if entry["verdict"] == Verdict.SHOWN}
    return [
        line for number, *_, line in prompt.parts["always_on"] + prompt.parts["project"] if number in shown
    ]


def providers(by: Actor) -> list[str]:
    """Those that the member's latest turns went to, the current one first."""
    latest = by.profile.turns.filter(user=by.user).order_by("-at", "-pk")[:LATEST_TURNS]
    return list(dict.fromkeys(latest.values_list("provider", flat=True))) or [""]
