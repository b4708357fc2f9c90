"""The words that an excerpt may hold. Whatever an index proposes is fetched through here."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from memories.capture import retractions, turn_log
from memories.db.prepared import prepared
from memories.models import Evidence, Memory, State, Tombstone, Turn
from memories.past.commits import Commit
from memories.past.reach import Reach
from memories.past.turn_index import SPEAKERS
from memories.text import marks, sentences
from memories.text.echoes import Share, Sought, size_of, substance
from memories.text.masking import mask
from memories.text.normalizing import fingerprint, has_words

GAP = "[…]"
# Of a longer message only the ends are read.
MESSAGE_CHARS = 20_000
WITHDRAWN = (State.REJECTED, State.REPLACED, State.TRASHED)

# Commit messages are wrapped, so there a sentence goes on over the end of a line.
_WRAPPED_END = re.compile(r"\n\s*\n|[。！？]+|[.!?](?=\s)")
_CLAUSE_END = re.compile(r"[:：,，;；]|\bthat\s")


class Message(NamedTuple):
    # "user", "assistant" or "commit".
    role: str
    text: str


class Said(NamedTuple):
    """A turn or a commit, less what may not be repeated."""

    # Names it in the ledger. A commit keeps its key through a rebase.
    key: str
    number: int
    at: datetime
    messages: list[Message]

    @property
    def text(self) -> str:
        return "\n".join(message.text for message in self.messages)


def turns(reach: Reach, conversation_id: int, first: int, last: int) -> list[Said]:
    """Those with these numbers that the request may have, in order."""
    if reach.workspace is None:
        return []
    # The turn after the last may take it back.
    rows = _turns(reach.profile.pk, reach.user.pk, reach.workspace.pk, conversation_id, first, last + 1)
    if not rows:
        return []
    barred = _barred(reach.profile.uid, reach.profile.pk, reach.profile.revision)
    withheld = _withheld(rows)
    withdrawn = set(_evidence_of_withdrawn([row.pk for row in rows]))
    sought = _off_the_record({row.number: _by_user(row) for row in (*_withheld_in(conversation_id), *rows)})
    found = []
    for row in rows:
        if row.number > last or row.number in withheld or row.pk in withdrawn:
            continue
        if reach.provider not in (None, row.provider) or (conversation_id, row.number) in barred.sources:
            continue
        if barred.erased and marks.of_text(turn_log.plain_text(row.messages)) in barred.erased:
            continue
        spoken = [Message(each["role"], each["text"]) for each in row.messages if each["role"] in SPEAKERS]
        if messages := _permitted(spoken, barred, sought):
            found.append(Said(f"t{row.pk}", row.number, row.at, messages))
    return found


def commit(reach: Reach, found: Commit) -> list[Said]:
    """For a commit that the checkout's HEAD leads to. Empty if nothing is left of its message."""
    barred = _barred(reach.profile.uid, reach.profile.pk, reach.profile.revision)
    messages = _permitted([Message("commit", found.message)], barred)
    at = datetime.fromtimestamp(found.at, UTC)
    return [Said(f"c{marks.of_text(found.message)}", 0, at, messages)] if messages else []


def turn_of(key: str) -> int | None:
    """The turn that a key names. None for a commit."""
    return int(key[1:]) if key.startswith("t") else None


def _withheld(rows: Sequence[Any]) -> set[int]:
    """“Don't remember that” may be about its own turn or the one before."""
    numbers = {row.number for row in rows if row.withheld}
    for row in rows:
        said = _by_user(row)
        if any(map(_is_off_the_record, said)) or retractions.is_second_thought(" ".join(said)):
            numbers |= {row.number - 1, row.number}
    return numbers


def _off_the_record(said: dict[int, list[str]]) -> Sought | None:
    """What later replies in the conversation must not repeat."""
    secrets = []
    for number, texts in said.items():
        for text in filter(_is_off_the_record, texts):
            secrets += [text, *(said.get(number - 1, ()) if retractions.is_about_the_last_turn(text) else ())]
    return _sought(*secrets) if secrets else None


@lru_cache(maxsize=16)
def _sought(*texts: str) -> Sought:
    return Sought(turn_log.clip(text, MESSAGE_CHARS) for text in texts)


def _by_user(row: Any) -> list[str]:
    return [message["text"] for message in row.messages if message["role"] == "user"]


_is_off_the_record = lru_cache(maxsize=256)(retractions.is_off_the_record)


