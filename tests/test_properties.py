"""Whatever people and agents do, in whatever order, only the right memories reach a model."""

import re
from contextlib import suppress
from itertools import count, pairwise

import pytest
from django.db import transaction
from django.test import Client
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memories.errors import Refusal
from memories.models import Memory
from memories.models.actors import Actor
from memories.places import workspaces
from memories.store import actions, erasing, profiles, review, undoing
from memories.store.history import snapshot
from memories.text.sizes import byte_size
from tests.support.agent import Agent

pytestmark = pytest.mark.slow

FOLDERS = ["/projects/api", "/elsewhere/api"]
KINDS = ["global", "persona", "project", "general", "ephemeral"]
PERSON_ACTIONS = {
    "accept": review.accept,
    "reject": review.reject,
    "forget": actions.forget,
    "restore": actions.restore,
    "erase": lambda memory, by: erasing.erase(actions.forget(memory, by=by).memory, by=by),
    "undo": lambda memory, by: undoing.undo([memory.revision], by=by),
    "disable": lambda memory, by: actions.edit(memory, by=by, state="disabled"),
    "hide": lambda memory, by: actions.edit(memory, by=by, sensitive=True),
    "expire": lambda memory, by: actions.edit(memory, by=by, expires_at=timezone.now()),
    "privatise": lambda memory, by: actions.edit(memory, by=by, kind="persona"),
}
seats, numbers = st.integers(0, 3), st.integers(1, 5)
steps = st.one_of(
    st.tuples(st.just("save"), seats, st.sampled_from(KINDS), st.sampled_from(["user", "agent"])),
    st.tuples(st.just("patch"), seats, numbers, st.sampled_from(KINDS)),
    st.tuples(st.just("person"), seats, numbers, st.sampled_from(sorted(PERSON_ACTIONS))),
)
profile_numbers = count()


@pytest.fixture
def fresh_profile(me, member):
    """A new profile for each example, with the local user and an editor in it."""
    colleague = member().user

    def make():
        mine = Actor.of(me.user, profiles.create(f"p{next(profile_numbers)}", owner=me.user))
        profiles.set_member(colleague.username, "editor", by=mine)
        return mine, Actor.of(colleague, mine.profile)

    return make


