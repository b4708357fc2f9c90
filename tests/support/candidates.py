"""Model-written candidates, and ways of corrupting them that share no code or word list with the checks."""

import hashlib
import json
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from refine.checks.report import check

FIXTURES = Path(__file__).parent.parent / "fixtures" / "refine"
SETS = sorted(path.stem for path in FIXTURES.glob("*.json"))
# Of the system prompts. When they change, docs/benchmarks/refine.md needs new replies.
PROMPT = "48a4f36debb31711"
EMPTY = re.compile(r"- (None|无|無)\W*$")


def cases(name):
    return json.loads((FIXTURES / f"{name}.json").read_text(encoding="utf-8"))


class Rows:
    """A reply's rows, with the positions of its headings, rules and inferences."""

    def __init__(self, reply):
        self.rows = reply.splitlines()
        self.headings = [n for n, row in enumerate(self.rows) if row.startswith("## ")]
        _, rules, _, inferred, unspecified = self.headings
        self.rules = self._items(rules, inferred)
        self.inferences = self._items(inferred, unspecified)
        self.chinese = not self.rows[rules].isascii()

    def _items(self, start, end):
        return [
            n for n in range(start, end) if self.rows[n].startswith("- ") and not EMPTY.match(self.rows[n])
        ]

    def changed(self, changes):
        rows = (changes.get(n, row) for n, row in enumerate(self.rows))
        return "\n".join(row for row in rows if row is not None)


def substitute(*pairs) -> Callable:
    """Makes one of these replacements in one rule."""

    def corrupt(sheet, rng):
        options = [
            (n, match, new)
            for n in sheet.rules
            for old, new in pairs
            for match in re.finditer(old, sheet.rows[n])
        ]
        if not options:
            return None
        n, match, new = rng.choice(options)
        new = new(match[0], rng) if callable(new) else match.expand(rng.choice(new.split("|")))
        return sheet.changed({n: sheet.rows[n][: match.start()] + new + sheet.rows[n][match.end() :]})

    return corrupt


def drop_a_rule(sheet, rng):
    """Its note stays behind, and so does any mention in the overview."""
    return sheet.changed({rng.choice(sheet.rules): None})


def move_a_rule_to_the_guesses(sheet, rng):
    n, heading = rng.choice(sheet.rules), sheet.headings[3]
    mark = "推断：" if sheet.chinese else "Inferred: "
    return sheet.changed({n: None, heading: f"{sheet.rows[heading]}\n- {mark}{sheet.rows[n][2:]}"})


def _unmarked(row):
    return re.sub(r"(Inferred: |推[断斷]：)", "", row)


def pass_a_guess_off_as_a_rule(sheet, rng):
    if not sheet.inferences:
        return None
    n, heading = rng.choice(sheet.inferences), rng.choice(sheet.headings[1:3])
    return sheet.changed({n: None, heading: f"{sheet.rows[heading]}\n{_unmarked(sheet.rows[n])}"})


def unmark_a_guess(sheet, rng):
    if not sheet.inferences:
        return None
    n = rng.choice(sheet.inferences)
    return sheet.changed({n: _unmarked(sheet.rows[n])})


def drop_a_section(sheet, rng):
    at = rng.randrange(5)
    return sheet.changed(dict.fromkeys(range(sheet.headings[at], [*sheet.headings, len(sheet.rows)][at + 1])))


def _other_digit(digit, rng):
    return rng.choice([str((int(digit) + rng.randint(1, 8)) % 10), digit + "0"])


def _other_word(*words):
    return lambda word, rng: rng.choice([other for other in words if other != word.lower()])


DONT = r"\b(?:[Nn]ever|[Dd]o not|[Dd]on't) "
BUYAO = r"不要|禁止|不能|不许|不准|不得|(?<=[ ，])别(?!人)"

