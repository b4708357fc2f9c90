import pytest
import zstandard

from memories.places import conversations, workspaces
from memories.places.place import Place
from memoryhub.transfer import sizes
from tests.transfer.stores import NOON, SECRET, replied, said, session_log, skipped, turn, used_tool


def logged(by):
    return list(by.profile.turns.order_by("number").values_list("text", flat=True))


def test_a_turn_keeps_only_what_the_bridge_would_keep(me, tmp_path, bring):
    events = [
        said(f"Deploy with {SECRET}"),
        said("Current runtime context", kind="runtime-context"),
        said("Recalled notes", kind="memoryhub"),
        said("A summary", surfaceOp={"op": "replace"}),
        *used_tool("memory_search", "Our own memories"),
        *used_tool("bash", "x " * 5000),
        replied("Done."),
    ]
    assert bring(session_log(tmp_path, turn(1, *events))).next_steps.turns_to_distil == 1
    stored = me.profile.turns.get()
    assert [message["role"] for message in stored.messages] == ["user", "tool", "assistant"]
    assert (stored.messages[0]["text"], stored.messages[2]["text"]) == ("Deploy with [masked key]", "Done.")
    assert len(stored.messages[1]["text"]) <= 800
    assert (stored.at.timestamp(), stored.model) == (NOON / 1000 + 60, "deepseek-flash")
    assert (stored.conversation.workspace.name, stored.conversation.active_at) == ("shop", stored.at)


@pytest.mark.parametrize(("seed", "expected"), [({"inherited": True}, ["Own"]), ({}, ["Before", "Own"])])
def test_a_fork_leaves_out_its_parent_s_turns_but_a_resume_does_not(me, tmp_path, bring, seed, expected):
    events = [*turn(1, said("Before")), {"type": "session/end-seed", "data": seed}, *turn(2, said("Own"))]
    bring(session_log(tmp_path, events))
    assert logged(me) == expected


def test_a_turn_that_the_hub_has_counts_once(me, agent, tmp_path, bring):
    agent.call("post", "/turns", turn=1, messages=[{"role": "user", "text": "Live"}])
    log = session_log(tmp_path, [*turn(1, said("Live")), *turn(2, said("Missed"))], id="first")
    tally = bring(log).entries[0].turns
    assert (tally.added, tally.present, logged(me)) == (1, 1, ["Live", "Missed"])
    assert me.profile.conversations.count() == 1


def test_two_sessions_with_one_id_stay_apart(me, tmp_path, bring):
    for offset, folder in enumerate("ab"):
        session_log(tmp_path / "logs" / folder, turn(1, said(folder)), createdAt=NOON + offset)
    assert len(bring(tmp_path / "logs").entries) == 1
    assert sorted(logged(me)) == ["a", "b"]


def test_a_log_in_use_gives_its_finished_turns_now_and_the_rest_later(me, tmp_path, bring):
    events = [*turn(1, said("Finished")), *turn(2, said("Going on"))]
    log = session_log(tmp_path, events)
    log.write_bytes(log.read_bytes()[:-7])
    assert skipped(bring(log))["s1 #2"] == "The turn has not finished."
    bring(session_log(tmp_path, events))
    assert logged(me) == ["Finished", "Going on"]


@pytest.mark.parametrize(
    ("header", "reason"), [({"origin": "subagent"}, "subagent"), ({"version": 2}, "format 4")]
)
def test_logs_that_cannot_serve_are_named(me, tmp_path, bring, header, reason):
    assert reason in skipped(bring(session_log(tmp_path, turn(1, said("Words")), **header)))["s1"]
    assert logged(me) == []


def test_a_workspace_with_memory_switched_off_gets_no_turns(me, tmp_path, bring):
    shop = conversations.enter(conversations.find(Place(cwd="/projects/shop"), by=me)).workspace
    workspaces.edit(shop, by=me, enabled=False)
    assert "switched off" in skipped(bring(session_log(tmp_path, turn(1, said("Words")))))["s1 #1"]
    assert logged(me) == []


@pytest.mark.parametrize(
    ("tail", "cause"),
    [
        (b"garbage" * 9, "compressed log is damaged"),
        (zstandard.compress(b"{oops\n"), "Line 5 is not"),
        (zstandard.compress(b'{"type": "turn/start"}\n'), "not as DSH writes it"),
        (zstandard.compress(b"x" * 60_000), "A line is longer"),
        (zstandard.compress((b" " * 999 + b"\n") * 200), "larger than the limit"),
    ],
    ids=range(5),
)
def test_a_damaged_or_oversized_log_changes_nothing(me, tmp_path, bring, monkeypatch, tail, cause):
    monkeypatch.setattr(sizes, "LINE_BYTES", 50_000)
    monkeypatch.setattr(sizes, "LOG_BYTES", 100_000)
    log = session_log(tmp_path, turn(1, said("Words")))
    log.write_bytes(log.read_bytes() + tail)
    assert cause in bring(log).errors[str(log)]
    assert logged(me) == []


def test_the_hub_s_own_archive_of_turns_can_be_read_back(me, other_profile, tmp_path, bring, command):
    bring(session_log(tmp_path, turn(1, said("Long ago"))))
    me.profile.turns.update(distilled_at=me.profile.turns.get().at)
    archive = tmp_path / "archive.jsonl"
    command("archive", "--output", archive)
    assert not bring(archive).has_news
    bring(archive, by=other_profile)
    assert (logged(me), logged(other_profile)) == ([], ["Long ago"])
