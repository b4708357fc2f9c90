"""Whether each rule still forbids, obliges and limits as it did."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import cache
from itertools import combinations

from refine.checks import vocabulary
from refine.checks.alignment import Alignment, Part, keys_of, sources
from refine.checks.clauses import NEGATIONS, Clause
from refine.checks.problems import Fault, Problem
from refine.checks.tokens import Token, tokenize
from refine.checks.vocabulary import Force

FIRM = frozenset({Force.NEVER, Force.FORBID})
SOFT = frozenset({Force.HEDGE, Force.DISCOURAGE, Force.NEEDLESS, Force.ALLOW})
# "Do not use" or "need not"; "not allowed" or "does not work".
AMBIGUOUS = frozenset({"不用", "不行"})
MOST_NEGATIONS = 20
LONGEST_COMPARED = 60
# "Leave it untranslated" holds its own negation.
_PREFIXED = re.compile(r"\b(?:un[a-z]{3,}ed|alone)\b")
BOUNDS = frozenset({Force.BELOW, Force.ABOVE})


def _forces(several: Iterable[Clause]) -> set[str]:
    return {force for clause in several for force in clause.forces}


def _bound(clause: Clause) -> str | None:
    """Which side of a figure a clause keeps to: "never more than" is the same side as "at most"."""
    for side, opposite in ((Force.BELOW, Force.ABOVE), (Force.ABOVE, Force.BELOW)):
        if word := clause.forces.get(side):
            return opposite if any(n.start < word.start for n in clause.negations) else side
    return None


def _is_verbatim(clause: Clause, part: Part) -> bool:
    return part.clause.keys <= keys_of(clause.around)


def _agree(clause: Clause, negation: Token, other: Clause, counterpart: Token) -> bool:
    """Whether two negations are about the same thing."""
    ours, theirs = clause.governed(negation), other.governed(counterpart)
    # "版本号别写死" and "不要写死版本号" put the same words on different sides.
    return bool(ours & theirs) or not (ours & keys_of(other.around) and theirs & keys_of(clause.around))


def _lead(clause: Clause, negation: Token) -> tuple[str, str]:
    return negation.key, next((token.key for token in clause.content if token.start > negation.start), "")


def _counterparts(clause: Clause, parts: list[Part], alignment: Alignment) -> dict[int, Token]:
    """Pairs the clause's negations, by position, with those of its line. None serves twice."""
    homes = [
        part.clause
        for part in parts
        if part is parts[0] or part.source is clause or alignment.share(clause.keys, part.clause.keys) > 0.9
    ]
    # In "装不上时不要换", the first 不 cannot stand in for the second.
    remarks = {_lead(near, n) for near in clause.around for n in near.negations if n.key == Force.NOT}
    pairs = [
        (at, negation, other)
        for at, negation in enumerate(clause.negations[:MOST_NEGATIONS])
        for home in homes
        for other in home.negations[:MOST_NEGATIONS]
        if _agree(clause, negation, home, other)
        and (negation.key == other.key or _lead(home, other) not in remarks)
    ]
    pairs.sort(
        key=lambda pair: (pair[1].written.lower() != pair[2].written.lower(), pair[1].key != pair[2].key)
    )
    found: dict[int, Token] = {}
    for at, _, other in pairs:
        if at not in found and not any(other is taken for taken in found.values()):
            found[at] = other
    return found


def _negations(clause: Clause, parts: list[Part], alignment: Alignment) -> Iterator[Problem]:
    best = parts[0]
    limited = _bound(clause) is not None and any(_bound(p.clause) == _bound(clause) for p in parts)
    excepted = Force.EXCEPT in _forces(part.clause for part in parts) - _forces(clause.around)
    counterparts = _counterparts(clause, parts, alignment)
    for at, negation in enumerate(clause.negations[:MOST_NEGATIONS]):
        other = counterparts.get(at)
        is_firm = negation.key in FIRM and negation.written not in AMBIGUOUS
        if other is None:
            if not (limited or excepted) and (is_firm or _is_verbatim(clause, best)):
                yield Problem(Fault.NEGATION_LOST, negation.written, clause, best.line)
        elif is_firm and other.key in SOFT and not SOFT & clause.forces.keys():
            if negation.key == Force.NEVER or not other.written.lower().startswith("should"):
                yield Problem(Fault.WEAKENED, negation.written, clause, best.line)
        elif negation.key in SOFT and other.key == Force.NEVER:
            yield Problem(Fault.HARDENED, negation.written, clause, best.line)


