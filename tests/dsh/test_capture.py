"""Which turns reach the hub, and in what form."""

import json

import pytest

from memories.text.masking import mask
from tests.dsh.test_injection import ASK_STAGING, STAGING
from tests.support.dsh import MODEL
from tests.support.hub import wait_for
from tests.support.secrets import HARMLESS, SECRETS


def spool_of(owner):
    key = owner.do("from memories.text.normalizing import digest; digest(me.profile.uid, me.user.pk)")
    return owner.hub.home / "bridge" / "spool" / key


def spooled(owner):
    return sorted(spool_of(owner).glob("*.json"))


def said(turns):
    return [turn["messages"][0]["text"] for turn in turns]


def test_a_turn_holds_the_persons_words_the_replies_and_clipped_results(owner, dsh):
    owner.remember(STAGING)
    (dsh.cwd / "AGENTS.md").write_text("Boilerplate from the repository.")
    (dsh.cwd / "build.log").write_text("first line\n" + "compiling\n" * 1000)
    steps = [("read", {"file_path": "build.log"}), ("memory_search", {"query": "staging"}), "It is built."]
    request = dsh.chat().say(ASK_STAGING, *steps)
    (dsh.cwd / "AGENTS.md").unlink()
    assert STAGING in request and "Boilerplate" in request

    (turn,) = wait_for(owner.turns)
    question, result, reply = turn["messages"]
    assert question == {"role": "user", "text": ASK_STAGING}
    assert reply == {"role": "assistant", "text": "It is built."}
    assert result["role"] == "tool" and len(result["text"]) <= 800
    assert "first line" in result["text"] and "[…]" in result["text"]
    assert (turn["number"], turn["provider"], turn["model"]) == (1, "deepseek-official", MODEL)


def test_the_spool_is_masked_exactly_as_the_hub_would_mask_it(owner, dsh, wire):
    wire.fail("hang up")
    texts = [sentence.format(secret) for sentence, secret in SECRETS] + HARMLESS
    chat = dsh.chat()
    for text in texts:
        chat.say(text)
    turns = [json.loads(file.read_bytes()) for file in spooled(owner)]
    assert said(turns) == [mask(text).text for text in texts]
    assert not [secret for (_, secret), kept in zip(SECRETS, said(turns), strict=False) if secret in kept]


def test_a_secret_is_masked_before_the_cut_goes_through_it(owner, dsh, wire):
    key = (
        "-----BEGIN RSA PRIVATE KEY-----\n"
        + "madeupmadeupmadeupmadeup\n" * 60
        + "-----END RSA PRIVATE KEY-----"
    )
    (dsh.cwd / "id_rsa").write_text(f"a made-up key\n{key}")
    assert "madeupmadeup" in dsh.chat().say("Read it.", ("read", {"file_path": "id_rsa"})).new
    wait_for(owner.turns)
    (sent,) = wire.bodies("/turns")
    assert "[masked private key]" in sent and "madeupmadeup" not in sent


def test_an_enormous_turn_is_cut_to_fit_and_keeps_the_persons_words(owner, dsh):
    wish = "From now on use pnpm."
    dsh.chat().say(f"{'日志' * 200_000}\n{wish}", "很长的回复" * 30_000)
    question, reply = wait_for(owner.turns)[0]["messages"]
    assert question["text"].endswith(wish)
    assert len(question["text"]) <= 100_000 and len(reply["text"]) <= 100_000


@pytest.mark.parametrize("fault", ["hang up", "html", "lose the answer"])
def test_turns_that_missed_the_hub_are_delivered_once(owner, dsh, wire, fault):
    wire.fail(fault, "/turns")
    chat = dsh.chat()
    for text in ("one", "two", "three"):
        chat.say(text)
    wait_for(lambda: wire.bodies("/turns"))
    assert len(spooled(owner)) == 3
    wire.mend()
    chat.say("four")
    wait_for(lambda: not spooled(owner))
    assert said(owner.turns()) == ["one", "two", "three", "four"]


def test_a_turn_that_neither_the_disk_nor_the_hub_takes_is_sent_later(owner, dsh, wire):
    spool_of(owner).parent.mkdir(parents=True, exist_ok=True)
    spool_of(owner).write_text("A file where the folder should be")
    wire.fail("hang up", "/turns")
    chat = dsh.chat()
    chat.say("one")
    wait_for(lambda: wire.bodies("/turns"))
    wire.mend()
    chat.say("two")
    wait_for(lambda: said(owner.turns()) == ["one", "two"], 30)


def test_the_spool_outlives_dsh_and_two_processes_share_it(owner, dsh, wire, make_dsh):
    wire.fail("lose the answer", "/turns")
    doomed = make_dsh(owner.hub).start()
    for number in range(3):
        doomed.chat().say(f"killed {number}")
        dsh.chat().say(f"living {number}")
    doomed.kill()
    wire.mend()
    doomed.start()
    wait_for(lambda: not spooled(owner))
    assert said(owner.turns()) == [f"{who} {number}" for number in range(3) for who in ("killed", "living")]


@pytest.mark.parametrize("switch", ["capture", "enabled"])
def test_nothing_is_spooled_or_sent_while_it_is_off(owner, dsh, wire, switch):
    owner.configure(**{switch: False})
    dsh.chat().say("private, with the hub up")
    wire.fail("hang up")
    dsh.chat().say("private, with the hub away")
    assert spooled(owner) == []

    wire.mend()
    owner.configure(**{switch: True})
    chat = dsh.chat()
    wait_for(lambda: chat.say("public") and owner.turns())
    assert set(said(owner.turns())) == {"public"}
    assert not [body for body in wire.bodies("/turns") if "private" in body]


def test_nothing_is_spooled_in_a_workspace_that_is_off(owner, dsh, wire):
    dsh.chat().say("public")
    wait_for(lambda: owner.turns() and not spooled(owner))
    owner.do("workspaces.edit(me.profile.workspaces.get(), enabled=False, by=me)")
    dsh.chat().say("private, with the hub up")
    wire.fail("hang up")
    dsh.chat().say("private, with the hub away")
    assert spooled(owner) == []
    assert not [body for body in wire.bodies("/turns") if "private" in body]
