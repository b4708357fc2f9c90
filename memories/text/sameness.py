"""Whether two short texts state one fact. It errs towards no, since a lost fact is worse than a repeat."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from functools import lru_cache
from itertools import accumulate, pairwise

from memories.text.english import stem
from memories.text.small_words import FILLER, LIGHT, NEGATION

Words = Sequence[str]

_WORD = re.compile(
    r"""
    [-./~]{0,3}[A-Za-z0-9_]+(?:[./:-][A-Za-z0-9_]+)*[+#]*  # a word, number, flag or path
    |(?:!(?==)|[<>=~^&|*/])+|!(?=[A-Za-z(])                # an operator
    |[^\s.,;:!?'"`()\-‘’“”—–…。、「」『』《》【】]         # a Chinese character, or any other symbol
    """,
    re.VERBOSE,
)
_FILLER_PHRASE = re.compile(
    r"\b(?:from now on|going forward)\b|(?<=[a-z])['’]s\b"
    r"|^(?:用户|用戶|使用者|本项目|该项目|这个项目|项目)|^(?:以后|以後|今后|今後|从现在起|从现在开始)",
    re.ASCII | re.IGNORECASE,
)
_DATE_AND_QUOTE = re.compile(r'\A\d{4}-\d\d-\d\d, [^—]*— ".*?" — ')
_CLAUSE_END = re.compile(r"[,;.]\s|[，；、。\n]|\b(?:and|but|also)\b|[并並而]且|另外|[还還]有|但是")


# Stands for any negation among a text's words.
_NOT = "not"
# A fact is short. The rest of a long memory cannot make it a rewording of one.
COMPARED_CHARS = 2000


def says_the_same(first: str, second: str) -> bool:
    """The same words and symbols in the same order, but for filler, inflection and punctuation."""
    return max(len(first), len(second)) <= COMPARED_CHARS and _fact(first) == _fact(second) != []


def rewords(first: str, second: str) -> bool:
    """Neither has a word of substance that the other lacks, though the order may differ."""
    return says_the_same(first, second) or (
        mostly_within(first, second, share=1) and mostly_within(second, first, share=1)
    )


def mostly_within(text: str, other: str, *, share: float) -> bool:
    """Whether `other` has that share of the words of `text`, and changes nothing that `text` says."""
    words, others = _fact(text), _fact(other)
    return (
        len(text) <= COMPARED_CHARS
        and _has_share(words, set(others), share)
        and _negate_alike(words, others)
        and not _substitutes(words, others)
        and not _exchanges(words, others)
    )


def is_covered(text: str, others: Iterable[str]) -> bool:
    """Whether `others` between them take up every clause of `text`, in however loose a wording."""
    offered = {word for other in others for word in _words(other)}
    clauses = [words for clause in _CLAUSE_END.split(text) if _substance(words := _words(clause))]
    return all(
        _has_share(words, offered, 0.5) and (_NOT in offered or _NOT not in words) for words in clauses
    )


def _has_share(words: Words, others: Set[str], share: float) -> bool:
    """No number, symbol or name may be among the missing. Amid Chinese, a Latin word is a name."""
    own = set(_substance(words))
    missing = own - others
    chinese = not all(word.isascii() for word in words)
    if any(not word.isalpha() or (chinese and word.isascii()) for word in missing):
        return False
    return bool(own) and len(own - missing) >= share * len(own)


def _negate_alike(words: Words, others: Words) -> bool:
    def negated(words: Words) -> set[str]:
        weighty = [word for word in words if word not in LIGHT]
        return {following for word, following in pairwise([*weighty, ""]) if word == _NOT}

    own, other = negated(words), negated(others)
    return bool(own) == bool(other) and (own ^ other).isdisjoint(words)


def _substitutes(words: Words, others: Words) -> bool:
    """Whether each has words of its own in the same place: "ask Mira first", "ask Tom first"."""
    shared = set(words) & set(others)

    def gaps(words: Words) -> set[tuple[str, str]]:
        kept = [("", -1), *((word, at) for at, word in enumerate(words) if word in shared), ("", len(words))]
        return {(left, right) for (left, start), (right, end) in pairwise(kept) if end - start > 1}

    return bool(gaps(_substance(words)) & gaps(_substance(others)))


def _exchanges(words: Words, others: Words) -> bool:
    """Whether two words trade places, as in "npm instead of pnpm". Moving a phrase is no exchange."""
    place = {word: at for at, word in enumerate(_numbered(others))}
    order = [place[word] for word in _numbered(words) if word in place]
    highest_before = accumulate(order, max)
    lowest_after = reversed(list(accumulate(reversed(order), min)))
    around_a_third = any(
        high > at > low for high, at, low in zip(highest_before, order, lowest_after, strict=True)
    )
    return around_a_third or any(first == second + 1 for first, second in pairwise(order))


def _numbered(words: Words) -> Iterable[tuple[str, int]]:
    seen: Counter[str] = Counter()
    for word in words:
        seen[word] += 1
        yield word, seen[word]


def _substance(words: Words) -> list[str]:
    return [word for word in words if word not in LIGHT and word != _NOT]


@lru_cache(maxsize=128)
def _fact(text: str) -> list[str]:
    # A note about the user ends with its reading, after a date and a quote that differ each time.
    return _words(_DATE_AND_QUOTE.sub("", text))


def _words(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text[:COMPARED_CHARS]).replace("’", "'")
    found = _WORD.findall(NEGATION.sub(f" {_NOT} ", _FILLER_PHRASE.sub(" ", text)))
    # Case counts in a flag or a file name: `-d` is not `-D`.
    return [stem(word.casefold()) if word.isalpha() else word for word in found if word.lower() not in FILLER]
