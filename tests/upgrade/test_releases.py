"""What a release stored opens whole today. Nothing here imports the product, so its modules may move."""

import hashlib
import json
import re
from contextlib import suppress

import pytest

from tests.support.chat_model import ChatModel
from tests.support.dsh import Dsh
from tests.support.hub import browser, sqlite_only, wait_for
from tests.support.pages import Pages
from tests.upgrade import filling
from tests.upgrade.releases import RELEASES, ROOT, Recording, connect, tables

# Django's records of the code itself.
BOOKKEEPING = {"auth_permission", "django_content_type"}
# Columns that a migration rewrites, renames or drops on purpose, each with what shows that nothing is lost.
REWRITTEN = {
    "refine_route.key": "The model gets the key.",
    "memories_job.task": "The waiting jobs finish.",
}
# A restore signs everyone out, and moves the revision on so that no cache outlives it.
RESET_BY_RESTORE = {"django_session", "memories_profile.revision"}


@pytest.fixture
def model():
    with ChatModel() as model:
        yield model.answers(filling.reply)


@pytest.fixture
def hub(make_hub):
    return make_hub(new=True)


@pytest.fixture(params=RELEASES)
def recording(request, hub, model):
    return Recording(request.param, hub, model)


def losses(old, new, where=""):
    """Each value of `old` that `new` lacks. An object may have gained keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in old.items():
            yield from losses(value, new.get(name, "(missing)"), f"{where}.{name}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for place, pair in enumerate(zip(old, new, strict=True)):
            yield from losses(*pair, f"{where}[{place}]")
    elif old != new:
        yield f"{where}: {old!r} became {new!r}"


def lost_rows(before, after, excused=()):
    excused = {*BOOKKEEPING, *REWRITTEN, *excused}
    for table, rows in before.items():
        if table in excused or not rows:
            continue
        columns = [name for name in rows[0] if f"{table}.{name}" not in excused]
        # A renamed model's table is the new one that has its columns.
        renamed = (
            now for name, now in after.items() if name not in before and now and {*columns} <= {*now[0]}
        )
        key = "id" if "id" in columns else columns[0]
        present = {row[key]: row for row in after.get(table) or next(renamed, [])}
        for row in rows:
            old = {name: _parsed(row[name]) for name in columns}
            new = {name: _parsed(value) for name, value in present.get(row[key], {}).items()}
            yield from losses(old, new or "(missing)", f"{table}[{row[key]}]")


def _parsed(value):
    """SQLite gives JSON as text."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            return json.loads(value)
    return value


def as_promised(export):
    """A release without past work said that turns are never injected."""
    return export | {"settings": {"past_work": False} | export["settings"]}


def lost_from_export(old, hub, *options):
    return list(losses(old | {"version": {}}, json.loads(hub.run("export", *options)) | {"version": {}}))


def assert_exports_as_before(hub, recording):
    for name, who in filling.EXPORTS.items():
        expected = recording.export(name)
        # The folders are all the local user's, and another member no longer sees them.
        for workspace in expected["workspaces"] if name == "member" else ():
            workspace["keys"] = [key for key in workspace["keys"] if key["value"].startswith("remote:")]
        assert lost_from_export(as_promised(expected), hub, *who) == []


def assert_access_as_before(hub, recording):
    def section(holder):
        headers = {"Authorization": f"Bearer {recording.facts['tokens'][holder]}"}
        return hub.http.get(f"{hub.url}/api/v1/section", headers=headers)

    assert filling.RULES in section("owner").json()["text"]
    assert "prefers tabs" in section("member").text and "prefers tabs" not in section("owner").text
    assert section("revoked").status_code == 401
    with browser() as http:
        token = re.search(r'csrfmiddlewaretoken" value="(\w+)', http.get(f"{hub.url}/sign-in/").text)[1]
        form = {"username": filling.MEMBER, "password": filling.PASSWORD, "csrfmiddlewaretoken": token}
        assert http.post(f"{hub.url}/sign-in/", form).url == f"{hub.url}/p/default/"


def finished_jobs(hub, before):
    """Those that were waiting, once they have ended and the queue holds none of its old tasks."""
    waiting = {job["id"] for job in before["memories_job"] if job["state"] == "queued"}
    queued = {task["id"] for task in before["django_q_ormq"]}
    assert len(waiting) == 4 and len(queued) >= len(waiting) + len(before["django_q_schedule"])

    def ended():
        now = tables(hub)
        jobs = [job for job in now["memories_job"] if job["id"] in waiting]
        busy = any(task["id"] in queued for task in now["django_q_ormq"])
        return not busy and all(job["finished_at"] for job in jobs) and jobs

    return wait_for(ended, 150)


def assert_model_did_its_work(hub, model):
    assert {headers["Authorization"] for headers in model.headers} == {f"Bearer {model.key}"}
    assert {request["model"] for request in model.requests} == {model.name, "another-model"}
    memories = {memory["text"]: memory for memory in json.loads(hub.run("export"))["memories"]}
    assert memories[filling.DISTILLED]["state"] == "pending"
    assert memories[filling.BLOG]["cues"] == ["a made-up cue"]
    assert filling.REFINED[2:] in Pages(hub).get("persona/rules/")


def assert_remembers(dsh):
    wait_for(lambda: filling.RULES in dsh.chat().say("hello").system)
    assert filling.BLOG in dsh.chat().say("How is the blog published?")


