"""An action keeps all that it was not asked to change, and an undo brings all of it back."""

from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from memories.errors import Conflict
from memories.models import Evidence, Memory
from memories.places import workspaces
from memories.store import actions, review, undoing
from memories.store.history import snapshot, writing
from memories.views.base import page_url
from memoryhub.transfer import exporting

LONG_AGO = datetime(2021, 3, 4, 12, tzinfo=UTC)


def save(text, by, **fields):
    return actions.remember(text, by=by, **fields).memory


def now(memory):
    return Memory.objects.get(pk=memory.pk)


@pytest.fixture
def model(me):
    return me.through("distill")


@pytest.fixture
def blog(me):
    return workspaces.create("blog", by=me)


def test_a_replacement_inherits_the_pin_and_priority(me, model, blog):
    old = save("Indent with tabs", me, workspace=blog, pinned=True, priority="high", cues=["format this"])
    new = review.accept(save("Indent with spaces", model, workspace=blog, replaces=old), by=me)
    assert (new.pinned, new.always_on, new.priority, new.cues) == (True, True, "high", ["format this"])
    undoing.undo([new.revision], by=me)
    assert (now(new).state, now(new).pinned, now(old).state) == ("pending", False, "active")


def test_the_reviewers_own_choice_beats_what_would_be_inherited(me, model):
    old = save("Indent with tabs", me, kind="global", priority="high")
    new = review.accept(save("Indent with spaces", model, replaces=old), by=me, priority="low")
    assert (new.kind, new.priority) == ("global", "low")


@pytest.mark.parametrize("kind", ["global", "general"])
def test_one_projects_exception_retires_no_wider_rule(me, model, blog, client, kind):
    rule = save("Indent with tabs", me, kind=kind)
    proposal = save("Indent with spaces", model, workspace=blog, replaces=rule)
    client.force_login(me.user)
    assert "An exception to #1, which stays in force" in client.get("/p/default/review/").text
    undoing.undo([review.accept(proposal, by=me).revision], by=me)
    assert now(rule).state == "active"
    review.accept(proposal, by=me, kind=kind)
    assert now(rule).state == "replaced"


def test_a_members_own_preference_retires_no_rule_of_the_team(me, model, member):
    member()
    rule = save("Answer in English", me, kind="global")
    review.accept(save("Answer in Chinese", model, kind="persona", replaces=rule), by=me)
    assert now(rule).state == "active"


def test_saving_the_text_of_a_waiting_replacement_accepts_it(agent, me, model):
    tabs = save("Indent Python with tabs", me)
    spaces = save("Indent Python with two spaces", model, replaces=tabs)
    assert "It replaces #1" in agent.recall("remember (everywhere): Indent Python with two spaces")["text"]
    assert agent.search("indent") == ["Indent Python with two spaces"]
    undoing.undo([now(spaces).revision], by=me)
    assert (now(spaces).state, now(spaces).target, now(spaces).source) == ("pending", tabs, "distill")
    assert agent.search("indent") == ["Indent Python with tabs"]


@pytest.mark.parametrize(
    ("old", "new", "question"),
    [
        (
            "The QQ bot listens on port 6185",
            "sorry, the bot listens on port 6200",
            "which port is the QQ bot on?",
        ),
        ("测试库的端口是 5432", "说错了，测试库的端口是 6543", "测试库的端口是多少？"),
    ],
)
def test_a_correction_names_the_older_memory_and_is_recalled_before_it(agent, old, new, question):
    agent.save(old, cues=[question], session="first of all")
    told = agent.recall(f"remember: {new}")["text"]
    assert "resembles memory #1" in told and old in told
    assert agent.recalled(question, session="later") == [new, old]


@pytest.mark.parametrize("state", ["rejected", "replaced", "disabled"])
def test_the_trash_gives_back_what_it_was_given(me, model, state):
    memory = save("Use npm", model)
    if state == "rejected":
        review.reject(memory, by=me)
    elif state == "disabled":
        actions.edit(review.accept(memory, by=me), by=me, state="disabled")
    else:
        review.accept(save("Use pnpm", model, replaces=review.accept(memory, by=me)), by=me)
    actions.forget(memory, by=me)
    assert actions.restore(memory, by=me).state == state
    assert actions.restore(memory, by=me).state == ("pending" if state == "rejected" else "active")


def test_a_proposal_in_the_trash_cannot_be_made_active_past_the_queue(agent, me, model):
    actions.forget(save("Use npm", model), by=me)
    assert agent.send("patch", "/memories/1", state="active", source="user").status_code == 409


