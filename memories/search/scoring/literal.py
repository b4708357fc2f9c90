"""How much of an error a text repeats word for word.

A word's weight comes from its form and from everyday English, so it holds in a store of any size.
"""

import builtins
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from memories.search.scoring import wordlists
from memories.text import chinese
from memories.text.english import stem
from memories.text.error_lines import speaks_of_trouble
from memories.text.normalizing import UNSPACED, normalized
from memories.text.small_words import STOP_CHARACTERS, STOP_WORDS

# The evidence that a text needs to count as being about the error.
ENOUGH = 1.3

# What a shared word weighs: one that any error has, a Chinese character, an everyday word, another English
# word, a name such as `lsetxattr`, and a code such as ECONNRESET.
STOCK, CHARACTER, EVERYDAY, ORDINARY, NAME, CODE = 0.35, 0.5, 0.6, 1.0, 2.0, 3.0
# An everyday word is in this many of the dictionary's meanings.
EVERYDAY_USES = 100
# The share left to a word that is shared without a neighbour, and to each lesser part of one path.
ALONE = 0.6
PART = 0.4
# The share left when only stock words are shared, or when the two go on to name different things.
GENERIC = 0.25
# The share left to what other lines add to the best one.
OTHER_LINES = 0.5
# What each of two names adds that the text shares with the rest of the output, such as the program's.
SETTING = 0.3
# A text that does not speak of trouble must share a run of this many words.
QUOTE = 3
# A text of more words than this has more chances to match by accident.
SHORT = 15
LENGTH_POWER = 0.2
# What many of the texts share weighs less.
CROWD_POWER = 0.25

_STOCK = frozenset(" ".join(wordlists.lines("stock_words.txt")).split()) | STOP_WORDS | STOP_CHARACTERS
# These name a whole class of errors, so they count only beside something else.
_BROAD = frozenset({*(name for name in dir(builtins) if name.endswith("Error")), "ENOENT"})
_WORD = re.compile(rf"([\W]*)([{UNSPACED}]|[^\W{UNSPACED}]+|$)")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_CODE = re.compile(
    r"E[A-Z]{4,}|ERR(?:OR)?_[A-Z_]+|[A-Z]{1,5}\d{4,5}|0x[\dA-Fa-f]{8}|[A-Z]\w+(?:Error|Exception)"
)
_JOINTS = frozenset({".", "/", "\\", "-", ":", "\\\\", "://", "/."})
_QUOTES = frozenset("'\"‘“`")
_CLOSING_QUOTES = frozenset("'\"’”`")
# A word in quotes is what the error is about.
_IN_QUOTES = {STOCK: ORDINARY, EVERYDAY: NAME, ORDINARY: NAME, NAME: (NAME + CODE) / 2}


class Word(NamedTuple):
    text: str
    weight: float
    # Whether it tells one error from another.
    is_telling: bool
    # The parts of one path or dotted name have the same.
    chunk: int
    # Whether it is what a message fills in: something quoted, a path or a number.
    is_filled_in: bool


@lru_cache(maxsize=20_000)
def _weight(written: str) -> float:
    word = written.lower()
    if word in _STOCK or (len(word) < 3 and word.isascii()):
        return STOCK
    if _UNSPACED.match(word):
        return CHARACTER
    if word.isdigit() or written in _BROAD:
        return ORDINARY
    if uses := chinese.english_uses()[stem(word)]:
        return EVERYDAY if uses >= EVERYDAY_USES else ORDINARY
    return CODE if _CODE.fullmatch(written) else NAME


def _words(text: str) -> list[Word]:
    found = _WORD.findall(chinese.simplified(normalized(text)))
    words, chunk = [], 0
    for (gap, written), (after, _) in pairwise(found):
        if not written:
            break
        weight = _weight(written[:64])
        chunk += gap not in _JOINTS or weight == CHARACTER
        is_quoted = len(gap) > 1 and not _QUOTES.isdisjoint(gap)
        if not _QUOTES.isdisjoint(gap[-2:]) and after[:1] in _CLOSING_QUOTES:
            weight = _IN_QUOTES.get(weight, weight)
        elif gap == "." and weight == ORDINARY and not written.isdigit() and written not in _BROAD:
            weight = NAME
        is_telling = weight > STOCK and written not in _BROAD
        is_filled_in = is_quoted or written.isdigit() or (len(gap) > 1 and gap[-1] == "/")
        words.append(Word(written.lower(), weight, is_telling, chunk, is_filled_in))
    return words


