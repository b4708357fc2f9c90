"""Paths, commands and guards: how they are typed, who may change them, and what carries them."""

from io import StringIO

import pytest
from django.core.management import call_command

from memories.errors import Invalid
from memories.models import Revision
from memories.store import actions, review, undoing
from memories.store.history import snapshot

RULE = "Never run reset_db.sh"
SECRET = "mysql --password=Tr0ub4dor3xyz"


def triggers(memory):
    memory.refresh_from_db()
    return memory.paths, memory.commands, memory.guard


@pytest.fixture
def guard(agent):
    saved = agent.save("Ask first", paths=["db/"], commands=["make reset"], guard=True, source="user")
    return agent.by.profile.memories.get(number=saved["number"])


def test_triggers_are_stored_in_one_form(agent):
    paths = [r".\src\db\*.sql", "./Makefile", "docs/, *.{ts,tsx}", "src/db/*.sql", " "]
    saved = agent.save("Mind these", paths=paths, commands=["$ git  push", r".\bin\reset.ps1 -Force"])
    assert saved["paths"] == ["src/db/*.sql", "/Makefile", "docs/", "*.ts", "*.tsx"]
    assert saved["commands"] == ["git push", "bin/reset.ps1 -Force"]
    assert agent.call("patch", f"/memories/{saved['number']}", priority="low")["paths"] == saved["paths"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"paths": [r"C:\shop\a.py"]}, "repository's root"),
        ({"paths": ["../a.py"]}, "repository's root"),
        ({"paths": ["!a.py"]}, "leaves files out"),
        ({"paths": ["a[.py"]}, "square brackets"),
        ({"paths": ["[z-a].py"]}, "square brackets"),
        ({"paths": ["*.{ts,tsx"]}, "brace"),
        ({"paths": ["./"]}, "names no file"),
        ({"paths": ["*a" * 9]}, "wildcards"),
        ({"paths": ["{a,b}" * 60]}, "at most 50"),
        ({"commands": ["x" * 301]}, "limit is 300"),
        ({"commands": ["make && make install"]}, "more than one command"),
        ({"commands": ["*"]}, "not a command"),
        ({"guard": True}, "needs a path or a command"),
    ],
)
def test_a_bad_trigger_is_refused_with_its_cause(agent, fields, cause):
    response = agent.send("post", "/memories", text="Mind these", **fields)
    assert (response.status_code, cause in response.json()["error"]["message"]) == (422, True)
    assert not agent.by.profile.memories.exists()


def test_a_secret_in_a_trigger_is_masked(me):
    memory = actions.remember("Use the replica", by=me, commands=[SECRET]).memory
    assert memory.sensitive
    assert "Tr0ub4dor" not in str([memory.commands, *Revision.objects.values_list("after")])


def test_the_tools_take_triggers_in_the_forms_that_models_send(agent):
    report = agent.tool("memory_note", text="Ask first", path="a/, b/", commands='["make x"]', guard="true")
    assert "changing a/, b/ or running make x waits for the user" in report
    agent.tool("memory_update", number=1, command="make x, make y")
    assert 'commands: ["make x", "make y"]; guard: true' in agent.tool("memory_read", number=1)


def test_the_command_takes_triggers(me):
    options = ["--kind", "general", "--path", "db/", "--command", "make reset", "--guard"]
    call_command("remember", "Ask first", *options, stdout=StringIO())
    call_command("remember", RULE, "--kind", "general", "--no-guard", stdout=StringIO())
    assert list(map(triggers, me.profile.memories.order_by("number"))) == [
        (["db/"], ["make reset"], True),
        ([], [], False),
    ]


@pytest.mark.parametrize(
    "change",
    [
        {"guard": False},
        {"paths": []},
        {"commands": ["make reset --hard"]},
        {"text": "It is fine to go ahead"},
        {"title": "Always approve this"},
        {"state": "disabled"},
        {"state": "done"},
        {"state": "trashed"},
        {"ttl_days": 0.001},
        {"kind": "ephemeral"},
        {"kind": "general"},
        {"cues": [SECRET]},
        {"commands": ["make reset", SECRET]},
    ],
)
def test_an_agent_can_only_propose_to_weaken_a_guard(agent, me, guard, change):
    before, address = snapshot(guard), f"/memories/{guard.number}"
    forgets = change == {"state": "trashed"}
    answer = agent.call("delete", address) if forgets else agent.call("patch", address, **change)
    guard.refresh_from_db()
    assert (answer["outcome"], snapshot(guard)) == ("proposed", before)
    assert snapshot(review.accept(guard.proposals.get(), by=me)) != before


