"""The commands in processes of their own, and an import through the real worker."""

import json
import re
import sqlite3
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.core.management import CommandError
from django.db import connection

from memories.models import Profile
from memories.places import workspaces
from memories.store import actions
from memoryhub.transfer.exporters import EXPORTERS
from memoryhub.transfer.exporting import as_json
from tests.support.dsh import Dsh
from tests.support.hub import Hub, browser, wait_for
from tests.transfer.stores import SECRET, exported, texts, thirdparty_store
from tests.transfer.test_round_trip import lived_in  # noqa: F401

pytestmark = pytest.mark.slow


def test_a_profile_moves_to_another_hub_and_back(lived_in, other_profile, tmp_path, write, bring):  # noqa: F811
    """The other hub is always on SQLite, so a run on PostgreSQL crosses between the two."""
    first = exported(lived_in)
    with Hub(tmp_path / "other", database_url="") as other:
        assert "5 added" in other.run("import", write("first.json", first))
        piped = other.run("export", env={"PYTHONIOENCODING": "gbk"})
    assert json.loads(piped) == json.loads(first)
    # As Windows PowerShell redirects it.
    bring(write("second.json", piped.encode("utf-16")), by=other_profile)
    assert exported(other_profile) == first


def test_an_upload_is_imported_by_the_worker_and_found_at_once(hub, tmp_path):
    store = thirdparty_store(tmp_path / "memory.sqlite", [{"content": f"The zebra's key is {SECRET}"}])
    pasted = json.dumps({"memories": [{"text": "The giraffe is tall"}]})
    assert hub.call("GET", "/memories", q="giraffe")["memories"] == []
    session = browser()
    link = session.get(hub.sign_in_link())
    if "/p/" not in link.url:
        session.post(link.url, {"csrfmiddlewaretoken": session.cookies.values()[0]})
    page = f"{hub.url}/p/default/transfer/"
    form = {"csrfmiddlewaretoken": re.search(r'csrfmiddlewaretoken" value="(\w+)', session.get(page).text)[1]}
    typed = {"pasted": pasted, "destination": "everywhere"}
    preview = session.post(f"{page}upload/", form | typed, files={"files": store.open("rb")}).url
    wait_for(lambda: "Import this" in session.get(preview).text)
    result = session.post(f"{preview}confirm/", form).url
    wait_for(lambda: "The import has finished." in session.get(result).text)
    assert hub.call("GET", "/memories", q="giraffe")["memories"][0]["text"] == "The giraffe is tall"
    assert not list(hub.home.glob("uploads/*"))
    assert not [
        path for path in hub.home.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()
    ]


def test_the_real_dsh_s_history_comes_in_and_its_live_turns_count_once(hub, tmp_path):
    with Dsh(hub.env["DSH_HOME"], tmp_path / "我的 shop") as dsh:
        dsh.start().chat().say("Said before the hub existed", "An old answer")
        dsh.stop()
        hub.run("connect", "--no-autostart")
        dsh.start().chat().say("Said with the bridge in place", "A new answer")
        wait_for(lambda: hub.call("GET", "/status")["undistilled"] == 1)
    assert "Turns: 1 added, 1 already there" in hub.run("import")
    everything = json.loads(hub.run("export"))
    assert sorted([message["text"] for message in turn["messages"]] for turn in everything["turns"]) == [
        ["Said before the hub existed", "An old answer"],
        ["Said with the bridge in place", "A new answer"],
    ]
    assert [workspace["name"] for workspace in everything["workspaces"]] == ["我的 shop"]


def test_a_failure_is_one_line_that_names_the_file_and_the_cause(command, write, tmp_path):
    with pytest.raises(CommandError, match=r"cut\.json: The JSON is damaged or cut off at line 1"):
        command("import", write("cut.json", '{"memories": ['))
    with pytest.raises(CommandError, match="no file or folder"):
        command("import", tmp_path / "absent")
    with pytest.raises(CommandError, match="nothing to import"):
        command("import", write("empty/picture.png", "").parent)
    with pytest.raises(CommandError, match="cannot be written"):
        command("export", "--output", tmp_path / "absent" / "all.json")


def test_a_dry_run_prints_the_same_report_and_leaves_no_profile(command, write):
    arguments = ("import", write("list.txt", f"One\nOne\nkey {SECRET}"), "--profile", "new")
    dry = command(*arguments, "--dry-run")
    assert not Profile.objects.filter(name="new").exists()
    assert dry == command(*arguments) + "This was a dry run: nothing has changed.\n"
    assert "2 added (2 to review), 1 already there, 1 masked" in dry


def test_the_output_file_s_ending_chooses_the_format(me, command, tmp_path):
    actions.remember("中文", by=me)
    for name, start in (
        ("a.json", '{\n"format": "memoryhub"'),
        ("a.CSV", "\ufeffnumber,"),
        ("a.md", "# default"),
    ):
        command("export", "--output", tmp_path / name)
        assert (text := (tmp_path / name).read_text(encoding="utf-8")).startswith(start)
        assert "中文" in text


def test_a_failed_export_keeps_the_earlier_file(me, command, write, monkeypatch):
    def fill_the_disk(by):
        yield "{"
        raise OSError(28, "No space left on device")

    monkeypatch.setitem(EXPORTERS, "json", EXPORTERS["json"]._replace(pieces=fill_the_disk))
    path = write("out/all.json", "The earlier export")
    with pytest.raises(CommandError, match="No space"):
        command("export", "--output", path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["The earlier export"]


def test_an_export_shows_one_moment_and_holds_up_no_writer(transactional_db, me):
    def write_meanwhile():
        with closing(connection):
            actions.remember("Later", by=me, workspace=workspaces.create("later", by=me))

    actions.remember("Earlier", by=me)
    before, pieces = exported(me), as_json(me)
    start = next(pieces)
    with ThreadPoolExecutor() as pool:
        pool.submit(write_meanwhile).result()
    assert start + "".join(pieces) == before
    assert texts(me) == ["Earlier", "Later"]


def test_an_export_s_memory_does_not_grow_with_the_store(me, write, command):
    def peaks_with(count):
        command("import", write("many.json", {"memories": [f"Fact {n} {'.' * 500}" for n in range(count)]}))
        peaks = []
        for exporter in EXPORTERS.values():
            tracemalloc.start()
            assert sum(map(len, exporter.pieces(me))) > count * 500
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        return peaks

    assert all(large < 1.5 * small for small, large in zip(peaks_with(600), peaks_with(2400), strict=True))


def test_the_hub_s_own_backup_is_pointed_to_restore(command, tmp_path):
    with closing(sqlite3.connect(tmp_path / "backup.sqlite3")) as backup:
        backup.execute("CREATE TABLE memories_memory (id)")
    with pytest.raises(CommandError, match="memoryhub restore"):
        command("import", tmp_path / "backup.sqlite3")


def test_an_export_cannot_replace_the_hub_s_own_files(make_hub):
    hub = make_hub(database_url="")
    hub.run("remember", "Still here")
    for path in (hub.home / "memoryhub.sqlite3", "home/../home/memoryhub.sqlite3-wal", hub.run("backup")):
        assert "own files" in hub.refusal("export", "--output", path)
    assert "Still here" in hub.run("export")
