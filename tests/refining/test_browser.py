import pytest
from playwright.sync_api import expect

from memories import jobs
from memories.models import Job
from memories.store import persona
from memories.text.sizes import estimate_tokens
from tests.refining.sheets import CARELESS, DRAFT, FAITHFUL, GUESSES, sheet
from tests.support.chat_model import ChatModel

PAGE = "/p/default/persona/"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def note(by):
    return by.profile.persona_files.get(name="note").text


def test_editing_shows_size_and_unsaved_changes_and_warns_on_leaving(page, me):
    page.goto(PAGE)
    editor, unsaved = page.locator("#text"), page.get_by_text("Unsaved changes")
    text = "\n回复一律用简体中文 🙂\nKeep {{cwd}} literal."
    editor.fill(text)
    expect(unsaved).to_be_visible()
    expect(page.locator("#size")).to_have_text(
        f"{len(text.encode())} of 32,768 bytes · about {estimate_tokens(text)} tokens"
    )
    press(page, "Save")
    expect(unsaved).to_be_hidden()
    assert note(me) == text

    editor.fill("Something else")
    warnings = []
    page.once("dialog", lambda dialog: (warnings.append(dialog.type), dialog.dismiss()))
    page.get_by_role("link", name="Rules").click()
    page.once("dialog", lambda dialog: (warnings.append(dialog.type), dialog.dismiss()))
    press(page, "Discard changes")
    assert warnings == ["beforeunload", "confirm"]
    expect(editor).to_have_value("Something else")
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Discard changes")
    expect(editor).to_have_value(text)
    page.reload()
    expect(editor).to_have_value(text)


def test_a_refused_save_names_the_line_and_keeps_the_text(page, me):
    page.goto(PAGE)
    text = "Be brief.\npostgres://shop:hunter2secret@db/shop"
    page.locator("#text").fill(text)
    page.locator("#text").press("Control+s")
    expect(page.get_by_role("alert")).to_contain_text("Line 2 looks like a credential")
    expect(page.locator("#text")).to_have_value(text)
    assert note(me) == ""


def test_a_conflict_shows_both_versions_and_loses_neither(page, me, member):
    page.goto(PAGE)
    page.locator("#text").fill("Indent with tabs")
    persona.save("note", "Indent with spaces", by=member("editor"))
    press(page, "Save")
    expect(page.get_by_label("Their version")).to_have_value("Indent with spaces")
    expect(page.locator("#text")).to_have_value("Indent with tabs")
    assert note(me) == "Indent with spaces"

    press(page, "Save")
    expect(page.locator("#history li")).to_have_count(2)
    assert note(me) == "Indent with tabs"
    page.locator("#history summary").first.click()
    expect(page.locator("#history del")).to_have_text("spaces")
    press(page, "Restore")
    expect(page.locator("#text")).to_have_value("Indent with spaces")


def test_a_viewer_sees_the_editor_disabled(page_for, me, member):
    persona.save("note", "Be brief.", by=me)
    page = page_for(member("viewer"))
    page.goto(PAGE)
    expect(page.locator("#text")).to_have_value("Be brief.")
    for control in (page.locator("#text"), *(page.get_by_role("button", name=n) for n in ("Save", "Refine"))):
        expect(control).to_be_disabled()


def answer(page, button, version):
    """Presses the button, and does the worker's job."""
    press(page, button)
    expect(page.get_by_role("progressbar")).to_be_visible()
    jobs.run(Job.objects.latest("pk").pk)
    expect(page.get_by_role("progressbar")).to_be_hidden()
    expect(page.get_by_role("button", pressed=True)).to_contain_text(f"Version {version}")


def test_rewordings_come_first_with_their_headings_and_their_changes_marked(page, me, chat_model):
    rules = ["Be brief.", "Decrypt the backups.", "Push to main.", "Don't:\n  - Skip hooks."]
    chat_model.says(sheet(rules[:3], rules[3:], GUESSES, overview="Rules for the repository."))
    page.goto(PAGE)
    page.locator("#text").fill("Be brief. Encrypt the backups.\n## Don't\n- push to main\n- skip hooks")
    answer(page, "Refine", 1)
    expect(page.locator("#tally")).to_contain_text("2 kept word for word, 2 reworded: read these.")
    expect(page.locator(".pairs tbody").first).to_contain_text("Don't: push to main")
    expect(page.locator("#reworded del")).to_have_text(["Don't: push", "Encrypt"])
    expect(page.locator("#reworded ins")).to_have_text(["Push", "Decrypt"])
    expect(page.locator("#kept tbody")).to_contain_text(["Be brief", "Don't: Skip hooks"])


