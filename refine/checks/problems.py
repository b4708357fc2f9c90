"""What the checks can find."""

from dataclasses import dataclass
from enum import StrEnum

from refine.checks.clauses import Clause
from refine.checks.sheet import Line


class Fault(StrEnum):
    DROPPED = "dropped"
    ONLY_INFERRED = "only_inferred"
    NEGATION_LOST = "negation_lost"
    NEGATION_ADDED = "negation_added"
    WEAKENED = "weakened"
    HARDENED = "hardened"
    REVERSED = "reversed"
    NUMBER = "number"
    UNIT = "unit"
    NAME = "name"
    NUMBER_ADDED = "number_added"
    NAME_ADDED = "name_added"
    UNSOURCED = "unsourced"
    UNMARKED = "unmarked"
    MISSING_SECTION = "missing_section"


@dataclass(frozen=True)
class Problem:
    fault: Fault
    # The word, number, clause or section at fault, as it was written.
    subject: str
    clause: Clause | None = None
    line: Line | None = None
