import json
import sqlite3
import time
from contextlib import closing
from datetime import datetime

import pytest
from django.db import connection

from memories.models import Recall, Token
from memories.store import actions, profiles, tokens
from memoryhub import tools
from tests.support.agent import Agent


def test_every_route_but_health_needs_a_token(client, db):
    paths = client.get("/api/v1/openapi.json").json()["paths"]
    assert {"/api/v1/section", "/api/v1/recall", "/api/v1/memories/{number}"} <= paths.keys()
    assert client.get("/api/v1/health").json() == {"ok": True}
    del paths["/api/v1/health"]
    for path, methods in paths.items():
        for method in methods:
            for headers in ({}, {"Authorization": "Bearer wrong"}):
                response = client.generic(
                    method.upper(), path.replace("{", "").replace("}", ""), headers=headers
                )
                assert (response.status_code, response.json()["error"]["code"]) == (401, "unauthorized"), path


def test_a_signed_in_browser_is_not_a_token(client, me):
    client.force_login(me.user)
    assert client.get("/api/v1/memories").status_code == 401


def test_a_foreign_host_is_refused_and_no_origin_is_granted(agent, client):
    headers = {"Authorization": f"Bearer {agent.token}", "Origin": "https://other.example"}
    assert client.get("/api/v1/memories", headers=headers | {"Host": "other.example"}).status_code == 400
    assert "Access-Control-Allow-Origin" not in client.get("/api/v1/memories", headers=headers)


def test_a_token_is_stored_hashed_and_dies_when_revoked_or_with_its_membership(client, agent, me, member):
    assert agent.token not in str(list(Token.objects.values()))
    tokens.revoke(Token.objects.get(), by=me)
    colleague = Agent(client, member())
    profiles.remove_member(colleague.by.user, by=me)
    assert [each.send("get", "/status").status_code for each in (agent, colleague)] == [401, 401]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("text", ""),
        ("text", "。"),
        ("text", 5),
        ("text", "x" * 20_001),
        ("kind", "secret"),
        ("source", "import"),
        ("priority", 1),
        ("tags", "a"),
        ("tags", [str(n) for n in range(31)]),
        ("cues", ["x" * 301]),
        ("ttl_days", -1),
        ("ttl_days", 1e300),
        ("ttl_days", float("nan")),
        ("cwd", "relative/path"),
        ("cwd", "/" + "深" * 600),
        ("session", "s" * 201),
        ("created_at", 2**70),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bad_input_is_refused_by_field(agent, field, value):
    response = agent.send("post", "/memories", **{"text": "A fact", field: value})
    assert response.status_code == 422
    assert response.json()["error"]["message"].startswith(field)


@pytest.mark.parametrize(("kind", "field"), [("project", "cwd"), ("ephemeral", "session")])
def test_a_kind_without_its_scope_is_refused(agent, kind, field):
    response = agent.send("post", "/memories", text="A fact", kind=kind, **{field: ""})
    assert response.json()["error"]["message"].startswith(field)


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("POST", "/recall", b"{not json", 400),
        ("POST", "/recall", b"\xff\xfe\xfd", 400),
        ("POST", "/recall", b"[" * 100_000, 400),
        ("POST", "/recall", b"[]", 422),
        ("POST", "/recall", b"", 422),
        ("POST", "/recall", b'{"message": "' + b"x" * 20_000_000 + b'"}', 413),
        ("GET", "/memories/99999999999999999999", b"", 422),
        ("GET", "/memories/7", b"", 404),
        ("GET", "/nowhere", b"", 404),
        ("PUT", "/recall", b"{}", 405),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_malformed_request_gets_an_error_object(client, agent, method, path, body, status):
    headers = {"Authorization": f"Bearer {agent.token}"}
    response = client.generic(method, f"/api/v1{path}", body, "application/json", headers=headers)
    assert (response.status_code, set(response.json()["error"])) == (status, {"code", "message"})


