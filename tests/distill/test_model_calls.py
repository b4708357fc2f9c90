import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from memories import jobs
from memories.errors import Forbidden, Invalid
from memories.models import Job
from refine import distill, llm, routes, spending
from refine.errors import ModelError
from refine.models import ModelCall, Purpose
from tests.distill.conftest import configure
from tests.support.chat_model import ChatModel
from tests.support.hub import free_port


def ask(by, prompt="Hello", *, purpose=Purpose.REFINE, seconds=60, **options):
    return llm.ask("Be brief.", prompt, by=by, purpose=purpose, max_tokens=100, seconds=seconds, **options)


def failure(by, **options):
    with pytest.raises(ModelError) as caught:
        ask(by, **options)
    return caught.value


def test_a_call_has_thinking_off_no_temperature_and_no_secrets(me, chat_model):
    chat_model.says("<think>Hmm.</think>\nHi.", reasoning="long thoughts")
    reply = ask(me, "See postgres://app:madeup-hunter2@db.example.com/shop")
    [request] = chat_model.requests
    assert request.keys() == {"model", "messages", "max_tokens", "thinking"}
    assert request["thinking"] == {"type": "disabled"} and "hunter2" not in str(request)
    assert chat_model.headers[0]["Authorization"] == f"Bearer {chat_model.key}"
    assert (reply.text, reply.cut_off, reply.model) == ("Hi.", False, chat_model.name)
    assert spending.today(me.profile) == reply.tokens > 0


