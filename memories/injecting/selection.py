"""The steps from a ranking to the few memories that are injected. Each gives a verdict on what it drops."""

from collections import Counter
from collections.abc import Collection, Set
from dataclasses import dataclass, replace
from math import inf
from typing import Any

from django.db.models import QuerySet

from memories.finding import matching, resemblance
from memories.finding.matching import Ranked
from memories.finding.search import fetch_within
from memories.injecting import budget
from memories.injecting.question import Question
from memories.injecting.traces import NEAR_MISSES, Mode, Trace, Verdict
from memories.models import Dismissal, Memory, Source, Workspace
from memories.prepared import prepared
from memories.ranking import chinese, gate, intent, names, topics
from memories.ranking.query import Query, readable
from memories.scope import Scope
from memories.text import fingerprint

PREVIOUS_CHARS = 300
# The keyword score that one telling word of a short message gives.
OWN_WORD = 0.1
# A dismissal keeps this much of its message, and a memory's newest few are enough to judge by.
DISMISSED_CHARS = 500
DISMISSALS_READ = 20
# With the gate lifted, a memory still needs this share of the best score, and a word or this much meaning.
LISTED_SCORE = 0.4
LISTED_MEANING = 0.25
# A memory with this share of a chosen one's score is looked at, in case it corrects that one.
RIVAL_SCORE = 0.5
_OUTRANKED = (Verdict.GATE, Verdict.WEAKER)


@dataclass(eq=False)
class Candidate:
    ranked: Ranked
    topic: int = 0
    verdict: Verdict | None = None
    # The memory that the verdict compares it with.
    other: int | None = None
    # Both are set once the database has confirmed that the request may have it.
    memory: Memory = None  # type: ignore[assignment]
    text: str = ""


