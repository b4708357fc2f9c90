from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from refine import automatic, routes
from refine.errors import ModelError
from refine.llm import chat
from refine.models import ModelCall, Purpose
from tests.support.agent import Agent
from tests.support.hub import wait_for

pytestmark = pytest.mark.django_db(transaction=True)


def poll(agent, **fields):
    return agent.call("post", "/relay/poll", **{"provider": "deepseek", "model": "flash"} | fields)


def take(agent, **fields):
    return wait_for(lambda: poll(agent, **fields)["call"])


def answer(agent, call, **fields):
    return agent.call("post", f"/relay/calls/{call['id']}", **{"finish": "stop"} | fields)["ok"]


@pytest.fixture
def ask(me, agent):
    """Starts a call in the background, with the member's bridge online."""

    def call(seconds, prompt):
        try:
            return chat.ask(
                "Be brief.", prompt, by=me, purpose=Purpose.REFINE, max_tokens=99, seconds=seconds
            )
        except ModelError as error:
            return error
        finally:
            connection.close()

    poll(agent)
    with ThreadPoolExecutor(1) as pool:
        yield lambda seconds=60, prompt="My words": pool.submit(call, seconds, prompt)


def test_dshs_default_model_is_borrowed_and_no_text_stays_behind(ask, agent):
    asking = ask()
    call = take(agent)
    assert (call["provider"], call["model"], call["prompt"]) == ("deepseek", "flash", "My words")
    assert poll(agent)["call"] is None
    assert answer(agent, call, text="Its words", input_tokens=30, output_tokens=12)
    assert (asking.result().text, asking.result().tokens) == ("Its words", 42)
    assert "words" not in str(list(ModelCall.objects.values()))


def test_a_call_goes_only_to_its_requesters_own_bridge(ask, agent, client, member, other_profile):
    others = [Agent(client, member()), Agent(client, other_profile)]
    asking = ask()
    wait_for(ModelCall.objects.filter(state="waiting").exists)
    assert [poll(other)["call"] for other in others] == [None, None]
    call = take(agent)
    assert not any(answer(other, call, text="Forged") for other in others)
    answer(agent, call, text="Mine")
    assert asking.result().text == "Mine"


def test_a_named_provider_is_asked_of_a_bridge_that_has_it(ask, agent, me):
    routes.save(by=me, purpose=Purpose.REFINE, provider="local", model="qwen")
    asking = ask()
    wait_for(ModelCall.objects.filter(state="waiting").exists)
    assert poll(agent, providers=["deepseek"])["call"] is None
    answer(agent, take(agent, providers=["deepseek", "local"]), text="Hal", finish="length")
    assert (asking.result().model, asking.result().cut_off) == ("qwen", True)


@pytest.mark.parametrize(
    ("error", "code"),
    [
        ({"code": "AUTH"}, "AUTH"),
        ({"code": "X", "status": 402}, "BALANCE"),
        ({"code": "SHUTDOWN"}, "UNREACHABLE"),
    ],
)
def test_dshs_failures_are_named(ask, agent, error, code):
    asking = ask()
    answer(agent, take(agent), finish="error", error=error)
    assert asking.result().code == code


def test_a_prompt_that_dshs_local_model_shortened_is_a_failure(ask, agent):
    asking = ask(prompt="My words. " * 3000)
    answer(agent, take(agent), text="Its words", input_tokens=2050)
    assert asking.result().code == "TOO_LONG"


def test_a_call_past_its_deadline_is_called_off_and_its_answer_ignored(ask, agent):
    asking = ask(seconds=3)
    call = take(agent)
    assert asking.result().code == "TIMEOUT"
    assert poll(agent, running=[call["id"]])["cancel"] == [call["id"]]
    assert not answer(agent, call, text="Late")


def test_a_dsh_that_has_gone_is_noticed_before_the_deadline(ask, agent):
    asking = ask()
    take(agent)
    ModelCall.objects.update(heard_at=timezone.now() - timedelta(minutes=1))
    assert asking.result().code == "UNREACHABLE"


def test_a_killed_workers_question_is_wiped(me):
    overdue = timezone.now() - timedelta(hours=1)
    me.profile.model_calls.create(
        user=me.user, state="waiting", deadline=overdue, mail={"prompt": "x"}, tokens=9
    )
    automatic.tick()
    assert ModelCall.objects.values_list("state", "mail", "tokens").get() == ("failed", None, 9)


def test_an_idle_poll_writes_nothing(agent):
    poll(agent)
    with CaptureQueriesContext(connection) as queries:
        assert poll(agent)["call"] is None
    assert len(queries) <= 3 and all(query["sql"].startswith("SELECT") for query in queries)
