"""Two rounds: a cheap one over every row, and a close look at the few that it leaves."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memories.search.scoring import gate, passages
from memories.search.scoring.index import Mask, Shared
from memories.search.scoring.query import Query
from memories.search.scoring.score import Score
from memories.search.scoring.vectors import Floats, Vectors

Rows = NDArray[np.intp]

# A memory's score is that of its best passage, blended with this share of the whole message's.
WHOLE = 1 / 3
BARE = 3
FEW_PARTS = 4
LEADERS = 3
# The meaning that a small store's missing rivals are taken to have.
UNRELATED = 0.1
SHORTLIST = 20
SHORTLIST_PER_PASSAGE = 4


def best(scores: Floats, count: int) -> Rows:
    """The positions of the highest scores that are not -inf, in no order. Later ones win ties."""
    floor = -np.inf
    if len(scores) > count * 50:
        # Each block's maximum gives a floor that few scores reach, far faster than partitioning them all.
        floor = scores[: len(scores) // count * count].reshape(count, -1).max(axis=1).min()
    contenders = np.flatnonzero(scores >= floor if floor > -np.inf else scores > floor)
    return contenders[scores[contenders].argsort(kind="stable")[-count:]]


def _leaders(scores: Floats, least: float) -> Floats:
    """The best few of each line, from the lowest up."""
    floor = np.full((*scores.shape[:-1], LEADERS), least, np.float32)
    return np.sort(np.concatenate([floor, scores], axis=-1))[..., -LEADERS:]


class FirstRound:
    """Scores every row. `among` holds the rows that this request may reach."""

    def __init__(self, query: Query, among: Mask, shared: Shared, vectors: Vectors | None) -> None:
        self.query, self.among, self.shared = query, among, shared
        self.keywords = shared.keywords
        # Which parts and which rows the model has read.
        self.read, self.embedded = np.zeros(len(query.parts), bool), np.zeros_like(among)
        self.meaning = np.zeros_like(self.keywords)
        if vectors and vectors.present.any() and (meanings := query.meanings()) is not None:
            self.read, self.embedded = np.asarray(meanings.any(axis=1)), vectors.present
            self.meaning = vectors.meaning(meanings)
        self.rough = self.keywords + self.meaning

    def shortlist(self, boosts: Floats, count: int) -> Rows:
        # The small constant lets boosts order the rows that match nothing.
        offsets = np.where(self.among, boosts * np.float32(1e-3), np.float32(-np.inf))
        lists = [best(self.rough[0] * boosts + offsets, count)]
        lists += [best(rough * boosts + offsets, SHORTLIST_PER_PASSAGE) for rough in self.rough[1:]]
        if self.read.any():
            # An exact word must not be crowded out by vaguer neighbours, nor wait for its memory's vector.
            lists.append(best(self.keywords[0] + offsets, max(count // 4, 1)))
        return np.unique(np.concatenate(lists))

    def outsiders(self, others: Mask, count: int) -> list[int]:
        """The best of the rows that may not compete."""
        if not others.any():
            return []
        return list(best(np.where(others, self.rough.max(axis=0), -np.inf), count))


@dataclass
class SecondRound:
    """Every array here has a line for each part of the message, and a column for each shortlisted row."""

    first: FirstRound
    rows: Rows
    has_cues: Mask
    # Which belong to a workspace that the message names.
    named: Mask

    def __post_init__(self) -> None:
        first = self.first
        self.keywords, self.meaning = first.keywords[:, self.rows], first.meaning[:, self.rows]
        self.understood = first.read[:, None] & first.embedded[self.rows]
        # Where the model has not read both sides, shared words stand in for what it would typically say.
        sense = np.where(self.understood, self.meaning, self.keywords + np.minimum(self.keywords, 0.2))
        self.relevance = np.maximum(sense, 0) + self.keywords
        self.totals = (1 - WHOLE) * self.relevance.max(axis=0) + WHOLE * self.relevance[0]

    def signals(self) -> dict[str, Floats]:
        first, shared = self.first, self.first.shared
        evidence = shared.evidence[:, self.rows]
        asked, held = [terms.glossed for terms in first.query.terms], shared.held_by(self.rows)
        rarest = (shared.rarities(asked[0])[:, None] * held).max(axis=0, initial=0)
        competing = first.among[self.rows]
        leaders = _leaders(self.totals[competing], 0)
        signals = {
            "constant": 1,
            "meaning": self.meaning,
            # How far that stands out from the third nearest's. In one project, everything sounds alike.
            "lead": self.meaning - _leaders(self.meaning[:, competing], UNRELATED)[:, :1],
            # The words in common. A long memory holds more of them by chance.
            "words": np.log1p(evidence) / np.sqrt(1 + shared.lengths[self.rows]),
            # How much of the passage they are.
            "coverage": evidence / (shared.asked[:, None] + 0.5),
            # The rarest of them, which counts for less the more else the message says.
            "rare": rarest / (1 + shared.asked[0]),
            # A few passages are a few requests. Each further one is a chance of an accidental match.
            "passages": np.log(max(len(asked) / FEW_PARTS, 1)),
            # The mean score of the best few, with this one among them. One match alone is more often chance.
            "support": (leaders[1:].sum() + np.minimum(self.totals, leaders[0])) / LEADERS,
            "cues": self.has_cues,
            # Whether the memory holds every word of a request, however many others do too.
            "complete": [
                held[[shared.terms[term] for term in terms]].all(axis=0)
                & (bool(terms) and (part == 0 or len(asked) <= FEW_PARTS))
                for part, terms in enumerate(asked)
            ],
        }
        return {name: np.asarray(value, np.float32) for name, value in signals.items()}

    def scores(self) -> list[Score]:
        relevance, signals = self.relevance, self.signals()
        odds = np.where(self.keywords > 0, gate.log_odds(gate.KEYWORDS_ALONE, signals), -np.inf)
        with_meaning = gate.log_odds(gate.WITH_MEANING, signals)
        # A name or two means little to the model, but finding it in a memory is reason enough.
        is_bare = np.array([[passages.size(part) <= BARE] for part in self.first.query.parts])
        odds = np.where(self.understood, np.maximum(with_meaning, np.where(is_bare, odds, -np.inf)), odds)
        confidences = gate.confidence(odds.max(axis=0) + gate.NAMED * self.named)
        best_part = relevance[1:].argmax(axis=0) + 1 if len(relevance) > 1 else np.zeros(len(self.rows), int)
        leads = defaultdict(list)
        for part, leader in enumerate(relevance.argmax(axis=1).tolist()):
            leads[leader].append(part)
        columns = np.arange(len(self.rows))
        strongest = relevance.argmax(axis=0), columns
        fields = (
            self.totals.tolist(),
            confidences.tolist(),
            best_part.tolist(),
            relevance[best_part, columns].tolist(),
            [tuple(leads.get(column, ())) for column in range(len(columns))],
            self.keywords[strongest].tolist(),
            np.where(self.understood[strongest], self.meaning[strongest], np.array(None)).tolist(),
        )
        return list(map(Score, *fields))
