"""Which clauses a candidate keeps word for word. No word is ignored, and none stands for another."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from refine.checks import words
from refine.checks.clauses import Clause
from refine.checks.sheet import Part, Sheet
from refine.checks.words import HAN

# Not NFKC, which would make 10² into 102. A backtick only marks code.
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans("‘’“”", "''\"\"", "`")
# Other spaces count: `rm -rf /tmp` is not `rm -rf / tmp`.
_IDLE_SPACE = re.compile(rf"(?<=[{HAN}]) (?![{HAN}])|(?<=[A-Za-z0-9%)]) (?=[{HAN}])|(?<=[,:]) (?=[^\d\W])")
_CONTRACTION = re.compile(r"\b([Dd]o|[Dd]oes|[Dd]id|[Ii]s|[Aa]re|[Ss]hould|[Mm]ust)n'?t\b")
_OPENING_WORD = re.compile(r"(?:[A-Z][a-z]+|[AI](?= [a-z]|'))(?![A-Za-z0-9_./\\])")


def spelling(text: str) -> str:
    """The text but for what a typesetter may change: width, idle spaces, "don't", and the first capital."""
    text = _CONTRACTION.sub(r"\1 not", text)
    text = text[:1].lower() + text[1:] if _OPENING_WORD.match(text) else text
    text = _CONTRACTION.sub(r"\1 not", text.translate(_PLAIN))
    return _IDLE_SPACE.sub("", re.sub(r"[^\S\n]+", " ", text))


def _key(*pieces: str) -> str:
    return _IDLE_SPACE.sub("", ": ".join(map(spelling, pieces)))


def _forms(clause: Clause) -> set[str]:
    """A clause may also follow its heading on one line: "Don't: Push", or "Don't push"."""
    forms = {_key(*clause.headings, clause.text)}
    if clause.headings:
        *outer, heading = clause.headings
        text = spelling(clause.text)
        openings = {text, clause.text, text[:1].upper() + text[1:]}
        for opening in (opening for opening in openings if spelling(opening) == text):
            forms |= {_key(*outer, heading + joint + opening) for joint in (": ", " ", "")}
    return forms


def copies(draft: Sequence[Clause], rules: Sequence[Clause], sheet: Sheet) -> dict[Clause, Clause]:
    """Leads from each rule that has the very words and headings of a clause to that clause."""
    waiting: defaultdict[str, list[Clause]] = defaultdict(list)
    for clause in reversed(draft):
        for form in _forms(clause):
            waiting[form].append(clause)
    found: dict[Clause, Clause] = {}
    taken: set[Clause] = set()
    for rule in rules:
        # A draft that was itself adopted has the sections' titles for headings.
        for titles in ((), (sheet.title_over(rule.row),)):
            clauses = waiting[_key(*titles, *rule.headings, rule.text)]
            while clauses and rule not in found:
                if (clause := clauses.pop()) not in taken:
                    found[rule] = clause
                    taken.add(clause)
    return found


def kept(
    draft: Sequence[Clause], rules: Sequence[Clause], sheet: Sheet, copied: dict[Clause, Clause]
) -> Iterator[Clause]:
    """The copies that their new surroundings leave alone."""
    position = {clause: at for at, clause in enumerate(draft)}
    parts = {line.number: line.section for line in sheet.lines}
    for part, section in groupby(rules, lambda rule: parts[rule.row]):
        lines = [list(line) for _, line in groupby(section, lambda rule: rule.row)]
        runs = [(line, run) for line in lines if (run := [position[copied[r]] for r in line if r in copied])]
        for at, (line, run) in enumerate(runs):
            is_whole = run == list(range(run[0], run[0] + len(line)))
            neighbours = [other[0] for _, other in runs[max(at - 1, 0) : at + 2]]
            is_in_order = neighbours == sorted(neighbours)
            # Under "Prohibitions", a plain "Push to main" says the opposite of what it did.
            is_at_home = part is not Part.PROHIBITIONS or any(words.restricts(draft[n].in_full) for n in run)
            if is_whole and is_in_order and is_at_home and len({line[0].step, draft[run[0]].step} - {""}) < 2:
                yield from line
