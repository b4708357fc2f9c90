"""Whatever a file holds, an import ends with a report, and what it stored can be exported."""

import json
import sqlite3
from contextlib import closing

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memories.models import Profile
from memories.models.actors import Actor
from memoryhub.transfer import discovery
from memoryhub.transfer.describing import describe
from memoryhub.transfer.exporters import EXPORTERS
from memoryhub.transfer.importing import import_all
from tests.transfer import stores
from tests.transfer.test_round_trip import lived_in  # noqa: F401

pytestmark = pytest.mark.slow

quickly = settings(max_examples=40, suppress_health_check=list(HealthCheck))
WORDS = [
    "",
    " ",
    "\0",
    "\ud800",
    "x" * 3000,
    "[",
    "project",
    "ephemeral",
    "0001-01-01T00:00+08:00",
    "/a",
    "C:\\",
]
ODD_VALUES = st.sampled_from(
    [None, True, 0, 1, -1, 2**31, 2**64, 1e999, [], {}, [None], ["\0"], {"text": 1}, *WORDS]
)
PIECES = [
    *(
        "\n",
        "\n\n",
        "\r",
        "- ",
        "1. ",
        "1、",
        "# ",
        "```",
        "> ",
        "    ",
        "\t",
        "---\n",
        "id: 1\n",
        ":",
        "<!--",
        "-->",
    ),
    *(
        '"',
        ",",
        ";",
        "'=",
        "word",
        "中文",
        "[全局]",
        "\x0c",
        "\u2028",
        "2027-02-30",
        "2027-01-01 25:00",
        "0000-1-1",
    ),
]


def survives(by, path):
    with transaction.atomic():
        by = Actor.of(by.user, Profile.objects.get(pk=by.profile.pk))
        "\n".join(describe(import_all(discovery.at_path(path), by=by))).encode()
        for exporter in EXPORTERS.values():
            "".join(exporter.pieces(by)).encode()
        assert not import_all(discovery.at_path(path), by=by).has_news
        transaction.set_rollback(True)


def slots(value):
    """Each place in a JSON value, as its container and its key."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [slot for key in keys for slot in [(value, key), *slots(value[key])]]


def spoiled(document, data):
    document = json.loads(json.dumps(document))
    for container, key in data.draw(st.lists(st.sampled_from(slots(document)), min_size=1, max_size=6)):
        container[key] = data.draw(ODD_VALUES)
    return document


@quickly
@given(st.data())
def test_a_spoiled_export(lived_in, other_profile, write, data):  # noqa: F811
    survives(other_profile, write("all.json", spoiled(json.loads(stores.exported(lived_in)), data)))


@quickly
@given(st.data())
def test_the_spoiled_json_of_other_programs(me, write, data):
    entry = {
        "id": "a",
        "content": "Words",
        "category": "ephemeral",
        "sessionId": "s",
        "createdAt": 1,
        "tags": ["a"],
    }
    item = {
        "id": "a",
        "memory": "Words",
        "user_id": "u",
        "metadata": {"tags": ["a"]},
        "created_at": "2027-01-01",
    }
    plugin = {
        "entries": [entry],
        "settings": {"maxBytes": 1, "judgeMode": "off"},
        "degraded": {"reason": "r"},
    }
    survives(
        me, write("other.json", spoiled(data.draw(st.sampled_from([plugin, {"results": [item]}])), data))
    )


@quickly
@given(st.data())
def test_a_spoiled_session_log(me, write, data):
    header = {"type": "session", "version": 4, "id": "s", "createdAt": stores.NOON, "cwd": "/projects/shop"}
    events = [
        header,
        *stores.turn(1, stores.said("Hi"), *stores.used_tool("bash", "ok"), stores.replied("Done")),
    ]
    survives(me, write("log.jsonl", "\n".join(map(json.dumps, spoiled(events, data)))))


@quickly
@given(st.data())
def test_a_spoiled_lite_store(me, tmp_path_factory, data):
    log = {"id": 1, "text": "Words"}
    path = stores.lite_store(tmp_path_factory.mktemp("a"), [{"content": "Words"}], workspace="/a", logs=[log])
    tables = {"entries": stores.LITE_ENTRY, "log_entries": stores.LITE_LOG, "meta": ["key", "value"]}
    columns = st.sampled_from([(table, column) for table in tables for column in tables[table]])
    values = st.sampled_from([None, -1, 2**62, 1e999, b"\xff", *(word for word in WORDS if word != "\ud800")])
    with closing(sqlite3.connect(path)) as database, database:
        for table, column in data.draw(st.lists(columns, min_size=1, max_size=8)):
            database.execute(f"UPDATE {table} SET {column} = ?", [data.draw(values)])
    survives(me, path)


@pytest.mark.parametrize(("name", "start"), [("a.md", ""), ("a.txt", ""), ("a.csv", "text,expires,tags\n")])
@quickly
@given(st.lists(st.sampled_from(PIECES), max_size=40))
def test_any_text(me, write, name, start, pieces):
    survives(me, write(name, start + "".join(pieces)))
