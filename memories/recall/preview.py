"""A preview in plain words, for the command line."""

from typing import Any

from memories.errors import Invalid
from memories.places.conversations import Context
from memories.prompt import section
from memories.recall import for_step, traces
from memories.recall.for_message import Preview
from memories.recall.tool_call import ToolCall


def explained(message: str | None, call: ToolCall, context: Context, *, about: list[int]) -> dict[str, Any]:
    if (message is None) == call.is_empty:
        raise Invalid("Give either a message, or a tool call's path, command or output.", field="message")
    if not context.enabled:
        return {"text": "", "explanation": ["Memory is switched off here."]}
    preview = Preview(context, section.compose(context.scope), about)
    found = for_step.previewed(call, preview) if message is None else preview.of(message)
    return {"text": found.text, "explanation": traces.explain(found.trace)}
