"""Starting and stopping real hubs."""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from memoryhub.serving import background
from tests.serving.test_backups import damage
from tests.support import wheels
from tests.support.hub import allow_no_writes, browser, free_port, linux_only, sqlite_only, wait_for
from tests.upgrade.releases import connect

posix_only = pytest.mark.skipif(os.name == "nt", reason="about POSIX signals")

START_A_JOB = """
from memories import jobs
from memories.store import profiles
from memories.models.actors import Actor
import tasks
print(jobs.start(tasks.%s, by=Actor.of(profiles.local_user(), Profile.objects.get())).pk)
"""
TASKS = """
import pathlib, time
def note(job):
    pathlib.Path(__file__).with_name(f"ran-{job.pk}").touch()
def linger(job):
    note(job)
    time.sleep(600)
def bloat(job):
    note(job)
    globals()["kept"] = b"x" * 120_000_000
"""


@pytest.fixture
def working(make_hub, tmp_path):
    """A running hub, and a function that returns once its worker has begun one of TASKS."""
    (tmp_path / "tasks.py").write_text(TASKS)
    hub = make_hub(env={"PYTHONPATH": f"{tmp_path}{os.pathsep}{wheels.ROOT}"}).start()

    def run(task):
        wait_for((tmp_path / f"ran-{hub.python(START_A_JOB % task)}").exists)

    return hub, run


def serving_ids(hub):
    return {process.pid for process in hub.processes()} - {process.pid for process in hub.workers()}


def answers(url):
    return browser().get(f"{url}/api/v1/health", timeout=60).json() == {"ok": True}


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_no_process_is_left_however_serve_ends_even_during_a_long_job(working, name):
    hub, run = working
    run("linger")
    family = psutil.Process(hub.process.pid).children(recursive=True)
    hub.process.send_signal(getattr(signal, name))
    assert hub.process.wait(60) == (-signal.SIGKILL if name == "SIGKILL" else 0)
    wait_for(lambda: family and not any(map(background.is_alive, family)), 30)
    assert "not running" in hub.refusal("status")


def test_a_worker_that_dies_or_grows_is_replaced(working):
    hub, run = working
    wait_for(hub.workers)[0].kill()
    run("note")
    grown = hub.workers()[0]
    run("bloat")
    wait_for(lambda: not background.is_alive(grown))
    run("note")


def test_a_second_hub_and_a_taken_port_are_refused(hub, make_hub):
    assert hub.url in hub.refusal("serve", "--port", "0")
    assert "already running" in hub.refusal("serve", "--only", "worker")
    assert f"Port {hub.port} is already in use" in make_hub().refusal("serve", "--port", hub.port)
    assert answers(hub.url)


def test_start_says_why_the_hub_could_not_start(make_hub):
    hub = make_hub()
    with socket.create_server(("127.0.0.1", hub.port)):
        assert "already in use" in hub.refusal("start")


def test_a_restart_that_could_not_listen_leaves_the_hub_running(hub):
    before = serving_ids(hub)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in hub.refusal("restart", "--port", taken.getsockname()[1])
    assert "MEMORYHUB_PUBLIC_URL" in hub.refusal("restart", "--host", "0.0.0.0")
    assert serving_ids(hub) == before
    assert answers(hub.url)


def assert_restart_is_refused(hub, cause, **options):
    before = serving_ids(hub)
    assert cause in hub.refusal("restart", **options)
    assert serving_ids(hub) == before
    assert answers(hub.url)


@linux_only
def test_a_restart_that_could_not_write_leaves_the_hub_running(hub):
    assert_restart_is_refused(hub, "free space", preexec_fn=allow_no_writes)
    (hub.home / "logs" / "start.log").mkdir()
    assert_restart_is_refused(hub, "start.log")


def test_a_restart_with_unusable_settings_or_packages_leaves_the_hub_running(hub, tmp_path):
    assert_restart_is_refused(hub, "MEMORYHUB_PUBLIC_URL", env={"MEMORYHUB_PUBLIC_URL": "memory"})
    nowhere = f"postgres://127.0.0.1:{free_port()}/memoryhub"
    assert_restart_is_refused(hub, "MEMORYHUB_DATABASE_URL", env={"MEMORYHUB_DATABASE_URL": nowhere})
    (tmp_path / "ninja.py").write_text("raise ImportError('half installed')")
    path = os.pathsep.join([str(tmp_path), str(wheels.ROOT)])
    assert_restart_is_refused(hub, "half installed", env={"PYTHONPATH": path})


