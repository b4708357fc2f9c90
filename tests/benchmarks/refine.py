"""How well and how fast the meaning checks work: python -m tests.benchmarks.refine"""

import statistics
import time

from refine.checks.report import check
from tests.refining.sheets import sheet
from tests.support import candidates

DRAFT_CHARS = 8000
METHODS = {"alignment": candidates.by_alignment, "look anywhere": candidates.by_looking_anywhere}
SETS = ("unseen", "unseen-reworded", "tuning", "tuning-reworded")


def cell(score, group):
    tried = score.tried[group]
    return f"{score.flagged[group]}/{tried} ({score.share(group):.1%})" if tried else "-"


def print_quality(name, cases):
    scores = [candidates.score(cases, method) for method in METHODS.values()]
    kinds = sorted(group for group in scores[0].tried if isinstance(group, tuple))
    print(f"\n| Flagged in the {name} set | {' | '.join(METHODS)} |\n|---|---|---|")
    for group in ("faithful", "seeded", "written", *kinds):
        label = group if isinstance(group, str) else ": ".join(group)
        print(f"| {label} | {' | '.join(cell(score, group) for score in scores)} |")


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
    cases = candidates.cases("unseen") + candidates.cases("tuning")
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
    for name in SETS:
        print_quality(name, candidates.cases(name))