def test_the_original_draft_stays_when_an_adopted_version_is_refined_again(page, me, chat_model):
    chat_model.says(FAITHFUL)
    page.goto(PAGE)
    editor = page.locator("#text")
    editor.fill(DRAFT)
    for _ in range(2):
        answer(page, "Refine", 1)
        press(page, "Adopt")
        expect(editor).to_have_value(FAITHFUL)
    expect(page.get_by_label("Your draft 2")).to_have_value(FAITHFUL)
    page.get_by_text("Your original draft").click()
    press(page, "Put it back in the editor")
    expect(editor).to_have_value(DRAFT)


def test_an_unticked_inference_stays_unticked(page, me, chat_model):
    chat_model.says(FAITHFUL)
    page.goto(PAGE)
    page.locator("#text").fill(DRAFT)
    answer(page, "Refine", 1)
    guess = page.get_by_label(GUESSES[0])
    guess.uncheck()
    answer(page, "Another version", 2)
    expect(guess).to_be_checked()
    press(page, "Version 1 · Balanced")
    expect(guess).not_to_be_checked()
    page.get_by_label("Compare with").select_option(label="Version 2 · Detailed")
    expect(page.locator("#comparison")).to_be_visible()
    press(page, "Adopt")
    expect(page.locator("#text")).to_have_value(FAITHFUL.replace(f"- {GUESSES[0]}\n", ""))


@pytest.fixture
def model():
    with ChatModel() as model:
        yield model


def test_from_draft_to_prompt_on_a_real_hub_while_a_distillation_runs(make_hub, model, new_page):
    hub = make_hub(env=model.env).start()
    model.stalls().says(CARELESS).says(FAITHFUL).fails(401).stalls()
    messages = [{"role": "user", "text": "We deploy with make ship."}]
    hub.call("POST", "/turns", session="first", cwd="/shop", turn=1, messages=messages)
    hub.python(
        "from memories.models import actors; from memories.store import profiles; from refine import distill;"
        "distill.start(actors.Actor.of(profiles.local_user(), Profile.objects.get()))"
    )
    assert model.asked.wait(90)

    page = new_page(base_url=hub.url)
    page.goto(hub.sign_in_link())
    page.goto(PAGE)
    editor, panel, tally = page.locator("#text"), page.locator("#refinement"), page.locator("#tally")
    press(page, "Refine")
    expect(panel).to_contain_text("REFINE_EMPTY_DRAFT")

    editor.fill(DRAFT)
    press(page, "Refine")
    expect(tally).to_contain_text("The negation “never” is lost.")
    expect(panel.locator(".flagged").first).to_contain_text("never deploy after 16:00")
    assert not model.hung_up.is_set()

    press(page, "Another version")
    expect(tally).to_contain_text("2 kept word for word, 0 reworded. 2 lines are the model's inferences.")
    expect(panel.get_by_role("button", pressed=True)).to_have_text("Version 2 · Detailed")
    expect(panel).to_contain_text(model.name)

    press(page, "Another version")
    expect(panel.get_by_role("alert")).to_contain_text("AUTH")
    expect(editor).to_have_value(DRAFT)
    model.asked.clear()
    press(page, "Another version")
    expect(panel.get_by_role("progressbar")).to_be_visible()
    assert model.asked.wait(90)
    press(page, "Cancel")
    expect(panel).to_contain_text("Cancelled. Your draft is unchanged.")
    assert model.hung_up.wait(60)

    page.once("dialog", lambda dialog: dialog.accept())
    page.reload()
    panel.get_by_label("Compare with").select_option(label="Version 1 · Balanced")
    expect(page.locator("#comparison del").first).to_contain_text("Avoid")
    panel.get_by_text("Your original draft").click()
    press(page, "Put it back in the editor")
    expect(editor).to_have_value(DRAFT)

    press(page, "Adopt without inferred and unspecified")
    expect(editor).to_have_value(FAITHFUL.partition("\n\n## Inferred")[0])
    editor.fill("Typed since")
    panel.get_by_label(GUESSES[0]).uncheck()
    questions = []
    page.once("dialog", lambda dialog: (questions.append(dialog.message), dialog.accept()))
    press(page, "Adopt")
    adopted = FAITHFUL.replace(f"- {GUESSES[0]}\n", "")
    expect(editor).to_have_value(adopted)
    assert questions == ["Replace the unsaved text in the editor?"]
    assert hub.run("persona") == ""

    press(page, "Save")
    expect(page.get_by_text("Unsaved changes")).to_be_hidden()
    assert adopted in hub.call("GET", "/section")["text"]
