import json

import pytest
from django.apps import apps
from django.db import connection

from memories import actions, erasing, jobs, persona, review
from memories.errors import Conflict, Forbidden
from memories.models import Conversation, Evidence, Memory, Tombstone, Turn
from refine import distill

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
    assert erasing.source_turns(spread_everywhere, by=me).count() == 1
    assert "Backups" in erasing.out_of_reach([spread_everywhere], by=me)[0]
    erasing.erase(spread_everywhere, by=me)
    assert Turn.objects.count() == 1


def test_the_message_that_it_was_distilled_from_goes_and_so_does_the_rules_card(agent, me, chat_model):
    said = "From now on call the merger Zanzibar"
    agent.recall(said, turn=1)
    agent.call("post", "/turns", turn=1, messages=[{"role": "user", "text": said}])
    chat_model.proposes({"text": "Call the merger Zanzibar in all documents", "quote": said})
    jobs.run_here(distill.start(me, here=True))
    assert Memory.objects.get(source="rule").state == "replaced"
    memory = review.approve(Memory.objects.get(source="distill"), by=me)

    erasing.erase(actions.forget(memory, by=me).memory, by=me, with_turns=True)

    assert "Zanzibar" not in everything_stored()


def test_a_card_goes_though_the_model_quoted_other_ends_of_its_sentence(agent, me, chat_model):
    said = "Remember that the merger is called Zanzibar. It closes in May."
    agent.call("post", "/turns", turn=1, messages=[{"role": "user", "text": said}])
    quote = "the merger is called Zanzibar. It closes in May"
    chat_model.proposes({"text": "The merger is called Zanzibar and closes in May", "quote": quote})
    jobs.run_here(distill.start(me, here=True))
    assert Memory.objects.get(source="rule").state == "replaced"
    erasing.erase(actions.forget(Memory.objects.get(source="distill"), by=me).memory, by=me, with_turns=True)
    assert "Zanzibar" not in everything_stored()


def test_the_card_for_another_rule_of_the_same_turn_stays(agent, me, chat_model):
    one, other = "From now on call the merger Zanzibar", "From now on always deploy with make ship"
    agent.call("post", "/turns", turn=1, messages=[{"role": "user", "text": f"{one}. {other}."}])
    chat_model.proposes(
        {"text": "Call the merger Zanzibar in all documents", "quote": one},
        {"text": "Always deploy with make ship", "quote": other},
    )
    jobs.run_here(distill.start(me, here=True))
    memory = Memory.objects.get(source="distill", text__contains="Zanzibar")
    erasing.erase(actions.forget(memory, by=me).memory, by=me)
    assert ["make ship" in left.text for left in Memory.objects.all()] == [True, True]


def test_a_proposal_that_another_memory_absorbed_stays(me, member):
    colleague = member()
    actions.remember(FIRST, by=me)
    proposal = actions.remember(SECOND, by=colleague.through("distill")).memory
    review.approve(proposal, by=colleague, text=FIRST)
    private = actions.remember(FIRST, by=me, kind="persona").memory
    erasing.erase(actions.forget(private, by=me).memory, by=me)
    assert Memory.objects.filter(pk=proposal.pk).exists()


def test_unrelated_recalls_stay_though_the_caller_numbers_no_turns(agent, me):
    agent.recall("What is the weather like in Paris?")
    agent.save(FIRST)
    erasing.erase(actions.forget(Memory.objects.get(), by=me).memory, by=me)
    assert me.profile.recalls.filter(message__contains="Paris").exists()


def test_a_proposal_that_was_absorbed_goes_too(me):
    memory = actions.remember(FIRST, by=me).memory
    proposal = actions.remember(SECOND, by=me.through("distill")).memory
    assert review.approve(proposal, by=me, text=FIRST) == memory
    erasing.erase(actions.forget(memory, by=me).memory, by=me)
    assert "Zanzibar" not in everything_stored()


@pytest.mark.parametrize("wordings", [["Tabs"], [f"Release {number} is out" for number in range(600)]])
def test_a_memory_with_a_short_text_or_very_many_wordings_can_be_erased(me, wordings):
    memory = actions.remember(wordings[0], by=me).memory
    for text in wordings:
        actions.edit(memory, by=me, text=text)
    erasing.erase(actions.forget(memory, by=me).memory, by=me, with_turns=True)
    assert len(Tombstone.objects.get().fingerprints) == len(wordings)


def test_copies_that_people_made_are_named_and_kept(me, member):
    memory = actions.remember(FIRST, by=me).memory
    actions.remember(f"{FIRST}, says Mira", by=me)
    actions.remember(FIRST, by=member(), kind="persona")
    persona.save("note", f"记得：{FIRST}", by=me)
    persona.save("note", "", by=me)
    memories, file, *_ = erasing.out_of_reach([memory], by=me)
    assert memories.endswith(": #2.") and "persona file" in file
    erasing.erase(actions.forget(memory, by=me).memory, by=me)
    assert Memory.objects.count() == 2


def test_an_open_conversation_is_told_and_the_number_is_never_reused(spread_everywhere, agent, me):
    erasing.erase(spread_everywhere, by=me)
    assert "#1 was withdrawn" in agent.recall("ok", session="second")["text"]
    assert len(Tombstone.objects.get(number=1).fingerprints) == 2
    assert actions.remember("Something new", by=me).memory.number == 3
