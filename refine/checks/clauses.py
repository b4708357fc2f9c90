"""Text cut into clauses. The draft and the candidate's lines are cut in the same way."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from refine.checks.forces import FIRM, NEGATIONS, Force
from refine.checks.tokens import HAN, Kind, Token, folded, tokenize

_CODE_SPAN = r"(?P<code>`[^`]{1,300}`)"
_SENTENCE_END = re.compile(rf"{_CODE_SPAN}|[。！？；]|[!?;](?=\s|$|[{HAN}])|(?<!\.[.ge])(?<!etc)\.(?=\s|$)")
_CLAUSE_END = re.compile(
    rf"{_CODE_SPAN}|，(?!\d{{3}})|(?<!\d)[，：]|：(?!\d)|,(?!\d{{3}})|:(?=\s|[{HAN}])|[（）]|(?<!\w)\((?!\))|\)(?<!\(\))"
    rf"|——?|\s[-–]\s|(?<=[{HAN}])\s+(?=[{HAN}])"
    rf"|(?<=[{HAN}])[a-z]{{1,40}}(?P<gap>\s)(?=[{HAN}])"
    r"|\s(?=(?:but|unless|except|because|though|although|instead of|rather than|otherwise)\s)"
    r"|\s(?=and (?:please )?(?:do ?n[o'’]?t|never|no|not|always|only|must|then)\s)"
    r"|(?<!and)(?<!you)(?<!please)(?<!\bi)(?<!\bwe)\s(?=do ?n[o'’]?t\s)"
    rf"|(?=但是|除非|而不是|而非|否则|然后|并且)|(?<=[a-z0-9])\s(?=不要|不用|别用)(?=.{{2,4}}[a-z])",
    re.IGNORECASE,
)
_ALTERNATIVE = re.compile(r"\b(?:or|nor)\b|^或", re.IGNORECASE)
_CONJUNCTION = re.compile(r"(?:so|but|because|then|if|please)\b", re.IGNORECASE)
_INTERJECTION = re.compile(r"(?:(?:and|but|oh) )?(?:no|okay|fine|alright)|不|不对|不是", re.IGNORECASE)
LONGEST_LIST_ITEM = 4
LONGEST_LEAD_IN = 40
LONGEST_CLAUSE = 400
# How many clauses to either side belong to a clause's surroundings.
REACH = 6
MOST_NEGATIONS = 10


@dataclass(eq=False)
class Clause:
    text: str
    tokens: list[Token]
    # All the clauses of its sentence, itself among them.
    sentence: list["Clause"] = field(repr=False)
    position: int
    # The negation of "never do A, B or C", for B and C.
    inherited: Token | None = None

    @property
    def around(self) -> list["Clause"]:
        """Its sentence, or the nearest part of one that runs on and on."""
        return self.sentence[max(0, self.position - REACH) : self.position + REACH + 1]

    @cached_property
    def plain(self) -> str:
        return folded(self.text)

    @cached_property
    def content(self) -> list[Token]:
        return [token for token in self.tokens if token.kind is not Kind.FORCE]

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(token.key for token in self.content)

    @cached_property
    def forces(self) -> dict[str, Token]:
        return {token.key: token for token in reversed(self.tokens) if token.kind is Kind.FORCE}

    @cached_property
    def negations(self) -> list[Token]:
        own = [token for token in self.tokens if token.kind is Kind.FORCE and token.key in NEGATIONS]
        # "Never delete nothing" is one negation.
        own[1:] = [token for token in own[1:] if token.written not in ("nothing", "nobody")]
        return own[:MOST_NEGATIONS] or ([self.inherited] if self.inherited else [])

    @cached_property
    def bound(self) -> Force | None:
        """Which side of a figure it keeps to: "never more than" is the same side as "at most"."""
        for side, opposite in ((Force.BELOW, Force.ABOVE), (Force.ABOVE, Force.BELOW)):
            if word := self.forces.get(side):
                return opposite if any(negation.start < word.start for negation in self.negations) else side
        return None

    @cached_property
    def has_alternatives(self) -> bool:
        return bool(re.search(r"\b(?:or|nor)\b|[或、]", self.plain))

    def size(self, keys: frozenset[str]) -> float:
        """How many words those of its keys make."""
        return sum({token.key: token.size for token in self.content if token.key in keys}.values())

    def governed(self, negation: Token) -> frozenset[str]:
        """What a negation is about: the words after it or, in "Redux is banned", those before."""
        if negation is self.inherited:
            return self.keys
        return frozenset(token.key for token in self.content if token.start > negation.start) or self.keys


def _cut(text: str, ends: re.Pattern[str]) -> list[tuple[int, int]]:
    spans, start = [], 0
    for end in ends.finditer(text):
        if not end["code"]:
            spans.append((start, end.start("gap") if end.lastgroup == "gap" else end.start()))
            start = end.end()
    return [*spans, (start, len(text))]


def _bounded(sentence: str) -> Iterator[tuple[int, int]]:
    """The clauses' spans. Some checks are quadratic in a clause, so an endless one is cut at a space."""
    for start, end in _cut(sentence, _CLAUSE_END):
        while end - start > LONGEST_CLAUSE:
            limit = start + LONGEST_CLAUSE
            edge = space if (space := sentence.rfind(" ", start + 1, limit)) > 0 else limit
            yield start, edge
            start = edge
        yield start, end


