"""What a killed process leaves in the data folder."""

import os
import time

import pytest

from memoryhub import leftovers
from tests.support.hub import sqlite_only, wait_for

WORDS = "The zebra lives in building nine"
# The process ends, with no clean-up, once its copy is made.
KILLED = """
import os
from django.core.management import call_command
from memoryhub.backups import carrying, store
%s = lambda *arguments: os._exit(9)
call_command(*%r)
"""


def copies(hub):
    files = [file for file in hub.home.rglob("*") if file.is_file() and file.name[:9] != "memoryhub"]
    return [file.name for file in files if WORDS.encode() in file.read_bytes()]


@sqlite_only
def test_the_next_command_removes_what_a_killed_restore_left(make_hub, tmp_path):
    hub = make_hub()
    hub.run("remember", WORDS)
    os.rename(hub.run("backup"), backup := tmp_path / "backup")  # noqa: PTH104
    code = KILLED % ("carrying.carry_over", ["restore", str(backup), "--noinput"])
    assert hub.attempt("shell", "--command", code).returncode == 9
    assert "restoring.sqlite3" in copies(hub)
    hub.run("stop")
    assert copies(hub) == [] and not list(hub.home.glob("restoring*"))


@sqlite_only
def test_a_running_hub_removes_what_a_killed_backup_left(hub):
    wait_for(lambda: list(hub.home.glob("backups/daily-*")))
    hub.run("remember", WORDS)
    assert hub.attempt("shell", "--command", KILLED % ("store.has_tables", ["backup"])).returncode == 9
    wait_for(lambda: not list(hub.home.glob("backups/unfinished*")))
    assert copies(hub) == []


@pytest.mark.parametrize("draft", [leftovers.BACKUP, leftovers.RESTORE])
def test_a_copy_that_is_in_use_stays(draft, settings, tmp_path):
    settings.HOME = tmp_path
    draft.path.parent.mkdir(exist_ok=True)
    for file in leftovers.with_companions(draft.path):
        file.write_text(WORDS)
    with draft.lock():
        leftovers.clear()
        assert len(draft.files()) == 4
    leftovers.clear()
    assert draft.files() == []


def test_the_bridges_abandoned_drafts_go_and_nothing_else(settings, tmp_path):
    settings.HOME = tmp_path
    ages = {
        "bridge/sections/a.json.1.tmp": 3600,
        "bridge/spool/key/a.json.1.tmp": -3600,
        "bridge/spool/key/new.json.1.tmp": 0,
        "bridge/spool/key/turn.json": 3600,
        "mine.tmp": 3600,
    }
    for name, age in ages.items():
        (file := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        os.utime(file, (time.time() - age,) * 2)
    leftovers.clear()
    assert [name for name in ages if (tmp_path / name).exists()] == list(ages)[2:]
