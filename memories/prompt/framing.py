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
_ENTRY_START = re.compile(r"(?<=[\n\r\u2028\u2029])[ \t]{0,8}- #(?=\d)")


def contained(text: str) -> str:
    """Breaks up our own tags, and any later line that could pass for another entry. The rest is literal."""
    return _ENTRY_START.sub("  > - #", _FRAME_TAG.sub("‹", text))


def line(memory: Memory, zone: ZoneInfo, text: str | None = None) -> str:
    """One entry. Pass `text` to show a part. Select the memory's workspace with it."""
    labels = [memory.stated_at.astimezone(zone).date().isoformat()]
    if memory.workspace:
        labels.append(f"project {memory.workspace.name}")
    elif memory.kind == Kind.PERSONA:
        labels.append("about the user")
    if memory.state == State.DONE:
        labels.append("done")
    if text is None or text == memory.text:
        text = memory.text
    else:
        labels.append("shortened; memory_read has the rest")
    return contained(f"- #{memory.number} ({', '.join(labels)}) {titled(memory.title, text)}")


def bare_line(memory: Memory, title: str) -> str:
    """An entry under headings that give its project and its day."""
    done = "(done) " if memory.state == State.DONE else ""
    return contained(f"- #{memory.number} {done}{titled(title, memory.text)}")


def titled(title: str, text: str) -> str:
    return text if text.startswith(title) else f"{title}: {text}"


def short_title(memory: Memory) -> str:
    return contained(start_of(" ".join((memory.title or memory.text[: TITLE_CHARS * 4]).split())))


def start_of(words: str) -> str:
    return words if len(words) <= TITLE_CHARS else words[: TITLE_CHARS - 1] + "…"


def reminder(memory: Memory) -> str:
    """Points at a memory that stands in full in the section."""
    return f"- #{memory.number} (applies here; its text is in the system prompt) {short_title(memory)}"


def frame(lines: Iterable[str]) -> str:
    body = "\n".join(lines)
    return f"{OPENING}\n{body}\n{CLOSING}" if body else ""


def notice(text: str) -> str:
    """Word from the hub itself. It has a tag of its own because a note must not be able to imitate it."""
    return f"<memoryhub-notice>\n{text}\n</memoryhub-notice>"
