import json

import pytest
from django.apps import apps
from django.db import connection

from memories import actions, erasing
from memories.errors import Conflict, Forbidden
from memories.models import Conversation, Evidence, Memory, Tombstone, Turn

FIRST, SECOND = "The merger with Zanzibar closes in May", "The merger with Quixote closes in June"


def everything_stored():
    rows = [list(model._base_manager.values()) for model in apps.get_models()]
    return json.dumps(rows, default=str, ensure_ascii=False)


@pytest.fixture
def spread_everywhere(agent, me):
    """A rule that has been asked for, edited, quoted, proposed upon and put into a section."""
    agent.recall(f"[global] {FIRST}", turn=1)
    memory = actions.edit(Memory.objects.get(), by=me, text=SECOND).memory
    agent.call("patch", "/memories/1", priority="low")
    assert SECOND in agent.section(session="second")
    mine = {"profile": me.profile, "user": me.user}
    turn = Turn.objects.create(**mine, conversation=Conversation.objects.first(), number=1, text=FIRST)
    Evidence.objects.create(**mine, memory=memory, turn=turn, quote=FIRST)
    return actions.forget(memory, by=me).memory


def test_erasing_takes_a_person_and_two_steps(me):
    memory = actions.remember(FIRST, by=me).memory
    with pytest.raises(Conflict):
        erasing.erase(memory, by=me)
    actions.forget(memory, by=me)
    with pytest.raises(Forbidden):
        erasing.erase(memory, by=me.through("agent"))


@pytest.mark.django_db(transaction=True)
def test_no_trace_of_any_version_is_left(spread_everywhere, me, settings):
    settings.SECTION_CACHE_DIR.mkdir(parents=True, exist_ok=True)
    (settings.SECTION_CACHE_DIR / "cached.json").write_text(SECOND)
    assert "Zanzibar" in everything_stored()

    erasing.erase(spread_everywhere, by=me, with_turns=True)

    left = everything_stored().encode()
    left += b"".join(file.read_bytes() for file in settings.SECTION_CACHE_DIR.iterdir())
    if connection.vendor == "sqlite":
        left += b"".join(
            file.read_bytes() for file in settings.HOME.glob("test.sqlite3*") if "shm" not in file.name
        )
    assert b"Zanzibar" not in left
    assert b"Quixote" not in left


def test_the_source_turns_are_offered_and_otherwise_kept(spread_everywhere, me):
    plan = erasing.plan(spread_everywhere, by=me)
    assert plan.source_turns.count() == 1
    assert "Backups" in plan.out_of_reach[0]
    erasing.erase(spread_everywhere, by=me)
    assert Turn.objects.count() == 1


def test_an_open_conversation_is_told_and_the_number_is_never_reused(spread_everywhere, agent, me):
    erasing.erase(spread_everywhere, by=me)
    assert "#1 was withdrawn" in agent.recall("ok", session="second")["text"]
    assert len(Tombstone.objects.get(number=1).fingerprints) == 2
    assert actions.remember("Something new", by=me).memory.number == 3
