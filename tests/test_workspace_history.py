"""A workspace follows its repository. Each test runs on a local hub, and on a team's, which sees no disk."""

import itertools
import shutil
import time
from dataclasses import asdict

import pytest

from memories.models import Workspace, WorkspaceKey
from memories.places import workspaces
from memories.places.place import Place, folder_key, remote_key, with_repository
from tests.support.agent import Agent
from tests.support.git import clone, commit, delete, git, needs_git, repository

pytestmark = needs_git

A, B = "git@example.com:client-a/app.git", "git@example.com:client-b/app.git"
FACT = "Zurich hosts client A"
SESSIONS = itertools.count()


class Member:
    def __init__(self, client, by):
        self.agent, self.by, self.is_local = Agent(client, by), by, by.user.is_superuser

    def place(self, folder):
        place = Place(session=f"s{next(SESSIONS)}", cwd=str(folder))
        place = place if self.is_local else with_repository(place)
        return {name: value for name, value in asdict(place).items() if value is not None}

    def save(self, folder, text=FACT):
        self.agent.save(text, **self.place(folder))
        return folder

    def knows(self, folder):
        """Whether a new conversation there is told the fact, on its first request and on its second."""
        place = self.place(folder)
        first, second = "Zurich" in self.agent.section(**place), FACT in self.agent.search("Zurich", **place)
        assert first == second
        return first

    def is_on(self, folder):
        return bool(self.agent.section(**self.place(folder)))


@pytest.fixture(params=["local hub", "team hub"])
def dev(request, client, me, member):
    return Member(client, me if request.param == "local hub" else member())


@pytest.fixture
def app(tmp_path):
    return tmp_path / "app"


@pytest.fixture
def template(tmp_path):
    return repository(tmp_path / "template")


def offers():
    return Workspace.objects.exclude(resembles=None).count()


@pytest.mark.parametrize(("first", "second"), [(A, B), (A, None), (None, B), (None, None), (A, A)])
def test_another_history_in_the_same_folder_is_another_workspace(dev, app, first, second):
    delete(dev.save(repository(app, first)))
    assert not dev.knows(repository(app, second))
    assert not dev.knows(app)
    assert offers() == 1


def test_other_clones_of_the_newcomer_get_its_memories_and_not_the_former_ones(dev, app, tmp_path):
    a, b = repository(tmp_path / "a"), repository(tmp_path / "b")
    delete(dev.save(clone(a, app)))
    dev.save(clone(b, app), "Client B bills in yen")
    other = clone(b, tmp_path / "other")
    assert not dev.knows(other)
    assert dev.agent.search("yen", **dev.place(other)) == ["Client B bills in yen"]
    assert dev.knows(clone(a, tmp_path / "back"))


def test_naming_the_folder_does_not_recall_the_former_project(dev, tmp_path):
    folder = tmp_path / "heron-portal"
    dev.save(repository(folder, A))
    question = "Which client does Zurich host for heron-portal?"
    assert dev.agent.recalled(question, **dev.place(folder)) == [FACT]
    delete(folder)
    (repository(folder, B) / "src").mkdir()
    place = dev.place(folder / "src")
    assert dev.agent.recalled(question, **place) == dev.agent.recalled(question, **place) == []
    workspaces.edit(Workspace.objects.latest("pk"), by=dev.by, name="Client B")
    assert dev.agent.recalled(question, **dev.place(folder)) == []
    assert dev.agent.recalled(question, **dev.place(repository(tmp_path / "other"))) == [FACT]


def test_an_emptied_folder_forgets_its_repository(dev, app):
    delete(dev.save(repository(app)))
    app.mkdir()
    assert not dev.knows(app)
    assert not dev.knows(repository(app))


def test_a_clone_does_not_inherit_the_plain_folder_that_it_replaces(dev, app, template):
    app.mkdir()
    assert not dev.knows(clone(template, dev.save(app)))
    assert offers() == 1