class _Barred:
    """The words of a profile's erased, withdrawn and sensitive memories."""

    def __init__(self, profile_id: int) -> None:
        self.erased: set[str] = set()
        # All that remains of a memory which was erased before marks were kept.
        self.fingerprints: set[str] = set()
        for kept, prints in Tombstone.objects.filter(profile=profile_id).values_list("marks", "fingerprints"):
            self.erased.update(kept)
            self.fingerprints.update(() if kept else prints)
        # The turns in which the others were saved, each as its conversation and number.
        self.sources: set[tuple[int | None, int | None]] = set()
        # For each mark: the sentences that have it, with how many of their marks make a repetition.
        self._sentences: defaultdict[str, list[tuple[frozenset[str], int]]] = defaultdict(list)
        own = Memory.objects.filter(profile=profile_id).without_amendments()
        in_use = own.injectable().values("fingerprint")
        fields = ("conversation", "turn_number", "text", "state", "sensitive", "merged_into", "fingerprint")
        rows = own.filter(Q(state__in=WITHDRAWN) | Q(sensitive=True))
        restated = set(rows.filter(fingerprint__in=in_use).values_list("fingerprint", flat=True))
        for conversation, number, text, state, sensitive, merged, same in rows.values_list(*fields):
            self.sources.add((conversation, number))
            # Anyone may say a word or two without repeating a memory.
            if sensitive or not (merged or same in restated or size_of(substance(text)) < marks.RUN):
                # What corrects a rejected or replaced memory may differ from it in one word.
                self._add(text, wholly=not sensitive and state != State.TRASHED)

    def _add(self, text: str, *, wholly: bool) -> None:
        for wording in _wordings(text):
            sentence = (wording, len(wording) if wholly else min(-(-len(wording) // 2), 4))
            for mark in wording:
                self._sentences[mark].append(sentence)

    def __bool__(self) -> bool:
        return bool(self.erased or self.fingerprints or self._sentences)

    def bars(self, sentence: str) -> bool:
        found = _marks_in(sentence)
        if not self.erased.isdisjoint(found):
            return True
        shared = Counter(each for mark in found if mark in self._sentences for each in self._sentences[mark])
        return any(count >= needed for (_, needed), count in shared.items()) or self.was_erased(sentence)

    def was_erased(self, text: str) -> bool:
        return bool(self.fingerprints) and not self.fingerprints.isdisjoint(_fingerprints_in(text))


@lru_cache(maxsize=8)
def _barred(uid: UUID, profile_id: int, revision: int) -> _Barred:
    """Every change to a memory takes a new revision."""
    return _Barred(profile_id)


@lru_cache(maxsize=20_000)
def _wordings(text: str) -> list[frozenset[str]]:
    """Of each sentence, but for a word or two that are part of a longer text."""
    parts = [marks.of_wording(part) for part in sentences.split(text)]
    return [wording for wording in parts if len(wording) > 1] or [marks.of_wording(text)]


@lru_cache(maxsize=2000)
def _marks_in(sentence: str) -> frozenset[str]:
    return frozenset((*marks.sought_in(sentence), marks.of_text(sentence)))


@lru_cache(maxsize=2000)
def _fingerprints_in(text: str) -> frozenset[str]:
    """Of the text, and of each run of its first clauses."""
    edges = list(islice(_CLAUSE_END.finditer(text), 4))
    starts, ends = [0, *(edge.end() for edge in edges)], [*(edge.start() for edge in edges), len(text)]
    runs = {text[start:end].strip() for start in starts for end in ends if start < end}
    return frozenset(fingerprint(each) for run in runs for each in (run, run[:1].upper() + run[1:]))


@lru_cache(maxsize=256)
def _masked(text: str) -> str:
    """Turns were masked when they were stored, but by the patterns of that day."""
    return turn_log.clip(mask(turn_log.without_injected(text)).text.strip(), MESSAGE_CHARS)


def _permitted(messages: Iterable[Message], barred: _Barred, secret: Sought | None = None) -> list[Message]:
    found = []
    for role, text in messages:
        text = _masked(text)
        if barred or secret:
            for parts in [_wrapped] * (role == "commit") + [sentences.split]:
                text = _without(parts(text), barred, secret)
        if has_words(text) and not barred.was_erased(text):
            found.append(Message(role, text))
    return found


def _wrapped(text: str) -> list[str]:
    return sentences.split(text, _WRAPPED_END)


def _without(parts: list[str], barred: _Barred, secret: Sought | None) -> str:
    kept: list[str] = []
    for part in parts:
        if not (barred.bars(part) or (secret and secret.echo_in(part).share >= Share.SOME)):
            kept.append(part)
        elif not kept or GAP not in kept[-1]:
            kept.append(f" {GAP}" + part[len(part.rstrip()) :])
    return "".join(kept).strip()


@prepared
def _turns(
    profile_id: int, user_id: int, workspace_id: int, conversation_id: int, first: int, last: int
) -> QuerySet[Turn, Any]:
    own = Turn.objects.filter(
        conversation=conversation_id,
        conversation__profile=profile_id,
        conversation__user=user_id,
        conversation__workspace=workspace_id,
        conversation__subagent=False,
        number__gte=first,
        number__lte=last,
    )
    fields = ("pk", "number", "at", "provider", "withheld", "messages")
    return own.order_by("number").values_list(*fields, named=True)


@prepared
def _withheld_in(conversation_id: int) -> QuerySet[Turn, Any]:
    withheld = Turn.objects.filter(conversation=conversation_id, withheld=True)
    return withheld.values_list("number", "messages", named=True)


@prepared
def _evidence_of_withdrawn(turn_ids: list[int]) -> QuerySet[Evidence, Any]:
    withdrawn = Q(memory__state__in=WITHDRAWN) | Q(memory__sensitive=True)
    return Evidence.objects.filter(withdrawn, turn__in=turn_ids).order_by().values_list("turn", flat=True)
