"""Nothing crosses a workspace or a profile, and one project is one workspace wherever it is checked out."""

import json
import shutil
from dataclasses import asdict

import pytest

from memories.places.place import Place, with_repository
from tests.dsh.test_injection import ASK_STAGING, STAGING
from tests.support.git import clone, commit, delete, git, repository
from tests.support.hub import wait_for


def test_worktrees_and_subfolders_share_a_workspace_and_namesakes_do_not(owner, dsh, tmp_path):
    shop, bank = repository(tmp_path / "shop/api"), repository(tmp_path / "bank/api")
    git(shop, "worktree", "add", "-b", "fix", tmp_path / "修复 branch")
    (shop / "src").mkdir()
    dsh.chat(cwd=shop).use("memory_note", text=STAGING)

    for folder in (shop / "src", tmp_path / "修复 branch"):
        assert STAGING in dsh.chat(cwd=folder).say(ASK_STAGING).new
    elsewhere = dsh.chat(cwd=bank)
    assert "6543" not in elsewhere.say(ASK_STAGING)
    assert "6543" not in elsewhere.use("memory_search", query="staging database")
    assert "6543" not in elsewhere.use("memory_read", number=1)
    assert owner.do("me.profile.workspaces.count()") == 2


def test_git_init_keeps_the_workspace(owner, dsh, tmp_path):
    dsh.chat(cwd=tmp_path).use("memory_note", text=STAGING)
    repository(tmp_path, "git@example.com:acme/shop.git")
    assert STAGING in dsh.chat(cwd=tmp_path).say(ASK_STAGING).new


def test_a_workspace_follows_its_repository_and_not_its_folder(owner, dsh, tmp_path):
    app = repository(tmp_path / "app")
    dsh.chat(cwd=app).use("memory_note", text=STAGING)
    moved = app.rename(tmp_path / "moved")
    assert "6543" not in dsh.chat(cwd=repository(app)).say(ASK_STAGING)
    assert "6543" not in dsh.chat(cwd=shutil.copytree(moved, tmp_path / "copy")).say(ASK_STAGING)
    delete(app)
    app.symlink_to(moved, target_is_directory=True)
    assert STAGING in dsh.chat(cwd=app).say(ASK_STAGING).new


def test_the_bridge_sends_what_the_hub_would_read_and_no_message(owner, dsh, wire, tmp_path):
    main = clone(repository(tmp_path / "origin"), tmp_path / "main")
    git(main, "remote", "rename", "origin", "mirror")
    git(main, "remote", "add", "origin", "https://example.com/acme/shop.git")
    for _ in range(20):
        commit(main, "-m", "私密 madeup-message")
    git(main, "worktree", "add", tmp_path / "修复")
    dsh.chat(cwd=tmp_path / "修复").say("hello")
    wait_for(owner.turns)
    seen = asdict(with_repository(Place(cwd=str(tmp_path / "修复"))))
    facts = {name: value for name, value in seen.items() if name.startswith("git_")}
    assert all(facts.values()) and len(facts["git_log"].splitlines()) == 16
    assert facts.items() <= json.loads(wire.bodies("/recall")[-1]).items()
    assert "Work" not in str(wire.sent) and "test@example.com" not in str(wire.sent)


def test_a_cached_section_never_serves_another_workspace(owner, dsh, wire, tmp_path):
    dsh.chat().use("memory_note", text=STAGING)
    assert "staging database" in dsh.chat().say("hello").system
    wire.fail("hang up")
    assert "staging database" in dsh.chat().say("hello").system
    assert "staging database" not in dsh.chat(cwd=tmp_path).say("hello")


def test_an_ephemeral_note_stays_in_its_conversation(owner, dsh):
    dsh.chat().use("memory_note", text=STAGING, kind="ephemeral")
    assert "6543" not in dsh.chat().say(ASK_STAGING)


@pytest.mark.parametrize(
    "remote",
    [
        "https://mira:madeup-secret@example.com/acme/shop.git",
        "https://madeup-secret@example.com/acme/shop.git",
        "https://example.com/acme/shop.git?token=madeup-secret",
        "madeup-secret@example.com:acme/shop.git",
    ],
)
def test_credentials_in_a_remote_never_leave_dsh(owner, dsh, wire, tmp_path, remote):
    dsh.chat(cwd=repository(tmp_path, remote)).say("hello")
    wait_for(owner.turns)
    assert "madeup-secret" not in str(wire.sent)
    keys = owner.do("[key.value for key in me.profile.workspaces.get().keys.all()]")
    assert "remote:example.com/acme/shop" in keys


def test_two_dsh_profiles_can_use_two_hub_profiles(owner, dsh, make_dsh):
    owner.write_rules("Rule for everyone.")
    owner.remember(STAGING)
    everyone = owner.profile
    owner.connect("--dsh-profile", "headless")
    try:
        owner.write_rules("Rule for batch jobs.")
        batch = make_dsh(owner.hub)
        result = batch.headless(ASK_STAGING)
        assert (result.returncode, result.stdout.strip(), result.stderr.count("arn")) == (0, "Done.", 0)
        (request,) = [each for each in batch.model.requests if each.tools]
        assert request.count("Rule for batch jobs.") == 1
        assert "everyone." not in request and "6543" not in request
        assert [turn["messages"][0]["text"] for turn in owner.turns()] == [ASK_STAGING]

        usual = dsh.chat().say(ASK_STAGING)
        assert "Rule for everyone." in usual and STAGING in usual and "batch jobs" not in usual
    finally:
        owner.run("disconnect", "--dsh-profile", "headless")
        owner.profile = everyone


def test_two_clones_on_two_laptops_share_a_workspace_on_a_team_hub(owner, make_hub, make_dsh, tmp_path):
    chats = []
    for name, remote in (("mira", "https://example.com/acme/shop.git"), ("lan", "git@example.com:acme/shop")):
        token = owner.do(
            "from memories.models.actors import Actor; "
            "user = User.objects.create_user(name + me.profile.name);"
            "profiles.set_member(user.username, 'editor', by=me);"
            "tokens.issue(by=Actor.of(user, me.profile))",
            name=name,
        )
        laptop = make_hub()
        options = ("--no-import", "--timeout", 30_000)
        output = laptop.run("connect", "--url", owner.hub.url, "--token", "-", *options, input=token)
        assert f"the profile {owner.profile} of the hub at {owner.hub.url}" in output
        chats.append(make_dsh(laptop, repository(tmp_path / f"{name}-checkout", remote)).start().chat())
    mira, lan = chats

    mira.use("memory_note", text=STAGING)
    assert STAGING in lan.say(ASK_STAGING).new
    assert owner.do("me.profile.workspaces.count()") == 1
    assert lan.command("/memory open")["text"] == f"Open {owner.hub.url} in your browser."
    assert laptop.processes() == []