def test_a_repository_that_is_reset_to_another_remote_leaves_its_workspace(dev, app, template):
    dev.save(repository(app, A))
    git(app, "remote", "set-url", "origin", template)
    git(app, "fetch", "origin", "HEAD")
    git(app, "reset", "--hard", "FETCH_HEAD")
    assert not dev.knows(app)


@pytest.mark.parametrize("remote", [A, None])
def test_a_moved_repository_keeps_its_memories_and_its_old_folder_does_not(dev, app, tmp_path, remote):
    moved = dev.save(repository(app, remote)).rename(tmp_path / "新 name")
    assert not dev.knows(repository(app))
    assert dev.knows(moved)
    assert not dev.knows(app)


def test_a_link_at_the_old_path_leads_to_the_moved_repository(dev, app, tmp_path):
    app.symlink_to(dev.save(repository(app)).rename(tmp_path / "moved"), target_is_directory=True)
    assert dev.knows(app) and dev.knows(tmp_path / "moved")
    assert Workspace.objects.count() == 1


def test_a_repository_made_during_a_conversation_can_be_moved(dev, app, tmp_path):
    app.mkdir()
    session = {"session": "long"}
    dev.agent.save(FACT, **dev.place(app) | session)
    dev.agent.recall("go on", **asdict(with_repository(Place(cwd=str(repository(app))))) | session)
    assert dev.knows(app.rename(tmp_path / "named"))


def test_a_move_to_another_drive_is_followed_where_the_hub_can_see_that_it_is_no_copy(dev, app, tmp_path):
    commit(dev.save(repository(app)))
    assert dev.knows(app)
    copy = shutil.copytree(app, tmp_path / "drive" / "app")
    delete(app)
    assert (dev.knows(copy), offers()) == ((True, 0) if dev.is_local else (False, 1))


def test_a_repository_that_is_restored_in_place_keeps_its_memories(dev, app, tmp_path):
    git(app, "init")
    # The reflog counts whole seconds.
    time.sleep(1.05)
    commit(app)
    backup = shutil.copytree(dev.save(app), tmp_path / "backup")
    for _ in range(2):
        delete(app)
        assert dev.knows(shutil.copytree(backup, app))


def test_rewriting_or_repacking_the_history_keeps_the_workspace(dev, app):
    git(app, "init")
    dev.save(app)
    for step in (
        "commit --allow-empty -m First",
        "commit --allow-empty --amend -m Amended",
        "commit --allow-empty -m Second",
        "rebase --root --force-rebase",
        "checkout --orphan pages",
        "commit --allow-empty -m Pages",
        "checkout --detach",
        "reflog expire --expire=now --all",
        "gc --prune=now",
        f"remote add origin {A}",
        f"remote set-url origin {B}",
        "remote remove origin",
    ):
        git(app, *step.split())
        assert dev.knows(app), step
    assert Workspace.objects.count() == 1


def test_shallow_and_fresh_clones_share_the_workspace(dev, app, template, tmp_path):
    commit(template)
    dev.save(clone(template, app, None, "--depth=1"))
    git(app, "fetch", "--unshallow")
    assert dev.knows(app)
    commit(template)
    delete(app)
    assert dev.knows(clone(template, app, None, "--depth=1"))
    assert dev.knows(clone(template, tmp_path / "second"))
    assert (Workspace.objects.count(), WorkspaceKey.objects.count()) == (1, 3)


def test_a_renamed_remote_keeps_the_workspace_for_every_clone(dev, app, template, tmp_path):
    second = clone(template, tmp_path / "second", A)
    dev.save(clone(template, app, A))
    assert dev.knows(second)
    git(app, "remote", "set-url", "origin", B)
    assert dev.knows(app) and dev.knows(second) and dev.knows(clone(template, tmp_path / "third", B))
    git(second, "remote", "set-url", "origin", B)
    assert dev.knows(second)


def test_a_fresh_clone_from_the_renamed_remote_is_known_by_the_work_in_it(dev, app, template, tmp_path):
    commit(dev.save(clone(template, app, A)))
    assert dev.knows(app)
    server = clone(app, tmp_path / "renamed")
    delete(app)
    assert dev.knows(clone(server, app))


