"""Whether two short texts state one fact. It errs towards no: a second card costs less than a lost fact."""

import re
import unicodedata

from memories.ranking.english import stem

_WORD = re.compile(r"[a-z0-9]+(?:[./:-][a-z0-9]+)*[+#]*|[^\W_]")
_FILLER = frozenset(
    "a an the is are be we our i my user users s team project this that please always just also "  # noqa: SIM905
    "的 了 是 都 就 也 我 们 們 请 請 吧 啊 呢".split()
)
_NEGATIONS = frozenset("no not never t without avoid stop 不 别 別 勿 没 沒 禁 无 無".split())  # noqa: SIM905
_SUBJECT = re.compile("^(?:用户|用戶|使用者|本项目|该项目|这个项目|项目)")


def says_the_same(first: str, second: str) -> bool:
    """The same words in the same order, but for filler, inflection and punctuation."""
    return _words(first) == _words(second)


def mostly_within(text: str, other: str, *, share: float) -> bool:
    """Whether `other` has that share of the words of `text`, all its numbers, and the same sign."""
    words, others = set(_words(text)), set(_words(other))
    if bool(words & _NEGATIONS) != bool(others & _NEGATIONS):
        return False
    if any(character.isdigit() for word in words - others for character in word):
        return False
    return len(words & others) >= share * len(words) > 0


def _words(text: str) -> list[str]:
    # A note about the user ends with its reading, after a date and a quote that differ each time.
    text = text.rpartition('" — ')[2]
    words = _WORD.findall(_SUBJECT.sub("", unicodedata.normalize("NFKC", text).casefold()))
    return [word if word in _NEGATIONS else stem(word) for word in words if word not in _FILLER]
