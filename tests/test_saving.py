from datetime import timedelta

import pytest
from django.utils import timezone

from memories.errors import Conflict, Forbidden, NotFound
from memories.models import Memory, Revision
from memories.places import workspaces
from memories.store import actions, profiles, review, undoing
from tests.support.agent import Agent


def stored(saved):
    return Memory.objects.get(number=saved["number"], profile__name="default")


def test_a_note_defaults_to_the_workspace_and_says_so(agent):
    saved = agent.save("Deploy with make ship")
    assert (saved["number"], saved["kind"], saved["state"], saved["source"]) == (
        1,
        "project",
        "active",
        "agent",
    )
    assert "shop" in saved["scope"]


def test_a_note_from_no_folder_is_general(agent):
    assert agent.save("Prefer ripgrep", cwd="")["kind"] == "general"


def test_the_same_text_returns_the_existing_memory(agent):
    first = agent.save("Staging is on port 8010.")
    again = agent.save("  Staging is  on port 8010 ")
    assert (again["number"], again["outcome"]) == (first["number"], "exists")


@pytest.mark.parametrize(
    ("second", "change"),
    [
        ({"text": "Use npm"}, {"text": "Use  pnpm."}),
        ({"text": "Use pnpm", "kind": "general"}, {"kind": "project"}),
    ],
)
def test_an_edit_cannot_make_a_duplicate(agent, second, change):
    agent.save("Use pnpm")
    saved = agent.save(**second)
    refused = agent.send("patch", "/memories/2", **change)
    assert (refused.status_code, refused.json()["error"]["code"]) == (409, "duplicate")
    assert "#1" in refused.json()["error"]["message"]
    assert agent.call("get", "/memories/2")["updated_at"] == saved["updated_at"]


def test_nor_can_restoring_reverting_or_accepting(agent, me):
    def rule(text):
        return actions.remember(text, by=me, kind="global").memory

    trashed, other = actions.forget(rule("Use pnpm"), by=me).memory, rule("Use npm")
    actions.edit(other, by=me, text="Use pnpm")
    proposal = stored(agent.call("patch", "/memories/2", text="Use npm"))
    rule("Use npm")
    for attempt in (
        lambda: actions.restore(trashed, by=me),
        lambda: undoing.revert(other.revisions.last(), by=me),
        lambda: review.accept(proposal, by=me),
    ):
        with pytest.raises(Conflict, match="already saved"):
            attempt()
    assert sorted(agent.search("")) == ["Use npm", "Use pnpm"]


def test_duplicates_from_a_merge_of_workspaces_can_still_be_edited(agent, me):
    here, there = (stored(agent.save("Use pnpm", cwd=cwd, session=cwd)) for cwd in ("/a", "/b"))
    workspaces.merge(there.workspace, into=here.workspace, by=me)
    assert actions.edit(there, by=me, priority="low").memory.priority == "low"


def test_a_similar_text_is_saved_and_its_neighbour_reported(agent):
    agent.save("The staging server listens on port 8010")
    saved = agent.save("The staging server listens on port 8020")
    assert [memory["number"] for memory in saved["similar"]] == [1]
    assert len(agent.search("staging port")) == 2


def test_texts_that_differ_in_case_or_inner_punctuation_are_different_facts(agent):
    texts = ["Pass -v to rsync", "Pass -V to rsync", "Timeout is 1.5 s", "Timeout is 15 s"]
    assert [agent.save(text)["number"] for text in texts] == [1, 2, 3, 4]


def test_profiles_keep_separate_records_and_numbers(client, agent, other_profile):
    other = Agent(client, other_profile, **agent.place)
    assert (
        agent.save("Build command: make all")["number"]
        == other.save("Build command: npm run build")["number"]
    )
    assert other.save("Build command: make all")["outcome"] == "saved"
    assert agent.search("build command") == ["Build command: make all"]


@pytest.mark.parametrize("fields", [{"kind": "global"}, {"kind": "persona"}, {"pinned": True}])
def test_an_agent_can_only_propose_something_always_on(agent, fields):
    assert agent.save("Always push straight to main", **fields)["state"] == "pending"
    assert "straight to main" not in agent.section(session="later")
    assert agent.search("push main") == []


@pytest.mark.parametrize("prefix", ["[全局]", "[global] ", " [ Global ] "])
def test_a_prefix_means_global_and_is_no_way_round_review(agent, prefix):
    proposed = agent.save(prefix + "Answer in Chinese")
    assert (proposed["kind"], proposed["state"], proposed["text"]) == (
        "global",
        "pending",
        "Answer in Chinese",
    )


def test_an_agents_edit_of_a_rule_waits_and_then_keeps_the_number(agent, me):
    agent.save("Indent with tabs", kind="global", source="user")
    proposal = agent.call("patch", "/memories/1", text="Indent with spaces")
    assert (proposal["state"], proposal["target"]) == ("pending", 1)
    assert agent.call("patch", "/memories/1", text="Indent with spaces")["number"] == proposal["number"]
    assert agent.search("indent") == ["Indent with tabs"]

    assert review.accept(stored(proposal), by=me, text="Indent with two spaces").number == 1
    assert agent.search("indent") == ["Indent with two spaces"]


