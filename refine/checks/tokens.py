"""A clause as tokens: plain words, numbers, names, and the words that give a rule its force."""

import re
import unicodedata
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from memories.ranking.chinese import simplified
from memories.ranking.english import stem
from refine.checks import numbers, vocabulary
from refine.checks.forces import FORCES, Force

HAN = "\u3400-\u9fff"


class Kind(Enum):
    WORD = auto()
    NUMBER = auto()
    # A path, flag, address or identifier: anything that has to be copied letter for letter.
    CODE = auto()
    NAME = auto()
    FORCE = auto()


@dataclass(slots=True, eq=False)
class Token:
    kind: Kind
    # What is compared.
    key: str
    written: str
    start: int
    unit: str = ""
    # How many characters after the number the unit takes.
    unit_length: int = 0

    @property
    def end(self) -> int:
        return self.start + len(self.written)

    @property
    def is_han(self) -> bool:
        return "\u3400" <= self.written[0] <= "\u9fff"

    @property
    def size(self) -> float:
        """In words, of which a Chinese character is about half."""
        return len(self.written) / 2 if self.is_han and (self.kind is Kind.WORD or self.key == "1") else 1


def _spellings(table: str) -> dict[str, str]:
    return {word: row.split()[0] for row in table.strip().splitlines() for word in row.split()}


def _either(words: dict[str, str]) -> str:
    longest_first = sorted(words, key=len, reverse=True)
    return "|".join(re.escape(w) + ("(?![a-z])" if w.isascii() else "") for w in longest_first)


NAMED = _spellings(vocabulary.NAMED)
UNITS = _spellings(vocabulary.UNITS)
SYNONYMS = {stem(word): stem(first) for word, first in _spellings(vocabulary.SYNONYMS).items()}

_ENGLISH_FORCE = re.compile(
    "|".join(rf"(?P<_{n}>{words})(?!'?[a-z0-9_])" for n, (_, words, _) in enumerate(FORCES)), re.I
)
_CHINESE_FORCE = re.compile("|".join(f"(?P<_{n}>{w})" for n, (_, _, w) in enumerate(FORCES)))
_CHINESE_NAMED = re.compile("|".join(word for word in NAMED if not word.isascii()))
_CHINESE_SYNONYM = re.compile("|".join(word for word in SYNONYMS if len(word) > 1 and not word.isascii()))
_CHINESE_STOP = re.compile(vocabulary.STOP_PHRASES)
_NUMBER = re.compile(numbers.PATTERN, re.I)
_UNIT = re.compile(rf"[ -]?个?(?:半|汉)?({_either(UNITS)})", re.I)

_HAN = re.compile(f"[{HAN}]")
_MINUS = re.compile(r"(?<![A-Za-z0-9%])-$")
_LETTER = r"A-Za-z0-9_\u00c0-\u024f\u0370-\u052f"
_PIECE = re.compile(
    rf"(?P<path>(?<![{_LETTER}])[A-Za-z]:[\\/](?:[^\s\\/,;。、()`\"']{{1,80}}[\\/]){{0,40}}"
    rf"(?:[{_LETTER}.-]+|[{HAN}]+?(?=[下里中]|目录|[^{HAN}]|$))?)"
    rf"|(?P<chunk>(?:(?<![{_LETTER}])(?:--?(?=[A-Za-z])|[~.@|$%#]*+[/\\]?)|)[{_LETTER}]"
    rf"(?:[{_LETTER}/\\*+#%]|[.:@=?&~'-]++(?=[{_LETTER}/\\*]))*+|\./\.\.\.)"
    r"|(?P<other>[^\W_])"
)
_PLAIN = re.compile(r"[^\W\d_]+(?:['/-][^\W\d_]+)*")
_QUANTITY = re.compile(
    rf"[$]?(?:{numbers.PATTERN})(?:[%+x]|st|nd|rd|th|-?[a-z]{{1,12}}(?:/[a-z]+)?|-\d+[a-z%]*)?", re.I
)
_CLOSE = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "`": " ", "–": "-"})
_STARS = re.compile(r"\*\*(?![/\\])(?<![/\\]\*\*)")


def folded(text: str) -> str:
    """Makes full-width forms plain and traditional characters simplified."""
    return simplified(_STARS.sub("  ", unicodedata.normalize("NFKC", text)).translate(_CLOSE))


