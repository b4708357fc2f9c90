"""Groups matches by the topic of the message that they answer, and applies the gate to each topic."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from memories.ranking import gate
from memories.ranking.scoring import Score

# A topic is open if any of its first few matches is confident enough.
OPENERS = 3


class Place(NamedTuple):
    topic: int
    confident: bool
    # The position of its topic's best match, if this one is too far behind it.
    far_behind: int | None


def assign(scores: Sequence[Score], needed: float) -> list[Place]:
    """Takes scores best first. Passages that bring up the same memory count as one topic."""
    topic_of: dict[int, int] = {}
    members: dict[int, list[int]] = defaultdict(list)
    for position, score in enumerate(scores):
        if score.passage not in topic_of:
            for passage in (score.passage, *score.leads):
                topic_of.setdefault(passage, len(members))
        members[topic_of[score.passage]].append(position)
    places = {}
    for topic, positions in members.items():
        is_open = any(scores[position].confidence >= needed for position in positions[:OPENERS])
        leader = scores[positions[0]]
        for position in positions:
            score = scores[position]
            confident = is_open and score.confidence >= needed * gate.FOLLOWER_CONFIDENCE
            behind = score.passage_score < gate.FOLLOWER_SCORE * leader.passage_score
            places[position] = Place(topic, confident, positions[0] if behind else None)
    return [places[position] for position in range(len(scores))]
