from playwright.sync_api import expect

from memories.models import Workspace
from memories.places import workspaces
from memories.views.base import page_url


def test_an_offered_merge_can_be_made_or_declined(agent, me, page):
    for folder in ("/work/shop", "/work/bank"):
        for host in ("example.com", "example.org"):
            agent.save(
                "Deploy with make", session="", cwd=folder, git_root=folder, git_remote=host + f":{folder}"
            )
    workspaces.edit(Workspace.objects.filter(name="shop").first(), by=me, enabled=False)
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(page_url(me, "workspaces"))
    offers = page.locator("#offers li")
    expect(offers).to_have_count(2)

    offers.filter(has_text="bank").get_by_role("button", name="Keep apart").click()
    expect(offers).to_have_count(1)
    expect(offers).to_contain_text("it is off after the merge")
    offers.get_by_role("button", name="Merge them").click()
    expect(page.get_by_text("Memory is off in shop until you switch it on.")).to_be_visible()
    expect(offers).to_have_count(0)
    assert [workspace.name for workspace in Workspace.objects.all()] == ["bank", "bank", "shop"]


def test_a_form_that_was_opened_earlier_undoes_nothing(me, page):
    def save(tab, name):
        tab.get_by_label("Name", exact=True).fill(name)
        tab.get_by_role("button", name="Save").click()

    def stored():
        return Workspace.objects.values_list("name", "aliases", "enabled").get()

    shop = workspaces.edit(workspaces.create("shop", by=me), by=me, aliases=["store", "商店"])
    second, third = page.context.new_page(), page.context.new_page()
    for tab in (page, second, third):
        tab.goto(page_url(me, "workspace", shop.pk))
    page.get_by_label("Memory is on in this workspace").uncheck()
    page.get_by_label("Aliases").fill("store\ntill")
    save(page, "shop")
    expect(page.get_by_text("Saved.")).to_be_visible()
    save(second, "market")
    expect(second.get_by_text("Saved.")).to_be_visible()
    assert stored() == ("market", ["store", "till"], False)

    save(third, "bazaar")
    expect(third.get_by_text("it was changed to “market”")).to_be_visible()
    assert stored()[0] == "market"
    third.get_by_role("button", name="Save").click()
    expect(third.get_by_role("heading", level=1)).to_contain_text("bazaar")
    assert stored() == ("bazaar", ["store", "till"], False)
