"""What CC-CEDICT knows of words. It loads only when one has gone missing."""

import re
from functools import cache

from rapidfuzz.distance import OSA

from memories.ranking import chinese
from memories.ranking.english import stem
from refine.checks.clauses import Clause
from refine.checks.tokens import HAN

_ENDINGS = re.compile(r"^(?:un|re|pre|non|sub)|(?:s|es|ed|d|ing|ly|er)$")


@cache
def _english_words() -> frozenset[str]:
    return frozenset(re.findall(r"\b[a-z]{2,}\b", " ".join(chinese.dictionary().values())))


def is_english(word: str) -> bool:
    word, known = word.lower(), _english_words()
    roots = (stem(word), _ENDINGS.sub("", word), word.removesuffix("s"))
    return word in known or any(len(root) > 3 and root in known for root in roots)


def is_everyday(name: str, clause: Clause) -> bool:
    """Whether what looks like a Chinese name is rather made of words, as 小程 is in 小程序."""
    start = clause.plain.index(name)
    spans = (clause.plain[start + at : start + at + 2] for at in (-1, 0, len(name) - 1) if start + at >= 0)
    known = chinese.dictionary()
    return any(len(span) == 2 and span in known and not known[span][0].isupper() for span in spans)


def proper_nouns(clause: Clause) -> list[str]:
    """Chinese words, such as 上海, whose every meaning is a name."""
    known = chinese.dictionary()
    return [
        word
        for run in re.findall(f"[{HAN}]+", clause.plain)
        for word in chinese.words(run)
        if len(word) > 1 and word in known
        if all(sense[:1].isupper() or sense.startswith("abbr") for sense in known[word].split("/"))
    ]


def alike(word: str, other: str) -> bool:
    """A typo and its correction, or a word and its short form."""
    short, long = sorted((word, other), key=len)
    if len(short) < 3 or not (short.isalpha() and long.isalpha()):
        return False
    return long.startswith(short) or (len(short) > 3 and OSA.distance(short, long) <= len(long) // 5)
