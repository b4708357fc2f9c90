"""Where sentences end, in Chinese and English."""

import re
from collections.abc import Iterator
from itertools import pairwise

# Nothing ends inside code, brackets or quotation marks.
ENCLOSED = (
    r"`[^`\n]{1,300}`|[(（][^()（）\n]{1,300}[)）]|“[^“”\n]{1,300}”|「[^「」\n]{1,300}」|\"[^\"\n]{1,300}\""
)
# The dots of `git add .`, `cd ..` and "e.g." are no full stops.
_END = re.compile(
    rf"{ENCLOSED}|(?P<end>\n|[。！？；]+|[!?;]+(?![\x21-\x7e])"
    r"|\.(?<![\s./\\]\.)(?<!\b\w\.\w\.)(?<!\betc\.)(?<!\bvs\.)(?=\s|$))"
)


def ends(text: str, boundary: re.Pattern[str] = _END) -> Iterator[int]:
    """Another `boundary` is any match, or the group `end` if it has one."""
    return (found.end() for found in boundary.finditer(text) if found.groupdict().get("end", True))


def split(text: str, boundary: re.Pattern[str] = _END) -> list[str]:
    """Sentences and lines, which together give the text again."""
    return [text[start:end] for start, end in pairwise([0, *ends(text, boundary), len(text)]) if start < end]


def stripped(text: str, boundary: re.Pattern[str] = _END) -> list[str]:
    return [sentence for piece in split(text, boundary) if (sentence := piece.strip())]
