"""Cuts a text of any length into a bounded number of passages that can each be matched alone."""

import re
from collections import Counter

from memories.text.normalizing import UNSPACED
from memories.text.sentences import ends, split

# A message longer than this is read at both ends, and in the middle only where it stops repeating itself.
READ_CHARS = 4500
MOST_PASSAGES = 20
# In the units of size().
SHORTEST, LONGEST = 4, 60

_TURN = re.compile(r",\s?(?=另外|还有|顺便|同时|以及|然后|再帮|(?:and|also|then|plus)\s)", re.IGNORECASE)
_ASKS = re.compile(
    r"\b(?:what|which|how|where|when|who|why)\b|怎[么样麼]|什[么麼]|如何|多少|[哪吗嗎谁誰]", re.IGNORECASE
)
_LIST = re.compile(r"[,、]|\s(?=and\s)")
_ITEM_NUMBER = re.compile(r"^ {0,4}\(?\d{1,2}(?:[)、]|\.(?!\d))", re.MULTILINE)
_PAUSE = re.compile(r"[,:]|\s")
_UNIT = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\W{UNSPACED}]{{1,12}}")
_TROUBLE = re.compile(r"error|exception|fail|fatal|panic|denied|错误|失败|异常|[?？]", re.IGNORECASE)
_PIECE = re.compile(r"[^\n。.]{1,400}")


def size(text: str) -> int:
    """About how many words the text holds, in any script."""
    return len(_UNIT.findall(text))


def abridged(text: str) -> str:
    if len(text) <= READ_CHARS:
        return text
    third = READ_CHARS // 3 - 1
    middle = _PIECE.findall(text, third, len(text) - third)
    shapes = [piece.encode(errors="replace").translate(None, b"0123456789 ") for piece in middle]
    counts = Counter(shapes)
    unusual = sorted(dict(zip(shapes, middle, strict=True)).items(), key=lambda item: counts[item[0]])
    telling = sorted((piece for _, piece in unusual[:300]), key=lambda piece: not _TROUBLE.search(piece))
    return "\n".join([text[:third], "\n".join(telling)[:third], text[-third:]])


def _questions(text: str) -> list[str]:
    """Splits "which port is it, how do we deploy" where a second question begins."""
    found, asked = [""], False
    for clause in split(text, _LIST):
        asks = bool(_ASKS.search(clause))
        if asked and asks:
            found.append("")
        found[-1] += clause
        asked |= asks
    return found


def _gathered(parts: list[str], least: float) -> list[str]:
    """Joins neighbours until each has the size `least`."""
    passages: list[str] = []
    held = least
    for piece in parts:
        if held >= least:
            passages.append("")
            held = 0
        passages[-1] += piece
        # "怎么部署" is short, and a whole topic.
        held += size(piece) * (2 if least == SHORTEST and _ASKS.search(piece) else 1)
    if len(passages) > 1 and held < min(least, SHORTEST) / 2:
        passages[-2:] = ["".join(passages[-2:])]
    return passages


def pieces(text: str, least: int) -> list[str]:
    """Sentences, lines, and clauses that turn to another subject, in order. The text must be normalized."""
    found: list[str] = []
    for sentence in dict.fromkeys(split(_ITEM_NUMBER.sub("", text))):
        for clause in (question for turn in split(sentence, _TURN) for question in _questions(turn)):
            is_long = len(clause) > LONGEST and size(clause) > LONGEST
            found += _gathered(split(clause, _PAUSE), LONGEST / 2) if is_long else [clause]
    return [piece for piece in _gathered(found, least) if piece.strip()]


def of_message(text: str) -> list[str]:
    """A message's pieces, those likeliest to hold the request first. Too many, and the last are joined."""
    found = pieces(text, SHORTEST)
    found = found[:1] + found[1:][-1:] + sorted(found[1:-1], key=lambda piece: not _TROUBLE.search(piece))
    if len(found) > MOST_PASSAGES:
        apart, rest = found[: MOST_PASSAGES // 2], found[MOST_PASSAGES // 2 :]
        step = -(-len(rest) // len(apart))
        found = apart + [" ".join(rest[start : start + step]) for start in range(0, len(rest), step)]
    return [passage.strip() for passage in found]


def start_before(text: str, place: int, reach: int) -> int:
    """The start of the sentence that holds `place`, if that is within `reach` characters."""
    earliest = max(place - reach, 0)
    return earliest + max(ends(text[earliest:place]), default=0)
