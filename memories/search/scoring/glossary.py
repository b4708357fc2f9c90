"""Synonyms from programming, across both languages."""

import re
from collections import defaultdict
from collections.abc import Iterable

from memories.search.scoring.wordlists import lines
from memories.text.english import stem


def _read() -> dict[str, set[str]]:
    ideas = defaultdict(set)
    for line in lines("glossary.txt"):
        words = line.split()
        for word in words:
            ideas[stem(word)].add(f"~{words[0]}")
    return dict(ideas)


_IDEAS = _read()
_CHINESE = re.compile(
    "|".join(sorted((word for word in _IDEAS if not word.isascii()), key=len, reverse=True))
)


def ideas(stems: Iterable[str], runs: Iterable[str]) -> list[str]:
    """A term for each idea that these English stems and runs of Chinese mention."""
    words = [*stems, *_CHINESE.findall(" ".join(runs))]
    return [idea for word in words for idea in _IDEAS.get(word, ())]