def test_a_restart_on_a_newer_releases_database_leaves_the_hub_running(hub):
    with connect(hub) as database:
        database.execute(
            "INSERT INTO django_migrations (app, name, applied) VALUES ('memories', '9999', '2030-01-01')"
        )
    assert_restart_is_refused(hub, "newer release")


@sqlite_only
def test_a_restart_on_a_damaged_database_leaves_the_hub_running(hub):
    with connect(hub) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    damage(hub.home / "memoryhub.sqlite3")
    assert_restart_is_refused(hub, "is damaged")


def test_a_background_hub_starts_once_restarts_on_its_port_and_stops(make_hub):
    hub = make_hub()
    with ThreadPoolExecutor() as pool:
        outputs = list(pool.map(hub.run, ["start", "start"]))
    assert sorted("already" in output for output in outputs) == [False, True]
    assert hub.url in hub.run("status")
    first = min(serving_ids(hub))
    assert os.name == "nt" or os.getsid(first) != os.getsid(0)

    hub.run("restart")
    assert first not in serving_ids(hub)
    assert answers(hub.url)

    hub.run("stop")
    assert hub.processes() == []
    assert (hub.home / "stopped").exists()

    assert browser().get(hub.sign_in_link()).url == f"{hub.url}/p/default/"
    assert not (hub.home / "stopped").exists()


def test_after_an_upgrade_the_next_command_backs_up_migrates_and_restarts_the_hub(make_hub, tmp_path):
    site = wheels.copy_source(tmp_path / "site")
    hub = make_hub(env={"PYTHONPATH": site})
    hub.run("start")
    before = serving_ids(hub)
    (site / "memories/migrations/9999_next.py").write_text(
        "from django.db import migrations\n"
        "class Migration(migrations.Migration):\n"
        f"    dependencies = [('memories', {max((site / 'memories/migrations').glob('0*.py')).stem!r})]\n"
    )
    hub.run("remember", "Written after the upgrade")
    assert serving_ids(hub).isdisjoint(before)
    assert hub.call("get", "/memories/1")["text"] == "Written after the upgrade"
    assert hub.database_url or len(list(hub.home.glob("backups/before-migration-*"))) == 1
    assert "newer release" in hub.refusal("token", env={"PYTHONPATH": ""})


def test_commands_share_one_token_and_replace_it_when_it_is_revoked(hub):
    count = "print(Token.objects.filter(revoked_at=None).count())"
    hub.run("status", env={"http_proxy": f"http://127.0.0.1:{hub.port}/not-a-proxy"})
    hub.run("status")
    assert (
        hub.python(f"{count}; from django.utils.timezone import now; Token.objects.update(revoked_at=now())")
        == "1"
    )
    assert "Proposals to review" in hub.run("status")


@posix_only
def test_serve_opens_the_browser_signed_in_and_logs_no_link(make_hub, tmp_path):
    (program := tmp_path / "browser").write_text(f'#!/bin/sh\nprintf %s "$1" > "{tmp_path}/opened"\n')
    program.chmod(0o700)
    hub = make_hub(env={"BROWSER": program}).start(browser=True)
    link = wait_for(lambda: (tmp_path / "opened").exists() and (tmp_path / "opened").read_text())
    assert browser().get(link, headers={"Host": "other.example"}).status_code == 400
    assert browser().get(link).url == f"{hub.url}/p/default/"
    assert link.split("/")[-2] not in hub.logs()


def test_on_windows_a_background_hub_gets_no_window_and_leaves_the_terminals_job(monkeypatch):
    flags = []

    def refuse_to_break_away(command, *, creationflags, **options):
        flags.append(creationflags)
        if creationflags & background.BREAK_AWAY_FROM_JOB:
            raise PermissionError

    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "Popen", refuse_to_break_away)
        patch.setattr(sys, "platform", "win32")
        background.detach("serve")
    assert flags == [0x09000200, 0x08000200]
