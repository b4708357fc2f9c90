import json

import pytest

from memories.models import Profile, Workspace
from memories.store import actions, profiles
from memoryhub.transfer import discovery, exporting
from memoryhub.transfer.importing import import_all
from tests.past.conftest import DECISION, quoted, say
from tests.past.test_trust import erase
from tests.support.agent import Agent


@pytest.fixture
def move(client, me, other_profile, tmp_path):
    """Imports the profile's export into another profile, and returns an agent there."""

    def run(*, without=""):
        document = json.loads("".join(exporting.as_json(me)))
        document["settings"].pop(without, None)
        (tmp_path / "export.json").write_text(json.dumps(document))
        other_profile.profile.refresh_from_db()
        import_all(discovery.at_path(tmp_path / "export.json"), by=other_profile)
        return Agent(client, other_profile, cwd="/projects/shop")

    return run


def test_an_export_without_the_setting_keeps_it_off_until_the_owner_turns_it_on(decided, move, other_profile):
    assert quoted(moved := move(without="past_work")) == ""
    profiles.configure(by=other_profile, past_work=True)
    assert quoted(moved)
    assert quoted(move(without="past_work"))


def test_an_export_does_not_turn_it_on(decided, move, other_profile):
    profiles.configure(by=other_profile, past_work=False)
    assert quoted(move()) == ""


def test_an_export_carries_a_workspaces_switch(decided, move, other_profile):
    Workspace.objects.update(past_work=False)
    assert quoted(moved := move()) == ""
    other_profile.profile.workspaces.update(past_work=True)
    assert quoted(moved)


def test_an_export_carries_what_was_erased(agent, me, move):
    erase(actions.remember("The buyer pays Zorblax", by=me, kind="general").memory, me)
    say(agent, "earlier", (DECISION[0], f"{DECISION[1]} So the buyer pays Zorblax less."))
    assert "400 sockets" in (text := quoted(move())) and "Zorblax" not in text


def test_both_switches_are_on_their_pages(agent, decided, client, me):
    client.force_login(me.user)
    page = f"/p/default/workspaces/{Workspace.objects.get().pk}/"
    assert 'name="past_work" checked' in client.get(page).text
    client.post(page, {"name": "shop", "enabled": "on"})
    assert quoted(agent) == ""
    client.post(page, {"name": "shop", "enabled": "on", "past_work": "on"})
    assert quoted(agent)
    client.post("/p/default/settings/", {"group": "past"})
    assert quoted(agent) == "" and not Profile.objects.get().past_work
