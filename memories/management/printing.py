"""Memories as a terminal shows them, and as JSON for scripts."""

import json
import re
import shutil
import unicodedata
from collections.abc import Sequence
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder

from memories.models import Intent, Memory, State
from memories.models.actors import Actor
from memories.prompt.reports import describe_guard, describe_scope
from memories.store import review

LEAST_TEXT_COLUMNS = 30
# A text must not move the cursor, hide part of itself or reorder the line.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def table(memories: Sequence[Memory]) -> str:
    """A line for each, cut to the terminal's width."""
    rows = [
        (f"#{each.number}", _status(each), _line(each.workspace.name) if each.workspace else each.kind)
        for each in memories
    ]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    room = max(shutil.get_terminal_size((200, 0)).columns - sum(widths) - 7, LEAST_TEXT_COLUMNS)
    lines = []
    for row, memory in zip(rows, memories, strict=True):
        cells = (cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True))
        lines.append("  ".join([*cells, _cut(_line(memory.text[: room * 4]), room)]))
    return "\n".join(lines)


def in_full(memory: Memory, by: Actor) -> str:
    zone, effect = by.profile.zone, review.effect_of(memory) if memory.state == State.PENDING else None
    quote = memory.evidence.visible_to(by.user).last()
    facts = {
        "Title": memory.title,
        "Applies": describe_scope(effect.result if effect else memory),
        "Stated": f"{memory.stated_at.astimezone(zone).date()}, source: {memory.source}",
        "Priority": memory.priority,
        "Expires": memory.expires_at.astimezone(zone).date().isoformat() if memory.expires_at else "",
        **{name.title(): ", ".join(getattr(memory, name)) for name in ("tags", "cues", "paths", "commands")},
        "Guard": describe_guard(memory) if memory.guard else "",
        "Changes": ", ".join(memory.amendment) if effect and memory.intent == Intent.EDIT else "",
        "Target": f"#{effect.target.number} {effect.target.text}" if effect and effect.target else "",
        "Quote": quote.quote if quote else "",
    }
    lines = [f"  {name + ':':<9} {_line(value)}" for name, value in facts.items() if value]
    return "\n".join([f"#{memory.number}  {_status(memory)}", inert(memory.text), *lines])


def as_json(value: Any) -> str:
    """A memory anywhere in it gets the API's fields, and those of a proposal."""
    return json.dumps(value, cls=_Encoder)


class _Encoder(DjangoJSONEncoder):
    def default(self, o: Any) -> Any:
        # Only now, since pydantic would slow every command.
        from memories.api.schemas import memory_out

        if not isinstance(o, Memory):
            return super().default(o)
        return memory_out(o) | {"intent": o.intent, "target": o.target and o.target.number}


def _status(memory: Memory) -> str:
    """For a proposal, what accepting it would do."""
    status = "expired" if memory.in_use and memory.expired else memory.state
    if memory.state == State.PENDING:
        effect = review.effect_of(memory)
        verb = memory.intent if effect.displaces else "add beside"
        status = f"{verb} #{effect.target.number}?" if effect.target else "add?"
    return ", ".join([status, *(name for name in ("pinned", "guard", "sensitive") if getattr(memory, name))])


def inert(text: str) -> str:
    """Without what a terminal would obey."""
    return _CONTROL.sub("\ufffd", text)


def _line(text: str) -> str:
    return inert(" ".join(text.split()))


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


def _cut(text: str, columns: int) -> str:
    if _width(text) <= columns:
        return text
    text = text[:columns]
    while _width(text) >= columns:
        text = text[:-1]
    return text + "…"
