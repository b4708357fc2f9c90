"""Text to the terms that keyword ranking compares."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from memories.text import chinese
from memories.text.english import stem
from memories.text.normalizing import UNSPACED, normalized
from memories.text.small_words import STOP_CHARACTERS, STOP_WORDS

# One Chinese character says less than a word does.
CHARACTER_WEIGHT = 0.5

_RUN = re.compile(f"[{UNSPACED}]+")
_NAME = re.compile(rf"[^\W{UNSPACED}]{{1,64}}(?:[.-][^\W{UNSPACED}]{{1,64}}){{0,6}}(?:\+\+|#)?")
_JOINT = re.compile(r"[._-]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


class Terms(NamedTuple):
    """The same text twice, each term with its weight. A match in either field counts."""

    # English stems, and Chinese characters and pairs of them.
    written: dict[str, float]
    # What crosses languages: English stems, and those of Chinese words' meanings. Also two characters
    # in a row that the dictionary makes no word of, as in a name.
    glossed: dict[str, float]


@lru_cache(maxsize=20_000)
def _name_terms(name: str) -> tuple[str, ...]:
    """`getUserId` and `get_user_id` give the same terms: each word, and all of them as one."""
    words = [word.casefold() for word in _JOINT.split(name) if word]
    found = [stem(word) for word in words if word not in STOP_WORDS]
    if len(words) > 1:
        found.append(stem(("." if words[0].isdigit() else "").join(words)))
    return tuple(found)


@lru_cache(maxsize=10_000)
def _glossed(word: str) -> tuple[tuple[str, float], ...]:
    """The more meanings a word has, the less each one says."""
    glosses = chinese.glosses(word)
    weight = (CHARACTER_WEIGHT if len(word) == 1 else 1) / max(len(glosses), 1) ** 0.5
    return tuple((term, weight) for term in glosses)


def _runs(text: str) -> list[str]:
    if text.isascii():
        return []
    plain = chinese.simplified(text)
    runs = _RUN.findall(plain)
    if plain != text:
        known = set(runs)
        runs += [run for run in _RUN.findall(chinese.in_mainland_words(text)) if run not in known]
    return runs


def terms(text: str) -> Terms:
    text = normalized(text)
    written: dict[str, float] = {}
    for name in _NAME.findall(text):
        for term in _name_terms(name):
            written[term] = written.get(term, 0) + 1
    glossed = written.copy()
    stops = STOP_CHARACTERS
    for run in _runs(text):
        for character in run:
            if character not in stops:
                written[character] = written.get(character, 0) + CHARACTER_WEIGHT
        for first, second in pairwise(run):
            if first not in stops and second not in stops:
                written[first + second] = written.get(first + second, 0) + 1
        words = list(chinese.words(run))
        for first, second in pairwise(words):
            if len(first + second) == 2 and first not in stops and second not in stops:
                glossed[first + second] = glossed.get(first + second, 0) + 1
        for word in words:
            for term, weight in _glossed(word):
                glossed[term] = glossed.get(term, 0) + weight
    return Terms(written, glossed)


def summed(parts: Iterable[Terms]) -> Terms:
    whole = Terms({}, {})
    for part in parts:
        for total, field in zip(whole, part, strict=True):
            for term, weight in field.items():
                total[term] = total.get(term, 0) + weight
    return whole