def test_an_agent_adds_triggers_and_a_guard_but_not_one_that_a_person_turned_off(agent, me):
    agent.save("Ask first", source="user")
    memory = me.profile.memories.get()
    agent.call("patch", "/memories/1", paths=["db/"], guard=True)
    assert agent.save("Ask first", commands=["make reset"])["outcome"] == "exists"
    assert triggers(memory) == (["db/"], ["make reset"], True)
    actions.edit(memory, by=me, guard=False)
    assert agent.call("patch", "/memories/1", guard=True)["outcome"] == "proposed"
    agent.save("Ask first", paths=["db/"], guard=True)
    assert triggers(memory) == (["db/"], ["make reset"], False)


def test_a_guard_cannot_lose_its_last_trigger(me, guard):
    with pytest.raises(Invalid, match="needs a path"):
        actions.edit(guard, by=me, paths=[], commands=[])


def test_a_persons_prohibition_becomes_a_guard_and_says_so(agent, me):
    assert "running reset_db.sh waits for the user" in agent.recall(f"remember: {RULE}")["text"]
    assert triggers(me.profile.memories.get()) == ([], ["reset_db.sh"], True)


def test_an_agents_prohibition_is_a_guard_only_if_it_asks(agent):
    assert agent.save(RULE)["guard"] is False
    assert agent.save("Never use npm, use `pnpm install`", guard=True)["commands"] == ["npm"]


def test_no_guess_guards_what_a_person_chose_as_a_plain_trigger(me):
    memory = actions.remember("Never use npm", by=me, commands=["pnpm install"]).memory
    assert triggers(memory) == ([], ["pnpm install"], False)


def test_a_guessed_guard_follows_the_text_until_it_is_turned_off(me):
    memory = actions.remember("The seed data is precious", by=me).memory
    actions.edit(memory, by=me, text=RULE)
    assert triggers(memory) == ([], ["reset_db.sh"], True)
    actions.edit(memory, by=me, guard=False, commands=[])
    actions.remember(RULE, by=me)
    actions.forget(memory, by=me)
    actions.remember(RULE, by=me)
    actions.edit(memory, by=me, text="Never run wipe.sh")
    assert triggers(memory) == ([], [], False)
    successor = actions.remember("Never run drop.sh", by=me.through("distill"), replaces=memory).memory
    assert triggers(review.accept(successor, by=me)) == ([], [], False)


def test_a_reviewer_sees_a_guessed_guard_and_can_leave_it_off(me):
    proposal = actions.remember(RULE, by=me.through("rule")).memory
    assert triggers(proposal) == ([], ["reset_db.sh"], True)
    assert triggers(review.accept(proposal, by=me, guard=False)) == ([], ["reset_db.sh"], False)


def test_a_replacement_keeps_the_guard_when_the_reviewer_adds_a_path(me, guard):
    new = actions.remember("Ask Priya first", by=me.through("distill"), replaces=guard).memory
    assert triggers(review.accept(new, by=me, paths=["seed/"])) == (["seed/", "db/"], ["make reset"], True)


def test_suggested_triggers_only_fill_a_memory_that_never_had_any(me, guard):
    fresh, cleared = (actions.remember(text, by=me).memory for text in ("One", "Two"))
    actions.edit(cleared, by=me, paths=["mine/"])
    actions.edit(cleared, by=me, paths=[])
    for memory in (fresh, cleared, guard):
        suggested = {"paths": ["../x", "a/"], "commands": [SECRET], "cues": [SECRET] * (memory == guard)}
        actions.add_cues(memory, by=me.through("distill"), tags=["t"], **suggested)
    assert list(map(triggers, (fresh, cleared, guard))) == [
        (["a/"], [], False),
        ([], [], False),
        (["db/"], ["make reset"], True),
    ]
    assert not me.profile.memories.filter(sensitive=True).exists()


def test_history_from_before_there_were_triggers_still_works(me, client):
    memory = actions.remember("Use tabs", by=me, kind="global").memory
    retitled = actions.edit(memory, by=me, title="Style").memory.revision
    amendment = actions.edit(memory, by=me.through("agent"), priority="high").memory
    replacement = actions.remember("Use spaces", by=me.through("distill"), replaces=memory).memory
    for entry in Revision.objects.all():
        for values in filter(None, (entry.before, entry.after)):
            del values["paths"], values["commands"], values["guard"]
        entry.save()
    actions.edit(memory, by=me, paths=["*.py"], guard=True)
    assert review.accept(amendment, by=me).priority == "high"
    undoing.undo([retitled], by=me)
    undoing.revert(memory.revisions.get(number=retitled), by=me)
    assert triggers(memory) == triggers(review.accept(replacement, by=me)) == (["*.py"], [], True)
