"""Whether a message mentions a name."""

import re
from functools import lru_cache

from memories.ranking import chinese
from memories.ranking.english import STOP_WORDS, stem
from memories.ranking.terms import normalized
from memories.ranking.wordlists import lines

_EVERYDAY = {
    stem(word)
    for line in lines("everyday_names.txt") + lines("glossary.txt") + lines("small_talk.txt")
    for word in line.split()
}
_JOINED_ON = re.compile(r"[a-z0-9_]|[-.][a-z0-9]")


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    return fold(name).strip()


def fold(text: str) -> str:
    return chinese.simplified(normalized(text)).casefold()


def is_everyday(name: str) -> bool:
    word = folded(name)
    return len(word) < 2 or word.isdigit() or word in STOP_WORDS or stem(word) in _EVERYDAY


def mentions(text: str, name: str) -> bool:
    """Takes fold() text. "atlas" is not mentioned by "atlas-v2", but is by "在atlas里"."""
    word = folded(name)
    start = text.find(word) if word else -1
    while start >= 0:
        before = text[max(start - 2, 0) : start][::-1]
        joined_before = word[0].isascii() and _JOINED_ON.match(before)
        joined_after = word[-1].isascii() and _JOINED_ON.match(text, start + len(word))
        if not joined_before and not joined_after:
            return True
        start = text.find(word, start + 1)
    return False
