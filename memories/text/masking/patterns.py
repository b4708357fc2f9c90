"""Reads secret_patterns.toml, for the hub and for the DSH bridge."""

import re
import tomllib
from collections.abc import Callable, Iterable
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

FILE = Path(__file__).parent / "secret_patterns.toml"


@cache
def table() -> dict[str, Any]:
    """The file, with a pattern that finds any hint, and the numbers of the labels that each may begin."""
    rules = tomllib.loads(FILE.read_text(encoding="utf-8"))
    own = [tuple(label.pop("hints")) for label in rules["labels"]]
    hints = sorted({hint for each in own for hint in each})
    hinted = {hint: [number for number, each in enumerate(own) if hint.startswith(each)] for hint in hints}
    return rules | {"hint": _longest_of(hints), "hinted": hinted}


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """On first use, since most commands need few of the patterns."""
    return re.compile(_expand(pattern, lambda words: f"(?i:{words})"), re.ASCII)


def credential_patterns() -> dict[str, Any]:
    """The table as the bridge takes it: every pattern is written out, ready for `new RegExp`."""
    return {name: _for_bridge(part) for name, part in table().items() if name not in ("fragments", "numbers")}


def _longest_of(words: Iterable[str]) -> str:
    """Sorted words as a tree of their beginnings, which is several times faster to search for than a list."""
    branches = [
        re.sub(r"([.($])", r"\\\1", first) + _longest_of(word[1:] for word in group) if first else ""
        for first, group in groupby(words, lambda word: word[:1])
    ]
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(reversed(branches))})"


def _expand(pattern: str, caseless: Callable[[str], str]) -> str:
    fragments = table()["fragments"]
    pattern = re.sub("«(.*?)»", lambda words: caseless(words[1]), pattern.replace("\n", ""))
    return re.sub("%([a-z_]+)%", lambda name: f"(?:{_expand(fragments[name[1]], caseless)})", pattern)


def _for_bridge(part: Any) -> Any:
    if isinstance(part, dict):
        return {name: _for_bridge(each) for name, each in part.items()}
    if isinstance(part, list):
        return [_for_bridge(each) for each in part]
    return _expand(part, _in_both_cases) if isinstance(part, str) else part


def _in_both_cases(words: str) -> str:
    """JavaScript cannot ignore case in only a part of a pattern."""

    def letters(found: re.Match[str]) -> str:
        return found[1] + found[1].upper() if found[1] else found[0]

    def piece(found: re.Match[str]) -> str:
        both = re.sub(r"\\.|([a-z](?:-[a-z])?)", letters, found[0])
        return f"[{both}]" if found[0].isalpha() else both

    return "(?:" + re.sub(r"\\.|\[.*?\]|[a-z]", piece, words) + ")"
