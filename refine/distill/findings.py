"""What the model proposed, held against what was really said."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from pydantic import BaseModel

from memories import proposing, quotes
from memories.actors import Actor
from memories.errors import Invalid
from memories.models import Kind, Memory, Priority, State, Turn
from memories.proposing import Fate, Find
from memories.validation import GLOBAL_PREFIX
from refine.distill import batches
from refine.replies import Cues, Lines, MemoryNumber, Tags, Words

# Fewer letters than this turn up in any conversation.
SHORTEST_QUOTE = 4
QUOTE_CHARS = 1000
MOST_QUOTES = 10
ALWAYS_ON = (Kind.GLOBAL, Kind.PERSONA)
_DATED_NOTE = re.compile(r'\d{4}-\d\d-\d\d[,，] ?(?P<occasion>[^—]*)—+ ?["“][^—]*—+ ?')


class Entry(BaseModel):
    text: Words
    kind: Words = ""
    quote: Words = ""
    more_quotes: Lines = []
    occasion: Words = ""
    tags: Tags = []
    cues: Cues = []
    priority: Words = ""
    replaces: MemoryNumber = None
    repeats: MemoryNumber = None


class Said(NamedTuple):
    turn: Turn
    role: str
    words: str


def propose(
    entries: Iterable[Entry | None], turns: Sequence[Turn], known: Iterable[Memory], *, by: Actor
) -> Counter[str]:
    """Counts each entry as proposed, a repeat, or dropped."""
    counts = Counter({"proposed": 0, "repeats": 0, "dropped": 0})
    # A person may have reviewed or erased some while the model was writing.
    related = list(by.profile.memories.filter(pk__in=[memory.pk for memory in known]))
    for entry in entries:
        fate = _propose(entry, turns, related, by) if entry else Fate.DECLINED
        counts["dropped" if fate == Fate.DECLINED else fate.value] += 1
    return counts


def _propose(entry: Entry, turns: Sequence[Turn], related: list[Memory], by: Actor) -> Fate:
    sources = [
        said for quote in [entry.quote, *entry.more_quotes[:MOST_QUOTES]] for said in _sources(quote, turns)
    ]
    # The sort is stable, so this is the model's first choice among the user's own words.
    sources.sort(key=lambda said: said.role != "user")
    if not sources or (find := _find(entry, sources[0], by)) is None:
        return Fate.DECLINED
    try:
        fate, memory = proposing.propose(find, sources[0].turn, by=by, related=related)
    except Invalid:
        return Fate.DECLINED
    if memory:
        related.append(memory)
        for said in sources[1:MOST_QUOTES]:
            proposing.propose(
                replace(find, repeats=memory, role=said.role, quote=said.words), said.turn, by=by
            )
    return fate


def _sources(quote: str, turns: Sequence[Turn]) -> Iterator[Said]:
    if len(quotes.bare(quote)) < SHORTEST_QUOTE:
        return
    for turn in turns:
        for message in turn.messages:
            if message["role"] != "tool" and (span := quotes.locate(quote, message["text"])):
                yield Said(turn, message["role"], message["text"][span[0] : span[1]][:QUOTE_CHARS])


def _find(entry: Entry, said: Said, by: Actor) -> Find | None:
    text, kind = entry.text, entry.kind.lower()
    if prefix := GLOBAL_PREFIX.match(text):
        text, kind = text[prefix.end() :], Kind.GLOBAL
    if kind not in (*ALWAYS_ON, Kind.GENERAL):
        kind = proposing.default_kind(said.turn)
    memories = batches.in_scope([said.turn])
    standing = memories.filter(state__in=(State.ACTIVE, State.DONE, State.PENDING))
    replaces = standing.filter(number=entry.replaces).first() if entry.replaces else None
    if said.role != "user" and (kind in ALWAYS_ON or (replaces and replaces.always_on)):
        return None
    return Find(
        text=_about_the_user(text, entry.occasion, said, by) if kind == Kind.PERSONA and text else text,
        kind=kind,
        quote=said.words,
        role=said.role,
        tags=entry.tags,
        cues=entry.cues,
        priority=entry.priority if entry.priority in Priority.values else Priority.MEDIUM,
        replaces=replaces,
        repeats=memories.filter(number=entry.repeats).first() if entry.repeats and not replaces else None,
    )


def _about_the_user(reading: str, occasion: str, said: Said, by: Actor) -> str:
    """A judgement of a person carries its grounds. The date and the quote are ours, not the model's."""
    if written := _DATED_NOTE.match(reading):
        occasion, reading = written["occasion"].strip(), reading[written.end() :]
    day = said.turn.at.astimezone(by.profile.zone).date()
    occasion = occasion or ("对话中" if re.search("[\u4e00-\u9fff]", reading) else "in conversation")
    return " ".join(f'{day}, {occasion} — "{said.words}" — {reading}'.split())
