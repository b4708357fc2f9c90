"""How likely a match is to help: a logistic model, fitted by tests/benchmarks/recall_gate.py."""

from collections.abc import Mapping

import numpy as np

from memories.search.scoring.vectors import Floats

# SecondRound.signals describes each name. A match gets the higher odds of two ways to pass:
# the message speaks of what the memory says, or is the kind of request that cues describe.
WITH_MEANING = {
    "direct": {
        "constant": -4.5,
        "meaning": 4.2,
        "lead": 6.0,
        "words": 9.9,
        "coverage": 0.8,
        "rare": 14.7,
        "passages": -2.2,
    },
    "cued": {"constant": -5.1, "support": 8.0},
}
KEYWORDS_ALONE = {
    "direct": {"constant": -3.9, "words": 14.4, "coverage": 2.0, "rare": 14.3, "passages": -1.3},
    "cued": {"constant": -3.9, "support": 5.1},
}
# A memory that holds every word of a request gets at least these odds.
COMPLETE = 0.5
# Naming a project is itself a sign that its memories are wanted, and the name dilutes the other words.
NAMED = 1.5

# The confidence that a topic's best match needs.
THRESHOLDS = {"quiet": 0.75, "balanced": 0.5, "eager": 0.2}
# A topic passes if any of its first few matches does.
OPENERS = 3
# Once it has passed, the next ones need this share of that confidence, and of the best match's score.
FOLLOWER_CONFIDENCE = 0.6
FOLLOWER_SCORE = 0.7


def log_odds(ways: Mapping[str, Mapping[str, float]], signals: Mapping[str, Floats]) -> Floats:
    direct, cued = (
        sum(weight * signals[name] for name, weight in ways[way].items()) for way in ("direct", "cued")
    )
    direct = np.where(signals["complete"], np.maximum(direct, COMPLETE), direct)
    return np.asarray(np.where(signals["cues"], np.maximum(direct, cued), direct))


def confidence(odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(odds, -30, 30))))