def may_see(agent, memory):
    """The rules of docs/concepts.md, written again without the product's QuerySets."""
    if memory.state not in ("active", "done") or memory.sensitive or memory.expires_at:
        return False
    if memory.kind == "project":
        return memory.workspace.keys.get().value == "folder:" + agent.place["cwd"]
    if memory.kind == "ephemeral":
        return memory.conversation.session == agent.place["session"]
    return memory.kind != "persona" or memory.owner == agent.by.user


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(script=st.lists(steps, min_size=8, max_size=14))
def test_no_sequence_of_actions_injects_what_it_should_not(fresh_profile, script):
    actors = fresh_profile()
    agents = [Agent(Client(), actors[n % 2], session=f"s{n}", cwd=FOLDERS[n // 2]) for n in range(4)]
    for agent in agents:
        agent.section()
    for serial, (step, seat, first, second) in enumerate(script):
        agent, text = agents[seat], f"zq{serial}x deploy checklist"
        if step == "save":
            agent.save(text, kind=first, source=second)
        elif step == "patch":
            assert agent.send("patch", f"/memories/{first}", text=text, kind=second).status_code < 500
        elif memory := agent.by.profile.memories.filter(number=first).first():
            with suppress(Refusal), transaction.atomic():
                PERSON_ACTIONS[second](memory, by=agent.by)

        watcher = agents[(seat + serial) % 4]
        allowed = {m.text.split()[0] for m in watcher.by.profile.memories.all() if may_see(watcher, m)}
        found = " ".join(watcher.search("deploy checklist", limit=50))
        told = watcher.recall("list all memories about the deploy checklist", shown=[])["text"]
        new_section = watcher.section(session="")
        assert set(re.findall(r"zq\d+x", found)) == allowed
        assert set(re.findall(r"zq\d+x", told + new_section)) <= allowed


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    texts=st.lists(st.tuples(st.text(max_size=40), st.integers(1, 400)), min_size=1, max_size=6),
    always_on=st.integers(0, 3000),
    contents=st.integers(0, 200),
    recall_chars=st.integers(400, 2000),
)
def test_budgets_hold_for_any_text(fresh_profile, texts, always_on, contents, recall_chars):
    mine, _ = fresh_profile()
    profiles.configure(by=mine, always_on_bytes=always_on, contents_bytes=contents, recall_chars=recall_chars)
    for serial, (piece, times) in enumerate(texts):
        for kind in ("global", "general"):
            actions.remember(f"deploy {serial} {piece * times}", by=mine, kind=kind, title=piece * 5)
    agent = Agent(Client(), mine, session="s")
    agent.section()

    parts = mine.profile.sections.get().parts
    assert byte_size("\n".join(line for _, line in parts["always_on"])) <= always_on
    assert byte_size("\n".join(line for _, line in parts["contents"])) <= contents
    assert (
        len(parts["always_on"]) + parts["left_out"]
        == Memory.objects.filter(profile=mine.profile, kind="global").injectable().count()
    )
    assert len(agent.recall(f"deploy 0 {texts[0][0]}")["text"]) <= recall_chars


TEXTS = ["Use tabs", "Use spaces", "Use both"]
MOVES = ["save", "agent", "propose", "replace", "amend", "accept", "keep both", "reject", "trash", "restore"]
MOVES += ["activate", "disable", "reword", "move", "merge", "revert", "join", *["undo"] * 4]
AGENT_CHANGES = [
    {"guard": False},
    {"paths": ["x/"]},
    {"text": "Go on"},
    {"state": "done"},
    {"state": "trashed"},
    {"sensitive": True},
]
MOVES += [*["guard"] * 3, "unguard", "weaken", "weaken"]


def move(name, me, memories, places, first, second):
    text, place = TEXTS[second % 3], places[first % 3]
    one, other = (memories[index % len(memories)] for index in (first, second))
    model, agent = me.through("distill"), me.through("agent")
    history = list(me.profile.revisions.all())
    return {
        "save": lambda: actions.remember(text, by=me, workspace=place),
        "agent": lambda: actions.remember(text, by=agent, workspace=place, pinned=bool(place and second % 2)),
        "propose": lambda: actions.remember(text, by=model, workspace=place),
        "replace": lambda: actions.remember(text, by=model, workspace=place, replaces=one),
        "amend": lambda: one.in_use and actions.edit(one, by=agent, text=text, kind="global"),
        "accept": lambda: review.accept(one, by=me),
        "keep both": lambda: review.accept(one, by=me, keep_both=True),
        "reject": lambda: review.reject(one, by=me),
        "trash": lambda: actions.forget(one, by=me),
        "restore": lambda: actions.restore(one, by=me),
        "activate": lambda: actions.edit(one, by=me, state="active"),
        "disable": lambda: actions.edit(one, by=me, state="disabled"),
        "reword": lambda: actions.edit(one, by=me, text=text),
        "move": lambda: actions.edit(one, by=me, kind="project" if place else "general", workspace=place),
        "merge": lambda: actions.merge(one, into=other, by=me),
        "revert": lambda: undoing.revert(history[first % len(history)], by=me),
        "join": lambda: workspaces.merge(places[1], into=places[2], by=me),
        "guard": lambda: (
            one.in_use
            and actions.edit(
                one, by=agent if second % 2 else me, paths=[*one.paths, f"d{second}/"], guard=True
            )
        ),
        "unguard": lambda: actions.edit(one, by=me, guard=False),
        "weaken": lambda: one.in_use and actions.edit(one, by=agent, **AGENT_CHANGES[second]),
        "undo": lambda: undoing.undo([history[first % len(history)].number], by=me),
    }[name]()


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(script=st.lists(st.tuples(st.sampled_from(MOVES), *[st.integers(0, 5)] * 2), min_size=10, max_size=25))
def test_no_sequence_of_actions_and_undos_skips_review_makes_a_duplicate_or_escapes_history(me, script):
    me = Actor.of(me.user, profiles.create(f"p{next(profile_numbers)}", owner=me.user))
    places = [None, workspaces.create("shop", by=me), workspaces.create("blog", by=me)]
    actions.remember(TEXTS[0], by=me.through("distill"))
    rows, accepted, origins = me.profile.memories.order_by("number"), set(), {}
    for name, first, second in script:
        was = {memory.number: memory.state for memory in rows.all()}
        with suppress(Refusal), transaction.atomic():
            move(name, me, list(rows.all()), places, first, second)
        places[1] = me.profile.workspaces.filter(pk=places[1].pk).first() or places[2]

        for memory in rows.all():
            before = was.get(memory.number)
            # Saving a text is accepting it, and so is undoing the undo of an acceptance.
            redone = (
                name == "undo" and before == "pending" and memory.revisions.filter(before__state="active")
            )
            if (memory.in_use and (name in ("save", "accept", "keep both") or redone)) or (
                memory.in_use and name == "agent" and not memory.always_on
            ):
                accepted.add(memory.number)
            elif memory.state == "pending":
                accepted.discard(memory.number)
            assert not memory.in_use or memory.number in accepted

            history = list(memory.revisions.all())
            assert history[0].after == snapshot(memory)
            assert all(later.before == earlier.after for later, earlier in pairwise(history))
            origin = (memory.intent, memory.target_id, memory.amendment)
            assert origins.setdefault(memory.number, origin) == origin
        in_effect = [(m.fingerprint, m.kind, m.workspace_id) for m in rows.all() if m.in_effect]
        assert len(in_effect) == len(set(in_effect))


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(script=st.lists(st.tuples(st.sampled_from(MOVES), *[st.integers(0, 5)] * 2), min_size=10, max_size=25))
def test_a_guard_holds_until_a_person_lifts_it(me, script):
    me = Actor.of(me.user, profiles.create(f"p{next(profile_numbers)}", owner=me.user))
    places = [None, workspaces.create("shop", by=me), workspaces.create("blog", by=me)]
    actions.remember(TEXTS[0], by=me, paths=["db/"], guard=True)
    rows = me.profile.memories.order_by("number")

    def guarded():
        return {path for memory in rows.injectable().filter(guard=True) for path in memory.paths}

    for name, first, second in script:
        before, memories = guarded(), list(rows.all())
        chosen = memories[first % len(memories)]
        lifts = name in ("unguard", "trash", "disable", "undo") or (name == "accept" and chosen.is_amendment)
        lifts |= name == "keep both" and chosen.is_amendment
        # Whatever joins a sensitive memory is hidden with it.
        lifts |= name in ("merge", "join", "accept", "keep both", "save") and any(
            m.sensitive for m in memories
        )
        with suppress(Refusal), transaction.atomic():
            move(name, me, memories, places, first, second)
        places[1] = me.profile.workspaces.filter(pk=places[1].pk).first() or places[2]
        assert lifts or before <= guarded()
