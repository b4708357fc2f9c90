"""Whether two texts say the same, and which part of a long one to show."""

import re
from collections.abc import Mapping
from functools import lru_cache

from memories.ranking import chinese, sentences
from memories.ranking.terms import UNSPACED, Terms, normalized, terms

# Rewording adds and drops these without changing a fact.
_LIGHT = terms(
    "always use using via run need make sure remember note keep first "
    "要 用 使 需 必 须 应 该 一 律 定 记 得 住 注 意 先 通 过 来 去 时 候 始 终 总 统"
).written
_NEGATION = re.compile(r"\b(?:no|not|never|cannot|without|avoid)\b|n['’]t\b|[不别没勿禁无]", re.IGNORECASE)
_NUMBER = re.compile(r"\d+")
_PAIR = re.compile(f"[{UNSPACED}]{{2}}")
_SINGLE_LETTER = re.compile(r"(?<![A-Za-z'’])(?:[B-HJ-Z]|(?<=[-\w] )[AI]|(?<=-)[A-Za-z])(?![A-Za-z'’])")


def overlap(first: Terms, second: Terms) -> float:
    """The share of their terms that two texts have in common, from 0 to 1."""

    def dice(one: Mapping[str, float], other: Mapping[str, float]) -> float:
        shared = sum(min(one[term], other[term]) for term in one.keys() & other.keys())
        return 2 * shared / (sum(one.values()) + sum(other.values())) if shared else 0

    return max(map(dice, first, second))


def repeats(first: str, second: str) -> bool:
    """Whether two texts are one fact. Adding a few words leaves it so; swapping one for another does not."""
    if _NUMBER.findall(first) != _NUMBER.findall(second) or not 0.4 < len(first) / len(second) < 2.5:
        return False
    (words, marks), (other_words, other_marks) = _gist(first), _gist(second)
    fewer, more = sorted((words, other_words), key=len)
    return marks == other_marks and bool(fewer) and fewer <= more and len(fewer) >= 0.8 * len(more)


@lru_cache(maxsize=64)
def _gist(text: str) -> tuple[set[str], object]:
    """Its words, and the small things that the words leave out but that change a fact."""
    text = chinese.simplified(normalized(text))
    words = {term for term in terms(text).written if term not in _LIGHT and not _PAIR.fullmatch(term)}
    return words, (_SINGLE_LETTER.findall(text), len(_NEGATION.findall(text)))


def excerpt(text: str, wanted: Terms, chars: int) -> str:
    """At most `chars` characters, starting near the place that shares most with `wanted`."""
    step = max(chars // 3, 40)
    blocks = [terms(text[start : start + step + 20]).glossed for start in range(0, len(text), step)]
    holders = {term: sum(term in block for block in blocks) for term in wanted.glossed}
    worth = [
        sum(wanted.glossed[term] / holders[term] for term in block.keys() & holders.keys())
        for block in blocks
    ]
    place = worth.index(max(worth)) * step
    start = max(0, min(sentences.start_before(text, place, step), len(text) - chars + 1))
    opening = "…" if start else ""
    if start + chars - len(opening) >= len(text):
        return opening + text[start:]
    return opening + text[start : start + chars - len(opening) - 1].rstrip() + "…"
