import pytest
from django.apps import apps
from django.contrib import admin
from django.urls import reverse

from memories.models import Conversation, Membership, Memory, Profile, Token, Workspace
from memories.store import actions, persona

OUR_MODELS = [model for model in apps.get_models() if model._meta.app_label in ("memories", "refine")]


def url(model, view, *args):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{view}", args=args)


@pytest.fixture
def browser(client, me):
    client.force_login(me.user)
    return client


def act(browser, action, *rows):
    data = {"action": action, "_selected_action": [row.pk for row in rows], "post": "yes"}
    return browser.post(url(type(rows[0]), "changelist"), data, follow=True).text


def test_every_model_has_a_list_that_searches_and_a_page(browser, agent):
    agent.save("Deploy with make ship")
    agent.section()
    agent.recall("deploy with make")
    for model in OUR_MODELS:
        assert admin.site.is_registered(model), model
        for query in ("", "1", "部署 x", "9" * 30):
            assert browser.get(url(model, "changelist"), {"q": query}).status_code == 200, model
        if row := model._default_manager.first():
            assert browser.get(url(model, "change", row.pk)).status_code == 200, model


def test_adding_and_editing_mask_record_history_and_reach_the_index(browser, agent, me):
    form = {"profile": me.profile.pk, "kind": "general", "priority": "medium", "tags": "发布\r\nrelease"}
    browser.post(url(Memory, "add"), form | {"text": "Deploy with make ship"})
    assert agent.search("发布") == ["Deploy with make ship"]

    memory = Memory.objects.get()
    browser.post(url(Memory, "change", memory.pk), form | {"text": "Deploy with DB_PASSWORD=hunter22"})
    memory.refresh_from_db()
    assert (memory.text, memory.sensitive) == ("Deploy with DB_PASSWORD=[masked password]", True)
    assert memory.revisions.count() == 2
    assert agent.search("发布") == []


def test_a_refusal_shows_in_the_form_and_keeps_what_was_typed(browser, me):
    stale = persona.save("rules", "First", by=me)
    change = url(type(stale), "change", stale.pk)
    page = browser.post(change, {"text": "Be brief\npassword=hunter22"}).text
    assert "Line 2 looks like a credential" in page
    assert "Be brief" in page


def test_the_queue_shows_what_accepting_would_do(browser, agent, me):
    for text in ("Never force push", "Indent with tabs"):
        actions.remember(text, by=me, kind="global")
    agent.call("delete", "/memories/1")
    agent.call("patch", "/memories/2", text="Indent with spaces", priority="low")
    listed = browser.get(url(Memory, "changelist"), {"state__exact": "pending"}).text
    assert "Retires #1" in listed and "<del>Never force push</del>" in listed
    assert (
        "Changes #2" in listed and "<del>tabs</del><ins>spaces</ins>" in listed and "<ins>Low</ins>" in listed
    )
    assert "Retires #1" in browser.get(url(Memory, "change", Memory.objects.get(number=3).pk)).text


def test_proposals_are_accepted_and_rejected_once(browser, me):
    good, bad = (actions.remember(text, by=me.through("rule")).memory for text in ("Good", "Bad"))
    act(browser, "accept", good)
    assert "#1 has already been reviewed" in act(browser, "reject", good, bad)
    assert list(Memory.objects.order_by("number").values_list("state", flat=True)) == ["active", "rejected"]


def test_a_memory_cannot_be_deleted_past_the_trash(browser, me):
    memory = actions.remember("Keep me", by=me).memory
    assert browser.post(url(Memory, "delete", memory.pk), {"post": "yes"}).status_code == 403


def test_profiles_members_workspaces_tokens_and_conversations_go_through_their_actions(
    browser, agent, member
):
    member("viewer", "ming")
    browser.post(url(Profile, "add"), {"name": "team"})
    team = Profile.objects.get(name="team")
    assert team.persona_files.count() == 3
    browser.post(url(Membership, "add"), {"profile": team.pk, "username": "ming", "role": "editor"})
    assert team.memberships.count() == 2
    assert "at least one owner" in act(browser, "remove", team.memberships.get(role="owner"))

    agent.save("Only for now", kind="ephemeral")
    workspace = Workspace.objects.get()
    browser.post(url(Workspace, "change", workspace.pk), {"name": "Shop", "aliases": "商店", "enabled": "on"})
    assert agent.call("put", "/conversation/workspace", name="商店")["workspace"] == "Shop"

    act(browser, "delete_selected", Conversation.objects.get())
    assert Memory.objects.get().state == "trashed"
    act(browser, "revoke", Token.objects.get())
    assert agent.send("get", "/status").status_code == 401
