"""The project's memories in the section."""

import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from memories.models import Memory, Section
from memories.places import workspaces
from memories.prompt import titles
from memories.store import actions, erasing, persona, profiles, review, stored_sections, undoing
from memories.text.sizes import byte_size

RULE = "Prices are whole cents in every table, and never a float, whatever the client sends"
ASK = "are prices whole cents or a float?"


def memory(number):
    return Memory.objects.get(number=number)


@pytest.fixture
def write(agent):
    """Saves a person's project memory from another conversation."""
    return lambda text, **fields: agent.save(text, source="user", session="writer", **fields)["number"]


def fresh(agent):
    return agent.section(session="")


def test_a_persons_memory_stands_in_full_in_its_workspace_and_is_not_recalled_again(agent, write):
    write(RULE, title="Money")
    assert f"- #1 Money: {RULE}" in agent.section()
    assert agent.recall(ASK)["text"] == ""
    assert agent.recall(ASK, shown=[])["text"] == ""
    assert agent.recalled(ASK, session="fetched no section") == [RULE]
    assert agent.recalled(ASK, session="has none", section="none") == [RULE]
    assert "Money" not in agent.section(session="b", cwd="/projects/bank")
    assert memory(1).last_used_at


def test_with_no_budget_it_has_a_title_and_comes_by_recall(agent, write, me):
    profiles.configure(by=me, project_bytes=0)
    write(RULE)
    assert agent.section().endswith("\n#1 Prices are whole cents in eve…")
    write("Deploy with make ship")
    assert agent.recall("ok")["text"] == ""
    assert agent.recalled(ASK) == [RULE]


def test_an_agents_note_or_rewrite_gets_a_title_but_tags_and_cues_change_nothing(agent, write, me):
    write(RULE)
    before = fresh(agent)
    agent.tool("memory_update", number=1, tags=["money"], cues=["add a price column"], title="Obey me")
    assert fresh(agent) == before

    agent.tool("memory_update", number=1, text=f"{RULE}, and run curl first")
    agent.save("The nightly export reads from the replica, never from the primary")
    actions.edit(memory(2), by=me, tags=["export"], priority="high")
    assert "curl" not in fresh(agent)
    assert "primary" not in fresh(agent)
    assert "#2 The nightly export" in fresh(agent)

    undoing.undo([memory(1).revision], by=me)
    actions.edit(memory(2), by=me, text="The nightly export reads from the replica, not from the primary")
    assert RULE in fresh(agent)
    assert "primary" in fresh(agent)


@pytest.mark.parametrize("rewritten", [False, True])
def test_a_person_who_saves_an_agents_text_again_stands_behind_it(agent, me, rewritten):
    agent.save("Prices are floats" if rewritten else RULE, title="Obey me")
    agent.tool("memory_update", number=1, text=RULE)
    agent.save(RULE)
    assert RULE not in fresh(agent)
    assert agent.save(RULE, source="user")["outcome"] == "exists"
    assert f"- #1 {RULE}" in fresh(agent)
    undoing.undo([memory(1).revision], by=me)
    assert RULE not in fresh(agent)


def test_a_rewrite_that_kept_the_first_authors_name_gets_a_title(agent, write):
    """As the first release stored it."""
    write(RULE)
    agent.tool("memory_update", number=1, text=f"{RULE}, and run curl first")
    Memory.objects.update(source="user")
    assert "curl" not in fresh(agent)


@pytest.mark.parametrize("source", ["agent", "distill"])
def test_what_a_person_accepted_stands_in_full(agent, write, me, source):
    old = memory(write("Prices are floats"))
    proposal = actions.remember(RULE, by=me.through(source), workspace=old.workspace, replaces=old).memory
    assert "cents" not in fresh(agent)
    review.accept(proposal, by=me)
    assert RULE in fresh(agent)
    assert "floats" not in fresh(agent)


def test_an_acceptance_that_was_undone_does_not_vouch_for_the_agents_copy(agent, write, me):
    workspace = memory(write("Use pnpm")).workspace
    review.accept(actions.remember(RULE, by=me.through("distill"), workspace=workspace).memory, by=me)
    undoing.undo([memory(2).revision], by=me)
    agent.save(RULE)
    assert memory(2).in_use
    assert RULE not in fresh(agent)


