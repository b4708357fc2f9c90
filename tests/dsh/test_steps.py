"""Recall and guards around the real DSH's tool calls."""

import json
import os
import shutil
import sys
from itertools import pairwise

import pytest

from tests.support.git import commit, git, needs_git
from tests.support.hub import wait_for

RULE = "Lin must agree first, since the shop's orders depend on it."
needs_bash = pytest.mark.skipif(
    not os.environ.get("CI") and (sys.platform != "linux" or not shutil.which("bwrap")),
    reason="DSH's bash needs bubblewrap",
)


def save(owner, text=RULE, **fields):
    return owner.do("actions.remember(text, by=me, **fields).memory.number", text=text, fields=fields)


def bash(command):
    return "bash", {"command": command, "description": "Run it"}


def write(path):
    return "write", {"file_path": str(path), "content": "new"}


def read(path):
    return "read", {"file_path": str(path)}


@pytest.fixture
def folder(tmp_path):
    (project := tmp_path / "shop" / "src").mkdir(parents=True)
    for name in ("a.py", "b.py"):
        (project / name).write_text("old")
    (project.parent / "reset_db.sh").write_text("touch was_reset")
    return project.parent


@pytest.fixture
def approving(dsh):
    yield lambda outcome: dsh.window("answer_approvals", outcome=outcome)
    dsh.window("answer_approvals")


def test_a_memory_comes_once_with_the_result_and_the_prefix_holds(owner, dsh, folder):
    save(owner, paths=["src/"])
    chat = dsh.chat(cwd=folder)
    last = chat.say("Go on.", read("reset_db.sh"), [read("src/a.py"), read("src/b.py")], write("src/c.py"))
    assert [RULE in request.new for request in chat.requests] == [False, False, True, False]
    assert last.count(RULE) == 1
    assert all(later.continues(earlier) for earlier, later in pairwise(chat.requests))
    assert RULE in dsh.chat(cwd=folder).say("Go on.", write("src/d.py")).new
    assert chat.fork().say("Go on.", read("src/a.py")).count(RULE) == 1
    assert not dsh.errors


@needs_bash
def test_the_fix_for_an_error_comes_with_the_failure(owner, dsh, folder):
    save(owner, fix := "On `listen EADDRINUSE: address already in use`, stop the old storybook first.")
    (folder / "log").write_text(
        "ok\n" * 500_000 + "\x1b[31mError: listen EADDRINUSE: address already in use\n"
    )
    assert fix in dsh.chat(cwd=folder).say("Go on.", bash("cat log; exit 1")).new


@needs_git
def test_paths_count_from_the_top_of_whichever_worktree_they_are_in(owner, dsh, folder):
    git(folder, "init")
    git(folder, "add", ".")
    commit(folder)
    git(folder, "worktree", "add", tree := folder / ".trees" / "fix")
    (link := folder.with_name("link")).symlink_to(folder)
    save(owner, paths=["/src/a.py"])
    for cwd, path in ((folder / "src", "a.py"), (folder, tree / "src/a.py"), (link, link / "src/a.py")):
        assert RULE in dsh.chat(cwd=cwd).say("Go on.", read(path)).new


@needs_bash
def test_a_guard_asks_every_time_and_a_refusal_teaches_the_rule(owner, dsh, folder, approving):
    chat, line = dsh.chat(cwd=folder), bash("echo start && sh reset_db.sh")

    def guard_meanwhile(_request):
        save(owner, commands=["reset_db.sh"], guard=True)
        return line

    for outcome, call in ((None, guard_meanwhile), ("rejected", line)):
        approving(outcome)
        result = chat.say("Go on.", bash("cat reset_db.sh"), call).new
        assert "did not run" in result and RULE in result and not (folder / "was_reset").exists()
    approving("allowed-once")
    assert "did not run" not in chat.say("Go on.", line).new
    assert (folder / "was_reset").exists()
    assert [each["reason"] for each in chat.events("approval/asked")] == [f"MemoryHub guard #1: {RULE}"] * 3


def test_a_guard_holds_a_subagents_write(owner, dsh, folder):
    save(owner, paths=["new.txt"], guard=True)
    chat, seen = dsh.chat(cwd=folder), len(dsh.model.requests)

    def reply(request):
        return "Done." if "Delegate it." in request or "did not run" in request else write("new.txt")

    chat.say("Delegate it.", ("subagent", {"description": "child", "prompt": "Look around."}), reply, reply)
    refused = wait_for(lambda: [each for each in dsh.model.requests[seen:] if "did not run" in each.new])
    assert RULE in refused[0].new and not (folder / "new.txt").exists()
    wait_for(lambda: len(chat.events("turn/end")) == 2)


def test_under_ptc_a_program_cannot_swallow_the_rule(owner, make_dsh, folder):
    save(owner, paths=["new.txt"], guard=True)
    save(owner, "The importer reads this module by name.", paths=["src/a.py"])
    code = (
        "await tools.read({file_path: 'src/a.py'})\n"
        "try { await tools.write({file_path: 'new.txt', content: 'new'}) } catch {}\n"
        "return 'finished'"
    )
    # DSH's sandbox hides /tmp, and so its own runtime in a clone that lies there.
    unconfined = {"DSH_PERMISSION_MODE": "danger-full-access"}
    dsh = make_dsh(
        owner.hub, folder, rows=[{"id": "tools", "config": {"mode": "ptc"}}], env=unconfined
    ).start()
    result = dsh.chat().use("run_code", code=code, description="Run it")
    assert "finished" in result and RULE in result and "The importer reads" in result
    assert not (folder / "new.txt").exists()


@pytest.mark.parametrize("fault", ["hang up", "wrong json", "html"])
def test_with_the_hub_away_the_call_goes_ahead(owner, dsh, wire, folder, fault):
    save(owner, paths=["new.txt"], guard=True)
    wire.fail(fault, "/recall/step")
    dsh.chat(cwd=folder).say(
        "Go on.", write("new.txt"), ("write", {"file_path": 3}), ("bash", {"command": []})
    )
    assert (folder / "new.txt").exists()


def test_a_hub_that_hangs_is_waited_for_once_and_a_slow_one_still_guards(owner, dsh, wire, folder):
    owner.connect("--url", wire.url, "--timeout", 500)
    save(owner, paths=["guarded.txt"], guard=True)
    chat = dsh.chat(cwd=folder)

    def slow_down(_request):
        wire.delay = 0.7
        return write("guarded.txt")

    def hang(_request):
        wire.fail("hang")
        return write("0.txt")

    chat.say("Go on.", slow_down, hang, *(write(f"{number}.txt") for number in range(1, 5)))
    assert not (folder / "guarded.txt").exists() and (folder / "4.txt").exists()
    assert len(wire.bodies("/recall/step")) == 2


@needs_bash
def test_another_computers_hub_hears_of_failures_but_no_credentials(owner, dsh, wire, folder):
    (folder / "log").write_text("postgres://shop:hunter2secret@db/shop\n")
    chat = dsh.chat(cwd=folder)
    chat.say("Go on.", bash("cat log; exit 3"), bash("cat log"))
    bodies = [json.loads(body) for body in wire.bodies("/recall/step")]
    assert [body.get("failed") for body in bodies] == [None, True, None, False]
    assert "postgres://" in bodies[1]["output"] and "hunter2secret" not in str(bodies)
    owner.configure(enabled=False)
    chat.say("Go on.", bash("cat log"))
    assert len(wire.bodies("/recall/step")) == len(bodies)
