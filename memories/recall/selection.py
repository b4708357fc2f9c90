"""The steps from a ranking to the few memories that are injected. Each gives a verdict on what it drops."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from math import inf

from django.db.models import QuerySet

from memories.db.prepared import prepared
from memories.models import Dismissal, Memory, Source
from memories.models.scope import Scope
from memories.prompt import framing
from memories.recall.budget import Budget, Wish
from memories.recall.ledger import Known
from memories.recall.reading import Reading
from memories.recall.traces import Mode
from memories.search import similarity
from memories.search.hits import Hit, Verdict
from memories.search.lookups import confirm
from memories.search.scoring import gate
from memories.search.scoring.terms import terms
from memories.text import chinese
from memories.text.normalizing import fingerprint

# A dismissal keeps this much of its message, and a memory's newest few are enough to judge by.
DISMISSED_CHARS = 500
DISMISSALS_READ = 20
# With the gate lifted, a memory still needs this share of the best score.
LISTED_SCORE = 0.2
# A memory with this share of a chosen one's score is looked at, in case it corrects that one.
RIVAL_SCORE = 0.5
# Of the memories that a tool call matches and that have not come up yet.
LOOKED_AT = 32


def select(hits: list[Hit], reading: Reading, scope: Scope, budget: Budget, known: Known) -> list[Hit]:
    """The picks, best first."""
    if reading.query is None:
        return []
    if reading.mode == Mode.RELEVANT:
        _apply_gate(_open(hits), gate.THRESHOLDS[scope.profile.recall_gate])
    elif reading.mode == Mode.EXPLICIT and reading.query.parts[0]:
        _drop_unrelated(_open(hits))
    confirm(_open(hits) + _rivals(hits), scope)
    if reading.mode == Mode.RELEVANT:
        _put_corrections_first(hits)
        drop_dismissed(_open(hits), reading.message, scope)
    _drop_known(_open(hits), known, budget)
    seated = _seat(hits, reading.mode, budget, known)
    wishes = [
        Wish(hit.memory, reading.query.terms[hit.parts.passage], leads) for hit, leads in seated.items()
    ]
    _fill(seated, budget.share(wishes))
    return [hit for hit in hits if hit.text]


def select_for_step(hits: list[Hit], call: str, scope: Scope, budget: Budget, known: Known) -> list[Hit]:
    """The picks for a tool call, best first. What finds no room comes with the next call that matches."""
    for hit in _open(hits):
        if hit.number in known.recalled:
            hit.verdict = Verdict.SHOWN
    for hit in _open(hits)[LOOKED_AT:]:
        hit.verdict = Verdict.COUNT
    confirm([hit for hit in _open(hits) if not hit.memory], scope)
    drop_dismissed(_open(hits), call, scope)
    reminded = [hit for hit in _open(hits) if hit.number in known.in_full]
    _drop_known(_open(hits), known, budget)
    seated = list(_seat(hits, Mode.STEP, budget, known))
    room = budget.size
    for hit in reminded[: budget.memories]:
        line = framing.reminder(hit.memory)
        if room - budget.measure(line) > budget.size // 2:
            hit.text, hit.verdict, room = line, Verdict.REMINDED, room - budget.measure(line) - 1
    wishes = [Wish(hit.memory, terms(hit.error or call), leads=hit is seated[0]) for hit in seated]
    _fill(seated, replace(budget, size=room).share(wishes))
    return [hit for hit in hits if hit.text]


def _fill(hits: Iterable[Hit], texts: list[str]) -> None:
    for hit, text in zip(hits, texts, strict=True):
        hit.text = text
        hit.verdict = (
            Verdict.PICKED if text == hit.memory.text else Verdict.SHORTENED if text else Verdict.BUDGET
        )


def _open(hits: list[Hit]) -> list[Hit]:
    return [hit for hit in hits if hit.verdict is None]


def _apply_gate(hits: list[Hit], needed: float) -> None:
    """Judges each topic of the message. Passages that bring up the same memory count as one topic."""
    topic_of: dict[int, int] = {}
    topics: dict[int, list[Hit]] = defaultdict(list)
    for hit in hits:
        if hit.parts.passage not in topic_of:
            for passage in (hit.parts.passage, *hit.parts.leads):
                topic_of.setdefault(passage, len(topics))
        hit.topic = topic_of[hit.parts.passage]
        topics[hit.topic].append(hit)
    for members in topics.values():
        leader, is_open = members[0], any(hit.parts.confidence >= needed for hit in members[: gate.OPENERS])
        for hit in members:
            if not is_open or hit.parts.confidence < needed * gate.FOLLOWER_CONFIDENCE:
                hit.verdict = Verdict.GATE
            elif hit.parts.passage_score < gate.FOLLOWER_SCORE * leader.parts.passage_score:
                hit.verdict, hit.other = Verdict.WEAKER, leader.number


def _drop_unrelated(hits: list[Hit]) -> None:
    for hit in hits:
        if not hit.parts.is_related or hit.parts.score < LISTED_SCORE * hits[0].parts.score:
            hit.verdict = Verdict.UNRELATED


def _rivals(hits: list[Hit]) -> list[Hit]:
    least = min((hit.score * RIVAL_SCORE for hit in _open(hits)), default=inf)
    return [hit for hit in hits if hit.verdict in (Verdict.GATE, Verdict.WEAKER) and hit.score >= least]


def _put_corrections_first(hits: list[Hit]) -> None:
    """What a person said later in nearly the same words may be a correction, so it comes along, first."""
    by_people = [hit for hit in hits if hit.memory and hit.memory.source == Source.USER]
    for older in _open(hits):
        for newer in sorted(by_people, key=lambda hit: hit.memory.stated_at, reverse=True):
            later = hits.index(newer) > hits.index(older)
            if (later or newer.verdict) and similarity.may_correct(newer.memory, older.memory):
                newer.verdict, newer.other, newer.topic = None, None, older.topic
                hits.remove(newer)
                hits.insert(hits.index(older), newer)


def drop_dismissed(hits: list[Hit], message: str, scope: Scope) -> None:
    by_pk = {hit.memory.pk: hit for hit in hits}
    dismissed = _dismissals(scope.user.pk, list(by_pk)) if hits else []
    alike = similarity.among_texts(message[:DISMISSED_CHARS], [text for _, text in dismissed])
    for (pk, _), is_alike in zip(dismissed, alike, strict=True):
        if is_alike:
            by_pk[pk].verdict = Verdict.DISMISSED


def _drop_known(hits: list[Hit], known: Known, budget: Budget) -> None:
    """What the model has already, and duplicates."""
    shown = {hit.number for hit in hits if known.has(hit.memory)}
    kept: list[Memory] = []
    places: Counter[int] = Counter()
    for hit in sorted(hits, key=lambda hit: hit.number not in shown):
        if hit.number in shown:
            hit.verdict = Verdict.SHOWN
        elif places[hit.topic] >= budget.per_topic:
            continue
        elif same := next((other for other in kept if _is_one_fact(hit.memory, other)), None):
            hit.verdict, hit.other = Verdict.DUPLICATE, same.number
            continue
        else:
            places[hit.topic] += 1
        kept.append(hit.memory)


def _seat(hits: list[Hit], mode: Mode, budget: Budget, known: Known) -> dict[Hit, bool]:
    """Those that get a place, and whether each leads its topic. Every leader comes before any second."""
    places: dict[Hit, int] = {}
    taken: Counter[int] = Counter()
    for hit in _open(hits):
        places[hit] = taken[hit.topic]
        taken[hit.topic] += 1
    # When injecting everything, what was recalled before keeps its place, or each turn would add more.
    recalled = known.recalled if mode == Mode.ALL else set()
    room = budget.memories - sum(hit.verdict == Verdict.SHOWN and hit.number in recalled for hit in hits)
    seated: dict[Hit, bool] = {}
    for hit in sorted(places, key=places.__getitem__):
        if places[hit] >= budget.per_topic:
            hit.verdict = Verdict.TOPIC_FULL if mode == Mode.RELEVANT else Verdict.COUNT
        elif len(seated) >= room:
            hit.verdict = Verdict.COUNT
        else:
            seated[hit] = places[hit] == 0
    return seated


@prepared
def _dismissals(user_id: int, memory_ids: list[int]) -> QuerySet[Dismissal, tuple[int, str]]:
    rows = Dismissal.objects.filter(user=user_id, memory__in=memory_ids).order_by("-pk")
    return rows.values_list("memory", "message")[:DISMISSALS_READ]


def _is_one_fact(first: Memory, second: Memory) -> bool:
    """The same words about two projects are two facts."""
    if len({first.workspace_id, second.workspace_id} - {None}) > 1:
        return False
    return (
        len({fingerprint(chinese.simplified(f"{each.title}\0{each.text}")) for each in (first, second)}) == 1
    )