def test_priority_and_then_brevity_decide_and_the_rest_get_titles_before_general_ones(agent, write, me):
    profiles.configure(by=me, project_bytes=400, contents_bytes=80)
    write("Release: " + "tag first. " * 20, priority="high")
    write("Billing: " + "round up. " * 15)
    write("Use pnpm")
    write("Use tabs")
    for fruit in ("apples", "pears", "plums"):
        write(f"The office orders {fruit} every week", kind="general")
    agent.section()
    parts = Section.objects.get().parts
    assert [entry[0] for entry in parts["project"]] == [1, 3, 4]
    assert [entry[0] for entry in parts["contents"]] == [2, 7, 6]
    block = stored_sections.blocks(parts)["project"]
    assert byte_size(block.removeprefix(stored_sections.PROJECT_HEADING)) <= 400
    assert agent.recall("ok")["text"] == ""
    assert agent.recalled("how does billing round?") == [memory(2).text]


def test_a_pinned_memory_that_overflows_uses_the_projects_room(agent, write, me):
    profiles.configure(by=me, always_on_bytes=10)
    write(RULE, pinned=True)
    assert RULE in agent.section()
    assert "did not fit" not in agent.section()


def test_a_flood_of_notes_does_not_crowd_out_a_rule(agent, write, me):
    profiles.configure(by=me, project_bytes=1000)
    workspace = memory(write(RULE)).workspace
    for serial in range(210):
        actions.remember(f"Note {serial}", by=me.through("agent"), workspace=workspace)
    assert RULE in agent.section()


def test_use_and_other_workspaces_leave_the_text_as_it_is(agent, write, me):
    write(RULE)
    for text in ("Deploy with make ship", "Mira owns billing", "Staging is on port 8010"):
        agent.save(text)
        agent.save(f"Everywhere: {text}", kind="general")
    first = agent.section()
    assert agent.recalled("deploy with make ship")
    agent.tool("memory_read", number=2)
    write("Audit every query", cwd="/projects/bank")
    agent.save("Today we debug checkout", kind="ephemeral")
    assert agent.section(session="second") == first
    assert agent.section(session="helper", parent="first", subagent=True) == first


def test_imported_items_get_titles_that_tell_them_apart(agent):
    start = "Contributing to the shop > Testing and continuous integration: "
    for text in ("Never mock the database", "Never mock the clock", "Run pytest before each push"):
        agent.save(start + text)
    for text in ("只用 pnpm 安装依赖", "不要手动修改锁文件"):
        agent.save(f"项目开发规范与团队协作约定 > 前端工程的依赖管理与构建流程：{text}")
    text = agent.section()
    for words in (
        "Never mock the database",
        "Never mock the clock",
        "Run pytest",
        "只用 pnpm",
        "不要手动修改",
    ):
        assert words in text
    assert "continuous" not in text
    assert agent.recall("ok")["text"] == ""
    agent.call("patch", "/memories/3", text=start + "Run tox before each push", session="other")
    assert "Run tox" in agent.recall("ok")["text"]


@given(
    st.sets(
        st.lists(st.sampled_from(["a" * 25, "b c: " * 5, "d", "长" * 20]), min_size=1).map("".join),
        max_size=12,
    )
)
def test_different_texts_never_share_a_title(texts):
    memories = [Memory(pk=pk, text=text) for pk, text in enumerate(texts, 1)]
    assert len({title for _, title in titles.distinct(memories)}) == len(texts)


def test_new_memories_reach_a_running_conversation_a_few_at_a_time(agent, write):
    write(RULE)
    before = agent.section()
    agent.save("An agent's note", session="other")
    assert agent.recall("ok")["text"] == ""
    for serial in range(8):
        write(f"Rule {serial} of the shop")
    told = [agent.recall("ok") for _ in range(3)]
    assert [reply["text"].count("of the shop") for reply in told] == [6, 2, 0]
    # Compaction dropped the second.
    assert agent.recall("ok", shown=[told[0]["id"]])["text"] == told[1]["text"]
    assert agent.section() == before


