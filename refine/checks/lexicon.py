"""What CC-CEDICT knows of Chinese and English words. It loads only when a word has gone missing."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from rapidfuzz.distance import OSA

from memories.ranking import chinese
from memories.ranking.english import stem
from refine.checks.clauses import Clause
from refine.checks.tokens import HAN, Kind, Token

_ONE_WORD_SENSE = re.compile(r"(?:^|/|; )(?:to |an? )?([a-z]{3,})(?=$|/|;| \()")
_ENDINGS = re.compile(r"^(?:un|re|pre|non|sub)|(?:s|es|ed|d|ing|ly|er)$")


@cache
def _english_words() -> frozenset[str]:
    return frozenset(re.findall(r"\b[a-z]{2,}\b", " ".join(chinese.dictionary().values())))


def is_english(word: str) -> bool:
    word, known = word.lower(), _english_words()
    roots = (stem(word), _ENDINGS.sub("", word), word.removesuffix("s"))
    return word in known or any(len(root) > 3 and root in known for root in roots)


@cache
def _synonyms() -> dict[str, set[str]]:
    """English words that translate the same Chinese word."""
    related = defaultdict(set)
    for word, senses in chinese.dictionary().items():
        # A single character means too many things.
        if len(word) > 1 and len(found := _ONE_WORD_SENSE.findall(senses)) > 1:
            for sense in found:
                related[sense].update(found)
    return dict(related)


def words(clause: Clause) -> list[tuple[str, list[Token]]]:
    """A clause's words, each with its tokens, since a Chinese word has one for each character."""
    at = {token.start: token for token in clause.content if token.kind is Kind.WORD}
    found = [(token.written.lower(), [token]) for token in at.values() if not token.is_han]
    for run in re.finditer(f"[{HAN}]+", clause.plain):
        start = run.start()
        for word in chinese.words(run[0]):
            if tokens := [at[n] for n in range(start, start + len(word)) if n in at]:
                found.append((word, tokens))
            start += len(word)
    return found


def meanings(word: str) -> frozenset[str]:
    """The English stems that a word of either language may stand for."""
    if not word.isascii():
        return frozenset(chinese.glosses(word))
    forms = (word, stem(word), _ENDINGS.sub("", word), word.removesuffix("s"))
    return frozenset({stem(word), *(stem(other) for form in forms for other in _synonyms().get(form, ()))})


def reworded(
    clause: Clause, missing: frozenset[str], others: Iterable[Clause], new: frozenset[str]
) -> set[str]:
    """Those of a clause's missing words for which the other clauses have a new word of like meaning."""
    offered = [w for other in others for w, tokens in words(other) if any(t.key in new for t in tokens)]
    senses = {sense for w in offered for sense in ([stem(w)] if w.isascii() else meanings(w))}
    return {
        token.key
        for word, tokens in words(clause)
        if offered and any(token.key in missing for token in tokens) and meanings(word) & senses
        for token in tokens
    }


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
        for word, _ in words(clause)
        if len(word) > 1 and word in known and not word.isascii()
        if all(sense[:1].isupper() or sense.startswith("abbr") for sense in known[word].split("/"))
    ]


def alike(word: str, other: str) -> bool:
    """A typo and its correction, or a word and its short form."""
    short, long = sorted((word, other), key=len)
    if len(short) < 3 or not (short.isalpha() and long.isalpha()):
        return False
    return long.startswith(short) or (len(short) > 3 and OSA.distance(short, long) <= len(long) // 5)