def _limits(clause: Clause, parts: list[Part]) -> Iterator[Problem]:
    best, present = parts[0], _forces(part.clause for part in parts)
    negated = any(part.clause.negations for part in parts)
    if side := _bound(clause):
        word = clause.forces.get(Force.BELOW) or clause.forces[Force.ABOVE]
        sides = {_bound(part.clause) for part in parts if part is best or part.source is clause}
        if side not in sides and sides != {None}:
            yield Problem(Fault.REVERSED, word.written, clause, best.line)
        elif side not in sides and not clause.negations and Force.ONLY not in present and not negated:
            yield Problem(Fault.WEAKENED, word.written, clause, best.line)
    for force in (Force.ONLY, Force.EXCEPT):
        limit = clause.forces.get(force)
        if limit and limit.written != "才" and not present & {force, Force.ONLY, Force.BELOW}:
            if _is_verbatim(clause, best) or present & SOFT or (force is Force.EXCEPT and not negated):
                yield Problem(Fault.WEAKENED, limit.written, clause, best.line)
    if (soft := clause.forces.get(Force.HEDGE) or clause.forces.get(Force.ALLOW)) and not present & SOFT:
        if {Force.MUST, Force.NEVER} & (best.clause.forces.keys() - _forces(clause.around)):
            yield Problem(Fault.HARDENED, soft.written, clause, best.line)


def of_clause(clause: Clause, alignment: Alignment) -> Iterator[Problem]:
    if parts := alignment.carriers(clause):
        yield from _negations(clause, parts, alignment)
        yield from _limits(clause, parts)
    else:
        yield from of_lost_clause(clause)


def of_lost_clause(clause: Clause) -> Iterator[Problem]:
    for token in clause.forces.values():
        if token.key in FIRM:
            yield Problem(Fault.NEGATION_LOST, token.written, clause)
        elif token.key in (Force.MUST, Force.ONLY):
            yield Problem(Fault.WEAKENED, token.written, clause)


def _strongest(clause: Clause, otherwise: Token) -> str:
    words = (clause.forces.get(force) for force in (Force.NEVER, Force.FORBID, Force.MUST, Force.ONLY))
    return next(filter(None, words), otherwise).written


def _softeners(part: Part, source: Clause, origin: list[Clause]) -> Iterator[Token]:
    """Words in a line that make its rule softer than the draft did."""
    clause, had = part.clause, _forces(origin)
    own = _forces([source, *part.carries])
    written = {token.written.lower() for other in origin for token in other.forces.values()}
    for force, word in clause.forces.items():
        if word.written.lower() in written and not own & {Force.MUST, *FIRM}:
            continue
        if word.written.lower().startswith("should") or force == Force.SHOULD:
            softer = bool(own & {Force.MUST, Force.NEVER}) and force not in own
        elif force == Force.EXCEPT:
            softer = (
                not had & {force, Force.ONLY, Force.ALLOW, *NEGATIONS}
                or not had & {force}
                and not part.carries
            )
            softer = softer and not clause.keys <= keys_of(origin)
        elif force == Force.ALLOW:
            # "May only" and "no field may" forbid, and "make sure it can" obliges.
            bounded = clause.negations or clause.forces.keys() & {Force.ONLY, Force.MUST, *BOUNDS}
            softer = not (bounded or own & SOFT or had & {Force.EXCEPT, Force.ONLY} - own)
        else:
            softer = (
                force in SOFT and not own & SOFT and not (force == Force.NEEDLESS and "不用" in source.plain)
            )
            # Tidying may well hedge what was only a remark, but not what was a rule.
            softer = softer and bool(
                own - {Force.NOT} or len(clause.keys - source.keys) < 2 or len(source.keys - clause.keys) < 1
            )
        if softer:
            yield word


def _added_negations(
    part: Part, source: Clause, origin: list[Clause], alignment: Alignment
) -> Iterator[Token]:
    clause = part.clause
    # A prohibition may spell out a rule that another line carries: "keep it" and "do not translate it".
    if not (part.carries or clause.keys <= source.keys):
        return
    known = [other.governed(negation) for other in origin for negation in other.negations]
    expected = max(len(source.negations), sum(len(other.negations) for other in part.carries))
    if len(clause.negations) <= expected:
        return
    for negation in clause.negations[:MOST_NEGATIONS]:
        governed = clause.governed(negation)
        if negation is clause.inherited or any(n.written == negation.written for n in source.negations):
            continue
        obliged = Force.MUST in source.forces and Force.MUST not in clause.forces
        if not obliged and any(alignment.share(theirs, governed) > 0.6 for theirs in known):
            continue
        if alignment.share(governed, source.keys) > (0.4 if negation.key in FIRM else 0.9):
            # "Do not merge without a review" says what "review before merging" does.
            if len(clause.negations) - expected != 2 and not _PREFIXED.search(source.plain):
                yield negation


