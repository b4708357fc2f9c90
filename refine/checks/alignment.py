"""Which of a candidate's rules carry each clause of the draft."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from rapidfuzz import fuzz

from refine.checks.clauses import Clause
from refine.checks.words import terms

# How many clauses a term may vote for and how many are compared in full, which keeps the work linear.
VOTES, SHORTLIST = 50, 5
# The share of the shorter text's terms that a rewording has.
ALIKE = 1 / 3


@dataclass(eq=False)
class Pair:
    """Clauses of the draft and the rules that carry them. Either side may be empty."""

    clauses: list[Clause] = field(default_factory=list)
    rules: list[Clause] = field(default_factory=list)
    same: bool = False


def likest(
    wanted: Sequence[Clause], among: Sequence[Clause], share: float
) -> Iterator[tuple[Clause, Clause]]:
    """Each wanted clause with the one most like it, if that has this share of its terms or of its own."""
    holding: defaultdict[str, list[Clause]] = defaultdict(list)
    sizes = {}
    seen: set[str] = set()
    for other in among:
        # A heading that was copied as a line of its own belongs with the first clause under it.
        own = terms(" ".join([*(heading for heading in other.headings if heading not in seen), other.text]))
        seen.update(other.headings)
        sizes[other] = len(own)
        for term in own:
            holding[term].append(other)
    for clause in wanted:
        own = terms(clause.text)
        votes = Counter(other for term in sorted(own) for other in holding[term][:VOTES])
        scores = {
            other: count / len(own) + fuzz.ratio(clause.in_full[-300:], other.in_full[-300:]) / 200
            for other, count in votes.most_common(SHORTLIST)
            if count >= share * min(len(own), sizes[other])
        }
        if scores:
            yield clause, max(scores, key=scores.__getitem__)


def align(draft: Sequence[Clause], rules: Sequence[Clause], copied: Mapping[Clause, Clause]) -> list[Pair]:
    """In the draft's order, and then the rules with no source. Only what was not copied needs a guess."""
    taken = set(copied.values())
    clauses = [clause for clause in draft if clause not in taken]
    reworded = [rule for rule in rules if rule not in copied]
    source = {**copied, **dict(likest(reworded, clauses, ALIKE))}
    # A rule that fuses clauses has found only one of them. The others join it.
    taken = set(source.values())
    leader = {clause: clause for clause in draft}
    for clause, rule in likest([clause for clause in clauses if clause not in taken], reworded, 1 / 2):
        leader[clause] = source.setdefault(rule, clause)
    pairs: defaultdict[Clause, Pair] = defaultdict(Pair)
    for clause in draft:
        pairs[leader[clause]].clauses.append(clause)
    for rule in rules:
        pairs[source.get(rule, rule)].rules.append(rule)
    return list(pairs.values())
