import itertools
import shutil
import subprocess

import pytest

from memories import workspaces
from memories.models import Workspace, WorkspaceKey
from memories.places import folder_key, remote_key
from tests.support.agent import Agent

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, "-C", folder, *arguments], check=True, capture_output=True)


def repository(folder, remote=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


@pytest.fixture
def workspace_of(agent):
    """Starts a conversation in a folder, and returns the id of the workspace that it gets."""
    sessions = itertools.count()

    def start(folder, agent=agent, **place):
        session = f"session {next(sessions)}"
        agent.section(session=session, cwd=str(folder), **place)
        return agent.by.profile.conversations.get(session=session).workspace_id

    return start


@needs_git
def test_worktrees_and_subfolders_agree_and_namesakes_do_not(tmp_path, workspace_of):
    shop, bank = repository(tmp_path / "商店 一" / "api"), repository(tmp_path / "bank" / "api")
    git(shop, "worktree", "add", tmp_path / "hotfix")
    (tmp_path / "hotfix" / "src").mkdir()
    ids = [workspace_of(folder) for folder in (tmp_path / "hotfix" / "src", shop, tmp_path / "hotfix", bank)]
    assert ids[0] == ids[1] == ids[2] != ids[3]
    assert [workspace.name for workspace in Workspace.objects.all()] == ["api", "api"]


@needs_git
def test_clones_of_one_remote_agree_and_its_credentials_are_dropped(tmp_path, workspace_of):
    first = repository(tmp_path / "one", "https://bob:hunter22@example.com/Acme/shop.git")
    second = repository(tmp_path / "two", "git@example.com:acme/shop")
    assert workspace_of(first) == workspace_of(second)
    assert "hunter22" not in str(list(WorkspaceKey.objects.values()))


@needs_git
def test_git_init_and_a_new_remote_keep_the_workspace(tmp_path, workspace_of):
    plain = workspace_of(tmp_path)
    assert workspace_of(repository(tmp_path)) == plain
    git(tmp_path, "remote", "add", "origin", "git@example.com:acme/shop")
    assert workspace_of(tmp_path) == plain
    git(tmp_path, "remote", "set-url", "origin", "git@example.org:acme/store")
    assert workspace_of(tmp_path) == plain
    assert (
        workspace_of("/elsewhere", git_root="/elsewhere", git_remote="https://example.org/acme/store")
        == plain
    )


def test_a_folder_that_gains_a_known_remote_brings_its_memories_along(agent, workspace_of):
    remote = {"git_remote": "git@example.com:acme/shop"}
    known = workspace_of("/a", git_root="/a", **remote)
    agent.save("Deploy with make ship", cwd="/b")
    assert workspace_of("/b", git_root="/b", **remote) == known
    assert agent.search("deploy", session="", cwd="/a") == ["Deploy with make ship"]


def test_another_project_cloned_into_an_old_folder_does_not_inherit_it(workspace_of):
    shop = workspace_of("/tmp/work", git_root="/tmp/work", git_remote="git@example.com:acme/shop")
    bank = workspace_of("/bank", git_root="/bank", git_remote="git@example.com:acme/bank")
    assert (
        workspace_of("/tmp/work", git_root="/tmp/work", git_remote="git@example.com:acme/bank")
        == bank
        != shop
    )


def test_two_members_with_different_repositories_at_one_path_are_kept_apart(client, member, workspace_of):
    mine = workspace_of("/app", git_root="/app", git_remote="git@example.com:acme/shop")
    colleague = Agent(client, member())
    assert workspace_of("/app", colleague, git_root="/app", git_remote="git@example.com:acme/bank") != mine
    assert workspace_of("/app", git_root="/app", git_remote="git@example.com:acme/shop") == mine


@needs_git
def test_the_hub_does_not_read_its_own_disk_for_an_ordinary_member(tmp_path, client, member, workspace_of):
    workspace_of(repository(tmp_path, "git@example.com:acme/secret"), Agent(client, member()))
    assert not WorkspaceKey.objects.filter(value__contains="acme").exists()


def test_plain_folders_never_join_by_prefix(workspace_of):
    assert len({workspace_of(folder) for folder in ("/notes", "/notes/2026", "/notes2")}) == 3


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("D:\\工作 目录\\Shop", "d:/工作 目录/shop/", True),
        ("\\\\?\\C:\\shop\\src\\..", "C:\\shop", True),
        ("\\\\NAS\\share\\shop", "//nas/share/shop", True),
        ("/Users/me/Café", "/Users/me/cafe\u0301", True),
        ("/home/me/shop/", "/home/me/./shop", True),
        ("/home/me/Shop", "/home/me/shop", False),
        ("C:\\shop", "D:\\shop", False),
    ],
)
def test_folders_compare_as_their_own_system_would(one, other, same):
    assert (folder_key(one) == folder_key(other)) is same


def test_remotes_compare_by_host_and_path():
    same = ["ssh://git@example.com:2222/acme/shop.git/", "https://t0ken@example.com:443/acme/shop?x=1"]
    assert {remote_key(url) for url in same} == {"remote:example.com/acme/shop"}
    assert remote_key("../origin", base="/a/clone") != remote_key("../origin", base="/b/clone")


def test_a_worktree_can_be_split_off_and_merged_back(agent, me, workspace_of):
    worktree = {"git_root": "/fix", "git_main": "/shop", "git_remote": "git@example.com:acme/shop"}
    shop = Workspace.objects.get(pk=workspace_of("/fix/src", **worktree))
    fix = workspaces.split(shop, shop.keys.filter(value="folder:/fix"), name="fix", by=me)
    assert fix.conversations.count() == 1
    assert workspace_of("/fix", **worktree) == fix.pk
    assert workspace_of("/shop", **worktree | {"git_root": "/shop"}) == shop.pk

    agent.save("The fix needs a migration", cwd="/fix", **worktree)
    workspaces.merge(fix, into=shop, by=me)
    assert workspace_of("/fix", **worktree) == shop.pk
    assert agent.search("migration", session="", cwd="/shop") == ["The fix needs a migration"]
