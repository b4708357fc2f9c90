"""How likely a match is to help: a logistic model, fitted by tests/benchmarks/recall_gate.py."""

from collections.abc import Mapping

import numpy as np

from memories.search.scoring.vectors import Floats

# SecondRound.signals describes each name.
WITH_MEANING = {
    "constant": 0.4,
    "meaning": 7.6,
    "wording": 3.3,
    "shared_words": 3.0,
    "familiar": 6.6,
    "generic_meaning": -10.8,
    "generic_words": -8.6,
    "cues": -2.1,
    "passages": -0.5,
    "keywords_overall": 3.1,
    "crowd": -4.0,
}
KEYWORDS_ALONE = {
    "constant": 0.2,
    "shared_words": 4.4,
    "generic_words": -15.3,
    "cues": -2.5,
    "passages": -0.2,
    "keywords_overall": 5.3,
    "store": -0.7,
}
# Naming a project is itself a sign that its memories are wanted, and the name dilutes the other words.
NAMED = 1.5

# The confidence that a topic's best match needs.
THRESHOLDS = {"quiet": 0.75, "balanced": 0.5, "eager": 0.2}
# A topic passes if any of its first few matches does.
OPENERS = 3
# Once it has passed, the next ones need this share of that confidence, and of the best match's score.
FOLLOWER_CONFIDENCE = 0.6
FOLLOWER_SCORE = 0.7


def log_odds(weights: Mapping[str, float], signals: Mapping[str, Floats]) -> Floats:
    return np.asarray(sum(weight * signals[name] for name, weight in weights.items()))


def confidence(odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(odds, -30, 30))))