def test_options_that_a_provider_refuses_are_changed_or_left_out(me, chat_model):
    chat_model.fails(400, "Unknown parameter: 'thinking'.")
    chat_model.fails(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    chat_model.says("Hi.")
    assert ask(me).text == "Hi."
    assert chat_model.requests[-1].keys() == {"model", "messages", "max_completion_tokens"}


@pytest.mark.parametrize(
    ("status", "message", "code", "calls"),
    [
        (400, "Model Not Exist", "BAD_REQUEST", 1),
        (400, "This model's maximum context length is 8192 tokens", "TOO_LONG", 1),
        (401, f"Incorrect API key: {ChatModel.key}", "AUTH", 1),
        (402, "Insufficient Balance", "BALANCE", 1),
        (422, "Invalid parameters", "BAD_REQUEST", 1),
        (429, "Slow down", "RATE_LIMIT", 2),
        (429, "insufficient_quota", "BALANCE", 1),
        (500, "Oops", "UNAVAILABLE", 2),
        (503, "Overloaded", "UNAVAILABLE", 2),
    ],
)
def test_each_http_error_is_named_and_counts(me, chat_model, status, message, code, calls):
    chat_model.fails(status, message)
    error = failure(me)
    assert (error.code, len(chat_model.requests)) == (code, calls)
    assert str(status) in error.message
    assert ModelCall.objects.filter(error_code=code, tokens__gt=0).count() == calls
    assert chat_model.key not in error.message + str(list(ModelCall.objects.values()))


@pytest.mark.parametrize(
    ("text", "finish", "code"),
    [
        ("", "length", "EMPTY"),
        ("   ", "stop", "EMPTY"),
        ("<think>never closed", "length", "EMPTY"),
        ("Half", "content_filter", "FILTERED"),
        ("Half", "insufficient_system_resource", "UNAVAILABLE"),
    ],
)
def test_a_reply_that_is_no_answer_is_a_failure(me, chat_model, text, finish, code):
    chat_model.says(text, finish=finish, reasoning="private thoughts")
    assert failure(me).code == code
    assert "private thoughts" not in str(list(ModelCall.objects.values()))


def test_a_passing_failure_is_tried_again(me, chat_model):
    chat_model.fails(503).says("Hi.")
    assert ask(me).text == "Hi."


def test_a_web_page_in_place_of_an_api_is_named(me, chat_model):
    chat_model.sends("<html>Welcome</html>")
    assert failure(me).code == "BAD_REPLY"


def test_a_closed_port_is_named(me, chat_model, settings):
    settings.LLM_URL = f"http://127.0.0.1:{free_port()}/v1"
    assert failure(me).code == "UNREACHABLE"


def test_a_system_proxy_is_not_used_for_a_local_model(me, chat_model, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    chat_model.says("Hi.")
    assert ask(me).text == "Hi."


def test_the_deadline_ends_a_call_that_only_sends_blank_lines(me, chat_model):
    chat_model.says("Warm.").stalls()
    spent = ask(me).tokens
    assert failure(me, seconds=2).code == "TIMEOUT"
    assert chat_model.hung_up.wait(30)
    assert spending.today(me.profile) > spent + 100


@pytest.mark.django_db(transaction=True)
def test_cancelling_the_job_hangs_up(me, chat_model):
    chat_model.stalls()
    job = jobs.create(distill.run, by=me)
    Job.objects.update(state="running")

    def cancel():
        chat_model.asked.wait(60)
        jobs.cancel(job, by=me)
        connection.close()

    threading.Thread(target=cancel).start()
    with pytest.raises(jobs.Stopped):
        ask(me, job=job)
    assert chat_model.hung_up.wait(30)


@pytest.mark.django_db(transaction=True)
def test_callers_at_the_same_moment_cannot_pass_the_cap(me, chat_model):
    configure(me, daily_token_cap=350)
    chat_model.says("word " * 75, delay=0.3)
    together = threading.Barrier(8)

    def call():
        together.wait()
        try:
            ask(me)
        except ModelError as error:
            refused.append(error.code)
        connection.close()

    refused, threads = [], [threading.Thread(target=call) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(chat_model.requests), refused) == (3, ["CAP"] * 5)


def test_spending_is_counted_by_the_profiles_day_and_old_lines_are_pruned(me, chat_model):
    configure(me, time_zone="Asia/Shanghai")
    chat_model.says("Hi.")
    tokens = ask(me).tokens
    ModelCall.objects.update(created_at=spending.midnight(me.profile) - timedelta(seconds=1))
    assert [spent for _day, spent in spending.per_day(me.profile, days=3)] == [0, tokens, 0]
    assert spending.today(me.profile) == 0
    ModelCall.objects.update(created_at=timezone.now() - timedelta(days=500))
    ask(me)
    spending.prune()
    assert ModelCall.objects.count() == 1


def test_with_no_route_the_message_says_how_to_get_one(me):
    error = failure(me)
    assert error.code == "NO_MODEL" and "MEMORYHUB_LLM_URL" in error.message and "DSH" in error.message


def test_a_profiles_route_comes_first_and_each_purpose_may_name_its_model(me, other_profile, chat_model):
    with ChatModel().says("Own.") as own:
        chat_model.says("Shared.")
        routes.save(by=me, url=f"{own.url}/chat/completions/", model="small", key=" own-key\n")
        routes.save(by=me, purpose=Purpose.DISTILL, model="large")
        assert [ask(me).model, ask(me, purpose=Purpose.DISTILL).model] == ["small", "large"]
        assert [headers["Authorization"] for headers in own.headers] == ["Bearer own-key"] * 2
        assert ask(other_profile).text == "Shared."
        routes.save(by=me)
        assert ask(me).text == "Shared."


def test_a_stored_key_is_kept_for_its_url_and_goes_to_no_other(me, chat_model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-openai-key")
    routes.save(by=me, url="https://api.example.com", model="a", key="first-key")
    assert routes.save(by=me, url="https://api.example.com/", model="b").key == "first-key"
    routes.save(by=me, url=chat_model.url, model="b")
    chat_model.says("Hi.")
    ask(me)
    assert chat_model.headers[0]["Authorization"] == "Bearer none"


def test_only_a_superuser_may_name_a_url_and_only_an_owner_a_model(member):
    owner = member("owner")
    with pytest.raises(Forbidden, match="administrator"):
        routes.save(by=owner, url="https://api.example.com", model="a")
    with pytest.raises(Forbidden):
        routes.save(by=member("editor"), model="a")
    with pytest.raises(Forbidden):
        ask(member("viewer"))
    assert routes.save(by=owner, provider="deepseek", model="a")


@pytest.mark.parametrize(
    ("values", "field"),
    [
        ({"url": "api.example.com"}, "url"),
        ({"url": "https://me:key@api.example.com"}, "url"),
        ({"url": "https://api.example.com/?key=abc"}, "url"),
        ({"url": "https://api.example.com:99999"}, "url"),
        ({"url": "https://api.example.com", "key": "密钥"}, "key"),
        ({"url": "https://api.example.com", "provider": "deepseek"}, "provider"),
        ({"url": "https://api.example.com", "model": ""}, "model"),
    ],
)
def test_a_bad_route_is_refused_by_field(me, values, field):
    with pytest.raises(Invalid) as caught:
        routes.save(by=me, **{"model": "a"} | values)
    assert caught.value.field == field


def test_the_admin_edits_a_route_without_showing_or_losing_its_key(me, client):
    route = routes.save(by=me, url="https://api.example.com", model="a", key="first-key")
    client.force_login(me.user)
    page = f"/admin/refine/route/{route.pk}/change/"
    assert "api.example.com" in client.get(page).text and "first-key" not in client.get(page).text
    assert client.post(page, {"url": route.url, "model": "b"}).status_code == 302
    assert me.profile.routes.values_list("model", "key").get() == ("b", "first-key")
    client.post(page, {"url": "https://other.example.com", "model": "b"})
    assert me.profile.routes.get().key == ""
