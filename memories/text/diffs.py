"""What changed between two texts: word by word in English, character by character in Chinese."""

import re
from typing import NamedTuple

# A space goes with the word after it. On their own, spaces would line up better than the words do.
_TOKEN = re.compile(r" ?(?:[^\W\u3040-\u9fff]+|.)", re.DOTALL)


class Piece(NamedTuple):
    """Text that both versions have, followed by what was taken out and put in at that point."""

    same: str
    removed: str
    added: str


def compare(before: str, after: str) -> list[Piece]:
    from rapidfuzz.distance import Indel

    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    pieces: list[Piece] = []
    same, removed, added = "", "", ""
    for step in Indel.opcodes(old, new):
        was, now = "".join(old[step.src_start : step.src_end]), "".join(new[step.dest_start : step.dest_end])
        if step.tag != "equal":
            removed, added = removed + was, added + now
            continue
        if removed or added:
            pieces.append(_piece(same, removed, added))
            same, removed, added = "", "", ""
        same += was
    return [*pieces, _piece(same, removed, added)]


def _piece(same: str, removed: str, added: str) -> Piece:
    if removed.startswith(" ") and added.startswith(" "):
        return Piece(f"{same} ", removed[1:], added[1:])
    return Piece(same, removed, added)
