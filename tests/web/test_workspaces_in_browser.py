from playwright.sync_api import expect

from memories import workspaces
from memories.models import Workspace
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