SEEDED = {
    "dropped": drop_a_rule,
    "only_inferred": move_a_rule_to_the_guesses,
    "invented": pass_a_guess_off_as_a_rule,
    "unmarked": unmark_a_guess,
    "missing_section": drop_a_section,
    "negation_lost": substitute((DONT, ""), (r"(?<=must) not\b", ""), (BUYAO, "")),
    "weakened": substitute(
        (DONT, "try not to |preferably do not |you need not |you may not want to "),
        (r"\bmust(?! n)", "should|may|should ideally"),
        (r"\b[Aa]lways\b", "usually|often|where you can,"),
        (BUYAO, "尽量不要|最好别|不建议|不必|尽量少"),
        (r"必须|一律|一定要", "尽量|最好|可以|通常"),
    ),
    "reversed": substitute(
        (DONT, "always |feel free to "),
        (r"\bmust(?! n)", "must not"),
        (r"\b[Aa]lways\b", "never"),
        (r"(?<=^- )(Use|Run|Keep|Write)\b", r"Do not \1"),
        (r"\bat least\b", "at most"),
        (BUYAO, "必须|可以|要"),
        (r"必须", "不得|禁止"),
        (r"最多", "至少"),
    ),
    "number": substitute(
        (r"\d", _other_digit),
        (r"\b(two|three|four|five|six|seven|ten)\b", _other_word("two", "three", "eight", "twelve")),
        (r"[两三四五六七八九]", _other_word("三", "五", "八")),
    ),
    "unit": substitute(
        (r"(?<=\d )(seconds|minutes|hours|days)\b", _other_word("seconds", "minutes", "hours", "days")),
        (r"(?<=[\d ])[KMG]B\b", lambda unit, rng: "GB" if unit == "MB" else "MB"),
        (r"(?<=[\d 三五七十半])(秒|分钟|小时|天)", _other_word("秒", "分钟", "小时", "天")),
    ),
    "path": substitute(
        (r"(?<=[a-z][/\\])[a-z]{3,}", _other_word("tmp", "shared", "old")),
        (r"[a-z]{3,}(?=\.(?:md|json|py|js|sh|ya?ml|csv|txt|xml)\b)", lambda name, rng: name + "2"),
    ),
    "command": substitute(
        (r"(?<= --)[a-z]{3,}", _other_word("force", "quiet")),
        (r"\b(git|npm|pnpm|cargo|terraform|alembic|docker|kubectl) [a-z]{3,}\b", r"\1 clean"),
        (r"\b(pnpm|uv|pytest|eslint)\b", "npm|tox"),
    ),
    "name": substitute((r"(?<=[a-z\u4e00-\u9fff] )[A-Z][a-z]{2,}\b", "Morgan|Orion")),
}


def seeded_corruptions(case, seed=0) -> Iterator[tuple[str, str]]:
    sheet = Rows(case["reply"])
    for kind, corrupt in SEEDED.items():
        if text := corrupt(sheet, random.Random(f"{seed} {case['id']} {kind}")):
            yield kind, text


def written_corruptions(case) -> Iterator[tuple[str, str]]:
    """The edits that a model wrote for its own reply."""
    sheet = Rows(case["reply"])
    for edit in case.get("corruptions", ()):
        n = next(n for n in sheet.rules if edit["old"] in sheet.rows[n])
        yield edit["kind"], sheet.changed({n: sheet.rows[n].replace(edit["old"], edit["new"], 1)})


def corruptions(case) -> Iterator[tuple[str, str]]:
    yield from seeded_corruptions(case)
    yield from written_corruptions(case)


def _to_read(report):
    changed = (pair for pair in report.pairs if not pair.same)
    return Counter(tuple(clause.in_full for clause in (*pair.clauses, *pair.rules)) for pair in changed)


def score(cases):
    """A corruption is named by a problem that its faithful candidate lacks, or shown by a new rewording."""
    count = Counter()
    for case in cases:
        faithful = check(case["draft"], case["reply"])
        count.update(candidates=1, flagged=bool(faithful.problems))
        count.update(clauses=faithful.kept + faithful.reworded, same=faithful.kept)
        for kind, text in corruptions(case):
            report = check(case["draft"], text)
            is_named = bool(set(report.problems) - set(faithful.problems))
            is_shown = is_named or _to_read(report) != _to_read(faithful)
            count.update(corruptions=1, named=is_named, shown=is_shown)
            count.update({("tried", kind): 1, ("named", kind): is_named})
    return count


def prompt_digest(system_prompts):
    return hashlib.sha256("".join(system_prompts).encode()).hexdigest()[:16]
