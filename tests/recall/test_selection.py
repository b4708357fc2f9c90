"""Which of the matches are injected, and how the trace accounts for the rest."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memories.models import Memory, Recall, Workspace
from memories.recall import feedback, intent, traces
from memories.store import actions
from tests.recall.conftest import choice_for

SERVICES = "atlas birch cedar delta ember fjord grove heron iris jade".split()  # noqa: SIM905


def save(me, text, **fields):
    return actions.remember(text, by=me, **{"kind": "general"} | fields).memory


def verdicts(me, message, **options):
    trace = choice_for(me, message, **options).trace
    assert len(traces.explain(trace)) >= len(trace["entries"])
    return {entry["number"]: entry["verdict"] for entry in trace["entries"]}


def test_one_topic_gets_three_places(agent, settle):
    for name in SERVICES:
        agent.save(f"Deploy the {name} service from its own pipeline")
    settle()
    assert len(agent.recalled("How do we deploy a service?")) == 3


@pytest.mark.parametrize(
    "message",
    [
        "How do we deploy a service from its pipeline? Also, where are the logs kept?",
        "服务怎么用流水线部署，另外日志保留多久",
    ],
)
def test_each_topic_gets_a_share_of_the_budget(agent, configure, settle, message):
    for name in SERVICES:
        agent.save(f"Deploy the {name} service from its own pipeline")
    agent.save("日志统一写到 /var/log/app，保留 30 天")
    configure(recall_memories=3, recall_gate="eager")
    settle()
    recalled = agent.recalled(message)
    assert sorted("日志" in text for text in recalled) == [False, False, True]


@pytest.mark.parametrize(
    "message",
    [
        "What port is staging on, how do we deploy, and where do the logs go?",
        "1. which port is staging on\n2. how to deploy\n3. where are the logs",
        "staging 端口是多少，怎么部署，日志在哪",
    ],
)
def test_a_list_of_short_questions_gets_an_answer_to_each(agent, settle, message):
    wanted = ["Staging is on port 6543", "Deploy with make ship", "Logs go to /var/log/shop"]
    for text in [*wanted, "Indent with tabs"]:
        agent.save(text)
    settle()
    assert sorted(agent.recalled(message)) == sorted(wanted)


def test_equal_texts_take_one_place_but_different_facts_do_not(agent, settle):
    agent.save("Deploy with make ship")
    agent.save("Deploy  with make ship.", kind="general")
    different = [
        "The gateway uses port 8010",
        "The gateway uses port 8020",
        "The gateway never uses port 8020",
    ]
    for text in different:
        agent.save(text)
    settle()
    assert len(agent.recalled("how do we deploy?")) == 1
    assert agent.recalled("how do we deploy?") == []
    assert sorted(agent.recalled("which port does the gateway use?")) == sorted(different)


def test_priority_age_and_being_done_order_equal_matches(agent, me):
    high = save(me, "Rotate the signing key in March", priority="high")
    newer, older = save(me, "Rotate the signing key in April"), save(me, "Rotate the signing key in June")
    done = save(me, "Rotate the signing key in July")
    actions.edit(done, by=me, state="done")
    Memory.objects.filter(pk=older.pk).update(stated_at=timezone.now() - timedelta(days=400))
    assert agent.search("rotate the signing key") == [high.text, newer.text, older.text, done.text]


def test_priority_does_not_override_relevance(agent, me, settle):
    exact = save(me, "Rotate the signing key with keytool", priority="low")
    save(me, "The office key is at reception", priority="high")
    settle()
    assert agent.recalled("how do I rotate the signing key?") == [exact.text]


def test_on_a_tie_the_project_memory_wins(agent):
    agent.save("Lint with ruff")
    agent.save("Lint with flake", kind="general")
    assert agent.search("lint")[0] == "Lint with ruff"


def test_a_match_too_long_for_the_budget_is_shortened_to_the_right_place(agent, configure, settle):
    steps = [f"Step {number}: check that dashboard {number} is green." for number in range(150)]
    steps[100] = "To fail over the ledger database, run promote-standby."
    number = agent.save("Ledger runbook. " + " ".join(steps))["number"]
    configure(recall_chars=500)
    settle()
    text = agent.recall("how do I fail over the ledger database?")["text"]
    assert len(text) <= 500
    assert "run promote-standby" in text
    assert f"#{number} was picked in part" in " ".join(traces.explain(Recall.objects.get().trace))


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(min_size=1, max_size=40), st.integers(1, 200), st.integers(400, 2500), st.booleans())
def test_budgets_hold_for_any_text(me, configure, padding, repeats, room, explicit):
    save(me, f"Zeppelin mooring {padding * repeats} zeppelin", title="t" * (repeats % 90))
    configure(recall_chars=room, explicit_recall_bytes=room + 700, recall_gate="eager")
    message = "list all memories about zeppelin" if explicit else "zeppelin mooring"
    text = choice_for(me, message).text
    assert text
    assert len(text.encode()) <= room + 700 if explicit else len(text) <= room


@pytest.mark.parametrize(
    "message", ["列出所有关于部署的记忆", "extract all memories about deployment", "把部署相關的記憶都列出來"]
)
def test_asking_for_all_memories_lifts_the_gate_and_widens_the_budget(agent, settle, message):
    about = [f"Deploy the {name} service from its own pipeline" for name in SERVICES] + [
        "部署前先通知值班的人"
    ]
    for text in [*about, "用户喜欢喝乌龙茶", "Indent with tabs"]:
        agent.save(text)
    settle()
    assert sorted(agent.recalled(message)) == sorted(about)


def test_explicit_recall_stops_at_forty(agent, me):
    for number in range(50):
        save(me, f"Shard {number} is rebuilt weekly")
    assert len(agent.recalled("list all my memories")) == 40


@pytest.mark.parametrize(
    ("message", "subject"),
    [
        ("Please show me all of the memories related to the billing job.", "the billing job"),
        ("list all Redis memories", "Redis"),
        ("What do you remember about kafka?", "kafka"),
        ("提取关于数据库的全部记忆", "数据库"),
        ("列出所有记忆", ""),
        ("关于发版你还记得什么", "发版"),
        ("find all memory leaks in the parser", None),
        ("get all memory for the process freed", None),
        ("顯示所有記憶體用量", None),
        ("list all files about deployment", None),
        ("Add an endpoint to list all memories", None),
        ("List all memories in a paged table", None),
        ("The page should show all memories about a topic", None),
        ("加一个接口，列出所有记忆", None),
        ("列出所有记忆的接口怎么写", None),
        ("你还记得关于发版的事吗", "发版"),
    ],
)
def test_explicit_recall_is_told_from_talk_of_computer_memory(message, subject):
    assert intent.explicit_subject(message) == subject


@pytest.mark.parametrize(
    "texts",
    [
        ("非工作时间可以重启生产服务器", "工作时间可以重启生产服务器"),
        ("Run the importer with caching on", "Run the importer with caching off"),
        ("生产环境的网关已启用限流", "生产环境的网关未启用限流"),
        ("Nightly exports go to bucket A", "Nightly exports go to bucket B"),
        ("Restart the queue worker after a deploy", "Restart the queue worker only after a deploy"),
    ],
)
def test_texts_that_differ_at_all_are_both_recalled(agent, settle, texts):
    for text in texts:
        agent.save(text)
    settle()
    assert sorted(agent.recalled(texts[1])) == sorted(texts)


def test_a_profile_can_inject_everything_within_the_budget_once(agent, notes, configure):
    configure(recall_mode="all", explicit_recall_memories=25)
    first = agent.recalled("which port is staging on?")
    assert (len(first), first[0]) == (25, "Staging is on port 6543")
    assert agent.recalled("which port is staging on?") == []


@pytest.mark.parametrize(
    ("name", "aliases", "message", "reached"),
    [
        ("atlas", [], "which port does Atlas use?", True),
        ("atlas", [], "在atlas里用哪个端口", True),
        ("青禾", [], "青禾用哪个端口", True),
        ("atlas", [], "which port does atlas-v2 use?", False),
        ("atlas", [], "which port does the gateway use?", False),
        ("api", [], "which port does the api gateway use?", False),
        ("项目", [], "这个项目的 gateway 用哪个端口", False),
        ("api", ["api"], "which port does the api gateway use?", True),
    ],
)
def test_naming_another_workspace_brings_its_memories(agent, name, aliases, message, reached):
    agent.at(session="other", cwd=f"/work/{name}").save("The gateway listens on port 8010")
    Workspace.objects.filter(name=name).update(aliases=aliases)
    assert bool(agent.recalled(message)) == reached


def test_a_name_that_two_workspaces_share_or_one_switched_off_does_not_count(agent):
    for folder in ("/a/atlas", "/b/atlas", "/c/birch"):
        agent.at(session=folder, cwd=folder).save("The gateway listens on port 8010")
    Workspace.objects.filter(name="birch").update(enabled=False)
    assert agent.recalled("which port does the gateway use in atlas and birch?") == []


def test_a_dismissed_memory_stays_away_from_like_messages_only(agent, me, member, settle):
    memory = save(me, "The webhook signature uses HMAC-SHA256")
    settle()
    assert agent.recalled("rename the webhook signature helper")
    feedback.dismiss(Recall.objects.get(), memory, by=me)
    assert verdicts(me, "please rename that webhook signature helper") == {memory.number: "dismissed"}
    assert verdicts(me, "is HMAC used for incoming webhook calls?") == {memory.number: "picked"}
    assert verdicts(member(), "rename the webhook signature helper") == {memory.number: "picked"}


def test_the_trace_says_why_each_memory_was_left_out(agent, me, member):
    def gateway(word, **fields):
        return save(me, f"The gateway port is set in {word}", **fields)

    picked, shown, disabled = gateway("zookeeper"), gateway("consul"), gateway("etcd")
    actions.edit(disabled, by=me, state="disabled")
    sensitive = actions.edit(gateway("vault"), by=me, sensitive=True).memory
    expired = gateway("nomad", expires_at=timezone.now() + timedelta(days=1))
    Memory.objects.filter(pk=expired.pk).update(expires_at=timezone.now())
    elsewhere = agent.save("The gateway port is set in puppet")["number"]
    private = save(member(), "My gateway port is set in my notes", kind="persona")
    unrelated = save(me, "用户喜欢喝乌龙茶")
    assert verdicts(me, "where is the gateway port set?", shown={shown.number}, about=range(1, 10)) == {
        picked.number: "picked",
        shown.number: "shown",
        disabled.number: "state",
        sensitive.number: "sensitive",
        expired.number: "expired",
        elsewhere: "scope",
        private.number: "missing",
        unrelated.number: "unrelated",
        9: "missing",
    }


def test_a_trace_is_bounded_and_holds_no_words(agent, me):
    for number in range(120):
        save(me, f"Zeppelin {number} is moored at the north mast")
    agent.recall("where is the zeppelin moored?")
    trace = json.dumps(Recall.objects.get().trace)
    assert len(trace) < 3000
    assert "zeppelin" not in trace.lower()
    assert "topic_full" in trace


def test_a_preview_writes_nothing(me, notes, django_assert_max_num_queries):
    with django_assert_max_num_queries(8) as captured:
        assert choice_for(me, "how do we deploy?").picks
    assert all(query["sql"].lstrip("(").startswith("SELECT") for query in captured)


@pytest.mark.parametrize(
    "pair",
    [("Pin numpy >= 2.0", "Pin numpy < 2.0"), ("Pin numpy instead of scipy", "Pin scipy instead of numpy")],
)
def test_opposite_facts_in_the_same_words_both_come_up(agent, settle, pair):
    for text in pair:
        agent.save(text)
    settle()
    assert sorted(agent.recalled("pin numpy")) == sorted(pair)
