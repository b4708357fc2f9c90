"""Whether two short texts state one fact. It errs towards no: a second card costs less than a lost fact."""

import re
import unicodedata

from memories.ranking.english import stem

_WORD = re.compile(r"[a-z0-9]+(?:[./:-][a-z0-9]+)*[+#]*|[^\W_]")
_FILLER = re.compile(
    r"\b(?:from now on|going forward|an?|the|is|are|be|do|we|our|i|my|user|team|project|this|that"
    r"|please|always|just|also|must|should)\b|['’]s\b"
    r"|^(?:用户|用戶|使用者|本项目|该项目|这个项目|项目)"
    r"|^(?:以后|以後|今后|今後|从现在起|从现在开始)|[的了是都就也我们們请請吧啊呢]",
    re.ASCII,
)
_NEGATIONS = frozenset("no not never t without avoid stop 不 别 別 勿 没 沒 禁 无 無".split())  # noqa: SIM905
# A fact is short. The rest of a long memory cannot make it a rewording of one.
COMPARED_CHARS = 2000


def says_the_same(first: str, second: str) -> bool:
    """The same words in the same order, but for filler, inflection and punctuation."""
    return max(len(first), len(second)) <= COMPARED_CHARS and _words(first) == _words(second) != ()


def mostly_within(text: str, other: str, *, share: float) -> bool:
    """Whether `other` has that share of the words of `text`, all its numbers, and negates the same thing."""
    words, others = _words(text[:COMPARED_CHARS]), _words(other[:COMPARED_CHARS])
    negated, other_negated = _negated(words), _negated(others)
    if (negated or other_negated) and not negated & other_negated:
        return False
    own = set(words) - _NEGATIONS
    missing = own.difference(others)
    # Amid Chinese, a Latin word is a name.
    chinese = not all(word.isascii() for word in words)
    if any(word.isascii() and (chinese or not word.isalpha()) for word in missing):
        return False
    return bool(own) and len(own - missing) >= share * len(own)


def _negated(words: tuple[str, ...]) -> set[str]:
    places = [place for place, word in enumerate(words) if word in _NEGATIONS]
    return {word for place in places for word in words[place + 1 : place + 3] or words[place : place + 1]}


def _words(text: str) -> tuple[str, ...]:
    # A note about the user ends with its reading, after a date and a quote that differ each time.
    text = unicodedata.normalize("NFKC", text.rpartition('" — ')[2]).casefold()
    words = _WORD.findall(_FILLER.sub(" ", text))
    return tuple(word if word in _NEGATIONS else stem(word) for word in words)
