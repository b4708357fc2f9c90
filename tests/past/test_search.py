import re

import pytest
from django.core.management import CommandError, call_command

from memories.models import Profile
from memories.search.embedding import runtime
from tests.past.conftest import DECISION, quoted, say
from tests.recall.conftest import encoder  # noqa: F401
from tests.support.agent import Agent
from tests.support.git import commit, git, needs_git

GALLERY = ("Make the gallery thumbnails square", "They are cropped to 96 pixels.")


def past(agent, query="", **arguments):
    return agent.tool("memory_search", query=query, where="past", **arguments)


def ids(text):
    return list(dict.fromkeys(re.findall(r"conversation:\d+:\d+-\d+|commit:\w+", text)))


@pytest.fixture
def worked(agent):
    say(agent, "march", DECISION, at="2026-03-04T12:00:00Z")
    say(agent, "april", GALLERY, at="2026-04-01T12:00:00Z")


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        call_command("search", *arguments)
        return capsys.readouterr().out

    return run


def test_the_tool_and_the_command_find_the_same(agent, worked, command):
    for query, dates, count in (
        ("crawler", {}, 1),
        ("", {}, 2),
        ("", {"since": "2026年4月"}, 1),
        ("", {"since": "2026-03-04", "until": "2026-03-04"}, 1),
        ("crawler", {"since": "2026-03-06"}, 0),
        ("zeppelin", {}, 0),
    ):
        told = past(agent, query, **dates)
        printed = command(query, "--where=past", *(f"--{name}={value}" for name, value in dates.items()))
        assert len(ids(told)) == count and set(ids(told)) == set(ids(printed))
        assert ("Nothing in past work matches" in told) == ("Nothing in past" in printed) == (not count)


def test_forms_are_forgiven_and_bad_dates_are_not(agent, worked, command):
    assert "400 sockets" in agent.tool("memory_search", q="crawler", where="Past", since=2026, until="")
    assert "400 sockets" in agent.tool("memory_search", until="2026/3/31")
    for arguments, words in (
        ({"since": "whenever"}, 'since: "whenever" is no date'),
        ({"since": "2026-04", "until": "2026-03"}, "is later than"),
        ({"since": "2026-04", "where": "memories"}, "go with where"),
        ({"open": "that one"}, "Give an id"),
    ):
        response = agent.send("post", "/tools/memory_search", arguments=arguments)
        assert response.status_code == 422 and words in response.json()["error"]["message"]
    with pytest.raises(CommandError, match=r"until: .* is no date"):
        command("--until", "2026-02-30")


def test_other_words_and_another_language_find_it(agent, worked, encoder, monkeypatch):  # noqa: F811
    say(agent, "zh", ("登录接口总是超时", "连接池太小，调到 50 就好了。"))
    assert "keywords alone" in past(agent, "sign-in hangs")
    monkeypatch.setattr(runtime, "encoder", encoder)
    for query, words in (
        ("shape of the preview images", "96 pixels"),
        ("爬虫用哪个网络库", "400 sockets"),
        ("login times out", "连接池"),
    ):
        assert words in past(agent, query, limit=1), query
    assert "nearest in meaning" in past(agent, "login times out")
    for query in ("zeppelin", "payroll tax in Norway", "今晚吃什么"):
        assert "Nothing in past work matches" in past(agent, query), query


def test_a_conversation_can_be_read_to_both_ends(agent, command):
    say(agent, "long", *((f"Rename widget{n}", f"Renamed item{n}. " + "Fine. " * 250) for n in range(40)))
    opened = past(agent, open=ids(past(agent, "item20"))[0])
    seen = re.findall(r"Renamed item(\d+)", opened)
    for label in ("Earlier", "Later"):
        text = opened
        while way := re.search(rf"{label} turns: open (\S+)", text):
            text = past(agent, open=way[1])
            assert len(text) < 13_000
            seen += re.findall(r"Renamed item(\d+)", text)
    assert sorted(map(int, seen)) == list(range(40))
    start = command("--open", ids(opened)[0].rpartition(":")[0])
    assert "item0." in start and "Later turns: --open" in start


def test_opening_keeps_to_the_member_workspace_and_provider(agent, worked, client, member):
    [name] = ids(past(agent, "crawler"))
    assert "400 sockets" in past(agent, open=name)
    for other in (
        agent.at(cwd="/projects/blog"),
        agent.at(provider="b"),
        Agent(client, member(), **agent.place),
    ):
        assert other.send("post", "/tools/memory_search", arguments={"open": name}).status_code == 404
        assert "400 sockets" not in past(other, "crawler")


def test_the_reply_says_what_keeps_past_work_out(agent, command):
    say(agent, "earlier", DECISION, provider="deepseek")
    assert "named no provider" in past(agent, "crawler")
    assert "another model provider" in past(agent.at(provider="other"), "crawler")
    text = past(agent.at(provider="deepseek"), "crawler")
    assert "400 sockets" in text and "provider" not in text
    Profile.objects.update(past_work=False)
    assert "switched off" in past(agent.at(provider="deepseek"), "crawler")
    assert "400 sockets" in command("crawler", "--where=past")
    assert (
        agent.at(cwd=None)
        .client.post(
            "/api/v1/past/search",
            {"signed": "crawler"},
            "application/json",
            headers={"Authorization": f"Bearer {agent.token}"},
        )
        .status_code
        == 403
    )


def test_recall_does_not_repeat_a_tool_until_compaction(agent, decided):
    assert "400 sockets" in past(agent.at(session="new", turn=2), "crawler")
    assert quoted(agent, session="new", turn=3) == ""
    assert quoted(agent, session="fork", parent="new") == ""
    assert "400 sockets" in quoted(agent, session="new", turn=4, from_turn=3)


@needs_git
def test_commits_are_found_and_opened(agent, command, tmp_path):
    git(tmp_path, "init")
    commit(tmp_path)
    git(tmp_path, "commit", "--allow-empty", "-m", "Pin urllib3\n\nVersion 2 breaks the proxy.\x1b[2J")
    [name] = ids(past(agent.at(cwd=str(tmp_path)), "urllib3"))
    assert "breaks the proxy" in past(agent.at(cwd=str(tmp_path)), open=name[:17])
    printed = command("urllib3", "--where=past", "--cwd", str(tmp_path))
    assert name in printed and "\x1b" not in printed
