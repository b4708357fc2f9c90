"""Two rounds: a cheap one over every row, and a close look at the few that it leaves."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memories.search.scoring import gate, passages
from memories.search.scoring.index import Mask
from memories.search.scoring.query import Query
from memories.search.scoring.score import Score
from memories.search.scoring.vectors import Floats, Vectors, wording

Rows = NDArray[np.intp]

MEANING, WORDING, KEYWORDS = 0.33, 0.67, 0.7
# A memory's score is that of its best passage, blended with this share of the whole message's.
WHOLE = 1 / 3
BARE_NAME = 3
CROWD = 10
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


class FirstRound:
    """Scores every row. `among` holds the rows that this request may reach."""

    def __init__(self, query: Query, among: Mask, keywords: Floats, vectors: Vectors) -> None:
        self.query, self.keywords = query, keywords
        self.count = int(np.count_nonzero(among))
        self.embedded = vectors.present
        self.familiar: NDArray[np.floating[Any]] = np.zeros(len(query.parts), np.float32)
        self.rough = 1.5 * keywords
        self.meanings, self.meaning = query.meanings(), None
        if self.meanings and self.embedded.any():
            self.meaning = vectors.meaning(self.meanings.vectors)
            self.meaning[~self.meanings.read] = 0
            self.rough += self.meaning
            self.familiar = self.meaning @ among / max(int(np.count_nonzero(among & self.embedded)), 1)

    def shortlist(self, among: Mask, boosts: Floats, count: int) -> Rows:
        # The small constant lets boosts order the rows that match nothing.
        offsets = np.where(among, boosts * np.float32(1e-3), np.float32(-np.inf))
        lists = [best(self.rough[0] * boosts + offsets, count)]
        lists += [best(rough * boosts + offsets, SHORTLIST_PER_PASSAGE) for rough in self.rough[1:]]
        if self.meaning is not None:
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
    # Each row's stored token vectors, or b"".
    tokens: Sequence[bytes]

    def __post_init__(self) -> None:
        self.keywords = self.first.keywords[:, self.rows]
        self.meaning, self.wording = np.zeros_like(self.keywords), np.zeros_like(self.keywords)
        self.understood = np.zeros_like(self.keywords, bool)
        meanings = self.first.meanings
        if meanings and self.first.meaning is not None:
            self.understood = meanings.read[:, None] & self.first.embedded[self.rows]
            self.meaning = self.first.meaning[:, self.rows]
            each = wording(list(meanings.tokens.values()), self.tokens)
            self.wording[list(meanings.tokens)] = each
            lengths = np.array([len(tokens) or 1 for tokens in meanings.tokens.values()])
            self.wording[0] = lengths @ each / lengths.sum()
        # Where the model has not read both sides, shared words stand in for what it would typically say.
        stand_in = self.keywords + np.minimum(self.keywords, 0.2)
        sense = np.where(self.understood, MEANING * self.meaning + WORDING * self.wording, stand_in)
        self.relevance = np.maximum(sense, 0) + KEYWORDS * self.keywords

    def signals(self) -> dict[str, Floats]:
        query, relevance = self.first.query, self.relevance
        word_counts = np.array([[sum(terms.glossed.values())] for terms in query.terms])
        signals = {
            "constant": 1,
            "keywords": self.keywords,
            "keywords_overall": self.keywords[0],
            "meaning": self.meaning,
            "wording": self.wording,
            # The same share of a longer passage is more words, and less likely to be chance.
            "shared_words": self.keywords * np.sqrt(word_counts),
            # How close the passage is to the store as a whole.
            "familiar": self.first.familiar[:, None],
            "generic_meaning": self.first.meanings.generic[:, None] if self.first.meanings else 0,
            "generic_words": query.generic_words,
            # Cues and passages both give more chances of an accidental match.
            "cues": self.has_cues,
            "passages": np.log(len(query.parts)),
            # How well the also-rans match, and how many there are to match by chance.
            "crowd": np.sort(relevance)[:, [-CROWD]] if len(self.rows) >= CROWD else 0,
            "store": np.log10(1 + self.first.count / 10),
        }
        return {name: np.asarray(value, np.float32) for name, value in signals.items()}

    def scores(self) -> list[Score]:
        relevance, signals = self.relevance, self.signals()
        odds = np.where(self.keywords > 0, gate.log_odds(gate.KEYWORDS_ALONE, signals), -np.inf)
        with_meaning = gate.log_odds(gate.WITH_MEANING, signals)
        # A bare name or two means little to the model, but finding it in a memory is reason enough.
        if passages.size(self.first.query.parts[0]) <= BARE_NAME:
            with_meaning = np.maximum(with_meaning, odds)
        odds = np.where(self.understood, with_meaning, odds)
        confidences = gate.confidence(odds.max(axis=0) + gate.NAMED * self.named)
        totals = (1 - WHOLE) * relevance.max(axis=0) + WHOLE * relevance[0]
        best_part = relevance[1:].argmax(axis=0) + 1 if len(relevance) > 1 else np.zeros(len(self.rows), int)
        leads = defaultdict(list)
        for part, leader in enumerate(relevance.argmax(axis=1).tolist()):
            leads[leader].append(part)
        columns = np.arange(len(self.rows))
        strongest = relevance.argmax(axis=0), columns
        understood = self.understood[strongest]
        fields = (
            totals.tolist(),
            confidences.tolist(),
            best_part.tolist(),
            relevance[best_part, columns].tolist(),
            [tuple(leads.get(column, ())) for column in range(len(columns))],
            self.keywords[strongest].tolist(),
            np.where(understood, self.meaning[strongest], np.array(None)).tolist(),
            np.where(understood, self.wording[strongest], np.array(None)).tolist(),
        )
        return list(map(Score, *fields))
