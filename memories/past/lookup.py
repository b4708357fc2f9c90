"""Looking through past work on request. The agent's tool, the command and the page all come here."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from django.db.models import F, Max, Q

from memories.errors import Invalid, NotFound
from memories.models import Profile, Turn
from memories.models.actors import Actor
from memories.past import dates, excerpts, search, trust, upkeep
from memories.past.corpus import Weights
from memories.past.excerpts import Excerpt
from memories.past.reach import Reach, of_person
from memories.past.search import Match, Passage, Ranker
from memories.past.trust import Said
from memories.search.embedding import runtime
from memories.search.scoring import generic
from memories.search.scoring.query import readable
from memories.search.scoring.terms import terms
from memories.search.scoring.vectors import Encodes, Floats
from memories.text import chinese
from memories.text.periods import Period

ROOM, LEAST_CHARS = 6000, 700
MOST_WORKSPACES = 20
OPENED_CHARS, OPENED_TURNS = 12_000, 30
# The index holds words alone. The model reads what they find, and so many of the latest turns and commits.
LATEST = 100
# How near in meaning a text must be that has none of the query's words: by itself, and beside the best.
NEAR, NEARLY = 0.26, 0.6
# What it adds to that if the text has all of those words in the other language.
GLOSSES = 0.2
READ_CHARS = 1500

_ID = re.compile(r"(?:conversation:)?(\d{1,15})(?::(\d{0,9})(-?)(\d{0,9}))?|commit:([0-9a-f]{7,64})")


class Found(NamedTuple):
    reach: Reach
    excerpt: Excerpt
    # It has none of the query's words.
    by_meaning_alone: bool = False


class Opened(NamedTuple):
    excerpt: Excerpt
    # The ids that open what comes before and after it, if anything does.
    before: str = ""
    after: str = ""


def period(profile: Profile, since: str, until: str) -> Period:
    """Refuses what is no date."""
    return dates.between(since, until, datetime.now(profile.zone))


def latest_workspaces(by: Actor, chosen: Sequence[int] = ()) -> tuple[list[Reach], bool]:
    """What a person's search covers, of the chosen workspaces or of all, and whether that leaves any out."""
    active = Max("conversations__active_at", filter=Q(conversations__user=by.user))
    workspaces = by.profile.workspaces.filter(pk__in=chosen) if chosen else by.profile.workspaces.all()
    ordered = workspaces.annotate(active=active).order_by(F("active").desc(nulls_last=True), "-pk")
    latest = list(ordered[: MOST_WORKSPACES + 1])
    return [of_person(each, by=by) for each in latest[:MOST_WORKSPACES]], len(latest) > MOST_WORKSPACES


