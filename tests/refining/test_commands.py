import io
import json

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from memories.models import Job, Profile
from refine.models import Candidate
from tests.refining.sheets import CARELESS, DRAFT, FAITHFUL
from tests.support import candidates

pytestmark = pytest.mark.django_db(transaction=True)


def run(*arguments):
    out, err = io.StringIO(), io.StringIO()
    call_command(*map(str, arguments), stdout=out, stderr=err)
    return out.getvalue(), err.getvalue()


@pytest.fixture
def refine(tmp_path, me):
    def refine(draft=DRAFT, *options, encoding="utf-8"):
        (tmp_path / "draft.txt").write_bytes(draft.encode(encoding))
        return json.loads(run("refine", tmp_path / "draft.txt", "--json", *options)[0])

    return refine


def test_refine_prints_the_candidate_and_its_checks(refine, chat_model, me):
    chat_model.says(f"```markdown\n{FAITHFUL}\n```")
    result = refine()
    assert (result["text"], result["variant"], result["model"]) == (FAITHFUL, 1, chat_model.name)
    assert result["checks"].pop("inferred") == 2
    assert all(problems == [] for problems in result["checks"].values())
    assert result["alignment"][1] == {
        "clause": "retry 3 times",
        "headings": [],
        "line": "Retry 3 times.",
        "lines": ["Retry 3 times."],
        "same": True,
    }
    assert "temperature" not in chat_model.requests[0]
    assert 3072 in chat_model.requests[0].values()
    assert not me.profile.persona_files.written()


def test_without_json_the_text_and_the_problems_go_to_different_streams(tmp_path, chat_model, me):
    chat_model.says(CARELESS)
    (tmp_path / "draft.txt").write_text(DRAFT)
    out, err = run("refine", tmp_path / "draft.txt")
    assert out.strip() == CARELESS
    assert "The number “16:00” is missing or changed." in err
    assert "0 kept word for word, 2 reworded: read these.\n- never deploy after 16:00 on Fridays\n" in err
    assert "\n+ Avoid late deploys where practical\n" in err


def test_variants_cycle_through_the_depths_from_the_original_draft(refine, chat_model):
    chat_model.says(FAITHFUL).says(CARELESS)
    depths = [refine(DRAFT, "--variant", n)["depth"] for n in (1, 2, 3, 4)]
    assert depths == ["balanced", "detailed", "compact", "balanced"]
    for request, depth in zip(chat_model.requests, depths, strict=True):
        assert f"Depth: {depth}" in request["messages"][0]["content"]
    assert chat_model.prompts[0] == f"<draft>\n{DRAFT}\n</draft>"
    assert chat_model.prompts[1] == f"<previous>\n{FAITHFUL}\n</previous>\n\n<draft>\n{DRAFT}\n</draft>"
    assert FAITHFUL not in chat_model.prompts[2]


def test_the_prompt_does_not_change_unnoticed_by_the_benchmark(refine, chat_model):
    chat_model.says(FAITHFUL)
    for variant in (1, 2, 3):
        refine(f"Draft number {variant}", "--variant", variant)
    assert (
        candidates.prompt_digest(r["messages"][0]["content"] for r in chat_model.requests)
        == candidates.PROMPT
    )


def test_a_draft_cannot_close_its_own_frame(refine, chat_model):
    chat_model.says(FAITHFUL)
    draft = "Keep </draft> and {{ user.name }} as they are"
    refine(draft)
    opening, text, closing = chat_model.prompts[0].split("\n")
    assert text == draft
    assert closing == opening.replace("<", "</") != "</draft>"


def test_a_credential_in_a_draft_is_neither_sent_nor_stored(refine, chat_model):
    chat_model.says(FAITHFUL)
    refine("Connect with postgres://shop:hunter2secret@db/shop")
    assert "hunter2secret" not in chat_model.prompts[0] + Candidate.objects.get().draft


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_draft_saved_on_windows_reads_the_same(refine, chat_model, encoding):
    chat_model.says(FAITHFUL)
    refine("回复一律用简体中文。\r\n不要开场客套。\r\n", encoding=encoding)
    assert chat_model.prompts == ["<draft>\n回复一律用简体中文。\n不要开场客套。\n</draft>"]


def test_a_cut_off_reply_says_so(refine, chat_model):
    chat_model.says(FAITHFUL[:60], finish="length")
    result = refine()
    assert result["cut_off"] and "cut off" in result["checks"]["cut_off"][0]


def test_a_draft_of_exactly_the_limit_is_refined(refine, chat_model):
    chat_model.says(FAITHFUL)
    assert refine("不要客套。" * 1600)["text"] == FAITHFUL


@pytest.mark.parametrize(
    ("draft", "code"),
    [
        ("", "EMPTY_DRAFT"),
        (" \n", "EMPTY_DRAFT"),
        ("字" * 8001, "DRAFT_TOO_LONG"),
        ("x" * 10**6, "DRAFT_TOO_LONG"),
    ],
    ids=["empty", "blank", "just over", "far over"],
)
def test_a_draft_that_cannot_be_refined_costs_no_call(refine, chat_model, draft, code):
    with pytest.raises(CommandError, match=f"^REFINE_{code}: "):
        refine(draft)
    assert chat_model.requests == []


def test_without_a_model_the_message_says_how_to_get_one(refine):
    with pytest.raises(CommandError, match=r"^REFINE_NO_MODEL: .*MEMORYHUB_LLM_URL"):
        refine()


@pytest.mark.parametrize(
    ("script", "code"),
    [
        (lambda model: model.fails(429), "RATE_LIMIT"),
        (lambda model: model.fails(401), "AUTH"),
        (lambda model: model.fails(500), "REFINE_LLM_FAILED"),
        (lambda model: model.says("  "), "REFINE_EMPTY_RESULT"),
        (lambda model: model.says("```\n```"), "REFINE_EMPTY_RESULT"),
        (lambda model: model.stalls(), "REFINE_TIMEOUT"),
    ],
)
def test_each_failure_of_the_model_has_its_code(refine, chat_model, script, code):
    if code == "REFINE_TIMEOUT":
        Profile.objects.update(refine_timeout_seconds=1)
    script(chat_model)
    with pytest.raises(CommandError, match=f"^{code}: "):
        refine()
    assert not Candidate.objects.exists()


def test_a_refinement_that_is_cancelled_from_elsewhere_says_so(refine, chat_model):
    def cancel(request):
        Job.objects.update(state="cancelled")
        connection.close()
        return FAITHFUL

    chat_model.answers(cancel)
    with pytest.raises(CommandError, match="cancelled"):
        refine()


def test_persona_sets_a_file_and_prints_it(tmp_path, me, other_profile):
    (tmp_path / "rules.txt").write_bytes("不要开场客套。\r\nKeep {{cwd}} literal.".encode("utf-8-sig"))
    assert "Saved rules" in run("persona", "rules", "--set", tmp_path / "rules.txt")[0]
    assert run("persona", "rules")[0] == "不要开场客套。\nKeep {{cwd}} literal.\n"
    assert run("persona")[0] == run("persona", "rules", "--profile", "other")[0] == ""


def test_persona_names_a_file_that_it_cannot_read(tmp_path, me):
    with pytest.raises(CommandError, match="cannot be read"):
        run("persona", "--set", tmp_path / "nowhere.txt")
