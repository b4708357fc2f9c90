"""What the model proposed, held against what was really said."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from pydantic import BaseModel

from memories.capture import proposing
from memories.capture.proposing import Fate, NewProposal
from memories.errors import Invalid
from memories.models import Kind, Memory, Priority, Revision, State, Turn
from memories.models.actors import Actor
from memories.store import actions, succession, trigger_forms
from memories.store.history import writing
from memories.store.validation import GLOBAL_PREFIX
from memories.text import quotes, sameness
from memories.text.normalizing import fingerprint
from refine.distill import batches
from refine.llm.replies import Cues, Lines, MemoryNumber, Tags, Words, Yes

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
    paths: Lines = []
    commands: Lines = []
    guard: Yes = False
    priority: Words = ""
    replaces: MemoryNumber = None
    repeats: MemoryNumber = None


class Said(NamedTuple):
    turn: Turn
    role: str
    words: str


class Quoted(NamedTuple):
    entry: Entry | None
    # Wherever its quotes were found.
    sources: list[Said]


def trace(entries: Iterable[Entry | None], turns: Sequence[Turn]) -> list[Quoted]:
    """Looks for each entry's quotes. This is the slow part, so it needs no transaction."""
    spoken = [
        (Said(turn, message["role"], message["text"]), quotes.bare(message["text"]))
        for turn in turns
        for message in turn.messages
        if message["role"] != "tool"
    ]

    def sources(entry: Entry) -> Iterator[Said]:
        for quote in [entry.quote, *entry.more_quotes[:MOST_QUOTES]]:
            if len(sought := quotes.bare(quote)) < SHORTEST_QUOTE:
                continue
            for said, letters in spoken:
                if sought in letters and (span := quotes.locate(quote, said.words)):
                    yield said._replace(words=said.words[span[0] : span[1]][:QUOTE_CHARS])

    return [Quoted(entry, list(sources(entry)) if entry else []) for entry in entries]


def propose(
    quoted: Iterable[Quoted], turns: Sequence[Turn], known: Iterable[Memory], *, by: Actor
) -> Counter[str]:
    """Counts each entry as proposed, a repeat, or dropped. Only quotes from `turns` still count."""
    counts = Counter({"proposed": 0, "repeats": 0, "dropped": 0})
    # A person may have reviewed or erased some while the model was writing.
    related = list(by.profile.memories.filter(pk__in=[memory.pk for memory in known]))
    backed = []
    for entry, found in quoted:
        # The sort is stable, so the model's first choice among the user's own words comes first.
        sources = sorted((said for said in found if said.turn in turns), key=lambda said: said.role != "user")
        if entry and sources and (new := _proposal_from(entry, sources[0], by)):
            backed.append((new, sources))
        else:
            counts["dropped"] += 1
    for new, sources in backed:
        of_turn = [other for other, others in backed if others[0].turn == sources[0].turn]
        fate = _propose(new, sources, of_turn, related, by)
        counts["dropped" if fate == Fate.DECLINED else fate.value] += 1
    return counts


def _propose(
    new: NewProposal, sources: list[Said], of_turn: list[NewProposal], related: list[Memory], by: Actor
) -> Fate:
    try:
        with writing(by) as change:
            # A proposal that an earlier proposal was added to now stands for that proposal as well.
            rough = [
                change.update(queued, Revision.Action.REPLACED, state=State.REPLACED)
                for queued in batches.queued_by_rules([sources[0].turn])
                if queued not in related and _gives_way(queued, new, of_turn)
            ]
            fate, memory = proposing.propose(new, sources[0].turn, by=by, related=related)
            if memory:
                for queued in rough:
                    succession.give_way(change, queued, Revision.Action.REPLACED, to=memory)
    except Invalid:
        return Fate.DECLINED
    if memory:
        related.append(memory)
        if memory.state == State.PENDING:
            actions.add_cues(
                memory, tags=new.tags, cues=new.cues, paths=new.paths, commands=new.commands, by=by
            )
        for said in sources[1:MOST_QUOTES]:
            proposing.propose(
                replace(new, repeats=memory, role=said.role, quote=said.words), said.turn, by=by
            )
    return fate


def _gives_way(queued: Memory, new: NewProposal, of_turn: list[NewProposal]) -> bool:
    """A rule cannot resolve a date or see a contradiction. It stays if the model left part out."""
    is_upheld = any(
        queued in (other.replaces, other.repeats)
        or (fingerprint(other.text) == queued.fingerprint and not (other.replaces or other.repeats))
        for other in of_turn
    )
    texts = [(other.repeats or other).text for other in of_turn]
    return (
        quotes.overlap(queued.text, new.quote) and not is_upheld and sameness.is_covered(queued.text, texts)
    )


def _proposal_from(entry: Entry, said: Said, by: Actor) -> NewProposal | None:
    text, kind = entry.text, entry.kind.lower()
    if prefix := GLOBAL_PREFIX.match(text):
        text, kind = text[prefix.end() :], Kind.GLOBAL
    if kind not in (*ALWAYS_ON, Kind.GENERAL):
        kind = proposing.default_kind(said.turn)
    memories = batches.in_scope([said.turn])
    current = memories.filter(state__in=(State.ACTIVE, State.DONE, State.PENDING))
    replaces = current.filter(number=entry.replaces).first() if entry.replaces else None
    if said.role != "user" and (kind in ALWAYS_ON or (replaces and replaces.always_on)):
        return None
    triggers = trigger_forms.usable(entry.paths, entry.commands)
    return NewProposal(
        text=_about_the_user(text, entry.occasion, said, by) if kind == Kind.PERSONA and text else text,
        kind=kind,
        quote=said.words,
        role=said.role,
        tags=entry.tags,
        cues=entry.cues,
        paths=triggers["paths"],
        commands=triggers["commands"],
        guard=(entry.guard and said.role == "user" and any(triggers.values())) or None,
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
