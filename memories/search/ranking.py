"""Ranks a profile's memories against a message. It deals in numbers: its callers fetch the rows."""

import math
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from memories.models import Profile, User
from memories.models.scope import Scope
from memories.search import indexes
from memories.search.embedding import runtime, wake
from memories.search.hits import Hit, Verdict
from memories.search.indexes import Audience, ProfileIndex
from memories.search.scoring import rounds
from memories.search.scoring.index import Mask
from memories.search.scoring.query import Query, readable
from memories.search.scoring.rounds import FirstRound, SecondRound

# How long a turn helps to load a finished import before it answers from what there is.
TURN_PATIENCE = 0.25
# While an import is still running, a turn loads none of it, unless it is this few rows behind.
LAST_OF_BULK = 200
# The same when the profile has never been loaded, and a hurried answer would miss most of it.
FIRST_TURN_PATIENCE = 3.0
# More rows than load in that time, so that waiting would still not give the whole answer.
OUT_OF_REACH = 25_000
RECENCY_BOOST = 0.02
RECENCY_HALF_LIFE = 90 * 86400
NAMED_BOOST = 1.15
OUTSIDERS = 3


@dataclass(frozen=True)
class Reach:
    """Which memories compete, and which others are worth mentioning in a trace."""

    profile: Profile
    user: User
    admits: Callable[[Audience], bool]
    expired_too: bool = False

    @classmethod
    def of(cls, scope: Scope) -> "Reach":
        return cls(scope.profile, scope.user, lambda audience: audience.includes(scope))

    def mask(self, held: ProfileIndex) -> Mask:
        admitted = held.where(self.admits)
        return admitted if self.expired_too else admitted & (held["expires"] > time.time())


class Ranking(NamedTuple):
    # Best first.
    hits: list[Hit]
    # How many memories the index had yet to load.
    behind: int


@contextmanager
def current_index(profile: Profile, *, hurried: bool = False) -> Iterator[ProfileIndex]:
    held = indexes.index_of(profile)
    patience = _turn_patience if hurried and runtime.started else lambda _: math.inf
    revision = held.revision
    with indexes.caught_up(held, runtime.encoder, patience=patience):
        yield held
    if held.revision != revision or held.backlog:
        wake.set()


def _turn_patience(held: ProfileIndex) -> float:
    if not held.ever_complete:
        return FIRST_TURN_PATIENCE if len(held.backlog) < OUT_OF_REACH else 0
    is_flowing = held.saw_bulk_lately(twice=True) and len(held.backlog) > LAST_OF_BULK
    return 0 if is_flowing else TURN_PATIENCE


def query_of(text: str, *, split: bool = True) -> Query:
    return Query(readable(text), runtime.encoder, split=split)


def rank(
    reach: Reach,
    query: Query,
    *,
    count: int,
    for_turn: bool = False,
    also: Collection[int] = (),
    named: Collection[int] = (),
) -> Ranking:
    """At least the best `count`, and those numbered in `also`. A turn gets near misses too.

    Memories of the `named` workspaces are favoured.
    """
    with current_index(reach.profile, hurried=for_turn) as held:
        among = reach.mask(held)
        shared, vectors = held.index.shared(query.terms, among), held.vectors_for(query.encoder)
        visible = held.where(lambda audience: audience.is_open_to(reach.user.pk)) if for_turn else among
        asked = [row for number in also if (row := held.rows.get(number)) is not None and visible[row]]
        columns, every_audience = held.snapshot(), list(held.audiences)
        behind = len(held.backlog)
    # This waits for the model, which must not keep other requests from the index.
    first = FirstRound(query, among, shared, vectors)
    rows = first.shortlist(columns["boost"], max(count, rounds.SHORTLIST))
    if extra := [*first.outsiders(visible & ~among, OUTSIDERS), *asked]:
        rows = np.union1d(rows, extra)
    numbers, has_cues, expires = (columns[name][rows] for name in ("number", "has_cues", "expires"))
    audiences = [every_audience[position - 1] for position in columns["audience"][rows].tolist()]
    ages = np.maximum(time.time() - columns["stated"][rows], 0)
    boosts = columns["boost"][rows] * (1 + RECENCY_BOOST * 0.5 ** (ages / RECENCY_HALF_LIFE))
    if not audiences:
        return Ranking([], behind)
    favoured = np.array([audience.home.workspace_id in named for audience in audiences])
    boosts[favoured] *= NAMED_BOOST
    scores = SecondRound(first, rows, has_cues, favoured).scores()
    barred = [
        None if among[row] else _why_barred(*facts)
        for row, *facts in zip(rows, audiences, expires, strict=True)
    ]
    hits = [
        Hit(number, parts.score * boost, parts, boost, reason)
        for number, parts, boost, reason in zip(
            numbers.tolist(), scores, boosts.tolist(), barred, strict=True
        )
    ]
    return Ranking(sorted(hits, key=lambda each: (each.score, each.boost, each.number), reverse=True), behind)


def _why_barred(audience: Audience, expires: float) -> Verdict:
    if not audience.in_use:
        return Verdict.STATE
    if audience.sensitive:
        return Verdict.SENSITIVE
    return Verdict.EXPIRED if expires <= time.time() else Verdict.SCOPE