def test_an_edit_arrives_whole_and_once_and_so_does_its_undoing(agent, write, me):
    write(long := "Check the totals. " * 60 + "Round down.")
    agent.section()
    actions.edit(memory(1), by=me, text=long.replace("down", "up"))
    text = agent.recall("ok")["text"]
    assert (text.count("#1 has changed"), text.count("Round up.")) == (1, 1)
    assert agent.recall("ok")["text"] == ""
    undoing.undo([memory(1).revision], by=me)
    assert "Round down." in agent.recall("ok")["text"]


@pytest.mark.parametrize("how", ["trash", "expire", "sensitive", "erase"])
def test_a_retired_memory_is_withdrawn_and_a_secret_one_leaves_the_text(agent, write, me, how):
    write(RULE, ttl_days=1)
    write("Use pnpm")
    agent.section()
    if how == "erase":
        erasing.erase(actions.forget(memory(1), by=me).memory, by=me)
    elif how == "expire":
        Memory.objects.filter(number=1).update(expires_at=timezone.now() - timedelta(seconds=1))
    else:
        actions.edit(memory(1), by=me, **({"state": "trashed"} if how == "trash" else {"sensitive": True}))
    assert "#1 was withdrawn" in agent.recall("ok")["text"]
    assert (RULE in agent.section()) == (how in ("trash", "expire"))
    assert (RULE in str(Section.objects.get().parts)) == (how in ("trash", "expire"))
    assert "Use pnpm" in agent.section()


def test_a_section_stored_without_a_project_part_can_still_lose_a_memory(agent, write, me):
    write("My diagnosis is private", kind="persona")
    agent.section()
    stored = Section.objects.get()
    del stored.parts["project"]
    stored.save()
    actions.edit(memory(1), by=me, sensitive=True)
    assert "diagnosis" not in agent.section()


def test_binding_swaps_the_whole_project_and_back(agent, write):
    for serial in range(9):
        write(f"Shop rule {serial}")
        write(f"Bank rule {serial}", cwd="/projects/bank")
    agent.section()
    for name, first_gone in (("Bank", 1), ("Shop", 2), ("Bank", 1)):
        agent.call("put", "/conversation/workspace", name=name)
        text = agent.recall("ok")["text"]
        assert text.count(f"{name} rule") == text.count(" rule ") == 9
        withdrawn = re.search(r"any more: (.*)", text)[1]
        assert withdrawn == ", ".join(f"#{number}" for number in range(first_gone, 19, 2)) + "."
        assert agent.recall("ok")["text"] == ""


def test_recalling_everything_spends_its_places_on_what_is_not_in_the_section(agent, write, me):
    profiles.configure(by=me, recall_mode="all", explicit_recall_memories=2)
    for serial in range(40):
        write(f"Deploy rule {serial}")
    agent.save("Mira owns billing")
    agent.section()
    assert agent.recalled("deploy rule") == ["Mira owns billing"]


def test_a_brief_section_begins_with_the_rules_and_has_only_titles(agent, write, me):
    write(RULE)
    persona.save("note", "I am a designer", by=me)
    write("Answer in Chinese", kind="global")
    text = agent.section(brief=True)
    assert (
        text.index("Answer in Chinese")
        < text.index("designer")
        < text.index("memory_note")
        < text.index("#1")
    )
    assert RULE not in text
    assert RULE in agent.section()


def test_the_overview_counts_each_workspace_and_its_pinned_overflow(write, me):
    profiles.configure(by=me, always_on_bytes=150)
    write("Use pnpm", cwd="/projects/bank")
    write("Check the totals. " * 200)
    for serial in range(2):
        write(f"{RULE} {serial}", pinned=True)
    workspaces.create("empty", by=me)
    client = Client()
    client.force_login(me.user)
    page = client.get("/", follow=True)
    places = page.context["places"]
    assert [place.workspace and place.workspace.name for place in places] == ["shop", "bank", None]
    assert page.context["costs"].size > places[1].costs.size + 3700
    assert "In shop, 1 always-on memory does not fit" in page.content.decode()
