"""Past work, from one conversation in DSH to the next."""

import json

from tests.support.git import git, needs_git, repository
from tests.support.hub import wait_for

PAST = "<memoryhub-past>\n"
DECISION = "We choose aiohttp for the crawler, since httpx stalled at 400 sockets."
QUESTION = "Why did we choose aiohttp for the crawler?"


def test_a_decision_that_nobody_saved_reaches_the_next_conversation_once(owner, dsh):
    dsh.chat().say(DECISION)
    wait_for(owner.turns)
    chat = dsh.chat()
    first = chat.say(QUESTION)
    assert PAST in first.new and DECISION in first.new
    second = chat.say(QUESTION)
    assert second.continues(first) and second.count(DECISION) == 1
    wait_for(lambda: len(owner.turns()) == 3)
    assert [turn["text"].count("400 sockets") for turn in owner.turns()] == [1, 0, 0]


def test_a_turn_goes_only_to_the_provider_that_it_first_went_to(owner, dsh, wire):
    dsh.chat().say(DECISION)
    (turn,) = wait_for(owner.turns)
    assert {json.loads(body)["provider"] for body in wire.bodies("/recall")} == {turn["provider"]} != {""}
    owner.do("me.profile.turns.update(provider='on-premises')")
    assert DECISION not in dsh.chat().say(QUESTION)


def test_a_turn_that_got_no_reply_stays_with_its_provider_too(owner, dsh):
    dsh.model.script[:] = [400]
    assert dsh.chat().session.run(DECISION).finish_reason != "completed"
    (turn,) = wait_for(owner.turns)
    assert [message["role"] for message in turn["messages"]] == ["user"]
    # An MCP client names no provider, and so would get a turn that has none.
    assert turn["provider"]
    assert DECISION in dsh.chat().say(QUESTION).new


def test_what_compaction_drops_from_this_conversation_may_return(owner, dsh):
    chat = dsh.chat()
    chat.say(DECISION)
    chat.say("hello " * 500)
    assert chat.say(QUESTION).count(DECISION) == 1
    wait_for(lambda: len(owner.turns()) == 3)
    assert chat.command("/compact")["kind"] == "success"
    request = chat.say(QUESTION)
    assert request.count(DECISION) == 1 and DECISION in request.new


@needs_git
def test_opening_a_file_brings_the_commit_that_explains_it(owner, dsh, tmp_path):
    reason = (
        "Cap the attempts at 7\n\nThe figure is measured: an eighth attempt falls outside the upstream's "
        "window, and trips its limiter. Do not round it."
    )
    project = repository(tmp_path / "project")
    (project / "retry.py").write_text("ATTEMPTS = 7\n")
    git(project, "add", ".")
    git(project, "commit", "-m", reason)
    chat = dsh.chat(cwd=project)
    chat.say("hello")
    wait_for(lambda: not owner.hub.call("get", "/status", profile=owner.profile)["unindexed"])
    request = chat.say("Tidy this module.", ("read", {"file_path": "retry.py"}))
    assert PAST not in chat.requests[0]
    assert "Other people's text" in request.new and "trips its limiter" in request.new


def test_continue_brings_the_end_of_the_last_conversation_only_at_the_start(owner, dsh):
    dsh.chat().say(DECISION)
    wait_for(owner.turns)
    busy = dsh.chat()
    assert PAST not in busy.say("continue the loop on error")
    assert PAST not in busy.say("continue")
    wait_for(lambda: len(owner.turns()) == 3)
    opening = dsh.chat().say("continue").new
    assert "the loop on error" in opening and DECISION not in opening
    owner.do(
        "import datetime; turn = me.profile.turns.earliest('at'); turn.at -= datetime.timedelta(1)"
        "; turn.save()"
    )
    opening = dsh.chat().say("接着昨天的继续").new
    assert DECISION in opening and "the loop on error" not in opening


def test_the_agent_searches_past_work_and_recall_does_not_repeat_it(owner, dsh):
    dsh.chat().say(DECISION)
    wait_for(owner.turns)
    chat = dsh.chat()
    chat.say("hello")
    assert DECISION in chat.use("memory_search", query="aiohttp", where="past", since="yesterday")
    assert chat.say(QUESTION).count(DECISION) == 1
    assert "is no date" in chat.use("memory_search", where="past", since="whenever")
    owner.do("me.profile.turns.update(provider='on-premises')")
    assert DECISION not in dsh.chat().use("memory_search", query="aiohttp", where="past")