def look_up(
    reaches: Sequence[Reach], query: str, within: Period, *, count: int, room: int = ROOM
) -> list[Found]:
    """Best first, or newest first for an empty query. They share `room` characters, down to a least size."""
    wanted = words_sought(query)
    rankers = [Ranker(reach, *within) for reach in reaches]
    worded = _by_words(rankers, wanted, 3 * count) if wanted else []
    scored = [(passage.match.score, reach, passage) for reach, passage in worded]
    latest = [
        (each.reach, match) for each in rankers for match in each.rank({}, count=max(LATEST, 3 * count))
    ]
    latest.sort(key=lambda each: -each[1].ended)
    if not query.strip():
        for reach, match in latest[: 3 * count]:
            if passage := search.fetch(reach, match, {}, *within):
                scored.append((passage.said[-1].at.timestamp(), reach, passage))
    elif wanted and (encoder := runtime.encoder):
        scored = _with_meaning(scored, latest, query, within, encoder)
    chosen: list[tuple[Reach, Passage, bool]] = []
    seen: set[str] = set()
    for _score, reach, passage in sorted(scored, key=lambda each: -each[0]):
        if len(chosen) < count and (said := [each for each in passage.said if each.key not in seen]):
            seen.update(each.key for each in said)
            chosen.append((reach, Passage(passage.match, said, wanted), bool(wanted and not passage.wanted)))
    return [
        Found(reach, each.excerpt(max(room // len(chosen), LEAST_CHARS)), alone)
        for reach, each, alone in chosen
    ]


def words_sought(query: str) -> Weights:
    """With the English for its Chinese words, since errors and commits are mostly in English."""
    found = generic.discounted(terms(readable(query)))
    return {term: weight / 2 for term, weight in found.glossed.items()} | found.written


def by_words(ranker: Ranker, wanted: Weights, count: int) -> list[Passage]:
    """Those that have one of the words. A lone Chinese character counts only if no word was given."""
    return [passage for _reach, passage in _by_words([ranker], wanted, count)]


def _by_words(rankers: Sequence[Ranker], wanted: Weights, count: int) -> list[tuple[Reach, Passage]]:
    """Fetching is the slow part, so it takes `count` stretches and commits from all workspaces together."""
    words = {term for term in wanted if len(term) > 1} or set(wanted)
    matches = [(ranker, match) for ranker in rankers for match in ranker.rank(wanted, count=count)]
    found, taken = [], Counter[bool]()
    for ranker, match in sorted(matches, key=lambda each: (-each[1].score, -each[1].ended)):
        taken[match.commit is None] += 1
        if taken[match.commit is None] <= count:
            passage = search.fetch(ranker.reach, match, wanted, ranker.since, ranker.until)
            if passage and not words.isdisjoint(search.words_in(passage.text)):
                found.append((ranker.reach, passage))
    return found


def _with_meaning(
    scored: list[tuple[float, Reach, Passage]],
    latest: list[tuple[Reach, Match]],
    query: str,
    within: Period,
    encoder: Encodes,
) -> list[tuple[float, Reach, Passage]]:
    asked, ideas = _meaning(readable(query), encoder)

    def nearness(said: Said) -> float:
        vector, glossed = _meaning(said.text[:READ_CHARS], encoder)
        return float(np.inner(asked, vector)) + GLOSSES * len(ideas & glossed) / max(len(ideas), 1)

    found = []
    for score, reach, passage in scored:
        fullest = max(passage.said, key=lambda each: len(search.words_in(each.text).keys() & passage.wanted))
        found.append((score + nearness(fullest), reach, passage))
    left = LATEST
    for reach, match in latest:
        if left > 0 and (whole := search.fetch(reach, match, {}, *within)):
            left -= len(whole.said)
            near, at = max((nearness(each), at) for at, each in enumerate(whole.said))
            if near >= NEAR:
                found.append((near, reach, Passage(match, whole.said[at : at + 2])))
    best = max((score for score, *_ in found), default=0)
    return [each for each in found if each[2].wanted or each[0] >= NEARLY * best]


@lru_cache(maxsize=1000)
def _meaning(text: str, encoder: Encodes) -> tuple[Floats, frozenset[str]]:
    vector = encoder.baseline.centred(encoder.encode([chinese.simplified(text)])[0])
    return vector, frozenset(terms(text).glossed)


def open_more(reaches: Sequence[Reach], name: str, *, chars: int = OPENED_CHARS) -> Opened:
    """The excerpt with this id, uncut if it fits, and the turns around it.

    "conversation:7" reads from the start. With ":12-" it reads on from that turn, and with ":-12" up to it.
    """
    if not (parts := _ID.fullmatch(name.strip().lower())):
        raise Invalid("Give an id that a search has shown, such as conversation:7:3-5.", field="open")
    key, first, dash, last, commit = parts.groups("")
    for reach in reaches:
        if commit:
            opened = _commit(reach, commit, chars)
        else:
            opened = _turns(reach, int(key), first, last if dash else first, chars)
        if opened:
            return opened
    raise NotFound(f"There is no {name.strip()} to be shown here.", field="open")


def _turns(reach: Reach, key: int, first: str, last: str, chars: int) -> Opened | None:
    numbers = list(Turn.objects.filter(conversation=key).order_by("number").values_list("number", flat=True))
    named = [number for number in numbers if int(first or 0) <= number <= int(last or number)]
    if last and not first:
        named.reverse()
    if not named:
        return None
    middle = numbers.index(named[0])
    nearby = numbers[max(middle - OPENED_TURNS, 0) : middle + OPENED_TURNS + 1]
    said = {each.number: each for each in trust.turns(reach, key, nearby[0], nearby[-1])}
    wanted = [number for number in named if number in said][: OPENED_TURNS // 2]
    if wanted and first and last:
        earlier = [number for number in reversed(said) if number < wanted[0]]
        later = [number for number in said if number > wanted[-1]]
        wanted += [number for pair in zip_longest(later, earlier) for number in pair if number is not None]
    if not (kept := fitting([said[number] for number in wanted[: OPENED_TURNS // 2]], chars)):
        return None
    start, end = kept[0].number, kept[-1].number
    return Opened(
        excerpt_of(key, kept, chars),
        f"conversation:{key}:-{start - 1}" if start > min(said) else "",
        f"conversation:{key}:{end + 1}-" if end < max(said) else "",
    )


def fitting(said: Sequence[Said], chars: int) -> list[Said]:
    """The first, and as many of the next as fit whole, put in the order in which they were said."""
    sizes = np.cumsum([len(excerpts.cut([each], 2 * chars)) + 1 for each in said])
    return sorted(said[: max(int((sizes <= chars).sum()), 1)], key=lambda each: each.number)


def excerpt_of(key: int, said: list[Said], chars: int) -> Excerpt:
    name = f"conversation:{key}:{said[0].number}-{said[-1].number}"
    return Excerpt(name, said[-1].at, excerpts.cut(said, chars), [each.key for each in said])


def _commit(reach: Reach, start: str, chars: int) -> Opened | None:
    if not (reach.checkout and (index := upkeep.current(reach).commits)):
        return None
    with index.lock:
        commits = (index.commits[row] for row in np.flatnonzero(index.reachable(reach.checkout)))
        commit = next((each for each in commits if each.id.startswith(start)), None)
    if not (commit and (said := trust.commit(reach, commit))):
        return None
    return Opened(Excerpt(f"commit:{commit.id}", said[0].at, excerpts.cut(said, chars), [said[0].key]))


def count_unindexed(reach: Reach) -> int:
    return sum(index.waiting for index in upkeep.prepare(reach) if index)


def has_other_providers(reach: Reach) -> bool:
    """Whether the provider rule keeps any turns out."""
    if reach.provider is None or not (index := upkeep.prepare(reach).turns):
        return False
    with index.lock:
        return bool((index["alive"] & (index["provider"] != hash(reach.provider))).any())