@lru_cache(maxsize=1)
def is_chinese(text: str) -> bool:
    """In such a clause every Latin word is a term, even `any`."""
    return len(_HAN.findall(text)) >= len(re.findall("[A-Za-z]+", text))


def tokenize(clause: str) -> list[Token]:
    text = folded(clause)
    tokens: list[Token] = []
    at = 0
    while piece := _PIECE.search(text, at):
        read = _read_character if piece["other"] else _read_chunk
        found, at = read(text, piece)
        tokens += found
    return tokens


def _force(match: re.Match[str]) -> tuple[list[Token], int]:
    force: Force | None = FORCES[int(str(match.lastgroup)[1:])][0]
    if force:
        return [Token(Kind.FORCE, force, match[0], match.start())], match.end()
    # "能不能" only asks, while "区别" is a word like any other.
    is_empty = match[0].isascii() or match[0][0] == match[0][-1]
    return ([] if is_empty else _characters(match[0], match.start())), match.end()


def _characters(run: str, start: int) -> list[Token]:
    stops = vocabulary.STOP_CHARACTERS
    return [Token(Kind.WORD, c, c, at) for at, c in enumerate(run, start) if c not in stops]


def _number(text: str, match: re.Match[str]) -> tuple[list[Token], int]:
    token = Token(Kind.NUMBER, numbers.value(match[0]), match[0], match.start())
    if _MINUS.search(text, max(0, match.start() - 2), match.start()) and match[0][0].isdigit():
        token.key = f"-{token.key}"
    if unit := _UNIT.match(text, match.end()):
        token.unit = unit[1] if unit[1] in ("Kb", "Mb", "Gb") else UNITS[unit[1].lower()]
        token.unit_length = len(unit[0])
        return [token], unit.end()
    if (sign := text[match.start() - 1 : match.start()]) in ("$", "€", "£", "¥"):
        token.unit = sign
    elif text.endswith("百分之", 0, match.start()):
        token.unit = "%"
    return [token], match.end()


def _read_character(text: str, piece: re.Match[str]) -> tuple[list[Token], int]:
    at = piece.start()
    if match := _CHINESE_NAMED.match(text, at):
        return [Token(Kind.NAME, NAMED[match[0]], match[0], at)], match.end()
    if match := _CHINESE_FORCE.match(text, at):
        return _force(match)
    if match := _CHINESE_SYNONYM.match(text, at):
        return [Token(Kind.WORD, SYNONYMS[match[0]], match[0], at)], match.end()
    if match := _CHINESE_STOP.match(text, at):
        return [], match.end()
    if match := _NUMBER.match(text, at):
        return _number(text, match)
    return _characters(piece[0], at), piece.end()


def _read_chunk(text: str, piece: re.Match[str]) -> tuple[list[Token], int]:
    written, at = piece[0], piece.start()
    if written.lower() in ("w/", "b/c", "e.g", "i.e"):
        return [], piece.end()
    if _PLAIN.fullmatch(written) and written.count("/") < 2:
        if (match := _ENGLISH_FORCE.match(text, at)) and match.end() >= piece.end():
            return _force(match)
        if match := _NUMBER.match(text, at):
            return _number(text, match)
        return _words(written, at, text), piece.end()
    if len(written) < 40 and _QUANTITY.fullmatch(written) and (match := _NUMBER.search(text, at)):
        return _number(text, match)
    # Case matters in a path or a flag.
    key = written.rstrip("/\\") if re.search(r"[/\\]|^-", written) else written.lower()
    return [Token(Kind.CODE, key, written, at)], piece.end()


def _words(chunk: str, start: int, text: str) -> list[Token]:
    tokens = []
    for match in re.finditer(r"[^'/-]+", chunk):
        word, at = match[0].lower(), start + match.start()
        if match[0][:-1].isupper() and len(word) > 2 and match[0].endswith("s"):
            word = word[:-1]
        if word in NAMED:
            tokens.append(Token(Kind.NAME, NAMED[word], match[0], at))
        elif word not in vocabulary.STOP_WORDS or is_chinese(text) or (match[0] in ("Go", "GET") and at > 0):
            tokens.append(Token(Kind.WORD, SYNONYMS.get(stem(word), stem(word)), match[0], at))
    return tokens
