"""Distillation in real processes: a hub, its django-q2 worker, and commands beside them."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.distill.conftest import fact
from tests.support.chat_model import ChatModel
from tests.support.hub import browser, wait_for

ME = "from memories.models.actors import Actor; me = Actor.of(User.objects.get(), Profile.objects.get())"
START = f"{ME}; from refine import distill; distill.start(me)"


@pytest.fixture
def model():
    with ChatModel() as model:
        yield model


def turn(number, text="We deploy on Tuesdays", session="s"):
    return {
        "session": session,
        "cwd": "/projects/shop",
        "turn": number,
        "messages": [{"role": "user", "text": text}],
    }


def test_a_killed_workers_run_is_finished_later_with_no_duplicate(make_hub, model):
    hub = make_hub(env=model.env).start()
    for number in range(40):
        hub.call("post", "/turns", **turn(number, f"Fact {number} holds"))
    facts = fact("Fact 0 holds"), fact("Fact 39 holds")
    model.proposes(*facts).stalls().proposes(*facts)
    hub.python(START)
    wait_for(lambda: len(model.requests) == 2)
    hub.kill()
    # Stands in for the half minute that the lease would take to run out.
    hub.python("Job.objects.update(lease_until='2020-01-01T00:00Z')")
    hub.start()
    status = wait_for(lambda: (now := hub.call("get", "/status"))["undistilled"] == 0 and now, 150)
    assert status["pending"] == 2 and len(model.requests) == 3
    assert hub.python("print([Job.objects.get().result[n] for n in ('turns', 'proposed')])") == "[40, 2]"


def test_capture_goes_on_during_a_model_call(make_hub, model):
    hub = make_hub(env=model.env).start()
    hub.call("post", "/turns", **turn(0))
    model.stalls()
    hub.python(START)
    assert model.asked.wait(90)
    url, headers = f"{hub.url}/api/v1/turns", {"Authorization": f"Bearer {hub.token()}"}

    def client(name):
        with browser() as http:
            return {
                http.post(url, json=turn(n, session=name), headers=headers).status_code for n in range(100)
            }

    with ThreadPoolExecutor(8) as pool:
        statuses = pool.map(client, "abcdefgh")
        if not hub.database_url:
            hub.run("backup")
        assert set().union(*statuses) == {200}
    assert hub.call("get", "/status")["undistilled"] == 801 and not model.hung_up.is_set()


def test_garbage_cannot_spend_past_the_cap_across_processes_and_restarts(make_hub, model):
    hub = make_hub(env=model.env)
    model.says("garbage " * 200)
    hub.python(
        f"{ME}; from memories.places import conversations, place; from memories.capture import turn_log;"
        "Profile.objects.update(daily_token_cap=50_000);"
        "said = [{'role': 'user', 'text': 'Some words. ' * 40}];"
        "context = conversations.find(place.Place('s'), by=me);"
        "turn_log.record_many(context, [turn_log.Exchange(n, said) for n in range(5000)])"
    )
    hub.start().python(START)
    assert model.asked.wait(90)
    assert "BAD_REPLY" in (first := hub.refusal("distill")) or "CAP" in first
    hub.restart()
    assert any("CAP" in hub.refusal("distill") for _ in range(5))
    calls, spent = map(
        int, hub.python("print(ModelCall.objects.count(), ModelCall.objects.tokens())").split()
    )
    assert calls == len(model.requests) and 40_000 < spent <= 50_000
    assert hub.call("get", "/status")["undistilled"] == 5000
    assert model.key not in hub.logs()
