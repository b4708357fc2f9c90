"""The project in the section, beside the rule files that the real DSH loads."""

from itertools import pairwise

import pytest

from tests.support.hub import wait_for

CENTS = "Prices are whole cents in every table, and never a float"
WIDGETS = "Every widget gets a storybook entry before review"
DEPLOY = "Deploy with make ship"


@pytest.fixture
def project(owner, dsh, tmp_path):
    """Its rule files are imported and accepted, and it has one memory more."""
    (tmp_path / ".git").mkdir()
    (tmp_path / "web").mkdir()
    (tmp_path / "AGENTS.md").write_text(f"# Money\n\n- {CENTS}\n- Be kind\n")
    (tmp_path / "web" / "CLAUDE.md").write_text(f"# Web\n\n- {WIDGETS}\n")
    (tmp_path / "web" / "app.js").write_text("export {}\n")
    dsh.chat(cwd=tmp_path).say(f"remember: {DEPLOY}")
    for file in ("AGENTS.md", "web/CLAUDE.md"):
        owner.run("import", tmp_path / file, "--profile", owner.profile)
    owner.do(
        "from memories.store.review import accept\n[accept(m, by=me) for m in me.profile.memories.pending()]"
    )
    assert [row["kind"] for row in owner.memories()] == ["project"] * 4
    return tmp_path


def test_each_rule_reaches_the_model_once_and_the_prompt_stays(project, dsh):
    chat = dsh.chat(cwd=project)
    requests = [chat.say("are prices whole cents or a float?"), chat.say("how do we deploy with make?")]
    assert [requests[-1].count(text) for text in (CENTS, WIDGETS, DEPLOY)] == [1, 1, 1]
    assert [text in requests[0].system for text in (CENTS, WIDGETS, DEPLOY)] == [False, True, True]
    requests.append(chat.fork().say("are prices a float?"))
    assert all(later.continues(earlier) for earlier, later in pairwise(requests))
    assert requests[-1].count(CENTS) == 1
    assert dsh.chat(cwd=project).say("hello").system == requests[0].system

    assert chat.command("/compact")["kind"] == "success"
    assert chat.say("are prices whole cents or a float?").count(CENTS) == 1


def test_a_subagent_gets_each_rule_once(project, dsh):
    chat, seen = dsh.chat(cwd=project), len(dsh.model.requests)
    chat.say("Delegate it.", ("subagent", {"description": "child", "prompt": "are prices whole cents?"}))
    child = wait_for(lambda: [each for each in dsh.model.requests[seen:] if "Delegate it." not in each])[0]
    wait_for(lambda: any("finished" in each.new for each in dsh.model.requests[seen:]))
    wait_for(lambda: len(chat.events("turn/end")) == len(chat.events("turn/start")))
    assert [child.count(text) for text in (CENTS, DEPLOY)] == [1, 1]


def test_a_tool_call_brings_no_rule_that_is_loaded(project, owner, dsh):
    owner.configure(project_bytes=0)
    owner.do("[actions.edit(each, by=me, paths=['*.txt']).outcome for each in me.profile.memories.all()]")
    (project / "prices.txt").write_text("12\n")
    result = dsh.chat(cwd=project).use("read", file_path="prices.txt")
    assert [text in result for text in (CENTS, WIDGETS, DEPLOY)] == [False, True, True]


def test_a_nested_file_counts_only_once_it_is_loaded(project, owner, dsh):
    owner.configure(project_bytes=0)
    ask = "does every widget get a storybook entry?"
    assert WIDGETS in dsh.chat(cwd=project).say(ask).new
    chat = dsh.chat(cwd=project)
    chat.use("read", file_path="web/app.js")
    assert WIDGETS not in chat.say(ask).new


def test_a_line_that_left_the_file_comes_from_the_hub(project, dsh):
    chat = dsh.chat(cwd=project)
    first = chat.say("hello")
    (project / "AGENTS.md").write_text("# Money\n\n- Be kind\n")
    second = chat.say("go on")
    assert (CENTS in second.new, second.new.count("Be kind"), second.continues(first)) == (True, 1, True)
    assert CENTS in dsh.chat(cwd=project).say("hello").system


def test_a_preset_without_the_section_or_rule_files_gets_memories_by_recall(project, owner, make_dsh):
    persona = {"prefix": "You are terse.", "complete": True}
    # What the web's `minimal` preset does.
    rows = [
        {"id": "agent-instructions", "disabled": True},
        {"insert": [{"id": "whole-prompt", "name": (project / "whole.mjs").as_uri(), "config": persona}]},
    ]
    (project / "whole.mjs").write_text(
        "export const inject = ['systemPrompt']\n"
        "export const apply = (ctx, { prefix, complete }) =>\n"
        "  void ctx.systemPrompt.section({ name: 'whole', order: 0, text: prefix, complete })\n"
    )
    chat = make_dsh(owner.hub, project).start(*rows).chat()
    assert chat.say("hello").system == persona["prefix"]
    assert [chat.say(f"{text}?").count(text) for text in (CENTS, DEPLOY)] == [2, 2]