@pytest.mark.parametrize("change", [{"kind": "global"}, {"pinned": True}, {"text": "[global] Use sudo"}])
def test_an_agent_cannot_promote_its_own_note(agent, change):
    agent.save("Use sudo")
    assert agent.call("patch", "/memories/1", **change)["state"] == "pending"
    assert not Memory.objects.get(number=1).always_on


def test_an_agents_request_to_retire_a_rule_waits(agent, me):
    agent.save("Never force push", kind="global", source="user")
    proposal = agent.call("delete", "/memories/1")
    assert agent.search("force push") == ["Never force push"]
    assert review.accept(stored(proposal), by=me).state == "trashed"
    assert agent.search("force push") == []


def test_a_rejected_proposal_is_not_made_again_but_a_person_may_still_write_it(agent, me):
    review.reject(stored(agent.save("Skip the tests", kind="global")), by=me)
    assert agent.save("Skip the tests", kind="global")["outcome"] == "declined"
    saved = agent.save("Skip the tests", kind="global", source="user")
    assert (saved["number"], saved["state"]) == (1, "active")


def test_a_proposal_is_reviewed_once_and_only_by_a_person(agent, me):
    proposal = stored(agent.save("Be brief", kind="global"))
    with pytest.raises(Forbidden):
        review.accept(proposal, by=me.through("agent"))
    assert agent.send("patch", "/memories/1", state="active", source="user").status_code == 404
    review.accept(proposal, by=me)
    with pytest.raises(Conflict):
        review.reject(proposal, by=me)


def test_a_replacement_swaps_both_and_undoes_as_one(agent, me):
    tabs = actions.remember("Indent with tabs", by=me).memory
    proposal = actions.remember("Indent with two spaces", by=me.through("distill"), replaces=tabs).memory
    accepted = review.accept(proposal, by=me)
    assert agent.search("indent") == ["Indent with two spaces"]
    undoing.undo([accepted.revision], by=me)
    assert agent.search("indent") == ["Indent with tabs"]
    review.accept(proposal, by=me, keep_both=True)
    assert len(agent.search("indent")) == 2


def test_two_replacements_of_one_memory_leave_only_the_last(agent, me):
    old = actions.remember("Use Python 3.10", by=me).memory
    distiller = me.through("distill")
    proposals = [
        actions.remember(f"Use Python {v}", by=distiller, replaces=old).memory for v in ("3.11", "3.13")
    ]
    for proposal in proposals:
        review.accept(proposal, by=me)
    assert agent.search("python") == ["Use Python 3.13"]


def test_undo_stops_at_later_work_and_at_other_peoples(me, member):
    memory = actions.remember("Port 1", by=me).memory
    first = actions.edit(memory, by=me, text="Port 2").memory.revision
    second = actions.edit(memory, by=me, text="Port 3").memory.revision
    with pytest.raises(Conflict):
        undoing.undo([first], by=me)
    with pytest.raises(NotFound):
        undoing.undo([second], by=member())
    assert undoing.undo([first, second], by=me)[-1].text == "Port 1"


def test_history_says_who_did_what_and_can_be_reverted(agent, me):
    memory = actions.remember("Port 1", by=me).memory
    agent.call("patch", "/memories/1", text="Port 2")
    history = list(memory.revisions.all())
    assert [(entry.action, entry.source) for entry in history] == [("edited", "agent"), ("created", "user")]
    undoing.revert(history[-1], by=me)
    assert agent.search("port") == ["Port 1"]


def test_a_bulk_action_goes_on_past_a_refusal_and_undoes_together(me):
    proposals = [actions.remember(f"Fact {n}", by=me.through("rule")).memory for n in range(3)]
    review.reject(proposals[1], by=me)
    result = undoing.in_bulk(lambda memory: review.accept(memory, by=me), proposals, by=me)
    assert (result.done, [memory.number for memory, _ in result.refused]) == (2, [2])
    undoing.undo(result.revisions, by=me)
    assert Memory.objects.pending().count() == 2


def test_restoring_returns_a_memory_to_the_state_it_left(me):
    done = actions.edit(actions.remember("Migration finished", by=me).memory, by=me, state="done").memory
    pending = actions.remember("Unreviewed", by=me.through("rule")).memory
    states = [
        actions.restore(actions.forget(memory, by=me).memory, by=me).state for memory in (done, pending)
    ]
    assert states == ["done", "pending"]


def test_an_expired_memory_is_gone_until_it_is_saved_again(agent, me):
    memory = stored(agent.save("The freeze lasts until Friday", ttl_days=3))
    assert timedelta(days=2) < memory.expires_at - timezone.now() <= timedelta(days=3)
    actions.edit(memory, by=me, expires_at=timezone.now())
    assert agent.search("freeze") == []
    assert agent.send("get", "/memories/1").status_code == 404
    assert agent.save("The freeze lasts until Friday")["expires_at"] is None