class Selection:
    def __init__(
        self, scope: Scope, question: Question, *, previous: str, shown: Set[int], about: Collection[int]
    ) -> None:
        self.profile = scope.profile
        self.message, self.mode = question.message, question.mode
        self.about = about
        self.candidates: list[Candidate] = []
        self.facts: Trace = {}
        self.scope = scope
        if question.query is None:
            return
        self.query = question.query
        self.scope = replace(scope, named_workspace_ids=self._named_workspaces())
        self.budget = budget.of(self.profile, wide=self.mode != Mode.RELEVANT)
        self._rank(previous)
        if self.mode == Mode.RELEVANT:
            self._apply_gate()
        elif self.mode == Mode.EXPLICIT and self.query.parts[0]:
            self._drop_unrelated()
        self._fetch()
        if self.mode == Mode.RELEVANT:
            self._put_corrections_first()
            self._drop_dismissed()
        self._fill_places(shown)

    def _open(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.verdict is None]

    def _named_workspaces(self) -> frozenset[int]:
        workspaces = _workspaces(self.profile.pk)
        holders = Counter(
            names.folded(each) for _, name, _, former, _ in workspaces for each in {name, *former}
        )
        holders[names.folded(self.scope.folder_name)] += 1
        text = names.fold(self.message)

        def is_meant(name: str) -> bool:
            return (
                names.mentions(text, name)
                and holders[names.folded(name)] == 1
                and not names.is_everyday(name)
            )

        return frozenset(
            pk
            for pk, name, aliases, former, enabled in workspaces
            if enabled
            and pk != self.scope.workspace_id
            and (
                any(map(is_meant, (name, *former)))
                or any(names.mentions(text, alias) for alias in aliases if alias not in former)
            )
        )

    def _rank(self, previous: str) -> None:
        text, both = self.query.parts[0], None
        continues = intent.continues(text)
        if self.mode == Mode.RELEVANT and previous and (continues or intent.points_back(text)):
            both = Query(f"{readable(previous[-PREVIOUS_CHARS:])} {text}", self.query.encoder, split=False)
        reach, count = matching.Reach.of(self.scope), self.budget.memories + NEAR_MISSES
        ranked, behind = matching.rank(reach, self.query, count=count, for_turn=True, also=self.about)
        if both and (continues or any(each.parts.keywords >= OWN_WORD for each in ranked)):
            together = matching.rank(reach, both, count=count, for_turn=True).ranked
            ranked = self._with_context(ranked, together, continues)
        self.candidates = [Candidate(each) for each in ranked]
        for candidate in self.candidates:
            candidate.verdict = candidate.ranked.barred
        self.facts |= {"behind": behind, "named": bool(self.scope.named_workspace_ids)}

    def _with_context(self, alone: list[Ranked], together: list[Ranked], continues: bool) -> list[Ranked]:
        """Ranks a short follow-up by both readings, so that its own words count the most."""
        merged = {each.number: each for each in alone}
        for each in together:
            own = merged.get(each.number)
            # A mere "it" may point at anything, so the message must have a word of its own in the memory.
            if continues or (own and own.parts.keywords >= OWN_WORD):
                confidence = max(each.parts.confidence, own.parts.confidence if own else 0)
                score = each.score + (own.score if own else 0) / 2
                parts = each.parts._replace(confidence=confidence, passage_score=score)
                merged[each.number] = each._replace(score=score, parts=parts)
                self.facts["follows"] = True
        return sorted(merged.values(), key=lambda each: -each.score)

    def _apply_gate(self) -> None:
        needed = self.facts["threshold"] = gate.THRESHOLDS[self.profile.recall_gate]
        competing = self._open()
        scores = [candidate.ranked.parts for candidate in competing]
        for candidate, place in zip(competing, topics.assign(scores, needed), strict=True):
            candidate.topic = place.topic
            if not place.confident:
                candidate.verdict = Verdict.GATE
            elif place.far_behind is not None:
                candidate.verdict, candidate.other = Verdict.WEAKER, competing[place.far_behind].ranked.number

    def _drop_unrelated(self) -> None:
        competing = self._open()
        for candidate in competing:
            parts = candidate.ranked.parts
            related = parts.keywords > 0 or (parts.meaning or 0) >= LISTED_MEANING
            if not related or parts.score < LISTED_SCORE * competing[0].ranked.parts.score:
                candidate.verdict = Verdict.UNRELATED

    def _fetch(self) -> None:
        """The database has the last word on what the request may have."""
        least = min((each.ranked.score * RIVAL_SCORE for each in self._open()), default=inf)
        wanted = {
            each.ranked.number: each
            for each in self.candidates
            if each.verdict is None or (each.verdict in _OUTRANKED and each.ranked.score >= least)
        }
        for memory in fetch_within(self.scope, wanted):
            wanted.pop(memory.number).memory = memory
        for candidate in wanted.values():
            candidate.verdict = Verdict.STATE

    def _put_corrections_first(self) -> None:
        """What a person said later in nearly the same words may be a correction, so it comes along, first."""
        by_people = [each for each in self.candidates if each.memory and each.memory.source == Source.USER]
        for older in self._open():
            for newer in sorted(by_people, key=lambda each: each.memory.stated_at, reverse=True):
                later = self.candidates.index(newer) > self.candidates.index(older)
                if (later or newer.verdict) and resemblance.may_correct(newer.memory, older.memory):
                    newer.verdict, newer.other, newer.topic = None, None, older.topic
                    self.candidates.remove(newer)
                    self.candidates.insert(self.candidates.index(older), newer)

    def _drop_dismissed(self) -> None:
        by_pk = {candidate.memory.pk: candidate for candidate in self._open()}
        if not by_pk:
            return
        dismissed = _dismissals(self.scope.user.pk, list(by_pk))
        alike = resemblance.among_texts(self.message[:DISMISSED_CHARS], [message for _, message in dismissed])
        for (pk, _), is_alike in zip(dismissed, alike, strict=True):
            if is_alike:
                by_pk[pk].verdict = Verdict.DISMISSED

    def _fill_places(self, shown: Set[int]) -> None:
        competing = self._open()
        self._drop_repeats(competing, shown)
        # Every topic's best comes before any topic's second.
        places: Counter[int] = Counter()
        queue = []
        for candidate in self._open():
            queue.append((places[candidate.topic], candidate))
            places[candidate.topic] += 1
        queue.sort(key=lambda pair: pair[0])
        # When injecting everything, what is in the context keeps its place, or each turn would add more.
        room = self.budget.memories
        if self.mode == Mode.ALL:
            room -= sum(candidate.verdict == Verdict.SHOWN for candidate in competing)
        seated: list[tuple[int, Candidate]] = []
        for place, candidate in queue:
            if place >= self.budget.per_topic:
                candidate.verdict = Verdict.TOPIC_FULL if self.mode == Mode.RELEVANT else Verdict.COUNT
            elif len(seated) >= room:
                candidate.verdict = Verdict.COUNT
            else:
                seated.append((place, candidate))
        wishes = [
            budget.Wish(candidate.memory, self.query.terms[candidate.ranked.parts.passage], leads=place == 0)
            for place, candidate in seated
        ]
        for (_, candidate), text in zip(seated, self.budget.share(wishes), strict=True):
            candidate.text = text
            whole = text == candidate.memory.text
            candidate.verdict = Verdict.PICKED if whole else Verdict.EXCERPT if text else Verdict.BUDGET

    def _drop_repeats(self, competing: list[Candidate], shown: Set[int]) -> None:
        kept: list[Memory] = []
        places: Counter[int] = Counter()
        for candidate in sorted(competing, key=lambda each: each.ranked.number not in shown):
            memory = candidate.memory
            if memory.number in shown:
                candidate.verdict = Verdict.SHOWN
            elif places[candidate.topic] >= self.budget.per_topic:
                continue
            elif twin := next((other for other in kept if _is_one_fact(memory, other)), None):
                candidate.verdict, candidate.other = Verdict.REPEATS, twin.number
                continue
            else:
                places[candidate.topic] += 1
            kept.append(memory)

    def picked(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.text]

    def trace(self) -> Trace:
        misses = [each for each in self.candidates if not each.text and each.ranked.score > 0]
        # What is barred or did not pass is a near miss only if it came near.
        misses = [each for each in misses if not each.ranked.barred or each.ranked.parts.confidence >= 0.1]
        told = {each.ranked.number: each for each in self.picked() + misses[:NEAR_MISSES]}
        told |= {each.ranked.number: each for each in self.candidates if each.ranked.number in self.about}
        entries = [_entry(candidate) for candidate in told.values()]
        if self.mode != Mode.SMALL_TALK:
            entries += [{"number": n, "verdict": Verdict.MISSING.value} for n in self.about if n not in told]
            self.facts["semantic"] = self.query.encoder is not None
        return {"mode": self.mode.value, **self.facts, "entries": entries}


@prepared
def _workspaces(profile_id: int) -> QuerySet[Workspace, tuple[int, str, Any, Any, bool]]:
    return (
        Workspace.objects.filter(profile=profile_id)
        .order_by()
        .values_list("pk", "name", "aliases", "former_names", "enabled")
    )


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


def _entry(candidate: Candidate) -> dict[str, Any]:
    number, score, parts, boost, _ = candidate.ranked
    verdict = Verdict.UNRELATED if candidate.verdict == Verdict.GATE and not score else candidate.verdict
    entry = {
        "number": number,
        "verdict": str(verdict),
        "other": candidate.other,
        "topic": candidate.topic,
        "score": score,
        "confidence": parts.confidence,
        "keywords": parts.keywords,
        "meaning": parts.meaning,
        "wording": parts.wording,
        "boost": boost,
    }
    return {
        name: round(value, 3) if isinstance(value, float) else value
        for name, value in entry.items()
        if value is not None
    }
