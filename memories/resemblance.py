"""Which memories say nearly the same as a text, or as each other."""

from collections.abc import Collection, Sequence

import numpy as np

from memories import matching
from memories.embedding import runtime
from memories.indexing import ProfileIndex
from memories.models import Memory, Profile, User
from memories.models.memory import IN_USE
from memories.ranking import query, scoring
from memories.ranking.likeness import overlap
from memories.ranking.terms import Terms, terms
from memories.scope import Scope

ALIKE_IN_WORDS = 0.5
ALIKE_IN_MEANING = 0.8
# Tidying compares the newest memories with all the others: this many comparisons, and memories, at most.
MOST_COMPARISONS = 10_000_000
MOST_TIDIED = 2000
BATCH = 16
# Texts are compared by this much of their start.
COMPARED_CHARS = 2000


def likeness(first: Terms, second: Terms, meaning: float) -> float:
    """From 0 to 1, and 0 unless they are really alike."""
    words = overlap(first, second)
    return max(words if words >= ALIKE_IN_WORDS else 0, min(meaning, 1) if meaning >= ALIKE_IN_MEANING else 0)


def among_texts(text: str, others: Sequence[str]) -> list[float]:
    """The likeness of a text to each of a few others."""
    if not others:
        return []
    meanings = [0.0] * len(others)
    if runtime.encoder:
        own, *rest = runtime.encoder.encode([query.readable(each) for each in (text, *others)])
        meanings = [float(own.vector @ other.vector) for other in rest]
    found = terms(text)
    return [likeness(found, terms(other), meaning) for other, meaning in zip(others, meanings, strict=True)]


def like_text(scope: Scope, text: str, *, count: int, exclude: Collection[int]) -> dict[int, float]:
    """Scores by number, the most alike first."""
    own = terms(text[:COMPARED_CHARS])
    vector = query.encode_memory(text, [], runtime.encoder).vector if runtime.encoder else None
    reach = matching.Reach.of(scope)
    with matching.current_index(scope.profile, hurried=True) as held:
        among = reach.mask(held)
        among[[held.rows[number] for number in exclude if number in held.rows]] = False
        keywords = held.index.keywords([own], among)[0]
        meaning = np.zeros_like(keywords) if vector is None else held.index.meaning(vector[None])[0]
        worthy = among & ((keywords > 0) | (meaning >= ALIKE_IN_MEANING))
        rows = scoring.best(np.where(worthy, keywords + meaning, -np.inf), count + 5)
        meanings = dict(zip(held["number"][rows].tolist(), meaning[rows].tolist(), strict=True))
    texts = _terms_of(scope.profile, meanings)
    scores = {number: likeness(own, found, meanings[number]) for number, found in texts.items()}
    return {
        number: scores[number]
        for number in sorted(scores, key=lambda n: -scores[n])[:count]
        if scores[number]
    }


def pairs(profile: Profile, user: User) -> list[tuple[int, int, float]]:
    """The lower number, the higher and their likeness, the most alike first."""
    with matching.current_index(profile) as held:
        most = min(MOST_TIDIED, MOST_COMPARISONS // max(held.index.size, 1))
    in_use = profile.memories.open_to(user).filter(state__in=IN_USE).order_by("-number")
    texts = _terms_of(profile, list(in_use.values_list("number", flat=True)[:most]))
    numbers = list(texts)
    meanings: dict[tuple[int, int], float] = {}
    for start in range(0, len(numbers), BATCH):
        with matching.current_index(profile) as held:
            meanings |= _neighbours(
                held, {number: texts[number] for number in numbers[start : start + BATCH]}
            )
    texts |= _terms_of(profile, {number for pair in meanings for number in pair} - texts.keys())
    scored = [
        (first, second, round(score, 4))
        for (first, second), meaning in meanings.items()
        if first in texts and second in texts and (score := likeness(texts[first], texts[second], meaning))
    ]
    return sorted(scored, key=lambda pair: (-pair[2], -pair[1]))


def _neighbours(held: ProfileIndex, texts: dict[int, Terms]) -> dict[tuple[int, int], float]:
    """Each memory with the two nearest that have its standing, and how alike they are in meaning."""
    rows = [held.rows[number] for number in texts if number in held.rows]
    if not rows:
        return {}
    numbers = held["number"]
    keywords = held.index.keywords([texts[numbers[row]] for row in rows], held["standing"] > 0)
    meaning = held.index.meaning(held.index.vectors(rows)) if held.model else np.zeros_like(keywords)
    found = {}
    for line, row in enumerate(rows):
        peers = held["standing"] == held["standing"][row]
        peers[row] = False
        for other in scoring.best(np.where(peers, keywords[line] + meaning[line], -np.inf), 2):
            first, second = sorted(numbers[[row, other]].tolist())
            found[first, second] = float(meaning[line, other])
    return found


def _terms_of(profile: Profile, numbers: Collection[int]) -> dict[int, Terms]:
    texts = Memory.objects.filter(profile=profile, number__in=numbers).values_list("number", "text")
    return {number: terms(text[:COMPARED_CHARS]) for number, text in texts} if numbers else {}
