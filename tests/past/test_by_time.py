from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from memories.db import deferred
from memories.models import Profile
from tests.past.conftest import DECISION, quoted, say
from tests.support.agent import Agent

ZONE = ZoneInfo("Pacific/Kiritimati")
EXPORTER = [
    ("Split the invoice exporter into a reader and a writer", "The reader is done."),
    ("Good, stop there", "Still to do: the writer, in ledger_out.py."),
]
GALLERY = ("Make the gallery thumbnails square", "They are cropped to 96 pixels.")
CRASH = ("跑不起来：ImportError: libGL.so.1", "装上 libgl1 就好了。")


@pytest.fixture(autouse=True)
def _zone(me):
    Profile.objects.update(time_zone=ZONE.key)


def day(ago, hour=12):
    return datetime.combine(datetime.now(ZONE) - timedelta(ago), time(hour), ZONE).astimezone(UTC).isoformat()


def last_week(weekday):
    return day(datetime.now(ZONE).weekday() + 7 - weekday)


@pytest.fixture
def worked(agent):
    say(agent, "older", GALLERY, at=day(3))
    say(agent, "latest", *EXPORTER, at=day(2))


@pytest.mark.parametrize("message", ["continue", "Where did we leave off?", "繼續", "我们上次做到哪了"])
def test_a_new_conversation_gets_the_end_of_the_last_one_once(agent, worked, message):
    answer = agent.recall(message, session="new", turn=1)
    assert "ledger_out.py" in answer["text"] and "thumbnails" not in answer["text"]
    assert agent.recall(message, session="new", turn=1, shown=[answer["id"]])["text"] == ""
    # The bridge asks again when an answer was lost, or the model was changed meanwhile.
    assert "ledger_out.py" in quoted(agent, message, session="new", turn=1)


def test_continue_gets_nothing_anywhere_else(agent, worked):
    assert quoted(agent, "continue the loop on error", session="a") == ""
    assert quoted(agent, "continue", session="a") == ""
    assert quoted(agent, "continue", session="b", turn=5) == ""
    assert quoted(agent, "continue", session="older") == ""
    assert quoted(agent, "continue", session="c", parent="older") == ""
    assert quoted(agent, "continue", session="d", subagent=True) == ""
    assert quoted(agent.at(cwd="/projects/blog"), "continue", session="e") == ""


def test_a_greeting_is_neither_the_opening_nor_the_last_work(agent, worked):
    say(agent, "greeted", ("hello", "Hello! What shall we do?"))
    assert "ledger_out.py" in quoted(agent, "where did we leave off?", session="greeted", turn=2)
    assert "ledger_out.py" in quoted(agent, "continue")


def test_yesterday_is_the_profiles_own(agent):
    say(agent, "before", DECISION, at=day(2, 23))
    say(agent, "yesterday", *EXPORTER, at=day(1, 0))
    say(agent, "today", GALLERY, at=day(0, 0))
    text = quoted(agent, "接着昨天的继续")
    assert "ledger_out.py" in text and "aiohttp" not in text and "thumbnails" not in text
    assert quoted(agent, "what did we do 9 days ago?") == ""


def test_a_subject_picks_among_the_conversations_of_a_time(agent):
    say(agent, "old", ("又有个报错：KeyError", "补上默认值就解决了。"), at=day(40))
    say(agent, "crash", CRASH, at=last_week(1))
    say(agent, "gallery", GALLERY, at=last_week(3))
    text = quoted(agent, "上周那个报错怎么解决的")
    assert "libgl1" in text and "KeyError" not in text and "thumbnails" not in text
    text = quoted(agent, "What did we do to the thumbnails last week?", turn=4)
    assert "96 pixels" in text and "libgl1" not in text
    text = quoted(agent, "what did we do last week?")
    assert text.index("libgl1") < text.index("96 pixels")
    assert "96 pixels" in quoted(agent, "Which picture size did we pick last week?", session="other words")
    assert quoted(agent, "How did we fix the kubernetes ingress last week?", turn=4) == ""
    assert quoted(agent, "Chart last week's orders") == ""


def test_a_subject_picks_the_conversation_to_go_on_with(agent, worked):
    text = quoted(agent, "Where did we leave off with the gallery?")
    assert "96 pixels" in text and "ledger_out.py" not in text


def test_long_conversations_keep_their_ends_within_the_room(agent):
    for name in "abcdef":
        turns = [(f"Step {n} " + "words " * 300, "Done. " * 900 + f"End of {name}{n}.") for n in range(4)]
        say(agent, name, *turns, at=day(1, ord(name) - 90))
    for session, message in enumerate(["continue", "what did we do yesterday?"]):
        text = agent.recall(message, session=str(session))["text"]
        assert "End of f3." in text and len(text) <= 6000


def test_the_trust_rules_hold(agent, client, member, worked):
    say(agent, "elsewhere", DECISION, provider="other")
    say(agent, "delegated", DECISION, subagent=True)
    say(Agent(client, member(), cwd="/projects/shop"), "theirs", DECISION)
    say(agent, "private", ("Off the record: aiohttp was a mistake", "Understood."))
    text = quoted(agent, "continue")
    assert "ledger_out.py" in text and "aiohttp" not in text
    assert "aiohttp" in quoted(agent, "continue", provider="other")
    Profile.objects.update(past_work=False)
    assert quoted(agent, "continue") == ""


def test_requests_without_a_session_are_no_conversation(agent, worked, monkeypatch):
    waiting = []
    monkeypatch.setattr(deferred, "_parked", {0: waiting})
    monkeypatch.setattr(
        deferred,
        "write_after_answering",
        lambda work, key, row: waiting.append(deferred._Waiting(work, key, row)),
    )
    assert "96 pixels" in agent.recall("Why did we make the gallery thumbnails square?")["text"]
    assert waiting
    for _ in range(2):
        assert "ledger_out.py" in agent.recall("continue")["text"]