@pytest.mark.parametrize("same_folder", [True, False])
@pytest.mark.parametrize("remotes", [(A, B), ("", "")])
@pytest.mark.parametrize("how", ["clone", "copy", "plain copy"])
def test_two_clients_from_one_template_stay_apart(dev, app, template, tmp_path, how, remotes, same_folder):
    def begin(folder, remote):
        if how == "clone":
            return clone(template, folder, remote)
        shutil.copytree(template, folder, copy_function=shutil.copy2 if how == "copy" else shutil.copy)
        if remote:
            git(folder, "remote", "add", "origin", remote)
        return folder

    delete(dev.save(begin(app, remotes[0])))
    assert not dev.knows(begin(app if same_folder else tmp_path / "second", remotes[1]))
    assert offers() == 1


def test_a_copy_of_a_project_that_is_still_there_is_another_project(dev, app, tmp_path):
    commit(dev.save(repository(app)))
    assert dev.knows(app)
    assert not dev.knows(shutil.copytree(app, tmp_path / "copy"))
    assert dev.knows(app)


def test_the_address_of_a_template_does_not_lead_to_its_first_client(dev, app, template, tmp_path):
    git(dev.save(clone(template, app)), "remote", "set-url", "origin", A)
    assert dev.knows(app)
    assert not dev.knows(clone(template, tmp_path / "second"))


def test_a_clone_that_turns_away_from_a_known_template_takes_nothing_back_to_it(dev, app, template, tmp_path):
    kept = clone(template, tmp_path / "kept")
    assert not dev.knows(kept) and not dev.knows(clone(template, app))
    git(app, "remote", "set-url", "origin", A)
    dev.save(app)
    assert not dev.knows(kept)
    assert offers() == 1


def test_an_unrelated_repository_that_gains_a_known_remote_hands_over_nothing(dev, app, template, tmp_path):
    known = clone(template, tmp_path / "known")
    assert not dev.knows(known)
    git(dev.save(repository(app)), "remote", "add", "upstream", template.as_uri())
    assert dev.knows(app) and not dev.knows(known)
    assert offers() == 1


def test_a_repository_that_is_published_after_its_clone_was_seen_joins_it(dev, app, tmp_path):
    assert not dev.knows(clone(dev.save(repository(app)), tmp_path / "laptop", A))
    git(app, "remote", "add", "origin", A)
    assert dev.is_on(app)
    assert dev.knows(app) and dev.knows(tmp_path / "laptop")
    assert Workspace.objects.get().aliases == ["app"]


def test_worktrees_follow_a_move_and_a_submodule_is_its_own_project(dev, app, template, tmp_path):
    git(dev.save(repository(app)), "worktree", "add", tmp_path / "fix")
    git(app, "submodule", "add", template.as_uri(), "library")
    assert dev.knows(tmp_path / "fix") and not dev.knows(app / "library")
    moved = app.rename(tmp_path / "moved")
    git(moved, "worktree", "repair")
    assert dev.knows(tmp_path / "fix") and dev.knows(moved) and not dev.knows(moved / "library")
    assert Workspace.objects.count() == 2


def test_a_worktree_that_was_split_off_and_switched_off_stays_so_when_it_moves(dev, app, tmp_path):
    git(repository(app, A), "worktree", "add", tmp_path / "fix")
    dev.save(tmp_path / "fix")
    main = Workspace.objects.get()
    fix = workspaces.split(main, main.keys.filter(value__endswith="/fix"), name="fix", by=dev.by)
    workspaces.edit(fix, by=dev.by, enabled=False)
    git(app, "worktree", "move", tmp_path / "fix", tmp_path / "elsewhere")
    git(app, "remote", "set-url", "origin", B)
    assert not dev.is_on(tmp_path / "elsewhere")
    assert dev.knows(app) and dev.knows(clone(app, tmp_path / "fresh", B))


def test_two_members_with_different_repositories_at_one_path_stay_apart(dev, app, client, member, tmp_path):
    mine = dev.save(repository(app)).rename(tmp_path / "aside")
    assert not Member(client, member(username="colleague")).knows(repository(app))
    delete(app)
    assert dev.knows(mine.rename(app))