@pytest.mark.parametrize("change", [{"text": "Deploy on Fridays only"}, {"kind": "global"}])
@pytest.mark.parametrize("rejected", [True, False])
def test_a_proposal_that_was_reworked_is_not_made_again(me, model, blog, change, rejected):
    proposal = actions.edit(save("Deploy on Fridays", model, workspace=blog), by=me, **change).memory
    if rejected:
        review.reject(proposal, by=me)
    again = actions.remember("Deploy on Fridays.", by=model, workspace=blog)
    assert (again.memory, again.outcome) == (proposal, "declined" if rejected else "exists")


def test_a_merge_keeps_the_most_of_both_and_its_undo_gives_it_back(me, blog):
    kept = save("Deploy with make ship", me, workspace=blog, expires_at=timezone.now() - timedelta(days=1))
    other = save("We deploy with make ship", me, workspace=blog, pinned=True, priority="high", sensitive=True)
    Evidence.objects.create(profile=me.profile, user=me.user, memory=other, quote="we deploy with make ship")
    before = snapshot(kept)
    with writing(me) as change:
        merged = actions.merge(other, into=kept, by=me)
    assert (merged.pinned, merged.priority, merged.expires_at, merged.sensitive) == (True, "high", None, True)
    assert kept.evidence.count() == 1
    undoing.undo([change.revision], by=me)
    assert (snapshot(now(kept)), kept.evidence.count(), other.evidence.count()) == (before, 0, 1)


def test_an_undo_cannot_make_a_duplicate(me):
    edited = actions.edit(save("Use npm", me), by=me, text="Use pnpm").memory
    save("Use npm", me)
    with pytest.raises(Conflict, match="already saved as #2"):
        undoing.undo([edited.revision], by=me)


def test_the_date_and_the_author_follow_the_text_alone(agent, me):
    memory = save("Staging is on port 6543", me, stated_at=LONG_AGO)
    agent.call("patch", "/memories/1", tags=["staging"], cues=["connect to staging"], priority="high")
    assert "#1 (2021-03-04)" in agent.tool("memory_read", number=1)
    assert now(memory).source == "user"
    rewritten = agent.call("patch", "/memories/1", text="Staging is on port 6544")
    assert rewritten["source"] == "agent" and "2021" not in agent.tool("memory_read", number=1)
    undoing.undo([now(memory).revision], by=me)
    assert (now(memory).source, now(memory).stated_at) == ("user", LONG_AGO)


def test_an_accepted_rewrite_is_still_the_agents(agent, me):
    save("Never force push", me, kind="global")
    agent.call("patch", "/memories/1", text="Never force push to main")
    assert review.accept(Memory.objects.get(number=2), by=me).source == "agent"


def test_saving_a_disabled_text_again_keeps_its_pin_and_priority(me, blog):
    actions.edit(save("Use pnpm", me, workspace=blog, pinned=True, priority="high"), by=me, state="disabled")
    again = save("Use pnpm", me, workspace=blog)
    assert (again.number, again.state, again.pinned, again.priority) == (1, "active", True, "high")


@pytest.mark.parametrize("path", ["/memories", "/turns", "/recall"])
def test_an_unknown_field_is_refused_by_name(agent, path):
    needed = {"/memories": {"text": "x"}, "/turns": {"turn": 1, "messages": []}, "/recall": {"message": "x"}}
    refused = agent.send("post", path, **needed[path], expires_at="2030-01-01")
    assert refused.status_code == 422 and "expires_at" in refused.json()["error"]["message"]
    assert not Memory.objects.exists()


def test_an_export_carries_merges_and_who_stated_what_when(me, other_profile, tmp_path):
    kept, merged = save("Deploy with make ship", me), save("To deploy, run make ship", me)
    merged.evidence.create(profile=me.profile, user=me.user, quote="just run make ship")
    actions.merge(merged, into=kept, by=me)
    actions.edit(kept, by=me.through("agent"), text="Deploy with make ship ENV=prod")
    actions.edit(kept, by=me, tags=["deploy"])
    (file := tmp_path / "all.json").write_text("".join(exporting.as_json(me)), encoding="utf-8")
    call_command("import", str(file), profile="other")
    copy, lender = other_profile.profile.memories.order_by("number")
    assert (copy.source, copy.stated_at) == ("agent", now(kept).stated_at)
    assert lender.merged_into == copy and copy.evidence.get().lent_by == lender


def test_keeping_a_projects_memory_retires_no_general_one(client, me, agent):
    general = save("Indent with tabs", me)
    agent.save("Indent with two tabs")
    client.force_login(me.user)
    answer = client.post(page_url(me, "merge-memory", 1, 2), follow=True)
    assert "applies in more places" in answer.text and now(general).state == "active"
