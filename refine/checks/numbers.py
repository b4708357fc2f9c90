"""Numbers in digits, English words and Chinese characters, reduced to one spelling."""

import re
from decimal import Decimal

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {
    **{word: value for value, word in enumerate(_SMALL.split())},
    **{word: value * 10 for value, word in enumerate(_TENS.split(), 2)},
    **{character: value for value, character in enumerate("零一二三四五六七八九")},
    "两": 2,
    "俩": 2,
}
_SCALES = {"十": 10, "百": 100, "千": 1000, "dozen": 12, "hundred": 100}
_LARGE = {"k": 10**3, "thousand": 10**3, "万": 10**4, "million": 10**6, "亿": 10**8, "billion": 10**9}
_WHOLE = {"once": "1", "twice": "2", "thrice": "3", "half": "0.5", "半": "0.5", "点半": "30"}

_ENGLISH = "|".join(
    sorted((w for w in (*_VALUES, *_SCALES, *_LARGE) if w.isascii() and w != "k"), key=len)[::-1]
)
PATTERN = (
    r"\d{1,3}(?:,\d{3}){1,6}(?!\d)"
    r"|\d+(?:[.:]\d+){0,5}(?:e-?\d+)?(?: ?(?:[万亿千]|(?:k|thousand|million|billion)(?![a-z])))?"
    rf"|(?<![a-z])(?:(?:{_ENGLISH})(?:[ -](?:{_ENGLISH})){{0,6}}|once|twice|thrice|half)(?![a-z])"
    r"|[零一二两俩三四五六七八九十][零一二两三四五六七八九十百千万亿]{0,12}|点?半"
)
_PIECE = re.compile(r"\d+(?:\.\d+)?|[a-z]+|[^\s-]")
# Speech leaves out the last scale: 两千五 is 两千五百.
_CLIPPED = re.compile(r"([百千万])[一二两三四五六七八九]$")
_NEXT_SCALE = {"百": "十", "千": "百", "万": "千"}


def value(written: str) -> str:
    """`1,000`, `one thousand` and `一千` all give `1000`. Versions, times and addresses stay as they are."""
    written = written.lower().replace(",", "")
    if written in _WHOLE:
        return _WHOLE[written]
    if re.fullmatch(r"[\d.:e-]+", written) or ":" in written or written.count(".") > 1 or len(written) > 60:
        return written.removesuffix(":00").lstrip("0") if ":" in written else written
    if clipped := _CLIPPED.search(written):
        written += _NEXT_SCALE[clipped[1]]
    total = group = digit = Decimal(0)
    for piece in _PIECE.findall(written):
        if piece in _LARGE:
            total += (group + digit or 1) * _LARGE[piece]
            group = digit = Decimal(0)
        elif piece in _SCALES:
            group += (digit or 1) * _SCALES[piece]
            digit = Decimal(0)
        elif piece[0].isdecimal():
            digit = Decimal(piece)
        else:
            # English adds its words up; two Chinese digits in a row are read out, as in 二零二五.
            digit = digit * (1 if piece.isascii() else 10) + _VALUES.get(piece, 0)
    return f"{(total + group + digit).normalize():f}"
