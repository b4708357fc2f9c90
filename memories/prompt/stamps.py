"""Short digests of what a model was told, by which a later change shows."""

from collections.abc import Iterable

from memories.models import Memory
from memories.prompt import framing
from memories.text.normalizing import digest

# From a memory's number or a persona file's name to its stamp.
Told = dict[str, str]

WITHDRAWN = ""
_TITLE_ONLY = "title:"


def of_memory(memory: Memory) -> str:
    """Tags, cues and priority are left out: the model is never shown them."""
    return of_text(digest(memory.text, memory.title, memory.state, memory.kind, memory.always_on))


def of_memories(memories: Iterable[Memory]) -> Told:
    return {str(memory.number): of_memory(memory) for memory in memories}


def of_title(memory: Memory, title: str = "") -> str:
    """Any `title` but the plain one was drawn from deeper in the text, so that every edit may outdate it."""
    plain = framing.short_title(memory)
    return _TITLE_ONLY + (of_text(plain) if title in ("", plain) else of_memory(memory))


def is_current(stamp: str, memory: Memory) -> bool:
    return stamp.removeprefix(_TITLE_ONLY) == of_memory(memory) or stamp == of_title(memory)


def of_text(text: str) -> str:
    return digest(text)[:12] if text else WITHDRAWN


def is_title(stamp: str) -> bool:
    return stamp.startswith(_TITLE_ONLY)


def numbers_in_full(told: Told) -> set[int]:
    return {int(key) for key, stamp in told.items() if key.isdigit() and not is_title(stamp)}
