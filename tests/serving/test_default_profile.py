"""Which profile a command uses when none is named."""

import io
import json

import pytest
from django.core.management import CommandError, call_command

from memories.models import Profile
from memories.store import profiles
from tests.support.chat_model import ChatModel
from tests.support.pages import Pages
from tests.upgrade.releases import RELEASES, Recording, connect


def run(*arguments):
    call_command(*arguments, stdout=(output := io.StringIO()))
    return output.getvalue()


def names():
    return list(Profile.objects.values_list("name", flat=True))


@pytest.mark.parametrize("option", [[], ["--profile", "default"]])
def test_a_renamed_default_stays_the_default(me, other_profile, option):
    profiles.configure(by=me, name="work")
    run("remember", "Deploy with make ship", *option)
    run("token", *option)
    assert names() == ["other", "work"]
    assert me.profile.memories.count() == me.profile.memberships.get().tokens.count() == 1
    with pytest.raises(CommandError, match="profile of their own"):
        run("demo", "--profile", "work")


def test_the_front_page_leads_to_a_renamed_default(client, me):
    profiles.create("another", owner=me.user)
    profiles.configure(by=me, name="work")
    client.force_login(me.user)
    assert client.get("/").url == "/p/work/"


def test_another_profile_may_take_the_name_without_becoming_the_default(me, other_profile):
    profiles.configure(by=me, name="work")
    profiles.configure(by=other_profile, name="default")
    run("remember", "For the default profile")
    run("remember", "For the one of that name", "--profile", "default")
    assert me.profile.memories.get().text == "For the default profile"
    assert other_profile.profile.memories.get().text == "For the one of that name"


@pytest.mark.parametrize("command", [["remember", "A note"], ["token"], ["export"], ["import"], ["connect"]])
def test_nothing_takes_a_deleted_defaults_place_unasked(me, other_profile, command):
    profiles.delete(by=me)
    with pytest.raises(CommandError, match=r"default profile was deleted.*there are: other"):
        run(*command)
    run("account", "ann")
    assert names() == ["other"] and not other_profile.profile.memories.exists()


def test_naming_a_profile_default_fills_the_gap_for_good(me, other_profile):
    profiles.delete(by=me)
    for name in ("default", "other"):
        profiles.configure(by=other_profile, name=name)
    run("remember", "A note")
    assert other_profile.profile.memories.exists()


def test_with_no_profile_left_the_default_is_made_again(me):
    profiles.delete(by=me)
    run("remember", "A note")
    assert names() == ["default"]


def test_open_mcp_and_the_bridges_connection_follow_a_rename_and_open_survives_a_deletion(hub):
    hub.run("remember", "[global] Answer briefly")
    hub.run("token", "--profile", "another")
    hub.run("connect", "--no-import")
    Pages(hub).post("settings/profile/", name="work")

    # The bridge's `/memory open` names the profile as `connect` knew it.
    assert Pages(hub).url == Pages(hub, "--profile", "default").url == f"{hub.url}/p/work/"
    assert "the profile work of" in hub.run("connect", "--no-import")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    assert "Answer briefly" in hub.run("mcp", input=json.dumps(request) + "\n")

    Pages(hub).post("settings/profile/delete/", confirmation="work")
    assert Pages(hub).url == f"{hub.url}/p/another/"
    assert "is running" in hub.run("status")
    assert "default profile was deleted" in hub.refusal("mcp")
    assert hub.python("print(*Profile.objects.all())") == "another"


def test_a_default_that_was_renamed_before_the_upgrade_is_found(make_hub):
    hub = make_hub(new=True)
    with ChatModel() as model:
        Recording(RELEASES[0], hub, model).unpack_installation()
    with connect(hub) as database:
        database.execute("UPDATE memories_profile SET name = 'work' WHERE name = 'default'")
    assert "force push" in hub.run("persona", "rules")
