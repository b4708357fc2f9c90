"""Real wheels, installed, upgraded and uninstalled by pip while DSH is open."""

import re
from zipfile import ZipFile

from tests.dsh.test_faults import RULES, recovered, warnings
from tests.dsh.test_injection import ASK_STAGING, STAGING
from tests.dsh.test_lifecycle import PATIENTLY
from tests.support import wheels
from tests.support.hub import COMMAND, browser, wait_for

NEW_BRIDGE = "This is the new bridge."


def change(file, pattern, replacement):
    text, count = re.subn(pattern, replacement, file.read_text(encoding="utf-8"), count=1)
    assert count, pattern
    file.write_text(text, encoding="utf-8")


def test_the_wheel_holds_every_file_and_the_compiled_translations(tmp_path):
    source = wheels.copy_source(tmp_path)
    files = [file for folder in wheels.FOLDERS for file in (source / folder).rglob("*") if file.is_file()]
    names = {
        re.sub("^templates/", "memoryhub/templates/", file.relative_to(source).as_posix()) for file in files
    }
    names |= {name.replace(".po", ".mo") for name in names if name.endswith(".po")}
    with ZipFile(wheels.build(source)) as wheel:
        assert names - set(wheel.namelist()) == set()


def test_an_open_dsh_works_through_an_upgrade_and_an_uninstall(make_hub, make_dsh, tmp_path):
    source = wheels.copy_source(tmp_path / "source")
    change(source / "memoryhub/serving/server.py", r"(?<=UPGRADE_CHECK_SECONDS = )\d+", "2")
    environment = wheels.Environment(tmp_path / "environment", wheels.build(source))
    change(source / "pyproject.toml", r'(?m)^version = ".*"', 'version = "99.0"')
    change(source / "memoryhub/dsh/bridge/index.mjs", r"\Z", f"console.error({NEW_BRIDGE!r})")
    upgrade = wheels.build(source)

    hub = make_hub(command=[environment.python, "-m", "memoryhub"])
    hub.run("remember", STAGING)
    hub.run("remember", f"[global] {RULES}")
    hub.run("connect", *PATIENTLY)
    dsh = make_dsh(hub).start()
    wait_for(lambda: "Started" in hub.logs())
    chat = dsh.chat("long")
    assert RULES in (before := chat.say("hello")).system

    # The hub that DSH started follows the upgrade by itself. DSH keeps the old bridge until it restarts.
    environment.install(upgrade)
    assert chat.say("go on").continues(before)
    wait_for(lambda: hub.logs().count("Started") == 2)
    assert hub.call("GET", "/status")["version"] == "99.0"
    assert "has the current bridge, version 99.0" in hub.run("doctor")
    assert STAGING in (upgraded := chat.say(ASK_STAGING)).new and upgraded.continues(before)
    with browser() as http:
        assert http.get(hub.sign_in_link()).url == f"{hub.url}/p/default/"
        assert http.get(f"{hub.url}/static/hub/base.css").ok
    assert NEW_BRIDGE not in dsh.errors
    chat = dsh.restart().resume("long")
    assert chat.say("and on").continues(upgraded)
    assert NEW_BRIDGE in dsh.errors
    wait_for(lambda: hub.call("GET", "/status")["undistilled"] == 4)

    environment.uninstall()
    wait_for(lambda: not hub.processes())
    assert chat.say("go on").continues(upgraded)
    assert "uninstalled" in warnings(chat)[-1]
    assert chat.command("/memory open")["kind"] == "error"
    chat = dsh.restart().chat()
    assert RULES not in chat.say("hello")
    assert hub.processes() == [] and not list(hub.home.glob("bridge/spool/*/*"))

    # An installation elsewhere finds the data, and tells the bridge where it is.
    hub.command = COMMAND
    hub.start()
    recovered(chat, RULES)
    assert "has the current bridge" in hub.run("doctor")
