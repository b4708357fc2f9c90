"""A preview in plain words, for the command line."""

from typing import Any

from memories.errors import Invalid
from memories.models import Section
from memories.places.conversations import Context
from memories.prompt import section
from memories.recall import for_step, traces
from memories.recall.for_message import Preview, Recalled
from memories.recall.tool_call import ToolCall
from memories.search.hits import Verdict


def explained(message: str | None, call: ToolCall, context: Context, *, about: list[int]) -> dict[str, Any]:
    if (message is None) == call.is_empty:
        raise Invalid("Give either a message, or a tool call's path, command or output.", field="message")
    if not context.enabled:
        return {"text": "", "in_section": [], "explanation": ["Memory is switched off here."]}
    preview = Preview(context, section.compose(context.scope), about)
    found = for_step.previewed(call, preview) if message is None else preview.of(message)
    return {
        "text": found.text,
        "in_section": in_section(found, preview.prompt),
        "explanation": traces.explain(found.trace),
    }


def in_section(found: Recalled, prompt: Section) -> list[str]:
    """The lines of the section that match, and that a recall therefore passes over."""
    shown = {entry["number"] for entry in found.trace.get("entries", ()) if entry["verdict"] == Verdict.SHOWN}
    return [
        line for number, *_, line in prompt.parts["always_on"] + prompt.parts["project"] if number in shown
    ]