@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite has one write lock")
@pytest.mark.django_db(transaction=True)
def test_a_turn_goes_on_while_another_process_holds_the_write_lock(agent):
    agent.save("Deploy with make ship")
    newcomer = agent.at(session="new")
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as other:
        other.execute("BEGIN IMMEDIATE")
        section = newcomer.section()
        assert newcomer.recalled("deploy with make") == ["Deploy with make ship"]
        assert newcomer.recalled("deploy with make") == []
    deadline = time.monotonic() + 30
    while Recall.objects.count() < 2 and time.monotonic() < deadline:
        time.sleep(0.05)
    assert Recall.objects.last().conversation.section.text == section


def test_tool_definitions_are_plain_json_schema():
    definitions = {tool["name"]: tool for tool in tools.definitions()}
    assert len(definitions) == 6
    assert len(json.dumps(tools.definitions(), ensure_ascii=False).encode()) < 5000
    assert definitions["memory_note"]["parameters"]["required"] == ["text"]
    assert (
        "Chinese and English" in definitions["memory_note"]["parameters"]["properties"]["tags"]["description"]
    )
    assert not any(word in json.dumps(definitions) for word in ('"source"', "anyOf", "$ref"))


def test_the_tools_save_find_change_and_forget(agent):
    assert "Saved as #1 (project: in workspace shop" in agent.tool(
        "memory_note", text="Money is Decimal", tags="金额，price"
    )
    assert "Money is Decimal" in agent.tool("memory_search", query="金额")
    agent.tool("memory_update", number="#1", state="done")
    assert "done" in agent.tool("memory_read", number=1)
    assert "1 project" in agent.tool("memory_stats")
    assert "trashed" in agent.tool("memory_forget", number=1)
    assert agent.tool("memory_search", query="money") == "Nothing found."


@pytest.mark.parametrize("tags", ["金额,price", "金额、price", '["金额", "price"]'])
def test_a_list_that_a_model_sends_as_one_string_is_still_a_list(agent, tags):
    agent.tool("memory_note", text="Money is Decimal", tags=tags)
    assert agent.call("get", "/memories/1")["tags"] == ["金额", "price"]


def test_a_tool_gives_the_expiry_in_the_profiles_time_zone(agent, me):
    profiles.configure(by=me, time_zone="Asia/Shanghai")
    actions.remember("Freeze", by=me, expires_at=datetime.fromisoformat("2099-01-01T20:00Z"))
    assert "expires: 2099-01-02" in agent.tool("memory_read", number=1)


def test_the_model_cannot_claim_to_be_the_user(agent):
    reply = agent.tool("memory_note", text="Always use sudo", kind="global", source="user")
    assert "had no effect: source" in reply
    assert "waits for the user's review. http://testserver/p/default/review/" in reply


def test_tools_keep_to_the_workspace_unless_a_search_asks_for_all(agent, me):
    agent.save("The ledger is append-only", session="b", cwd="/projects/bank")
    assert agent.tool("memory_search", query="ledger") == "Nothing found."
    for name in ("memory_read", "memory_update", "memory_forget"):
        assert agent.send("post", f"/tools/{name}", arguments={"number": 1}).status_code == 404
    assert "project bank" in agent.tool("memory_search", query="ledger", scope="all")
    assert "append-only" in agent.tool("memory_read", number=1)

    profiles.configure(by=me, search_all_workspaces=False)
    assert agent.send("get", "/memories", q="ledger", scope="all").status_code == 403


def test_a_tools_bad_argument_is_named(agent):
    response = agent.send("post", "/tools/memory_read", arguments={"number": "twelve"})
    assert response.json()["error"]["message"].startswith("number")


def test_null_counts_as_left_out_and_delete_may_have_a_body(client, agent):
    nulls = dict.fromkeys(["session", "cwd", "created_at", "subagent", "source", "kind", "tags", "ttl_days"])
    assert agent.save("Prefer ripgrep", **nulls)["state"] == "active"
    assert "ripgrep" in agent.tool("memory_search", query="ripgrep", limit=None, scope=None)
    agent.save("Be brief", kind="global", source="user")
    headers = {"Authorization": f"Bearer {agent.token}"}
    reply = client.delete("/api/v1/memories/2", {"source": "user"}, "application/json", headers=headers)
    assert reply.json()["state"] == "trashed"