def test_released_migrations_are_unchanged(recording):
    released = recording.facts["migrations"]
    assert released
    assert {name: hashlib.sha256((ROOT / name).read_bytes()).hexdigest() for name in released} == released


def test_the_data_folder_keeps_every_value(hub, recording):
    recording.unpack_installation()
    before = tables(hub)
    assert_exports_as_before(hub, recording)
    assert list(lost_rows(before, after := tables(hub))) == []
    assert all(row["offers_past_work"] and not row["past_work"] for row in after["memories_profile"])

    # The comparison is worth only as much as the recording holds. Vectors can be made again.
    empty = {name for name, rows in before.items() if name.startswith(("memories", "refine")) and not rows}
    assert empty == {"memories_embedding", "memories_user_groups", "memories_user_user_permissions"}
    for column, count in {"kind": 5, "state": 7, "intent": 4, "priority": 3}.items():
        assert len({memory[column] for memory in before["memories_memory"]}) >= count, column


@sqlite_only
def test_no_file_keeps_a_route_key_as_typed_and_another_hub_asks_for_it(hub, recording, model):
    recording.unpack_installation()
    (backups := hub.home / "backups").mkdir()
    old = recording.unpack_backup().rename(backups / "manual-20250101-000000-000000.sqlite3")
    (backups / "manual-20250102-000000-000000.sqlite3").write_text("A damaged one stops nothing.")
    # An open connection keeps the write-ahead log from being removed.
    with connect(hub) as database:
        database.execute("PRAGMA journal_mode=WAL")
        database.execute("PRAGMA secure_delete=ON")
        database.execute("UPDATE refine_route SET model = model || '-2'")
        hub.run("export")
        files = [file for file in hub.home.rglob("*") if file.is_file()]
        assert [file.name for file in files if model.key.encode() in file.read_bytes()] == []

    hub.run("restore", old, "--noinput")
    assert "Enter it again" not in hub.attempt("doctor").stdout
    (hub.home / "secret-key").unlink()
    hub.run("restore", old, "--noinput")
    assert re.search("FAIL Chat model.*\n.*Enter it again", hub.attempt("doctor").stdout)
    assert_exports_as_before(hub, recording)


def test_waiting_work_runs_and_everyone_gets_in(hub, recording, model):
    recording.unpack_installation()
    before = tables(hub)
    hub.run("start")
    jobs = finished_jobs(hub, before)
    assert [(job["state"], job["error"]) for job in jobs] == [("done", "")] * 4
    assert_model_did_its_work(hub, model)
    assert_access_as_before(hub, recording)

    pages, preview = Pages(hub), max(job["id"] for job in jobs)
    placed = pages.post(f"transfer/{preview}/confirm/", destination="everywhere").url.removeprefix(pages.url)
    wait_for(lambda: "Import this" in pages.get(placed))
    pages.post(f"{placed}confirm/")
    wait_for(lambda: filling.UPLOADED in hub.run("export"))
    # django-q2 keeps only the tasks that failed.
    assert tables(hub)["django_q_task"] == []
    assert len(tables(hub)["django_q_schedule"]) >= len(before["django_q_schedule"])
    assert "Traceback" not in hub.logs()
    for page in ("", "memories/", "review/", "conversations/", "workspaces/", "settings/model/"):
        assert pages.get(page)


def test_a_connected_dsh_starts_the_new_hub_and_goes_on(hub, recording):
    recording.unpack_installation()
    with Dsh(hub.env["DSH_HOME"], recording.folder / "blog") as dsh:
        dsh.start()
        wait_for(lambda: "Started" in hub.logs())
        # First with the release's bridge, then with the one that the hub has put in its place.
        assert_remembers(dsh)
        assert_remembers(dsh.restart())
        wait_for(lambda: filling.SPOOLED in hub.run("export"))
    assert "has the current bridge" in hub.run("doctor")


@sqlite_only
def test_the_backup_is_restored_on_another_computer(hub, recording, model):
    backup = recording.unpack_backup()
    if model.key.encode() not in backup.read_bytes():
        # The release encrypted it, so the secret key has to move too.
        recording.unpack("home/secret-key")
    hub.home.mkdir(exist_ok=True)
    (database := hub.home / "memoryhub.sqlite3").write_bytes(backup.read_bytes())
    before = tables(hub)
    database.unlink()
    hub.run("restore", backup, "--noinput")
    assert list(lost_rows(before, tables(hub), RESET_BY_RESTORE)) == []
    assert_exports_as_before(hub, recording)
    hub.start()
    finished_jobs(hub, before)
    assert_model_did_its_work(hub, model)
    assert_access_as_before(hub, recording)


@sqlite_only
def test_the_backup_is_restored_over_the_upgraded_database(hub, recording):
    recording.unpack_installation()
    hub.run("remember", "Saved after the upgrade")
    hub.run("restore", recording.unpack_backup(), "--noinput")
    # No number is given out twice.
    old = recording.export("default")
    assert lost_from_export(old | {"last_number": old["last_number"] + 1}, hub) == []
    assert_access_as_before(hub.start("--only", "web"), recording)


def test_the_export_is_imported(make_hub, recording):
    hub = make_hub()
    hub.run("account", filling.MEMBER, "--role", "editor")
    for name in ("default", "demo"):
        hub.run("import", recording.unpack(f"exports/{name}.json"), "--profile", name)
        old = recording.export(name)
        # A file does not decide where conversations are sent.
        old["routes"] = [route for route in old["routes"] if not route["url"]]
        assert lost_from_export(as_promised(old), hub, "--profile", name) == []
