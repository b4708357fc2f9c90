"""Whether each rule still forbids what it did, and nothing else."""

from collections.abc import Iterator

from refine.checks.alignment import Alignment, Part, forces_of, keys_of, sources
from refine.checks.clauses import Clause
from refine.checks.forces import BOUNDS, FIRM, SOFT, Force
from refine.checks.problems import Fault, Problem
from refine.checks.tokens import Token


def _agree(clause: Clause, negation: Token, other: Clause, counterpart: Token) -> bool:
    """Whether two negations are about the same thing."""
    ours, theirs = clause.governed(negation), other.governed(counterpart)
    # "版本号别写死" and "不要写死版本号" put the same words on different sides.
    return bool(ours & theirs) or not (ours & keys_of(other.around) and theirs & keys_of(clause.around))


def _lead(clause: Clause, negation: Token) -> tuple[str, str]:
    return negation.key, next((token.key for token in clause.content if token.start > negation.start), "")


def _counterparts(clause: Clause, parts: list[Part], alignment: Alignment) -> dict[Token, Token]:
    """Pairs the clause's negations with those of its line."""
    homes = [
        part.clause
        for part in parts
        if part is parts[0]
        or part.source is clause
        or alignment.share(clause.keys, part.clause.keys) > 0.9
        or not part.carries
    ]
    # In "装不上时不要换", the first 不 cannot stand in for the second.
    remarks = {_lead(near, n) for near in clause.around for n in near.negations if n.key == Force.NOT}
    pairs = [
        (negation, other, home)
        for negation in reversed(clause.negations)
        for home in homes
        for other in home.negations
        if (_agree(clause, negation, home, other) or (alignment.is_free and home is parts[0].clause))
        and (negation.key == other.key or _lead(home, other) not in remarks)
    ]
    pairs.sort(
        key=lambda pair: (_lead(clause, pair[0]) != _lead(pair[2], pair[1]), pair[0].key != pair[1].key)
    )
    found: dict[Token, Token] = {}
    for negation, other, home in pairs:
        # "No A, no B" may become "no A or B".
        is_shared = home.has_alternatives and not clause.has_alternatives and negation.key in FIRM
        is_shared = is_shared and bool(
            clause.governed(negation) & home.governed(other) or not clause.governed(negation) & home.keys
        )
        if negation not in found and (is_shared or other not in found.values()):
            found[negation] = other
    return found


def _setting(clause: Clause, negation: Token) -> tuple[str, ...]:
    """A negation with the token on either side of it in its sentence, wherever the clauses were cut."""
    tokens = [token for near in clause.around for token in near.tokens]
    if negation not in tokens:
        return ()
    at = tokens.index(negation)
    return tuple(token.key for token in tokens[max(0, at - 1) : at + 2])


def _is_in_place(clause: Clause, negation: Token, others: list[Clause]) -> bool:
    """Whether the other side has the same negation between the same words."""
    setting = _setting(clause, negation)
    return len(setting) == 3 and any(
        _setting(other, n) == setting for other in others for n in other.negations
    )


def of_clause(clause: Clause, alignment: Alignment) -> Iterator[Problem]:
    if not clause.negations:
        return
    parts = alignment.carriers(clause)
    best, others = parts[0], [part.clause for part in parts]
    # "No more than" may become "at most", and "but not X" may become "except X".
    restated = clause.bound and any(other.bound == clause.bound and not other.negations for other in others)
    restated = restated or Force.EXCEPT in best.clause.forces.keys() - forces_of(sources(best))
    counterparts = _counterparts(clause, parts, alignment)
    for negation in clause.negations:
        other = counterparts.get(negation)
        # 不行 is "not allowed" or "does not work", and 不用 is "do not use" or "need not".
        is_firm = negation.key in FIRM and negation.written != "不行"
        if other is None:
            is_gone = best.copies(clause) and len(best.clause.negations) < len(clause.negations)
            if (is_firm or is_gone) and not (restated or _is_in_place(clause, negation, others)):
                yield Problem(Fault.NEGATION_LOST, negation.written, clause, best.line)
        elif is_firm and other.key in SOFT and other.key not in clause.forces and negation.written != "不用":
            if negation.key == Force.NEVER or not other.written.lower().startswith("should"):
                yield Problem(Fault.WEAKENED, negation.written, clause, best.line)
        elif negation.key in SOFT and other.key == Force.NEVER:
            yield Problem(Fault.HARDENED, negation.written, clause, best.line)


def _added(part: Part, source: Clause, alignment: Alignment) -> Iterator[Token]:
    clause = part.clause
    # A prohibition may spell out a rule that another line carries: "keep it" and "do not translate it".
    if (clause.bound not in (None, *clause.forces) and clause.bound == source.bound) or not (
        part.carries or clause.keys <= source.keys
    ):
        return
    # Other words may well need a negation to say the same: "not done until" for "before".
    is_reworded = alignment.is_free and not keys_of(source.around) <= alignment.rule_keys
    if is_reworded or clause.size(clause.keys - alignment.draft_keys) > 1.5:
        return
    if Force.ONLY in source.forces and Force.EXCEPT in clause.forces:
        return
    surplus = len(clause.negations) - max(len(source.negations), sum(len(c.negations) for c in part.carries))
    # Two cancel out: "do not merge without a review" says what "review before merging" does.
    if surplus <= 0 or surplus == 2:
        return
    origin = sources(part)
    # The source's own negations explain no further one.
    known = [other.governed(n) for other in origin if other is not source for n in other.negations]
    leads = {_lead(other, negation) for other in origin for negation in other.negations}
    obliged = Force.MUST in source.forces and Force.MUST not in clause.forces
    for negation in clause.negations:
        governed = clause.governed(negation)
        if negation is clause.inherited or any(n.written == negation.written for n in source.negations):
            continue
        if _is_in_place(clause, negation, origin) or (_lead(clause, negation) in leads and not obliged):
            continue
        is_known = not obliged and any(alignment.share(theirs, governed) > 0.6 for theirs in known)
        if not is_known and alignment.share(governed, source.keys) > (0.4 if negation.key in FIRM else 0.9):
            yield negation


def of_part(part: Part, alignment: Alignment) -> Iterator[Problem]:
    """The other direction, which also catches a rule that is written twice and changed once."""
    clause, source = part.clause, part.source
    if source is None:
        return
    for negation in _added(part, source, alignment):
        yield Problem(Fault.NEGATION_ADDED, negation.written, source, part.line)
    limited = forces_of(near.clause for near in part.neighbours) & {Force.ONLY, Force.EXCEPT, *BOUNDS}
    if source.keys == clause.keys and not (clause.negations or limited or part.carries):
        for negation in source.negations:
            if negation.key in FIRM:
                yield Problem(Fault.NEGATION_LOST, negation.written, source, part.line)