def _clauses(sentence: str) -> list[Clause]:
    """A piece with force but no content, such as "where possible", joins the clause beside it."""
    found: list[tuple[int, int, list[Token]]] = []
    waiting = None
    for start, end in _bounded(sentence):
        tokens = tokenize(sentence[start:end].strip())
        if any(token.kind is not Kind.FORCE for token in tokens):
            found.append((start, end, tokens) if waiting is None else (waiting, end, []))
            waiting = None
        elif tokens and waiting is None and not _INTERJECTION.fullmatch(sentence[start:end].strip()):
            waiting = start
    if found and waiting is not None:
        found[-1] = (found[-1][0], len(sentence), [])
    return sentence_of((sentence[start:end].strip(), tokens) for start, end, tokens in found)


def sentence_of(pieces: Iterable[tuple[str, list[Token]]]) -> list[Clause]:
    """Takes each clause's text and, where they are known already, its tokens."""
    sentence: list[Clause] = []
    for text, tokens in pieces:
        sentence.append(Clause(text, tokens or tokenize(text), sentence, len(sentence)))
    _spread_negation(sentence)
    return sentence


def split(line: str) -> list[Clause]:
    return [clause for start, end in _cut(line, _SENTENCE_END) for clause in _clauses(line[start:end])]


def split_list(rows: Iterable[tuple[str, bool]]) -> Iterator[list[Clause]]:
    """Each row's clauses. A row marked as a list item takes the negation of a lead-in such as "Never:"."""
    negation = None
    for text, is_item in rows:
        found = split(text)
        if not is_item:
            negation = None
        if text.rstrip("* ").endswith((":", "：")):
            words = tokenize(text[-LONGEST_LEAD_IN:])
            negation = next((word for word in words if word.kind is Kind.FORCE and word.key in FIRM), None)
            # It has no rule of its own.
            found = (
                [] if negation and len(found) == 1 and len(found[0].content) <= LONGEST_LIST_ITEM else found
            )
        elif negation and found:
            found[0].inherited = negation
        yield found


def _spread_negation(sentence: list[Clause]) -> None:
    negation = None
    items: list[Clause] = []
    for clause in sentence:
        own = [token for key, token in clause.forces.items() if key in NEGATIONS]
        if (
            own
            or _CONJUNCTION.match(clause.text)
            or (len(clause.content) > LONGEST_LIST_ITEM and not _ALTERNATIVE.match(clause.text))
        ):
            negation, items = (own[0] if own else None), []
        elif negation:
            items.append(clause)
            if _ALTERNATIVE.search(clause.text):
                for item in items:
                    item.inherited = negation
                negation, items = None, []
