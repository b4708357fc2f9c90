import pytest

from tests.support.agent import Agent

QUESTION = "Why did we choose aiohttp for the crawler?"
DECISION = (
    "Which HTTP client should the crawler use, aiohttp or httpx?",
    "We choose aiohttp for the crawler: httpx stalled at 400 sockets.",
)


def say(agent, session, *exchanges, first=1, **fields):
    """Logs a turn for each pair of the user's words and the reply."""
    for number, (asked, answered) in enumerate(exchanges, first):
        messages = [{"role": "user", "text": asked}, {"role": "assistant", "text": answered}]
        assert agent.call("post", "/turns", session=session, turn=number, messages=messages, **fields)[
            "stored"
        ]


def quoted(agent, message=QUESTION, **fields):
    """What a conversation with nothing in its context gets."""
    answer = agent.recall(message, **{"session": "asking", "shown": []} | fields)
    assert all(excerpt["text"] in answer["text"] for excerpt in answer["excerpts"])
    return "\n".join(excerpt["text"] for excerpt in answer["excerpts"])


@pytest.fixture
def agent(client, me):
    return Agent(client, me, cwd="/projects/shop")


@pytest.fixture
def decided(agent):
    say(agent, "earlier", DECISION)
    assert "400 sockets" in quoted(agent)