class _Run(NamedTuple):
    words: list[Word]
    # Whether it says little, and the line and the text go on to name different things.
    parts_ways: bool

    @property
    def length(self) -> float:
        """In words. A path is one, and so are two Chinese characters."""
        return sum({word.chunk: 1 if word.text.isascii() else 0.5 for word in self.words}.values())


class _Text:
    def __init__(self, text: str) -> None:
        self.words = _words(text)
        self.known = {word.text for word in self.words}
        self.pairs: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for place, (first, second) in enumerate(pairwise(self.words)):
            self.pairs[first.text, second.text].append(place)
        self.is_troubled = speaks_of_trouble(text)

    def runs(self, line: list[Word]) -> Iterator[_Run]:
        """The stretches of the line that this text has too, each as long as it can be."""
        start = 0
        while start < len(line):
            if line[start].text not in self.known:
                start += 1
                continue
            places = self.pairs.get(tuple(word.text for word in line[start : start + 2]), [])[:8]
            run = max(
                (self._run(line[start:], place) for place in places),
                key=lambda run: (len(run.words), not run.parts_ways),
                default=_Run([line[start]], False),
            )
            yield run
            start += len(run.words)

    def _run(self, rest: list[Word], place: int) -> _Run:
        for size, (said, own) in enumerate(zip(rest, self.words[place : place + len(rest)], strict=False)):
            if said.text != own.text:
                differs = said.is_filled_in and own.is_filled_in and all(own.text != w.text for w in rest)
                return _Run(rest[:size], differs and sum(word.is_telling for word in rest[:size]) < QUOTE)
        return _Run(rest[: len(self.words) - place], False)


def evidence(lines: Sequence[str], texts: Sequence[str], *, setting: str = "") -> list[float]:
    """For each text, to compare with ENOUGH. `setting` surrounds the error's `lines`, as its command does."""
    read = [_Text(text) for text in texts]
    holders: Counter[object] = Counter(key for text in read for key in (*text.known, *text.pairs))
    said = [_words(line) for line in lines]
    names = {word.text for word in _words(setting) if word.weight >= NAME}
    return [_evidence(said, text, holders, names) for text in read]


def _evidence(lines: list[list[Word]], text: _Text, holders: Counter[object], names: set[str]) -> float:
    each = [_shared(list(text.runs(line)), text, holders) for line in lines]
    best = max(each, key=lambda shared: sum(shared.values()), default={})
    others: dict[str, float] = {}
    for shared in each:
        others |= {
            word: max(weight, others.get(word, 0)) for word, weight in shared.items() if word not in best
        }
    total = sum(best.values()) + OTHER_LINES * sum(others.values())
    total *= 1 + SETTING * min(len(names & text.known - best.keys()), 2)
    return float(total / max(len(text.words) / SHORT, 1) ** LENGTH_POWER)


def _shared(runs: list[_Run], text: _Text, holders: Counter[object]) -> dict[str, float]:
    """What each word of one line adds."""
    words = [word for run in runs for word in run.words]
    is_quoted = any(run.length >= QUOTE for run in runs) or any(word.weight == CODE for word in words)
    if not (is_quoted or text.is_troubled):
        return {}
    chunks: dict[int, list[tuple[float, str]]] = defaultdict(list)
    for run in runs:
        if run.length < 1 or (run.length == 1 and all(word.weight == STOCK for word in run.words)):
            continue
        crowd = min((holders[a.text, b.text] for a, b in pairwise(run.words)), default=0)
        share = (ALONE if run.length == 1 else 1) / (crowd or holders[run.words[0].text]) ** CROWD_POWER
        for word in run.words:
            weight = word.weight * (1 if word.weight == CODE else share) * (GENERIC if run.parts_ways else 1)
            chunks[word.chunk].append((weight, word.text))
    share = 1 if any(word.is_telling for word in words) else GENERIC
    shared: dict[str, float] = {}
    for parts in chunks.values():
        for rank, (weight, key) in enumerate(sorted(parts, reverse=True)):
            shared[key] = max(shared.get(key, 0), share * weight * PART**rank)
    return shared