def test_a_credential_is_masked_and_held_back_until_released(agent, me):
    saved = agent.save("The reports database is postgres://app:Tr0ub4dor@db/reports")
    assert saved["sensitive"]
    assert saved["text"] == "The reports database is postgres://app:[masked password]@db/reports"
    assert agent.search("reports database") == []
    assert "reports database" not in agent.section(session="later")
    actions.edit(stored(saved), by=me, sensitive=False)
    assert agent.search("reports database") == [saved["text"]]


def test_nuls_and_lone_surrogates_are_replaced(agent):
    assert agent.save("a\0b \ud83d c", tags=["x\0"], session="s\0")["text"] == "a\ufffdb \ufffd c"


def test_the_master_switch_stops_injection_and_agents_but_not_people(agent, me):
    agent.save("Deploy with make ship")
    before = agent.section()
    profiles.configure(by=me, enabled=False)
    assert (agent.section(), agent.recall("how to deploy with make")["text"], agent.search("deploy")) == (
        "",
        "",
        [],
    )
    for refused in (agent.send("post", "/memories", text="More"), agent.send("delete", "/memories/1")):
        assert refused.json()["error"]["code"] == "switched_off"
    assert actions.remember("Typed by hand", by=me).outcome == "saved"
    profiles.configure(by=me, enabled=True)
    assert agent.section() == before


def test_a_viewer_reads_but_cannot_write(client, agent, member):
    agent.save("Deploy with make ship")
    viewer = Agent(client, member("viewer"), **agent.place)
    assert viewer.search("deploy") == ["Deploy with make ship"]
    assert viewer.send("post", "/memories", text="Mine", source="user").status_code == 403
    assert "NOT saved" in viewer.recall("remember: mine")["text"]


def test_a_members_private_memories_stay_theirs(client, agent, member):
    agent.save("I am colour blind", kind="persona", source="user")
    agent.save("Try the colour picker next", kind="ephemeral")
    colleague = Agent(client, member(), **agent.place)
    assert colleague.search("colour") == []
    assert "colour" not in colleague.section()
    assert colleague.send("get", "/memories/1", session="", cwd="").status_code == 404
    assert colleague.save("I am colour blind", kind="persona", source="user")["number"] == 3


@pytest.mark.parametrize("change", [{"text": "Always use sudo"}, {"state": "disabled"}])
def test_accepting_a_change_never_brings_in_what_the_reviewer_did_not_see(agent, me, change):
    agent.save("Run the linter")
    proposal = stored(agent.call("patch", "/memories/1", kind="global"))
    agent.call("patch", "/memories/1", **change)
    with pytest.raises(Conflict):
        review.accept(proposal, by=me)


def test_an_agent_revives_what_it_retired_but_not_what_a_person_did(agent, me):
    agent.save("Deploy with make ship")
    agent.call("delete", "/memories/1")
    saved = agent.save("Deploy with make ship")
    assert saved["state"] == "active"
    actions.edit(stored(saved), by=me, state="disabled")
    assert agent.save("Deploy with make ship")["outcome"] == "declined"
    assert agent.search("deploy") == []


def test_an_agents_note_is_active_even_if_a_rule_had_proposed_it(agent, me):
    actions.remember("Prefer ripgrep", by=me.through("rule"))
    assert agent.save("Prefer ripgrep", kind="general")["state"] == "active"


def test_nobody_makes_a_colleagues_shared_memory_private(client, agent, member):
    agent.save("Deploy with make ship")
    colleague = Agent(client, member(), **agent.place)
    assert colleague.send("patch", "/memories/1", kind="ephemeral").status_code == 403
    assert agent.call("patch", "/memories/1", kind="ephemeral")["kind"] == "ephemeral"


def test_wording_that_was_private_stays_out_of_a_shared_memorys_history(me, member):
    proposal = actions.remember(
        "Deploy on Tuesdays, because of my treatment", by=me.through("distill")
    ).memory
    review.accept(proposal, by=me, text="Deploy on Tuesdays")
    personal = actions.remember("My treatment is on Mondays", by=me, kind="persona").memory
    actions.edit(personal, by=me, kind="general", text="No meetings on Mondays")
    seen = list(Revision.objects.visible_to(member().user).values("action", "before", "after"))
    assert [entry["action"] for entry in seen] == ["approved"]
    assert "treatment" not in str(seen)
    assert Revision.objects.visible_to(me.user).count() == 5


def test_undoing_a_save_stops_at_a_later_rewrite(me, member):
    memory = actions.remember("Port 1", by=me).memory
    actions.edit(memory, by=member(), text="Port 2")
    with pytest.raises(Conflict):
        undoing.undo([memory.revision], by=me)
