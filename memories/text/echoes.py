"""How much of some texts another text repeats, whatever its case, script and punctuation."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from memories.text import chinese
from memories.text.normalizing import UNSPACED
from memories.text.small_words import STOP_CHARACTERS, STOP_WORDS

# In words of substance, of which a Chinese character is half.
PHRASE, CLAUSE, SENTENCE = 1.5, 3, 6
# From this many letters on, a text is found even where its words are joined or split otherwise.
UNMISTAKABLE_LETTERS = 12

_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_SMALL = STOP_WORDS | STOP_CHARACTERS
_CHARACTER = re.compile(f"[{UNSPACED}]")
# A capital inside a sentence, or a long number.
_NAME = re.compile(r"(?<=[^\s.!?])\s?\b([A-Z][A-Za-z0-9]{2,})|([A-Z]{3,}|\d{4,})", re.ASCII)
_CAPITAL = re.compile(r"\b[A-Z][A-Za-z0-9]{2,}", re.ASCII)


class Share(IntEnum):
    NONE = 0
    # A name or a phrase. Others may use it without ever having read the text.
    SOME = 1
    # All of a text that is itself no more than a phrase.
    ALL_OF_LITTLE = 2
    MOST = 3


class Echo(NamedTuple):
    share: Share
    # The words that are repeated, folded, and without the small ones.
    words: tuple[str, ...] = ()


class Sought:
    def __init__(self, texts: Iterable[str]) -> None:
        spellings = {
            spelling
            for text in texts
            for spelling in (text, chinese.simplified(text), chinese.traditional(text))
        }
        self._letters = {"".join(_WORD.findall(_folded(text))) for text in spellings}
        self._letters = {letters for letters in self._letters if len(letters) >= UNMISTAKABLE_LETTERS}
        self._names = {name for text in spellings for name in _names_in(text)}
        # The capital that opens a sentence shows a name only if the other text has it inside one.
        self._capitals = {_folded(word) for text in spellings for word in _CAPITAL.findall(text)}
        # For each run of one or two words: the texts that hold it, and where.
        self._starts: dict[tuple[str, ...], list[tuple[list[str], int]]] = defaultdict(list)
        self._small: list[str] = []
        for text in spellings:
            if not (words := _substance(_folded(text))):
                self._small.append(f" {' '.join(_WORD.findall(_folded(text)))} ")
            for at in range(max(len(words) - 1, 1)):
                self._starts[tuple(words[at : at + 2])].append((words, at))
        self._vocabulary = {word for run in self._starts for word in run}

    def echo_in(self, text: str) -> Echo:
        """The most that the text repeats of any one of them."""
        folded = _folded(text)
        # Most texts have nothing in common, and this is far quicker than splitting them into words.
        if not self._small and not any(word in folded for word in self._vocabulary):
            return Echo(Share.NONE)
        everything = _WORD.findall(folded)
        words = [word for word in everything if word not in _SMALL]
        names = self._names.intersection(words)
        if capitals := self._capitals.intersection(words) - names:
            names |= capitals & _names_in(text)
        best: tuple[Share, tuple[str, ...]] = (Share.SOME, (max(names),)) if names else (Share.NONE, ())
        for at, word in enumerate(words):
            if word not in self._vocabulary:
                continue
            for source, start in self._starts.get((word,), []) + self._starts.get(
                tuple(words[at : at + 2]), []
            ):
                length = 1
                while (
                    words[at + length : at + length + 1] == source[start + length : start + length + 1] != []
                ):
                    length += 1
                run = tuple(source[start : start + length])
                if (share := _share(run, source)) == Share.MOST:
                    return Echo(share, run)
                best = max(best, (share, run), key=lambda echo: (echo[0], len(echo[1])))
        letters, spaced = "".join(everything), f" {' '.join(everything)} "
        if any(sought in letters for sought in self._letters):
            return Echo(Share.MOST, best[1])
        return Echo(Share.ALL_OF_LITTLE) if any(small in spaced for small in self._small) else Echo(*best)


def _names_in(text: str) -> set[str]:
    return {_folded(capital or other) for capital, other in _NAME.findall(text)} - STOP_WORDS


def _share(run: tuple[str, ...], source: list[str]) -> Share:
    size = size_of(run)
    if size >= SENTENCE or (size >= CLAUSE and 2 * len(run) >= len(source)):
        return Share.MOST
    if len(run) == len(source):
        return Share.ALL_OF_LITTLE
    return Share.SOME if size >= PHRASE else Share.NONE


def size_of(words: Iterable[str]) -> float:
    return sum(0.5 if _CHARACTER.match(word) else 1 for word in words)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _substance(folded: str) -> list[str]:
    return [word for word in _WORD.findall(folded) if word not in _SMALL]


def substance(text: str) -> list[str]:
    """Its words, folded, and without the small ones."""
    return _substance(_folded(text))
