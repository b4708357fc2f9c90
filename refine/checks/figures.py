"""Whether numbers and their units came through unchanged."""

import re
from collections.abc import Iterable, Iterator

from refine.checks.alignment import Alignment, Part, sources
from refine.checks.clauses import Clause
from refine.checks.problems import Fault, Problem
from refine.checks.tokens import Kind, Token

_DIGITS = re.compile(r"\d+(?:\.\d+)*")


def is_figure(token: Token) -> bool:
    """`one` and 一 are as often articles as numbers."""
    vague = token.written.lower() in ("one", "once", "half", "一", "半") and token.unit in ("", "times")
    return token.kind is Kind.NUMBER and not vague


def _figures(clause: Clause) -> Iterable[Token]:
    return {(token.key, token.unit): token for token in clause.content if is_figure(token)}.values()


def _is_wording(number: Token, alignment: Alignment) -> bool:
    # "One step" may become "a step", and among free wording "week two" may become "the second week".
    is_loose = alignment.is_free and not number.unit and number.key in ("0", "2", "3")
    return (number.key == "1" or is_loose) and not number.written[0].isdigit()


def _holds(others: Iterable[Clause], number: Token) -> bool:
    """Also inside a name, since "Python 3.12" may be written "Python3.12"."""
    return any(
        number.key in other.keys
        or any(number.key in _DIGITS.findall(token.key) for token in other.content if token.kind is Kind.CODE)
        for other in others
    )


def is_in_draft(number: Token, alignment: Alignment) -> bool:
    return number.key in alignment.draft_keys or number.written in _DIGITS.findall(alignment.plain)


def _unit_differs(number: Token, others: Iterable[Clause]) -> bool:
    units = {
        t.unit for other in others for t in other.content if t.kind is Kind.NUMBER and t.key == number.key
    }
    # "3 times" may become "3 attempts".
    same = {number.unit, ""} if number.unit == "times" or number.written == "一" else {number.unit}
    return bool(number.unit and units) and not same & units


def _with_unit(number: Token, clause: Clause) -> str:
    sign = "" if number.unit_length else number.unit
    return sign + clause.plain[number.start : number.end + number.unit_length]


def of_clause(clause: Clause, alignment: Alignment) -> Iterator[Problem]:
    parts = alignment.carriers(clause)
    others = [part.clause for part in parts]
    for number in _figures(clause):
        is_kept = _holds(others, number) or _is_wording(number, alignment)
        if not is_kept or alignment.is_displaced(number, clause):
            yield Problem(Fault.NUMBER, number.written, clause, parts[0].line)
        elif _unit_differs(number, others):
            yield Problem(Fault.UNIT, _with_unit(number, clause), clause, parts[0].line)


def of_part(part: Part, alignment: Alignment) -> Iterator[Problem]:
    clause, origin = part.clause, sources(part)
    if not origin:
        return
    source = part.source or origin[0]
    for number in _figures(clause):
        # "Both" may be written "the two", but not in place of another number.
        replaces = any(t.kind is Kind.NUMBER and t.key not in clause.keys for t in source.content)
        is_wording = (number.written in ("two", "两") and not number.unit) or _is_wording(number, alignment)
        if number.key != "1" and (replaces or not is_wording) and not is_in_draft(number, alignment):
            yield Problem(Fault.NUMBER_ADDED, number.written, source, part.line)
        elif not part.carries and _unit_differs(number, origin):
            yield Problem(Fault.UNIT, _with_unit(number, clause), source, part.line)
