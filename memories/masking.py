"""Takes credentials, identity numbers and card numbers out of text before it is kept or sent anywhere."""

import re
import tomllib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from memories.text import storable

# How each replacement begins, as in "[masked password]".
MARK = "[masked "
FLAGS = re.ASCII | re.IGNORECASE
# Longer than any secret that a pattern needs to see whole in order to know it.
LOOKAHEAD_CHARS = 4000


class Masked(NamedTuple):
    text: str
    kinds: frozenset[str]


def mask(text: str) -> Masked:
    """Also makes the text storable."""
    text = storable(text)
    kinds = set()
    for kind, pattern in _credentials_for(text):
        text, count = pattern.subn(rf"\g<1>{MARK}{kind}]", text)
        if count:
            kinds.add(kind)
    for kind, pattern, is_valid in _numbers():
        before, text = text, _mask_numbers(text, kind, pattern, is_valid)
        if text != before:
            kinds.add(kind)
    return Masked(text, frozenset(kinds))


def masked_start(text: str, chars: int) -> str:
    """The start of a text of any size. Masking comes first, since a cut can hide what a secret is."""
    return mask(text[: chars + LOOKAHEAD_CHARS]).text[:chars]


def first_credential_line(text: str) -> int | None:
    starts = [found.end(1) for _, pattern in _credentials_for(text) if (found := pattern.search(text))]
    return text.count("\n", 0, min(starts)) + 1 if starts else None


def credential_patterns() -> list[dict[str, str]]:
    """In order, as `{kind, pattern}`. Ignoring case, replace each match with `$1[masked KIND]`."""
    return [{"kind": entry["kind"], "pattern": _expand(entry["pattern"])} for entry in _file()["credentials"]]


@cache
def _file() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("secret_patterns.toml").read_text(encoding="utf-8"))


def _expand(pattern: str) -> str:
    fragments = _file()["fragments"]
    return re.sub(r"%([a-z_]+)%", lambda name: _expand(fragments[name[1]]), pattern.replace("\n", ""))


def _credentials_for(text: str) -> list[tuple[str, re.Pattern[str]]]:
    lower = text.lower()
    hinted = (entry for entry in _file()["credentials"] if any(hint in lower for hint in entry["hints"]))
    return [(entry["kind"], _compiled(entry["pattern"])) for entry in hinted]


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(_expand(pattern), FLAGS)


@cache
def _numbers() -> list[tuple[str, re.Pattern[str], Callable[[str], bool]]]:
    patterns = _file()["numbers"]
    return [
        ("identity number", _compiled(patterns["identity"]), _is_identity_number),
        ("card number", _compiled(patterns["card"]), _is_card_number),
    ]


def _mask_numbers(text: str, kind: str, pattern: re.Pattern[str], is_valid: Callable[[str], bool]) -> str:
    return pattern.sub(lambda found: f"{MARK}{kind}]" if is_valid(found[0]) else found[0], text)


def _is_identity_number(number: str) -> bool:
    """ISO 7064 MOD 11-2, as on a Chinese resident identity card."""
    digits = [10 if digit in "xX" else int(digit) for digit in number]
    return sum(digit << place for place, digit in enumerate(reversed(digits))) % 11 == 1


def _is_card_number(number: str) -> bool:
    """The Luhn check."""
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
