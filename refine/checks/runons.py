"""People type without punctuation. The candidate's own clauses show where such a run should be cut."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from refine.checks.clauses import Clause
from refine.checks.tokens import Kind, Token

# In words.
SHORTEST_RUN = 5
SHORTEST_PIECE = 2


def _size(tokens: Sequence[Token]) -> float:
    return sum(token.size for token in tokens if token.kind is not Kind.FORCE)


def _stands_alone(tokens: Sequence[Token]) -> bool:
    has_force = any(token.kind is Kind.FORCE for token in tokens)
    return _size(tokens) >= (SHORTEST_PIECE / 2 if has_force else SHORTEST_PIECE)


def _seams(tokens: list[Token], parts: Sequence[Clause]) -> Iterator[int]:
    """The places in a clause at which one of the parts begins or ends in the same words."""
    matcher = SequenceMatcher(None, b=[token.key for token in tokens], autojunk=False)
    for part in parts:
        matcher.set_seq1([token.key for token in part.tokens])
        for in_part, at, size in matcher.get_matching_blocks():
            if size < 2:
                continue
            if in_part + size == len(part.tokens):
                yield at + size
            if in_part == 0:
                # A force word that the part has lost still belongs with the words after it.
                while at > 0 and tokens[at - 1].kind is Kind.FORCE:
                    at -= 1
                yield at


def recut(clause: Clause, parts: Sequence[Clause]) -> list[str]:
    """The texts that a clause should be cut into, given the parts that were made from it."""
    tokens = clause.tokens
    if len(parts) < 2 or _size(tokens) < SHORTEST_RUN:
        return [clause.text]
    cuts = [0]
    for seam in sorted(set(_seams(tokens, parts))):
        if _stands_alone(tokens[cuts[-1] : seam]) and _stands_alone(tokens[seam:]):
            cuts.append(seam)
    # Offsets count in the folded text, which differs in length only after the likes of "…".
    text = clause.text if len(clause.text) == len(clause.plain) else clause.plain
    edges = [0, *(_edge(text, tokens[at - 1], tokens[at]) for at in cuts[1:]), len(text)]
    return [text[start:end].strip() for start, end in pairwise(edges)]


def _edge(text: str, before: Token, after: Token) -> int:
    """Just past the earlier token, its unit, and any particle or closing quotation mark."""
    at = before.end + before.unit_length
    while at < after.start and text[at] != " " and (text[at].isascii() or text[at] in "了的吧啊”」』"):
        at += 1
    return at
