import json
import os
import shutil
import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path

import pytest
import requests

from memories.errors import Refusal
from memoryhub.backups import store
from memoryhub.backups.store import Reason
from tests.support.hub import browser, postgresql_only, sqlite_only, wait_for

AS_ME = """
from memories.store import actions, erasing, profiles, tokens
from memories.places import conversations
from memories.models.actors import Actor
from memories.places.place import Place
me = Actor.of(profiles.local_user(), Profile.objects.get(name="default"))
"""
BEFORE = """
from memoryhub.backups import store
actions.remember("Deploy with make ship", by=me)
actions.remember("The zebra lives in building nine", by=me)
talk = conversations.enter(conversations.find(Place(session="s", cwd="/shop"), by=me)).conversation
Turn.objects.create(
    profile=me.profile, user=me.user, conversation=talk, number=1, at=talk.active_at,
    text="The zebra lives in building nine",
)
profiles.set_member(User.objects.create_user("leaver").username, "editor", by=me)
User.objects.create_user("deleted", password="a long password")
leaver = Actor.of(User.objects.get(username="leaver"), me.profile)
print(tokens.issue("revoked", by=me), tokens.issue(by=leaver))
print(store.make(store.Reason.MANUAL))
"""
AFTER = """
zebra = Memory.objects.get(number=2)
actions.forget(zebra, by=me)
erasing.erase(zebra, by=me, with_turns=True)
actions.edit(Memory.objects.get(number=1), by=me, text="An edit to undo")
actions.remember("Number three", by=me)
tokens.revoke(Token.objects.get(name="revoked"), by=me)
profiles.remove_member(User.objects.get(username="leaver"), by=me)
User.objects.get(username="deleted").delete()
print(tokens.issue("since", by=me), Profile.objects.get().revision)
"""


def query(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def texts(path):
    return [text for (text,) in query(path, "SELECT text FROM memories_memory ORDER BY number")]


def damage(path):
    """Past the header and the schema, so that the file still opens."""
    ((page, size),) = query(
        path, "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = 'memories_memory'"
    )
    with Path(path).open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)


@pytest.fixture
def home(make_hub):
    hub = make_hub()
    hub.database = hub.home / "memoryhub.sqlite3"
    return hub


@pytest.fixture
def folder(transactional_db, settings, tmp_path):
    settings.HOME = tmp_path
    return store.folder()


