"""The numbers in a text, with their units. `3`, `three` and `三` have one value."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from memories.text import diffs

_UNIT_NAMES = (
    "ms millisecond 毫秒; s sec second 秒; min minute 分钟; h hr hour 小时; d day 天; week 周 星期; "
    "month 月; year 年; am; pm; byte 字节; kb; mb; gb; tb; % percent; px pixel 像素; pt; rem; mm 毫米; "
    "cm 厘米; km 公里; kg 公斤; mg 毫克; ml 毫升; line 行; word; char character 字"
)
_UNITS = {name: names.split()[0] for names in _UNIT_NAMES.split(";") for name in names.split()}
_UNIT = re.compile(rf"[ -]?个?({'|'.join(sorted(_UNITS, key=len, reverse=True))})s?(?![a-z])", re.IGNORECASE)
_SCALES = {"k": 10**3, "千": 10**3, "万": 10**4, "million": 10**6, "亿": 10**8}
_TIMES = {"once": "1", "twice": "2", "thrice": "3"}
_DIGIT = "零〇一二两三四五六七八九"
_NUMBER = re.compile(
    r"(?P<digits>(?:(?<![\w%)-])-)?(?:\d{1,3}(?:,\d{3}){1,6}(?!\d)|\d+(?:[.:]\d+)*))"
    r"(?: ?(?P<scale>[千万亿]|(?:k|million)(?![a-z])))?"
    rf"|(?P<chinese>[{_DIGIT}十][{_DIGIT}十百千万亿]{{0,15}}(?:点[{_DIGIT}]{{1,8}}(?![十刻分]))?)"
    r"|\b(?:once|twice|thrice)\b",
    re.IGNORECASE | re.ASCII,
)


class Number(NamedTuple):
    value: str
    written: str
    unit: str
    # As written, with its unit.
    measure: str

    @property
    def is_vague(self) -> bool:
        """`one`, `first` and 一 are as often ordinary words."""
        return self.value == "1" and not self.written[0].isdigit()


def read(text: str) -> list[Number]:
    """The text must be folded."""
    found = []
    for value, start, end in (*_in_digits_or_chinese(text), *_in_english(text)):
        unit = _UNIT.match(text, end)
        name, last = (_UNITS.get(unit[1].lower(), ""), unit.end()) if unit else ("", end)
        found.append(Number(value, text[start:end], name, text[start:last]))
    return found


def _in_digits_or_chinese(text: str) -> Iterator[tuple[str, int, int]]:
    for found in _NUMBER.finditer(text):
        if digits := found["digits"]:
            # A version or a time stays as it is: 3.10 is not 3.1.
            value = digits.replace(",", "")
            if found["scale"] and re.fullmatch(r"\d{1,15}(\.\d+)?", value):
                value = f"{(Decimal(value) * _SCALES[found['scale'].lower()]).normalize():f}"
        elif found["chinese"]:
            # It takes a sixth of a second to load, which an English draft need not wait for.
            from cn2an import cn2an  # type: ignore[import-untyped]

            try:
                value = str(cn2an(found[0], "smart"))
            except ValueError:
                continue
        else:
            value = _TIMES[found[0].lower()]
        yield value, *found.span()


def _in_english(text: str) -> Iterator[tuple[str, int, int]]:
    from text_to_num.transforms import alpha2digit

    # It would read "thirty second timeout" as the 32nd, and the scale of "5 million" as a second number.
    for run in re.finditer(
        r"(?:(?!second\b|(?<=\d )million)\b[a-z]+\b[ -]?)+", text, re.IGNORECASE | re.ASCII
    ):
        at = run.start()
        # It knows "one hundred twenty" only.
        joined = re.sub(r"(?i)(hundred|thousand) and ", r"\1 ", run[0])
        for same, spelt, digits in diffs.compare(run[0], alpha2digit(joined, "en", ordinal_threshold=0)):
            at += len(same) + len(spelt)
            for value in re.findall(r"\d+(?:\.\d+)?", digits):
                yield value, at - len(spelt.lstrip()), at
