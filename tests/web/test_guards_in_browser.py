from playwright.sync_api import expect

from memories.models import Memory


def test_a_prohibition_becomes_a_guard_that_can_be_found_and_turned_off(page, remember):
    remember("Indent with tabs", paths=["*.py"])
    page.goto("/p/default/memories/")
    page.get_by_role("button", name="New memory").click()
    page.get_by_label("Text").fill("Never run reset_db.sh")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("as a guard for reset_db.sh")).to_be_visible()
    page.get_by_label("Triggers").select_option("guard")
    expect(page.locator(".memory .badge.warn")).to_have_text("Guard")
    expect(page.locator(".memory")).to_have_count(1)

    page.goto("/p/default/memories/2/")
    expect(page.get_by_text("Asks you before running")).to_be_visible()
    page.get_by_role("button", name="Edit", exact=True).click()
    page.get_by_label("Paths", exact=True).fill(r"C:\shop\db")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("repository's root")
    page.get_by_label("Paths", exact=True).fill("db\\")
    page.get_by_label("Guard:").uncheck()
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("Comes up with these files")).to_be_visible()
    memory = Memory.objects.get(number=2)
    assert (memory.paths, memory.commands, memory.guard) == (["db/"], ["reset_db.sh"], False)


def test_a_card_shows_the_guard_that_a_replacement_inherits(page, remember, propose):
    propose("Ask Priya first", replaces=remember("Ask first", paths=["payouts/"], guard=True))
    page.goto("/p/default/review/")
    expect(page.locator(".proposal dl")).to_have_text("Asks you before changing payouts/")