@sqlite_only
class TestRestoring:
    def test_erasures_revocations_and_used_numbers_carry_over(self, home):
        secrets, backup = home.python(AS_ME + BEFORE).splitlines()
        since, revision = home.python(AS_ME + AFTER).split()
        original = Path(backup).read_bytes()

        home.run("restore", backup, "--noinput")

        assert texts(home.database) == ["Deploy with make ship"]
        assert not any(b"zebra" in file.read_bytes() for file in home.home.glob("*.sqlite3*"))
        assert texts(*home.home.glob("backups/before-restore-*")) == ["An edit to undo", "Number three"]
        assert Path(backup).read_bytes() == original
        assert query(home.database, "SELECT revision FROM memories_profile")[0][0] > int(revision)
        assert query(home.database, "SELECT number FROM memories_tombstone") == [(2,)]
        assert query(home.database, "SELECT username FROM memories_user WHERE NOT is_active") == [
            ("deleted",)
        ]
        home.start()
        statuses = [
            browser()
            .get(f"{home.url}/api/v1/status", headers={"Authorization": f"Bearer {secret}"})
            .status_code
            for secret in (*secrets.split(), since)
        ]
        assert statuses == [401, 401, 200]
        assert home.call("post", "/memories", text="The next one")["number"] == 4
        assert "already running" in home.refusal("restore", backup, "--noinput")

    def test_a_name_that_passed_to_someone_else_takes_no_private_memory_along(self, home):
        home.python(f"""{AS_ME}
for name in ("ann", "bo"):
    profiles.set_member(User.objects.create_user(name).username, "editor", by=me)
    member = Actor.of(User.objects.get(username=name), me.profile)
    actions.remember(f"Once {{name}}", by=member, kind="persona")
""")
        backup = home.run("backup")
        query(home.database, "UPDATE memories_user SET username = 'cy' WHERE username = 'bo'")
        query(home.database, "UPDATE memories_user SET username = 'bo' WHERE username = 'ann'")
        home.run("restore", backup, "--noinput")
        owners = "SELECT text, username FROM memories_memory JOIN memories_user u ON u.id = owner_id"
        assert sorted(query(home.database, owners)) == [("Once ann", "bo"), ("Once bo", "cy")]

    def test_erasures_that_came_with_an_import_carry_over(self, home, tmp_path):
        home.run("remember", "Deploy with make ship")
        backup = home.run("backup")
        stone = {"fingerprints": [], "erased_at": "2027-01-01T00:00Z"}
        erased = [stone | {"number": 1, "key": "a"}, stone | {"number": 2, "key": "b"}]
        (tmp_path / "other.json").write_text(json.dumps({"format": "memoryhub", "erased": erased}))
        home.run("import", tmp_path / "other.json")
        home.run("restore", backup, "--noinput")
        assert sorted(query(home.database, "SELECT import_key FROM memories_tombstone")) == [("a",), ("b",)]

    def test_with_the_database_gone_a_newer_backup_says_what_was_erased(self, home):
        backup = home.python(AS_ME + BEFORE).splitlines()[1]
        home.python(AS_ME + AFTER)
        newer = home.run("backup")
        home.database.unlink()

        for command in (["remember", "Lost"], ["serve", "--port", "0"]):
            assert f'memoryhub restore "{newer}"' in home.refusal(*command)
        assert not home.database.exists()
        home.run("restore", backup, "--noinput")
        assert texts(home.database) == ["Deploy with make ship"]

    @pytest.mark.parametrize("wreck", [damage, lambda path: path.write_bytes(b"Not a database. " * 100)])
    def test_a_damaged_database_is_reported_and_kept(self, home, wreck):
        home.run("remember", "Deploy with make ship")
        backup = home.run("backup")
        wreck(home.database)
        damaged = home.database.read_bytes()

        assert "is damaged" in home.refusal("serve", "--port", "0")
        assert "memoryhub restore" in home.refusal("search", "deploy")
        assert "FAIL Database" in home.attempt("doctor").stdout
        home.run("restore", backup, "--noinput")
        assert texts(home.database) == ["Deploy with make ship"]
        assert next(home.home.glob("backups/damaged-*.sqlite3")).read_bytes() == damaged

    def test_an_emptied_database_is_not_taken_for_a_new_one_and_can_be_restored(self, home):
        home.run("remember", "Deploy with make ship")
        backup = home.run("backup")
        home.database.write_bytes(b"")
        assert "missing or empty" in home.refusal("token")
        home.run("restore", backup, "--noinput")
        assert texts(home.database) == ["Deploy with make ship"]

    @pytest.mark.skipif(os.name == "nt", reason="Windows does not delete an open file")
    def test_a_hub_whose_database_is_deleted_stops_and_names_the_way_back(self, home):
        home.start().call("post", "/memories", text="Deploy with make ship")
        backup = home.run("backup")
        for file in home.home.glob("memoryhub.sqlite3*"):
            file.unlink()

        with suppress(requests.ConnectionError):
            assert home.send("post", "/memories", text="Written to nowhere").status_code == 503
        assert home.process.wait(60) == 1
        assert "memoryhub restore" in (home.home / "logs/hub.log").read_text(encoding="utf-8")
        assert "missing or empty" in home.refusal("status")
        assert "missing or empty" in home.attempt("doctor").stdout
        home.run("restore", backup, "--noinput")
        assert texts(home.database) == ["Deploy with make ship"]

    def test_a_file_that_cannot_be_restored_changes_nothing(self, home, tmp_path):
        good = home.run("backup")
        home.run("remember", "Still here")
        damage(shutil.copy(good, tmp_path / "damaged"))
        query(tmp_path / "foreign", "CREATE TABLE notes (text)")
        newer = "INSERT INTO django_migrations (app, name, applied) VALUES ('memories', '9999_next', '')"
        query(shutil.copy(good, tmp_path / "newer"), newer)

        causes = {
            "damaged": "damaged",
            "foreign": "not a MemoryHub",
            "newer": "newer release",
            "absent": "no file",
        }
        for name, cause in causes.items():
            assert cause in home.refusal("restore", tmp_path / name, "--noinput").replace(
                str(tmp_path / name), ""
            )
        assert "--noinput" in home.refusal("restore", good)
        assert texts(home.database) == ["Still here"]

    def test_a_backup_moves_a_hub_to_a_new_computer_with_its_tokens(self, home, make_hub):
        token = home.token()
        home.run("remember", "Deploy with make ship")
        new = make_hub(new=True)
        new.run("token")
        new.run("restore", home.run("backup"), "--noinput")
        assert (
            new.python(f"{AS_ME}print(tokens.authenticate({token!r}).profile.memories.get().number)") == "1"
        )

    def test_a_failed_backup_stops_a_migration(self, home):
        query(home.database, "DELETE FROM django_migrations WHERE app = 'sessions'")
        query(home.database, "DROP TABLE django_session")
        (home.home / "backups").write_text("In the way")
        assert "backup" in home.refusal("token")
        assert query(home.database, "SELECT name FROM sqlite_master WHERE name = 'django_session'") == []


