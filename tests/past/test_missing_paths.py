import pytest

from memories.recall import outdated
from memories.store import actions
from tests.support.git import commit, git, needs_git, repository

pytestmark = needs_git
FILES = ("src/billing/tax.py", "src/billing/rates.py", "scripts/seed.py", "文档/说明.md", "tools/lint.sh")


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(outdated, "PATIENCE_SECONDS", 60)
    root = repository(tmp_path / "shop")
    for name in FILES:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{name}\n" * 20, encoding="utf-8")
    git(root, "add", ".")
    commit(root)
    return root


@pytest.fixture
def ask(agent, root):
    def ask(text, session="asking", **fields):
        agent.save(f"Zeppelin mooring: {text}", cwd=str(root), session="saving")
        return agent.recall("zeppelin mooring", cwd=str(root), session=session, **fields)

    return ask


@pytest.mark.parametrize(
    ("change", "named", "said"),
    [
        (
            ["mv", "scripts/seed.py", "tools/fill.py"],
            "scripts/seed.py",
            "scripts/seed.py (now tools/fill.py))",
        ),
        (["mv", "scripts/seed.py", "tools/fill.py"], "seed.py", "seed.py (now tools/fill.py))"),
        (["mv", "src/billing", "src/money"], "src/billing/", "src/billing/ (now src/money))"),
        (["mv", "文档", "docs"], "文档/说明.md", "文档/说明.md (now docs/说明.md))"),
        (["rm", "scripts/seed.py"], "scripts/seed.py", "has: scripts/seed.py)"),
    ],
)
@pytest.mark.parametrize("committed", [False, True])
def test_a_recalled_memory_says_which_path_is_gone_and_where_to(ask, root, change, named, said, committed):
    assert ask(f"see `{named}`", session="before")["memories"][0]["missing"] == []
    git(root, *change)
    if committed:
        commit(root)
    answer = ask(f"see `{named}`")
    assert answer["memories"][0]["missing"] == [named] and said in answer["text"]


def test_a_file_is_followed_through_several_names_and_back(ask, root):
    for old, new in (("scripts/seed.py", "a.py"), ("a.py", "b.py")):
        git(root, "mv", old, new)
        commit(root)
        assert f"(now {new})" in ask("run scripts/seed.py", session=new)["text"]
    git(root, "reset", "--hard", "HEAD~2")
    assert "no longer" not in ask("run scripts/seed.py")["text"]
    (root / "scripts/seed.py").unlink()
    assert "has: scripts/seed.py)" in ask("run scripts/seed.py", session="deleted by hand")["text"]


def test_what_git_never_had_or_still_has_is_not_missing(ask):
    answer = ask("rebase on `origin/main`, build dist/app.js, read .env, tax.py, billing/rates.py and src/**")
    assert answer["memories"][0]["missing"] == [] and "no longer" not in answer["text"]


def test_a_memory_that_is_in_context_gets_the_remark_once(ask, root):
    ask("run scripts/seed.py")
    git(root, "rm", "scripts/seed.py")
    answer = ask("run scripts/seed.py")
    assert "#1 may be out of date" in answer["text"] and "Zeppelin" not in answer["text"]
    assert ask("run scripts/seed.py")["text"] == ""


def test_a_step_says_so_too(agent, root):
    agent.save("Before tools/lint.sh, run scripts/seed.py", cwd=str(root), session="saving")
    git(root, "rm", "scripts/seed.py")
    answer = agent.call("post", "/recall/step", cwd=str(root), paths=["tools/lint.sh"], output="")
    assert answer["memories"][0]["missing"] == ["scripts/seed.py"]


def test_the_tidy_up_view_lists_them_for_whoever_has_the_checkout(ask, root, client, me, member):
    ask("run scripts/seed.py")
    ask("keep tools/lint.sh")
    git(root, "mv", "scripts/seed.py", "tools/fill.py")
    client.force_login(member().user)
    assert "No repository to check" in client.get("/p/default/memories/outdated/").text
    client.force_login(me.user)
    page = client.get("/p/default/memories/outdated/").text
    assert "scripts/seed.py is now tools/fill.py." in page and "lint.sh" not in page
    actions.edit(me.profile.memories.get(number=1), by=me, text="Run tools/fill.py")
    assert "No missing paths" in client.get("/p/default/memories/outdated/").text
