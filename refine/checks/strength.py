"""Whether each rule still binds as firmly as it did, within the same limits."""

import re
from collections.abc import Iterable, Iterator

from refine.checks.alignment import Alignment, Part, forces_of, keys_of, sources
from refine.checks.clauses import LONGEST_CLAUSE, Clause
from refine.checks.forces import BOUNDS, FIRM, NEGATIONS, SOFT, Force
from refine.checks.problems import Fault, Problem
from refine.checks.tokens import Kind, Token

EMPHATIC = frozenset({"must", "always", "必须", "一律", "务必"})
# Too common to count as force words, but enough to stand in for one.
_OBLIGES = re.compile(
    r"\b(?:all|every|each|whenever|needs?)\b|[统統]一|所有|全部|[都均每需要得]", re.IGNORECASE
)


def of_clause(clause: Clause, alignment: Alignment) -> Iterator[Problem]:
    parts = alignment.carriers(clause)
    best, present = parts[0], forces_of(part.clause for part in parts)

    word = clause.forces.get(Force.BELOW) or clause.forces.get(Force.ABOVE)
    homes = [part.clause for part in parts if part is best or part.source is clause]
    if word and not any(home.bound == clause.bound or word.key in home.forces for home in homes):
        has_figure = any(token.kind is Kind.NUMBER for token in clause.content)
        if any(home.bound for home in homes):
            yield Problem(Fault.REVERSED, word.written, clause, best.line)
        elif has_figure and best.copies(clause) and not present & {Force.ONLY, *NEGATIONS}:
            yield Problem(Fault.WEAKENED, word.written, clause, best.line)

    for force in (Force.ONLY, Force.EXCEPT):
        limit = clause.forces.get(force)
        if limit and limit.written != "才" and not present & {force, Force.ONLY, Force.BELOW}:
            # New words may say the same thing: "one at a time" for "only one".
            inexpressible = force is Force.EXCEPT and not present & NEGATIONS
            if best.copies(clause) or (not alignment.is_free and (present & SOFT or inexpressible)):
                yield Problem(Fault.WEAKENED, limit.written, clause, best.line)

    must = clause.forces.get(Force.MUST)
    is_bare = not present and best.copies(clause) and not _OBLIGES.search(best.line.text[:LONGEST_CLAUSE])
    if must and must.written.lower() in EMPHATIC and is_bare:
        yield Problem(Fault.WEAKENED, must.written, clause, best.line)

    soft = clause.forces.get(Force.HEDGE) or clause.forces.get(Force.ALLOW)
    gained = best.clause.forces.keys() - forces_of(clause.around)
    if soft and not present & SOFT and gained & {Force.MUST, Force.NEVER}:
        yield Problem(Fault.HARDENED, soft.written, clause, best.line)


def _softness(several: Iterable[Clause]) -> int:
    words = (token for clause in several for token in clause.tokens if token.kind is Kind.FORCE)
    return sum(word.key in SOFT or word.written == "不用" for word in words)


def _softens(word: Token, part: Part, source: Clause, alignment: Alignment) -> bool:
    clause, force, origin = part.clause, word.key, sources(part)
    nearby, own = forces_of(origin), forces_of([source, *part.carries])
    written = {token.written.lower() for other in origin for token in other.forces.values()}
    if word.written.lower() in written and not own & {Force.MUST, *FIRM}:
        return False
    if force == Force.SHOULD or word.written.lower().startswith("should"):
        return bool(own & {Force.MUST, Force.NEVER}) and force not in own
    if force == Force.EXCEPT:
        restates = word.written in ("之外", "以外") or bool(
            part.carries and nearby & {Force.ONLY, Force.ALLOW, *NEGATIONS}
        )
        return not (force in nearby or restates or clause.keys <= keys_of(origin))
    if force == Force.ALLOW:
        # "May only" and "no field may" forbid, and "make sure it can" obliges.
        bounded = clause.negations or clause.forces.keys() & {Force.ONLY, Force.MUST, *BOUNDS}
        lost_must = Force.MUST in own and not clause.forces.keys() & {Force.MUST, Force.ONLY, *NEGATIONS}
        if not lost_must and (bounded or nearby & {Force.EXCEPT, Force.ONLY} - own):
            return False
    was = _softness({source, *part.carries})
    if force not in SOFT or _softness([clause]) <= was or (was and alignment.is_free and not own & FIRM):
        return False
    # A remark that is put in new words may gain a "usually". A rule may not.
    was_rule = bool(own - {Force.NOT, *BOUNDS})
    return was_rule or (source.keys <= clause.keys and (force in NEGATIONS or not alignment.is_free))


def of_part(part: Part, alignment: Alignment) -> Iterator[Problem]:
    source = part.source or next((near.source for near in part.neighbours if near.source), None)
    if source is None:
        return
    strong = [word for word in source.forces.values() if word.key in (*FIRM, Force.MUST, Force.ONLY)]
    for word in part.clause.tokens:
        if word.kind is Kind.FORCE and _softens(word, part, source, alignment):
            yield Problem(Fault.WEAKENED, (strong[0] if strong else word).written, source, part.line)