@sqlite_only
class TestMaking:
    def test_a_serving_hub_backs_up_by_itself(self, hub):
        wait_for(lambda: list(hub.home.glob("backups/daily-*")))

    def test_there_is_one_daily_backup_a_day(self, folder):
        store.make(Reason.DAILY).rename(folder / "daily-20200101-000000-000000.sqlite3")
        store.make_daily()
        store.make_daily()
        assert len(store.existing()) == 2

    @pytest.mark.parametrize(
        ("reason", "kept"), [(Reason.DAILY, 7), (Reason.MIGRATION, 3), (Reason.MANUAL, 9)]
    )
    def test_only_the_newest_automatic_backups_are_kept(self, folder, reason, kept):
        made = [store.make(reason) for _ in range(9)]
        assert sorted(folder.iterdir()) == made[-kept:]

    def test_a_backup_under_writes_shows_one_moment(self, folder, me):
        done = threading.Event()

        def write():
            with closing(sqlite3.connect(store.database_file())) as database:
                while not done.is_set():
                    with database:
                        database.execute("UPDATE memories_profile SET last_number = last_number + 1")
                        database.execute(
                            "UPDATE memories_user SET first_name = (SELECT last_number FROM memories_profile)"
                        )

        (writer := threading.Thread(target=write)).start()
        try:
            wait_for(
                lambda: query(store.database_file(), "SELECT last_number FROM memories_profile") != [(0,)]
            )
            backups = [store.make(Reason.MANUAL) for _ in range(5)]
        finally:
            done.set()
            writer.join()
        for backup in backups:
            ((number, name),) = query(
                backup, "SELECT last_number, first_name FROM memories_profile, memories_user"
            )
            assert str(number) == name

    @pytest.mark.parametrize("wreck", [damage, lambda path: path.write_bytes(b"")])
    def test_a_wrecked_database_does_not_push_good_backups_out(self, folder, monkeypatch, tmp_path, wreck):
        good = store.make(Reason.DAILY)
        wreck(broken := Path(shutil.copy(good, tmp_path / "broken")))
        monkeypatch.setattr(store, "database_file", lambda: broken)
        with pytest.raises(Refusal, match="daily backup"):
            store.make(Reason.DAILY)
        assert list(folder.iterdir()) == [good]


@postgresql_only
def test_on_postgresql_backups_are_left_to_its_own_tools(home):
    assert "pg_dump" in home.refusal("backup")
    assert "pg_restore" in home.refusal("restore", __file__, "--noinput")
