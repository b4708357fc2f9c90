"""How well and how fast the meaning checks work: python -m tests.benchmarks.refine"""

import statistics
import time

from refine.checks.report import check
from tests.refining.sheets import sheet
from tests.support import candidates

DRAFT_CHARS = 8000
COLUMNS = {
    "Faithful, with a named problem": ("flagged", "candidates"),
    "Clauses kept word for word": ("same", "clauses"),
    "Corruptions named": ("named", "corruptions"),
    "Corruptions named or shown": ("shown", "corruptions"),
}


def cell(part, whole):
    return f"{part:,}/{whole:,} ({part / whole:.1%})" if whole else "-"


def print_table(head, rows):
    print(f"\n| {' | '.join(head)} |\n{'|---' * len(head)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |")


def print_quality(names):
    scores = {name: candidates.score(candidates.cases(name)) for name in names}
    print_table(
        ["Set", *COLUMNS],
        (
            [name, *(cell(s[part], s[whole]) for part, whole in COLUMNS.values())]
            for name, s in scores.items()
        ),
    )
    print_table(
        ["Corruptions named", *names],
        (
            [kind, *(cell(s["named", kind], s["tried", kind]) for s in scores.values())]
            for kind in candidates.SEEDED
        ),
    )


def joined(cases):
    """One draft of the greatest length, and one candidate, made of many."""
    draft, rules = "", []
    for case in cases:
        if len(draft) + len(case["draft"]) < DRAFT_CHARS:
            draft += case["draft"] + "\n"
            rows = candidates.Rows(case["reply"])
            rules += [rows.rows[n][2:] for n in rows.rules]
    return draft, sheet(rules)


def repeated(rule):
    rules = [rule.format(n) for n in range(DRAFT_CHARS // len(rule.format(999)))]
    return "".join(rules), sheet(rules)


def milliseconds(draft, text):
    start = time.process_time()
    check(draft, text)
    return (time.process_time() - start) * 1000


def print_speed():
    cases = candidates.cases("edited") * 2
    english = joined(case for case in cases if case["draft"].isascii())
    chinese = joined(case for case in cases if not case["draft"].isascii())
    print("| Check | CPU ms |\n|---|---|")
    print(f"| The first in a process, 8,000 characters | {milliseconds(*chinese):.0f} |")
    typical = statistics.median(milliseconds(case["draft"], case["reply"]) for case in cases)
    print(f"| A typical draft | {typical:.1f} |")
    for name, pair in {
        "English": english,
        "Chinese": chinese,
        "nearly identical rules": repeated("服务{0}不要用端口{0}。"),
        "one clause repeated": (",".join("1" * 4000), sheet([",".join("1" * 4000)])),
        "a candidate about something else": (chinese[0], english[1]),
    }.items():
        print(
            f"| 8,000 characters, {name} | {statistics.median(milliseconds(*pair) for _ in range(5)):.0f} |"
        )


if __name__ == "__main__":
    print_speed()
    print_quality(candidates.SETS)
