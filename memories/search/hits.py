"""A memory that a look-up found, and what became of it."""

from dataclasses import dataclass, field
from enum import StrEnum

from memories.models import Memory
from memories.search.scoring.score import Score


class Verdict(StrEnum):
    """The values are stored in traces."""

    PICKED = "picked"
    SHORTENED = "excerpt"
    REMINDED = "reminded"
    HELD = "held"
    NO_TRIGGER = "no_trigger"
    UNRELATED = "unrelated"
    GATE = "gate"
    WEAKER = "weaker"
    SHOWN = "shown"
    DUPLICATE = "repeats"
    DISMISSED = "dismissed"
    TOPIC_FULL = "topic_full"
    COUNT = "count"
    BUDGET = "budget"
    SCOPE = "scope"
    STATE = "state"
    SENSITIVE = "sensitive"
    EXPIRED = "expired"
    MISSING = "missing"


class Via(StrEnum):
    """What of a tool call brought a memory up. The values are stored in traces."""

    PATH = "path"
    COMMAND = "command"
    PATH_IN_TEXT = "path_in_text"
    COMMAND_IN_TEXT = "command_in_text"
    ERROR = "error"


@dataclass(eq=False)
class Hit:
    number: int
    # Relevance times `boost`, which is what priority, age, kind and being done add or take.
    score: float = 0
    parts: Score = field(default_factory=Score)
    boost: float = 1
    # None while it is still in the running.
    verdict: Verdict | None = None
    # The memory that the verdict compares it with.
    other: int | None = None
    topic: int = 0
    via: Via | None = None
    # The lines of the error that it solves. An excerpt keeps what they match.
    error: str = ""
    # Set once the database has confirmed that the request may have it.
    memory: Memory = None  # type: ignore[assignment]
    # The paths in its text that the checkout no longer has, each with its new name or "".
    missing: dict[str, str] = field(default_factory=dict)
    # Set once it is picked: the memory's text, or the part of it that fits.
    text: str = ""
