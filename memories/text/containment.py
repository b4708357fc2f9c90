"""Whether a rule file, such as AGENTS.md, already says all that a text says."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from memories.text import markers
from memories.text.normalizing import has_words, normalized

# Lines are looked up by this many of their first characters.
KEY_CHARS = 6
# A file that repeats itself could be matched in countless ways. Past this, the answer is no.
MOST_STEPS = 2000
NOT_A_HEADING = 7

_HEADING = re.compile(r"(#{1,6}) ")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_DECORATION = re.compile(r"(?:#{1,6} |>\s*+)*+")
# The stars of a glob such as `src/**` are no emphasis.
_BOLD = re.compile(r"(?<!/)\*\*(?!/)")
_GLOBAL = re.compile(r"\A[\[【] ?(?:全局|global) ?[\]】][ :]*+", re.IGNORECASE)
# What an import puts between two lines. An ellipsis, spelt out here, stands for lines that it left out.
_JOINT = re.compile(r"[:.。]*+(?:\Z| (?:> )?(?P<gap>\.\.\.(?: |\Z))?)")


class Line(NamedTuple):
    words: str
    level: int
    indent: int
    is_item: bool
    leads_in: bool


class RuleFile:
    """An import makes a memory from whole lines: an item, say, after its headings and its lead-in.

    So the file holds a text that is made of its whole lines, in order, each still under the one before it.
    """

    def __init__(self, text: str) -> None:
        self.lines = list(_lines(text))
        self.starting: dict[str, list[int]] = defaultdict(list)
        for place, line in enumerate(self.lines):
            self.starting[line.words[:KEY_CHARS]].append(place)

    def holds(self, text: str) -> bool:
        wanted = " ".join(filter(None, map(_plain, normalized(text).splitlines())))
        return len(wanted) in islice(self._reached(wanted), MOST_STEPS) and has_words(wanted)

    def _reached(self, wanted: str) -> Iterator[int]:
        """For each line tried, how much of `wanted` is then accounted for."""
        ways: list[tuple[int, int | None, bool]] = [(0, None, False)]
        while ways:
            done, last, after_gap = ways.pop()
            for start, place in self._candidates(wanted, done):
                words = self.lines[place].words
                joint = wanted.startswith(words, start) and _JOINT.match(wanted, start + len(words))
                if joint and (last is None or self._governs(last, place, after_gap)):
                    ways.append((joint.end(), place, bool(joint["gap"])))
                    yield joint.end()
                else:
                    yield 0

    def _candidates(self, wanted: str, done: int) -> Iterator[tuple[int, int]]:
        ahead = wanted[done : done + 40]
        for start in {done, done + len(ahead) - len(markers.unmarked(ahead))}:
            for key in {wanted[start : start + size] for size in range(1, KEY_CHARS + 1)}:
                yield from ((start, place) for place in self.starting.get(key, ()))

    def _governs(self, above: int, below: int, after_gap: bool) -> bool:
        if below <= above + 1:
            return below > above
        first, second, between = self.lines[above], self.lines[below], self.lines[above + 1 : below]
        if first.level != NOT_A_HEADING:
            return all(line.level > first.level for line in (*between, second))
        headings = (line.level for line in reversed(self.lines[:above]) if line.level != NOT_A_HEADING)
        level = next(headings, 0)
        if any(line.level <= level for line in (*between, second)):
            return False
        if after_gap or not second.is_item:
            return True
        if first.is_item:
            return all(line.indent > first.indent for line in (*between, second))
        # Of “Never:” and “Always:”, only the nearer one is about the item.
        return not first.leads_in or all(line.is_item or line.indent > first.indent for line in between)


@lru_cache(maxsize=64)
def parsed(text: str) -> RuleFile:
    return RuleFile(text)


def _lines(text: str) -> Iterator[Line]:
    written, in_code = normalized(text).removeprefix("\ufeff").splitlines(), False
    for line, following in zip(written, [*written[1:], ""], strict=False):
        bare = line.strip()
        in_code ^= bare.startswith(("```", "~~~"))
        is_item = markers.is_item(line) or bool(markers.number_style(line))
        level = NOT_A_HEADING
        if not in_code and (heading := _HEADING.match(bare)):
            level = len(heading[1])
        elif not (in_code or is_item) and _UNDERLINE.fullmatch(following.strip()):
            level = 1 if following.startswith("=") else 2
        if words := _plain(line).rstrip(":.。"):
            leads_in = markers.ends_in_colon(bare) or bool(markers.label_style(bare))
            yield Line(words, level, len(line) - len(line.lstrip()), is_item, leads_in)


def _plain(line: str) -> str:
    """Without what only gives a line its role or its weight. Case and inner punctuation count."""
    line = " ".join(line.split())
    if _UNDERLINE.fullmatch(line):
        return ""
    decoration = _DECORATION.match(line)
    assert decoration
    return _GLOBAL.sub("", markers.unmarked(_BOLD.sub("", line[decoration.end() :])))
