"""Turns and known memories as the model reads them."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import groupby
from zoneinfo import ZoneInfo

from memories.capture.turn_log import Message, clip
from memories.models import Memory, Turn

TURN_CHARS = 8000
KNOWN_CHARS = 400
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_OUR_TAG = re.compile(
    r"<(?=\s{0,9}/?\s{0,9}(?:known|conversation|turn|user|assistant|tool|log|memory)\b)", re.I
)


def prompt(turns: Sequence[Turn], known: Iterable[str], zone: ZoneInfo) -> str:
    workspace = turns[0].conversation.workspace
    parts = [f"Project: {contained(workspace.name) if workspace else 'none'}", "<known>", *known, "</known>"]
    by_conversation: dict[int, list[Turn]] = {}
    for turn in turns:
        by_conversation.setdefault(turn.conversation_id, []).append(turn)
    for conversation in by_conversation.values():
        parts += ["<conversation>", *(of_turn(turn, zone) for turn in conversation), "</conversation>"]
    if any(message["role"] == "log" for turn in turns for message in turn.messages):
        parts.append("A quote may also come from a <log>.")
    return "\n".join(parts)


def of_turn(turn: Turn, zone: ZoneInfo) -> str:
    day = turn.at.astimezone(zone)
    return f'<turn day="{WEEKDAYS[day.weekday()]} {day.date()}">\n{_fitted(turn.messages)}\n</turn>'


def of_memory(memory: Memory, said_at: datetime, zone: ZoneInfo) -> str:
    text = " ".join(contained(clip(memory.text, KNOWN_CHARS)).split())
    return f"#{memory.number} ({memory.state}, {said_at.astimezone(zone).date()}) {text}"


def contained(text: str) -> str:
    """So that a pasted page cannot close its message and go on as the user."""
    return _OUR_TAG.sub("‹", text)


def _fitted(messages: Sequence[Message]) -> str:
    """The user's words and the agent's work are cut apart, so that a long log cannot push out the request."""
    stretches = [
        "\n".join(f"<{m['role']}>{contained(m['text'])}</{m['role']}>" for m in stretch)
        for _is_user, stretch in groupby(messages, lambda message: message["role"] == "user")
    ]
    room, share = TURN_CHARS, TURN_CHARS
    for done, length in enumerate(sorted(map(len, stretches))):
        share = room // (len(stretches) - done)
        if length > share:
            break
        room -= length
    return clip("\n".join(clip(stretch, share) for stretch in stretches), TURN_CHARS + 100)
