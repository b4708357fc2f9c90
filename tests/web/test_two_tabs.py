"""A form that was opened before someone else's change writes only its own."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from memories.models import Memory, Profile, Workspace
from memories.places import workspaces
from memories.store import actions, persona, profiles
from refine import routes
from tests.support.forms import filled, form_in

HOME = "/p/default"
HTMX = {"HX-Request": "true"}


@pytest.fixture
def tab(client, me):
    client.force_login(me.user)
    return client


def admin_page(row):
    return f"/admin/{row._meta.app_label}/{row._meta.model_name}/{row.pk}/change/"


@pytest.mark.parametrize("in_admin", [False, True])
def test_a_profile_that_was_switched_off_stays_off(tab, me, in_admin):
    url = admin_page(me.profile) if in_admin else f"{HOME}/settings/"
    form = form_in(tab.get(url).text, "time_zone")
    profiles.configure(by=me, enabled=False)
    tab.post(url, filled(form, time_zone="Asia/Tokyo"))
    assert Profile.objects.values_list("enabled", "time_zone").get() == (False, "Asia/Tokyo")


@pytest.mark.parametrize("in_admin", [False, True])
def test_a_workspace_that_was_switched_off_stays_off(tab, me, shop, in_admin):
    url = admin_page(shop) if in_admin else f"{HOME}/workspaces/{shop.pk}/"
    form = form_in(tab.get(url).text, "aliases")
    workspaces.edit(shop, by=me, enabled=False, aliases=["商店"])
    tab.post(url, filled(form, name="store"))
    assert Workspace.objects.values_list("enabled", "name", "aliases").get() == (False, "store", ["商店"])


@pytest.mark.parametrize("in_admin", [False, True])
def test_changing_the_priority_keeps_a_newer_text_and_its_mark(tab, me, remember, in_admin):
    expiry = datetime(2040, 1, 2, 3, 4, 5, 6, UTC)
    memory = remember("Line one\nline two", tags=["a,b"], cues=["x", "y"], expires_at=expiry)
    url = admin_page(memory) if in_admin else f"{HOME}/memories/1/edit/"
    form = form_in(tab.get(url).text, "text")
    actions.edit(memory, by=me, text="Newer", sensitive=True)
    tab.post(url, filled(form, priority="high"))
    fields = ("text", "sensitive", "priority", "tags", "expires_at")
    assert Memory.objects.values_list(*fields).get() == ("Newer", True, "high", ["a,b"], expiry)


def test_a_clash_in_the_admin_shows_both_and_is_saved_only_when_sent_again(tab, me, remember):
    for row, save in (
        (memory := remember("First"), lambda: actions.edit(memory, by=me, text="Theirs")),
        (persona.save("rules", "First", by=me), lambda: persona.save("rules", "Theirs", by=me)),
    ):
        form = form_in(tab.get(admin_page(row)).text, "text")
        save()
        page = tab.post(admin_page(row), filled(form, text="Mine")).text
        row.refresh_from_db()
        assert "changed to “Theirs”" in page and row.text == "Theirs"
        tab.post(admin_page(row), form_in(page, text="Mine"))
        row.refresh_from_db()
        assert row.text == "Mine"


def test_the_same_change_in_both_tabs_is_no_clash(tab, me, remember):
    memory, url = remember("First"), f"{HOME}/memories/1/edit/"
    form = form_in(tab.get(url).text, "text")
    actions.edit(memory, by=me, text="Second")
    assert tab.post(url, filled(form, text="Second"), headers=HTMX).status_code == 200


def test_a_role_and_an_account_stay_as_someone_else_left_them(tab, me, member):
    user = member("editor", "ming").user
    role = form_in(tab.get(f"{HOME}/settings/members/").text, "opened", role="editor")
    account = form_in(tab.get(admin_page(user)).text, "username")
    membership = profiles.set_member("ming", "viewer", by=me)
    type(user).objects.filter(pk=user.pk).update(is_active=False)
    tab.post(admin_page(user), filled(account, is_staff="on"))
    user.refresh_from_db()
    assert (user.is_active, user.is_staff) == (False, True)
    type(user).objects.filter(pk=user.pk).update(is_active=True)
    assert tab.post(f"{HOME}/settings/members/{membership.pk}/role/", role).status_code == 302
    assert me.profile.memberships.get(user=user).role == "viewer"


def test_a_route_keeps_its_newer_address_and_no_key_goes_there_unseen(tab, me):
    url = f"{HOME}/settings/model/"
    routes.save(by=me, url="http://127.0.0.1:1", model="small")
    form = form_in(tab.get(url).text, "key", purpose="any")
    routes.save(by=me, url="http://127.0.0.1:2", model="small")
    assert tab.post(url, filled(form, key="for-the-first"), headers=HTMX).json()["code"] == "clash"
    tab.post(url, filled(form, model="large"))
    route = me.profile.routes.get()
    assert (route.url, route.model, route.has_key) == ("http://127.0.0.1:2", "large", False)


def test_the_admin_takes_an_expiry_in_the_profiles_zone(tab, me, remember):
    profiles.configure(by=me, time_zone="Pacific/Auckland")
    url = admin_page(remember("Freeze"))
    tab.post(url, filled(form_in(tab.get(url).text, "text"), expires_at="2040-06-03"))
    assert Memory.objects.get().expires_at == datetime(2040, 6, 3, 11, 59, 59, tzinfo=UTC)
    assert form_in(tab.get(url).text, "text")["expires_at"] == "2040-06-03"


def test_a_clash_on_a_page_keeps_what_was_typed_and_shows_the_other_text(page, me, remember):
    memory = remember("Deploy on Mondays")
    page.goto(f"{HOME}/memories/1/")
    page.get_by_role("button", name="Edit", exact=True).click()
    page.get_by_label("Text").fill("Deploy on Tuesdays")
    actions.edit(memory, by=me, text="Deploy on Fridays")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("Deploy on Fridays")
    expect(page.get_by_label("Text")).to_have_value("Deploy on Tuesdays")
    assert Memory.objects.get().text == "Deploy on Fridays"
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator(".lead")).to_have_text("Deploy on Tuesdays")


def test_a_switch_can_be_turned_off_and_on_again_without_a_reload(page, me):
    page.goto(f"{HOME}/settings/")
    for saves, wanted in enumerate((False, True), 1):
        page.get_by_label("Memory is on").set_checked(wanted)
        page.locator("#save-general").click()
        expect(page.locator(".toast")).to_have_count(saves)
        expect(page.locator(".htmx-settling, .htmx-added")).to_have_count(0)
        assert Profile.objects.get().enabled is wanted
