"""Reboots, restarts and leaving, each on a hub and a DSH of its own."""

import shutil
import sys

from tests.dsh.owner import Owner
from tests.dsh.test_faults import RULES, recovered, warnings
from tests.dsh.test_injection import ASK_STAGING, STAGING
from tests.support.hub import browser, free_port, wait_for

PATIENTLY = ("--no-import", "--timeout", 30_000)


def test_the_prefix_survives_a_restart_of_both_sides_and_a_resume(make_hub, make_dsh):
    hub = make_hub().start()
    with Owner(hub) as owner:
        owner.connect()
        owner.write_rules(RULES)
        owner.remember(STAGING)
        dsh = make_dsh(hub).start()
        before = dsh.chat("long").say(ASK_STAGING)
        wait_for(owner.turns)
        dsh.stop()
        hub.stop()
        owner.remember("Always answer in Chinese", kind="global")

        chat = dsh.start().resume("long")
        assert (without_hub := chat.say("go on")).continues(before)
        assert hub.processes() == []

        # On another port, and with the bridge's cache gone: the hub alone can restore the section.
        hub.port = free_port()
        hub.start()
        dsh.stop()
        shutil.rmtree(hub.home / "bridge" / "sections")
        after = dsh.start().resume("long").say(ASK_STAGING)
        assert after.continues(without_hub)
        assert "Always answer in Chinese" in after.new
        assert after.count(STAGING) == 1
        wait_for(lambda: [turn["number"] for turn in owner.turns()] == [1, 2, 3])


def test_dsh_starts_the_hub_but_not_after_stop(make_hub, make_dsh, tmp_path):
    hub = make_hub()
    hub.run("remember", f"[global] {RULES}")
    assert "DSH will start the hub." in hub.run("connect", *PATIENTLY)
    opened = tmp_path / "opened.txt"
    script = f"import pathlib, sys; pathlib.Path(r'{opened}').write_text(sys.argv[1])"
    dsh = make_dsh(hub, env={"BROWSER": f'"{sys.executable}" -c "{script}" %s'}).start()
    chat = dsh.chat()
    first = chat.say("hello")
    assert RULES in first or recovered(chat, RULES).continues(first)
    assert len(warnings(chat)) <= 1
    # The hub may have come up between a turn's two calls. A whole turn with it leaves a section on disk.
    chat.say("and now")

    result = chat.command("/memory open")
    link = wait_for(lambda: opened.exists() and opened.read_text())
    assert result["kind"] == "success" and link not in result["text"]
    with browser() as http:
        assert http.get(link).ok and link.startswith(hub.url)

    dsh.stop()
    assert hub.call("GET", "/health") == {"ok": True}

    hub.run("stop")
    chat = dsh.start().chat()
    assert RULES in chat.say("hello").system
    assert "being started" not in warnings(chat)[0]
    assert hub.processes() == [] and (hub.home / "stopped").exists()


def test_a_disconnect_leaves_an_open_dsh_working_and_its_sessions_readable(hub, make_dsh):
    hub.run("remember", STAGING)
    hub.run("connect", "--dsh-profile", "sdk", "--no-autostart", *PATIENTLY)
    dsh = make_dsh(hub).start()
    chat = dsh.chat("old")
    assert STAGING in chat.say(ASK_STAGING).new

    hub.run("disconnect")
    assert not (dsh.home / "memoryhub").exists()
    assert "go on" in chat.say("go on").new
    request = dsh.restart().resume("old").say("and on")
    assert STAGING in request
    assert "memory_note" not in request.tools and "MemoryHub" not in dsh.chat().say("hello")
    assert "6543" in hub.run("search", "staging")


def test_dsh_works_on_when_the_data_folder_has_been_deleted(make_hub, make_dsh):
    hub = make_hub()
    hub.run("connect", *PATIENTLY)
    shutil.rmtree(hub.home)
    chat = make_dsh(hub).start().chat()
    assert "MemoryHub" not in chat.say("hello").system
    assert "memoryhub connect" in chat.use("memory_stats")
