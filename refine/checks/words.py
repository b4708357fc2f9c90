"""The few words that the checks know. They pair clauses and name problems, and never make a line the same."""

import re
import unicodedata

from memories.text.chinese import simplified
from memories.text.english import stem
from memories.text.small_words import NEGATION, STOP_CHARACTERS, STOP_WORDS, either

HAN = "\u3400-\u9fff"
_WORD = re.compile(rf"[{HAN}]|[^\W{HAN}]+")
_EMPTY = STOP_WORDS | STOP_CHARACTERS


OBLIGATION = either(r"must|always|required?", "必须|一律|务必|一定|始终|总是")
ONLY = either("only", "只|仅")
HEDGE = either(
    r"try(?:ing)? (?:not )?to|ideally|preferably|usually|(?:if|where|when) (?:possible|practical)",
    "尽量|尽可能|最好|通常|建议",
)
AT_MOST = either(
    r"at most|up to|max(?:imum)?|under|below|within|(?:less|fewer) than", "最多|至多|上限|以内|以下"
)
AT_LEAST = either(r"at least|minimum", "至少|最少|起码|下限")
_PLEASANTRY = either(
    r"hi|hello|hey|thanks?|thx|ty|cheers|ok(?:ay)?|um+|bye", "[你您]好|[谢多感]谢|辛苦|拜托|麻烦|哈|嗯|啦"
)


def folded(text: str) -> str:
    """Makes full-width forms plain and traditional characters simplified."""
    return simplified(unicodedata.normalize("NFKC", text).replace("’", "'"))


def content(text: str) -> list[str]:
    return [word for word in _WORD.findall(folded(text).lower()) if word not in _EMPTY]


def terms(text: str) -> frozenset[str]:
    """What a text is about. A word says as much as two Chinese characters, so it is there twice."""
    stems = [stem(word) for word in content(text)] or _WORD.findall(folded(text).lower())
    return frozenset((*stems, *(f"{word} " for word in stems if word.isascii())))


def is_pleasantry(text: str) -> bool:
    rest, greetings = _PLEASANTRY.subn(" ", folded(text).lower())
    return bool(greetings) and not content(rest) and not NEGATION.search(rest)


def limits(text: str) -> bool:
    return any(kind.search(text) for kind in (ONLY, AT_MOST, AT_LEAST))


def restricts(text: str) -> bool:
    """Whether a text says by itself that it forbids or limits."""
    text = folded(text)
    return bool(NEGATION.search(text)) or limits(text)
