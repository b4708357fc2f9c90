from typing import NamedTuple

# About one unrelated text in 500 comes this near in meaning.
RELATED_MEANING = 0.25
# Less than a recall needs, since whoever searches expects something to be there.
LIKELY = 0.4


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

    @property
    def is_related(self) -> bool:
        return self.keywords > 0 or (self.meaning or 0) >= RELATED_MEANING

    @property
    def is_likely(self) -> bool:
        return self.confidence >= LIKELY
