"""Whatever the hub does, the turn goes on."""

import time

import pytest

from memoryhub.dsh.connections import TIMEOUT_MS
from tests.dsh.test_injection import ASK_STAGING, STAGING
from tests.support.hub import free_port, wait_for

RULES = "Indent with tabs."


def warnings(chat):
    return [event["text"] for event in chat.events("command/done")]


def recovered(chat, text):
    """Says things until the hub's answer arrives, and returns that request."""
    return wait_for(lambda: text in (request := chat.say("go on")).new and request)


@pytest.mark.parametrize("fault", ["hang up", "cut", "html", "wrong json"])
def test_rubbish_from_the_hub_injects_nothing_and_the_user_is_told_once(owner, dsh, wire, fault):
    owner.write_rules(RULES)
    wire.fail(fault)
    chat = dsh.chat()
    requests = [chat.say(f"message {number}") for number in range(3)]
    assert all(f"message {number}" in request.new for number, request in enumerate(requests))
    assert "MemoryHub" not in requests[-1].system + requests[-1].new and "hotel" not in requests[-1]
    assert len(warnings(chat)) == 1 and "MemoryHub is unavailable" in warnings(chat)[0]

    wire.mend()
    assert recovered(chat, RULES).continues(requests[-1])


def test_a_closed_port_costs_one_warning_and_keeps_the_tools(owner, dsh):
    owner.connect("--url", f"http://127.0.0.1:{free_port()}")
    chat, before = dsh.chat(), len(dsh.errors)
    for number in range(20):
        assert "memory_note" in chat.say(f"message {number}").tools
    assert "MemoryHub is unavailable" in chat.use("memory_note", text=STAGING)
    assert len(warnings(chat)) == 1
    assert dsh.errors[before:] == warnings(chat)


@pytest.mark.parametrize("path", ["", "/recall"])
def test_a_hung_hub_is_waited_for_once(owner, dsh, wire, path):
    owner.connect("--url", wire.url, "--timeout", TIMEOUT_MS)
    owner.write_rules(RULES)
    wire.fail("hang", path)
    chat = dsh.chat()
    try:
        for number in range(10):
            assert f"message {number}" in chat.say(f"message {number}").new
            # Long enough for a probe to end, which must not send the next turn back to waiting.
            time.sleep(TIMEOUT_MS / 4000)
        asked = [sent for sent, body in wire.sent if chat.id in sent + body and "/turns" not in sent]
        assert len(asked) <= 2
    finally:
        wire.mend()
        owner.run("connect", "--profile", owner.profile, "--no-autostart", "--no-import", "--timeout", 30_000)
    owner.write_rules("Indent with two spaces.")
    recovered(chat, "Indent with two spaces.")


def test_a_conversation_keeps_its_section_while_the_hub_is_away(owner, dsh, wire):
    owner.write_rules(RULES)
    chat = dsh.chat()
    before = chat.say("hello")
    wire.fail("hang up")
    assert chat.say("go on").continues(before)
    assert chat.fork().say("go on").continues(before)


def test_a_new_conversation_gets_the_cached_section_and_then_what_changed(owner, dsh, wire):
    owner.write_rules(RULES)
    dsh.chat().say("hello")
    wait_for(lambda: owner.do("me.profile.sections.exists()"))
    owner.write_rules("Indent with two spaces.")
    wire.fail("hang up")
    chat = dsh.chat()
    assert RULES in (first := chat.say("hello")).system

    wire.mend()
    second = recovered(chat, "Indent with two spaces.")
    assert second.continues(first)
    assert (third := chat.say("and on")).continues(second)
    assert third.count("Indent with two spaces.") == 1


def test_the_rules_and_recall_arrive_in_the_middle_of_a_turn_once_the_hub_is_up(owner, dsh, wire):
    owner.write_rules(RULES)
    owner.remember(STAGING)
    wire.fail("hang up")

    def mend_and_work(request):
        wire.mend()
        # A slow failure sets off a probe, and steps do not ask until it has an answer.
        time.sleep(1)
        return "memory_stats", {}

    chat = dsh.chat()
    chat.say(ASK_STAGING, mend_and_work)
    first, second = chat.requests
    assert RULES not in first
    assert RULES in second.new and STAGING in second.new
    assert second.continues(first)


def test_a_recall_that_was_lost_on_the_way_is_sent_again(owner, dsh, wire):
    chat = dsh.chat()
    chat.say("hello")
    owner.write_rules(RULES)
    wire.fail("lose the answer", "/recall")
    assert RULES not in chat.say("go on")
    wire.mend()
    recovered(chat, RULES)


def test_a_cached_section_never_serves_another_profile(owner, dsh, wire):
    owner.write_rules(RULES)
    assert RULES in dsh.chat().say("hello")
    wire.fail("hang up")
    owner.connect("--url", wire.url)
    assert RULES not in dsh.chat().say("hello")


def test_an_erased_text_is_not_cached_again_while_the_hub_is_away(owner, dsh, wire):
    owner.remember("Call me Admiral Reed", kind="global")
    chat = dsh.chat()
    assert "Admiral Reed" in chat.say("hello").system
    wait_for(lambda: owner.do("me.profile.sections.exists()"))
    owner.do(
        "actions.forget(me.profile.memories.get(), by=me); erasing.erase(me.profile.memories.get(), by=me)"
    )
    wire.fail("hang up")
    chat.say("go on")
    assert not [file for file in owner.hub.home.glob("bridge/sections/*") if b"Reed" in file.read_bytes()]
    assert "Admiral Reed" not in dsh.chat().say("hello")


def test_a_revoked_token_names_the_fix_and_gets_no_cached_section(owner, dsh):
    owner.write_rules(RULES)
    dsh.chat().say("hello")
    owner.do("tokens.revoke(Token.objects.get(membership__profile=me.profile), by=me)")
    chat = dsh.chat()
    assert RULES not in chat.say("hello")
    assert "memoryhub connect" in warnings(chat)[0]


def test_a_damaged_cache_is_ignored(owner, dsh, wire):
    owner.write_rules(RULES)
    usual = dsh.chat().say("hello").system.partition("\n\n# Long-term memory")[0]
    for file in owner.hub.home.glob("bridge/sections/*"):
        file.write_text('{"id": "a", "text": {"not": "text"}}')
    wire.fail("hang up")
    assert dsh.chat().say("hello").system == usual


def test_a_huge_message_with_broken_characters_still_gets_its_recall(owner, dsh):
    owner.remember(STAGING)
    chat = dsh.chat()
    chat.say(f"{ASK_STAGING}\0 " + "😀" * 150_001)
    assert warnings(chat) == []
    assert wait_for(owner.turns)[0]["text"].startswith(ASK_STAGING)
