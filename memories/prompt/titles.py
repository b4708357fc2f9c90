"""Short titles that tell memories apart, though imported ones begin with the same headings."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence

from memories.models import Memory
from memories.prompt import framing
from memories.prompt.framing import TITLE_CHARS

HEAD_CHARS = 14
# How much a title shows from the point where its text parts from all others.
OWN_CHARS = 16
# How far back from there it looks for the start of the clause, or else of the word.
BACK_CHARS = 20
_STARTS = (re.compile(r"[:.,;>|] |[：。，；]"), re.compile(r" |(?<=[^\x00-\x7f])(?=.{4}\Z)"))


def distinct(memories: Sequence[Memory], *, beside: Sequence[Memory] = ()) -> Iterator[tuple[Memory, str]]:
    """Each with its title, which also tells it from those `beside` it. Made only as they are asked for."""
    everyone = [*memories, *beside]
    given = Counter(memory.title for memory in everyone)
    texts = {memory: _words(memory, title_is_enough=given[memory.title] == 1) for memory in everyone}
    ordered = sorted(set(texts.values()))
    places = {text: place for place, text in enumerate(ordered)}
    taken = set()
    for memory in memories:
        text = texts[memory]
        place = places[text]
        neighbours = ordered[max(place - 1, 0) : place] + ordered[place + 1 : place + 2]
        title = _shortened(text, [max(_forks(text, neighbours), default=0)])
        if title in taken:
            title = _shortened(text, _forks(text, ordered))
        taken.add(title)
        yield memory, framing.contained(title)


def _words(memory: Memory, *, title_is_enough: bool) -> str:
    if memory.title and title_is_enough:
        return " ".join(memory.title.split())
    return " ".join(framing.titled(memory.title, memory.text).split())


def _forks(text: str, others: list[str]) -> list[int]:
    """The lengths of the starts that it shares with them."""

    def shared(other: str) -> int:
        return bisect_left(range(1, len(text) + 1), True, key=lambda size: not other.startswith(text[:size]))

    return sorted({shared(other) for other in others if other != text})


def _shortened(text: str, forks: list[int]) -> str:
    """Its start, and the words at each point where it parts from another text."""
    if max(forks, default=0) + OWN_CHARS <= TITLE_CHARS:
        return framing.start_of(text)
    title, done = text[:HEAD_CHARS], HEAD_CHARS
    for fork in forks:
        start = max(_start_before(text, fork), done)
        end = max(fork + OWN_CHARS, start + TITLE_CHARS if fork == forks[-1] else start)
        title, done = title + ("…" if start > done else "") + text[start:end], end
    return title + ("…" if done < len(text) else "")


def _start_before(text: str, fork: int) -> int:
    earliest = max(fork - BACK_CHARS, 0)
    for pattern in _STARTS:
        if ends := [found.end() for found in pattern.finditer(text, earliest, fork)]:
            return ends[-1]
    return earliest