@pytest.mark.parametrize("change", ["move", "copy", "replace", "gain a remote", "clone over"])
def test_off_stays_off(dev, app, template, tmp_path, change):
    known = clone(template, tmp_path / "known", A)
    assert dev.is_on(known)
    dev.save(clone(template, app, "") if change == "gain a remote" else repository(app))
    workspaces.edit(workspaces.named("app", by=dev.by), by=dev.by, enabled=False)
    if change == "move":
        app = app.rename(tmp_path / "moved")
    elif change == "copy":
        app = shutil.copytree(app, tmp_path / "copy")
    elif change == "gain a remote":
        git(app, "remote", "add", "origin", A)
    else:
        delete(app)
        repository(app) if change == "replace" else clone(template, app, A)
    turn = {"turn": 1, "messages": [{"role": "user", "text": "Not for the log"}]}
    assert not dev.agent.call("post", "/turns", **dev.place(app), **turn)["stored"]
    assert not dev.is_on(app) and dev.is_on(known)

    workspaces.edit(
        WorkspaceKey.objects.get(value=folder_key(str(app)), vacated=False).workspace, by=dev.by, enabled=True
    )
    assert dev.is_on(app)


def stored_without_history(dev, folder, remote=""):
    """A workspace as the first release left it."""
    dev.agent.save(FACT, cwd="/nowhere", git_root="/nowhere", git_remote=remote, session="old")
    WorkspaceKey.objects.filter(value="folder:/nowhere").update(value=folder_key(str(folder)))
    dev.by.profile.conversations.update(cwd=str(folder))
    assert set(WorkspaceKey.objects.values_list("stamp", "commits", "remote")) == {
        ("", "", remote and remote_key(remote))
    }


@pytest.mark.parametrize("remote", [A, ""])
def test_a_workspace_with_no_history_on_record_keeps_its_memories(dev, app, template, tmp_path, remote):
    stored_without_history(dev, clone(template, app, remote), remote)
    assert dev.knows(app)
    assert dev.knows(app.rename(tmp_path / "moved"))


@pytest.mark.parametrize("remote", [A, ""])
def test_a_workspace_with_no_history_on_record_is_not_given_to_another_clone(dev, app, template, remote):
    stored_without_history(dev, app, remote)
    assert not dev.knows(clone(template, app, B))


def test_members_who_shared_a_workspace_with_no_history_on_record_keep_it(dev, app, client, member):
    colleague = Member(client, member(username="colleague"))
    stored_without_history(dev, repository(app))
    Workspace.objects.get().conversations.create(profile=dev.by.profile, user=colleague.by.user, cwd=str(app))
    assert dev.knows(app)
    delete(app)
    assert colleague.knows(repository(app))


def test_a_link_finds_a_workspace_with_no_history_on_record(client, me, app, tmp_path):
    dev = Member(client, me)
    stored_without_history(dev, repository(app))
    app.symlink_to(app.rename(tmp_path / "moved"), target_is_directory=True)
    assert dev.knows(tmp_path / "moved")
    app.unlink()
    assert dev.knows(tmp_path / "moved")


def test_a_local_hub_adds_the_history_that_a_caller_leaves_out(agent, app):
    place = {"cwd": str(app), "git_root": str(app), "session": ""}
    repository(app)
    agent.save(FACT, **place)
    delete(app)
    repository(app)
    assert agent.search("Zurich", **place) == []


def test_reading_a_repository_needs_no_git_and_changes_nothing(dev, app, tmp_path, monkeypatch):
    def files():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    git(repository(app), "config", "core.fsmonitor", f"touch {tmp_path / 'ran'}")
    monkeypatch.setenv("PATH", "")
    before = files()
    assert dev.knows(dev.save(app))
    assert files() == before
    assert dev.knows(app.rename(tmp_path / "moved"))


def test_a_damaged_reflog_is_no_obstacle(dev, app):
    dev.save(repository(app))
    (app / ".git/logs/HEAD").write_bytes(bytes(range(256)) * 500)
    assert dev.knows(app)
