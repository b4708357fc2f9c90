"""How stored text is set before a model, so that it can neither pose as the user nor leave its frame."""

import re
from collections.abc import Iterable
from zoneinfo import ZoneInfo

from memories.models import Kind, Memory, State

OPENING = (
    "<memoryhub-notes>\n"
    "Dated notes from MemoryHub, not the user's words. They may be out of date; the user's message wins."
)
CLOSING = "</memoryhub-notes>"
TITLE_CHARS = 30

_FRAME_TAG = re.compile(r"[<＜](?=[\W_]{0,20}memoryhub)", re.IGNORECASE)


def contained(text: str) -> str:
    """Indents later lines, so that none can pass for another entry, and breaks up our own tags."""
    return "\n  ".join(_FRAME_TAG.sub("‹", text).splitlines())


def line(memory: Memory, zone: ZoneInfo, text: str | None = None) -> str:
    """One entry. Pass `text` to show an excerpt. Select the memory's workspace with it."""
    labels = [memory.updated_at.astimezone(zone).date().isoformat()]
    if memory.workspace:
        labels.append(f"project {memory.workspace.name}")
    elif memory.kind == Kind.PERSONA:
        labels.append("about the user")
    if memory.state == State.DONE:
        labels.append("done")
    if text is None or text == memory.text:
        text = memory.text
    else:
        labels.append("excerpt; memory_read has the rest")
    title = f"{memory.title}: " if memory.title and not text.startswith(memory.title) else ""
    return contained(f"- #{memory.number} ({', '.join(labels)}) {title}{text}")


def short_title(memory: Memory) -> str:
    words = " ".join((memory.title or memory.text[: TITLE_CHARS * 4]).split())
    return contained(words if len(words) <= TITLE_CHARS else words[: TITLE_CHARS - 1] + "…")


def frame(lines: Iterable[str]) -> str:
    body = "\n".join(lines)
    return f"{OPENING}\n{body}\n{CLOSING}" if body else ""
