"""Shares a recall's room among the memories picked. The frame around them counts too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from zoneinfo import ZoneInfo

from memories.models import Memory, Profile
from memories.prompt import framing
from memories.search.scoring.likeness import best_part
from memories.search.scoring.terms import Terms
from memories.text.sizes import byte_size

SHORTEST_PART, LONGEST_PART = 60, 800


class Wish(NamedTuple):
    memory: Memory
    # What a shortened text should show.
    wanted: Terms
    # Whether it is its topic's best, which is sure of a share.
    leads: bool


@dataclass(frozen=True)
class Budget:
    memories: int
    per_topic: int
    size: int
    measure: Callable[[str], int]
    zone: ZoneInfo

    def share(self, wishes: Sequence[Wish]) -> list[str]:
        """For each wish, in order: its text, a part of it, or "" if there is no room."""
        room = self.size - self.measure(f"{framing.OPENING}\n{framing.CLOSING}")
        costs = [self._cost(wish.memory, wish.memory.text) for wish in wishes]
        fair = room // max(sum(wish.leads for wish in wishes), 1)
        texts = []
        for position, wish in enumerate(wishes):
            later = list(zip(wishes[position + 1 :], costs[position + 1 :], strict=True))
            own = room - sum(min(cost, fair) for other, cost in later if other.leads)
            text = wish.memory.text
            if costs[position] > own:
                waiting = sum(cost for other, cost in later if not other.leads)
                text = self._shortened(wish, own - min(waiting, own // 2)) or self._shortened(wish, own)
            room -= self._cost(wish.memory, text) if text else 0
            texts.append(text)
        return texts

    def _cost(self, memory: Memory, text: str) -> int:
        return self.measure(framing.line(memory, self.zone, text)) + 1

    def _shortened(self, wish: Wish, room: int) -> str:
        labels = self._cost(wish.memory, "")
        chars = min(room - labels, LONGEST_PART, len(wish.memory.text) - 1)
        while chars >= SHORTEST_PART:
            text = best_part(wish.memory.text, wish.wanted, chars)
            cost = self._cost(wish.memory, text)
            if cost <= room:
                return text
            chars = min(chars * (room - labels) // max(cost - labels, 1), chars * 9 // 10)
        return ""


def of(profile: Profile, *, wide: bool) -> Budget:
    if wide:
        most = profile.explicit_recall_memories
        return Budget(most, most, profile.explicit_recall_bytes, byte_size, profile.zone)
    return Budget(profile.recall_memories, profile.recall_per_topic, profile.recall_chars, len, profile.zone)


def for_step(profile: Profile) -> Budget:
    """A tool call counts as one topic of a message."""
    return replace(of(profile, wide=False), memories=min(profile.recall_per_topic, profile.recall_memories))
