import pytest
from django.contrib.admin.models import LogEntry
from django.test import Client

from memories import jobs
from memories.models import Job
from memories.store import actions, erasing, persona
from refine.models import Candidate, ModelCall
from tests.refining.sheets import DRAFT, FAITHFUL, GUESSES, QUESTION

pytestmark = pytest.mark.django_db(transaction=True)
NOTE = "/p/default/persona/note/"


def signed_in(by):
    client = Client(headers={"HX-Request": "true"})
    client.force_login(by.user, backend="django.contrib.auth.backends.ModelBackend")
    return client


@pytest.fixture
def mine(me):
    return signed_in(me)


@pytest.fixture
def candidate(mine, chat_model):
    chat_model.says(FAITHFUL)
    mine.post(f"{NOTE}refine/", {"text": DRAFT})
    jobs.run(Job.objects.get().pk)
    return Candidate.objects.get()


def note(by):
    return by.profile.persona_files.get(name="note")


def test_a_save_that_names_no_version_cannot_overwrite_one(mine, me):
    persona.save("note", "Theirs", by=me)
    assert "someone saved a newer version" in mine.post(f"{NOTE}save/", {"text": "Mine"}).text
    assert note(me).text == "Theirs"


def test_a_viewer_can_neither_save_nor_refine_nor_restore(me, member, chat_model):
    revision = persona.save("note", "Ours", by=me).revisions.get()
    viewer = signed_in(member("viewer"))
    for path in ("save/", "refine/", f"history/{revision.pk}/restore/"):
        assert viewer.post(NOTE + path, {"text": "Mine"}).status_code == 403
    assert note(me).text == "Ours" and not Job.objects.exists()


def test_candidates_stay_with_their_member_and_profile(candidate, mine, member, other_profile):
    colleague = member("editor")
    colleague.user.is_staff = True
    colleague.user.save()
    theirs = signed_in(colleague)
    assert "16:00" in mine.get(NOTE).text
    assert "16:00" in mine.get(f"/admin/refine/candidate/{candidate.pk}/change/").text
    assert "16:00" in mine.get("/admin/refine/candidate/?q=deploy").text
    assert "16:00" not in theirs.get(NOTE).text + theirs.get("/admin/refine/candidate/").text
    assert "16:00" not in mine.get("/p/other/persona/").text + mine.get("/p/default/persona/rules/").text
    assert theirs.get(f"{NOTE}candidates/{candidate.pk}/text/").status_code == 404
    assert theirs.post(f"{NOTE}refine/", {"again": candidate.pk}).status_code == 404


def test_adopting_leaves_out_what_was_not_wanted_and_saves_nothing(candidate, mine, me):
    def adopted(**options):
        return mine.get(f"{NOTE}candidates/{candidate.pk}/text/", options).text

    lines = [FAITHFUL.splitlines().index(f"- {guess}") for guess in GUESSES]
    assert FAITHFUL in adopted(inference=lines)
    assert FAITHFUL.replace(f"- {GUESSES[0]}\n", "") in adopted(inference=lines[1])
    assert "Inferred" not in adopted() and QUESTION in adopted()
    assert (
        adopted(inference=lines, bare=1)
        .split("\n", 1)[1]
        .startswith(FAITHFUL.partition("\n\n## Inferred")[0] + "<")
    )
    assert note(me).text == ""


def test_a_new_request_takes_the_place_of_one_that_is_waiting(mine, chat_model):
    for draft in ("First", "Second"):
        mine.post(f"{NOTE}refine/", {"text": draft})
    assert Candidate.objects.get().draft == "Second"
    assert list(Job.objects.order_by("pk").values_list("state", flat=True)) == ["cancelled", "queued"]


def test_a_failed_version_keeps_the_earlier_one_and_its_own_number(candidate, mine, chat_model):
    chat_model.fails(401)
    for _ in range(2):
        mine.post(f"{NOTE}refine/", {"again": candidate.pk})
        jobs.run(Job.objects.latest("pk").pk)
    page = mine.get(NOTE).text
    assert "AUTH" in page and GUESSES[0] in page
    assert Candidate.objects.unwritten().get().variant == 2


def test_closing_clears_the_page_and_keeps_the_record(candidate, mine):
    mine.post(f"{NOTE}candidates/close/")
    assert "16:00" not in mine.get(NOTE).text
    assert Candidate.objects.get().text == FAITHFUL


def erase(text, by):
    erasing.erase(actions.forget(actions.remember(text, by=by).memory, by=by).memory, by=by)


@pytest.mark.parametrize("text", ["retry 3 times", "Announce each deploy"], ids=["draft", "reply"])
def test_erasing_a_memory_takes_the_candidates_that_hold_it(candidate, mine, me, other_profile, text):
    erase(text, other_profile)
    erase("Something else", me)
    assert "16:00" in mine.get(NOTE).text
    erase(text, me)
    assert not Candidate.objects.exists() and "16:00" not in mine.get(NOTE).text


def test_erasing_reaches_a_draft_that_failed_and_the_error_that_quotes_it(mine, me, chat_model):
    chat_model.fails(422, f"Cannot process: {DRAFT}")
    mine.post(f"{NOTE}refine/", {"text": DRAFT})
    jobs.run(Job.objects.get().pk)
    erase("never deploy after 16:00", me)
    assert "deploy" not in str([list(table.objects.values()) for table in (Candidate, Job, ModelCall)])


def test_a_candidate_deleted_in_the_admin_leaves_no_words_in_its_log(candidate, mine):
    mine.post(f"/admin/refine/candidate/{candidate.pk}/delete/", {"post": "yes"})
    assert "deploy" not in LogEntry.objects.get().object_repr


def test_markup_in_a_draft_or_a_reply_stays_text(mine, me, chat_model):
    markup = "</textarea><img src=x>"
    persona.save("note", markup, by=me)
    chat_model.says(f"{FAITHFUL}\n{markup}".replace("Retry", markup))
    mine.post(f"{NOTE}refine/", {"text": f"Never write {markup}"})
    jobs.run(Job.objects.get().pk)
    pk = Candidate.objects.get().pk
    for url in (NOTE, f"{NOTE}candidates/{pk}/text/", f"/admin/refine/candidate/{pk}/change/"):
        page = mine.get(url).text
        assert "&lt;img" in page and "<img src=x" not in page


def test_a_long_history_costs_no_more_queries_and_can_be_paged(mine, me, django_assert_max_num_queries):
    persona.save("note", "Version 0", by=me)
    with django_assert_max_num_queries(20) as few:
        mine.get(NOTE)
    few = len(few)
    for number in range(1, 25):
        persona.save("note", f"Version {number}", by=me)
    with django_assert_max_num_queries(few):
        mine.get(NOTE)
    assert mine.get(f"{NOTE}history/?page=3").text.count("Restore") == 5