def of_line(part: Part, alignment: Alignment) -> Iterator[Problem]:
    """The other direction, which also catches a rule that is written twice and changed once."""
    clause, origin = part.clause, sources(part)
    source = part.source or next((near.source for near in part.neighbours if near.source), None)
    if not source:
        return
    for word in _softeners(part, source, origin):
        yield Problem(Fault.WEAKENED, _strongest(source, word), source, part.line)
    if not part.source:
        return
    yield from _opposites(source, part)
    if part is part.neighbours[0] and (exchanged := _exchanged(part.neighbours)):
        yield Problem(Fault.REVERSED, exchanged, source, part.line)
    if _bound(clause) and _bound(source):
        if _bound(clause) != _bound(source) and source.keys == clause.keys:
            yield Problem(Fault.REVERSED, source.text, source, part.line)
        return
    if not _bound(clause):
        for negation in _added_negations(part, source, origin, alignment):
            yield Problem(Fault.NEGATION_ADDED, negation.written, source, part.line)
    limited = _forces(near.clause for near in part.neighbours) & {Force.ONLY, Force.EXCEPT, *BOUNDS}
    if source.keys == clause.keys and not (clause.negations or limited):
        for negation in source.negations:
            if negation.key in FIRM:
                yield Problem(Fault.NEGATION_LOST, negation.written, source, part.line)


def _exchanged(line: list[Part]) -> str:
    """Finds two things that changed places around words that did not: "A before B" and "B before A"."""
    carried = sorted((clause for part in line for clause in part.carries), key=lambda c: c.position)
    if not carried or any(clause.sentence is not carried[0].sentence for clause in carried):
        return ""
    shared = keys_of(carried) & keys_of(part.clause for part in line)
    tokens = [token for clause in carried for token in clause.content if token.key in shared]
    before = [token.written.lower() for token in tokens]
    after = [token.written.lower() for part in line for token in part.clause.content if token.key in shared]
    whole_clauses = {
        tuple(t.written.lower() for t in clause.content if t.key in shared) for clause in carried
    }
    if before == after or len(before) != len(after) or len(before) > LONGEST_COMPARED:
        return ""
    differing = [at for at, pair in enumerate(zip(before, after, strict=True)) if pair[0] != pair[1]]
    start, end = differing[0], differing[-1] + 1
    for left, right in combinations(range(start + 1, end), 2):
        first, middle, last = before[start:left], before[left:right], before[right:end]
        if after[start:end] == last + middle + first and not {tuple(first), tuple(last)} <= whole_clauses:
            return _spelled(tokens[start:left])
    return ""


def _spelled(tokens: list[Token]) -> str:
    return ("" if tokens[0].is_han else " ").join(token.written for token in tokens)


@cache
def _alternatives() -> dict[tuple[str, ...], tuple[int, int]]:
    """The row and column in OPPOSITES of each word, by the keys of its tokens."""
    return {
        keys: (row, column)
        for row, line in enumerate(vocabulary.OPPOSITES.strip().splitlines())
        for column, spellings in enumerate(line.split())
        for word in spellings.split("/")
        if (keys := tuple(token.key for token in tokenize(word)))
    }


def _opposites(source: Clause, part: Part) -> Iterator[Problem]:
    """Finds a word that was exchanged for its opposite, among words that stayed where they were."""
    before, after = source.content, part.clause.content
    if source.keys == part.clause.keys:
        return
    edits = SequenceMatcher(
        None, [t.key for t in before[:LONGEST_COMPARED]], [t.key for t in after[:LONGEST_COMPARED]]
    ).get_opcodes()
    for tag, start, end, other_start, other_end in edits:
        if tag == "replace":
            old, new = _choices(before, start, end), _choices(after, other_start, other_end)
            for (row, column), word in old.items():
                if (row, column) not in new and any(row == other for other, _ in new):
                    yield Problem(Fault.REVERSED, word, source, part.line)


def _choices(tokens: list[Token], start: int, end: int) -> dict[tuple[int, int], str]:
    spans = [tokens[at : at + 1] for at in range(start, end)]
    spans += [tokens[at : at + 2] for at in range(max(0, start - 1), end)]
    return {
        place: _spelled(span)
        for span in spans
        if (place := _alternatives().get(tuple(token.key for token in span)))
    }
