from typing import NamedTuple


class Score(NamedTuple):
    """How well one text answers a message."""

    score: float = 0
    confidence: float = 0
    # The part of the message that it answers best, and its score there.
    passage: int = 0
    passage_score: float = 0
    # The passages that nothing answers better.
    leads: tuple[int, ...] = ()
    keywords: float = 0
    # None until the model has read both sides.
    meaning: float | None = None
    wording: float | None = None
