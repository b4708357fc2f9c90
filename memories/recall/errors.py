"""The memories that solve an error in a tool's result. It needs no embedding model."""

from memories.models import Memory
from memories.models.scope import Scope
from memories.search.hits import Hit, Verdict, Via
from memories.search.lookups import confirm
from memories.search.scoring.score import Score
from memories.text.error_lines import error_lines

MOST_PICKS = 2
NEAR_MISSES = 3
# A second pick needs this share of the first one's evidence.
FOLLOWER = 0.5
# The keyword index proposes this many memories for all the lines, and half as many for each group of them.
CANDIDATES = 20
GROUPS = 6
# So much of each end of the output and of the command says which program spoke.
SETTING_CHARS = 1000


def solutions(output: str, *, failed: bool, scope: Scope, command: str = "") -> list[Hit]:
    """Best first. A pick has no verdict, and a near miss has one."""
    lines = error_lines(output, failed=failed)
    if not lines:
        return []
    from memories.search.scoring import literal

    hits = list(map(Hit, _candidates(lines, scope)))
    confirm(hits, scope)
    hits = [hit for hit in hits if hit.memory]
    setting = "\n".join([command[:SETTING_CHARS], output[:SETTING_CHARS], output[-SETTING_CHARS:]])
    found = literal.evidence(lines, [_words(hit.memory) for hit in hits], setting=setting)
    for hit, evidence in zip(hits, found, strict=True):
        # Just enough evidence is a half, which is where the gate for messages stands too.
        hit.score = evidence / (evidence + literal.ENOUGH)
        hit.parts = Score(score=hit.score, confidence=hit.score, keywords=hit.score)
    ranked = sorted(zip(found, hits, strict=True), key=lambda each: (each[0], each[1].number), reverse=True)
    for place, (evidence, hit) in enumerate(ranked):
        if evidence < literal.ENOUGH:
            hit.verdict = Verdict.GATE
        elif evidence < FOLLOWER * ranked[0][0]:
            hit.verdict, hit.other = Verdict.WEAKER, ranked[0][1].number
        elif place >= MOST_PICKS:
            hit.verdict = Verdict.COUNT
        else:
            hit.via, hit.error = Via.ERROR, "\n".join(lines)
    return [hit for evidence, hit in ranked[: MOST_PICKS + NEAR_MISSES] if evidence]


def _words(memory: Memory) -> str:
    return "\n".join([memory.title, memory.text, *memory.cues])


def _candidates(lines: list[str], scope: Scope) -> set[int]:
    import numpy as np

    from memories.search import ranking
    from memories.search.scoring.terms import summed, terms

    groups = [terms("\n".join(lines[start::GROUPS])) for start in range(min(GROUPS, len(lines)))]
    queries = [summed(groups), *groups] if len(groups) > 1 else groups
    numbers: set[int] = set()
    with ranking.current_index(scope.profile, hurried=True) as held:
        among = ranking.Reach.of(scope).mask(held)
        for place, scores in enumerate(held.index.keywords(queries, among)):
            rows = np.flatnonzero(among & (scores > 0))
            count = CANDIDATES // 2 if place else CANDIDATES
            if len(rows) > count:
                rows = rows[np.argpartition(scores[rows], -count)[-count:]]
            numbers.update(held["number"][rows].tolist())
    return numbers
