"""A JSON file is read a window at a time."""

import json
import tracemalloc

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memories.errors import Invalid
from memories.store.history import BATCH
from memoryhub.transfer import discovery
from memoryhub.transfer.importing import import_all
from memoryhub.transfer.readers import document
from memoryhub.transfer.records import Streamed
from tests.transfer.stores import texts

pytestmark = pytest.mark.slow

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text('a中😀"\\\n\ud83d'),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text("ab"), inner, max_size=3),
    max_leaves=8,
)
DOCUMENTS = st.dictionaries(
    st.sampled_from(["memories", "turns", "other"]), VALUES | st.lists(VALUES, max_size=4)
)
FILES = st.builds(json.dumps, DOCUMENTS, indent=st.sampled_from([None, 1]))
quickly = settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])


def whole(path):
    return {name: list(v) if isinstance(v, Streamed) else v for name, v in document.read(path).items()}


@quickly
@given(FILES, st.integers(1, 40))
def test_the_window_s_size_changes_nothing(write, monkeypatch, text, chars):
    monkeypatch.setattr(document, "WINDOW_CHARS", chars)
    assert whole(write("a.json", text)) == json.loads(text)


@quickly
@given(FILES, st.integers(1, 40), st.data())
def test_damage_is_found_where_the_standard_library_finds_it(write, monkeypatch, text, chars, data):
    monkeypatch.setattr(document, "WINDOW_CHARS", chars)
    place = data.draw(st.integers(1, len(text)))
    text = text[:place] + data.draw(st.sampled_from(["", "x" + text[place:], text[place + 1 :]]))
    try:
        expected = json.loads(text)
    except json.JSONDecodeError as error:
        # Newer Pythons point at a comma before a closing bracket, and older ones at the bracket.
        where = "" if "trailing comma" in error.msg else f"line {error.lineno}, column {error.colno}:"
        with pytest.raises(Invalid, match=f"damaged or cut off at {where}"):
            document.read(write("a.json", text))
    else:
        assert whole(write("a.json", text)) == expected


def test_half_an_emoji_is_replaced_and_harms_no_neighbour(me, write, bring):
    bring(write("a.json", r'["Cut \ud83d\u4e2d \ude00 twice"]'))
    assert texts(me) == ["Cut \ufffd中 \ufffd twice"]


def test_an_import_does_not_hold_the_file(me, write):
    revision = {"action": "edited", "at": "2027-01-01T00:00Z", "after": {"text": "word " * 1000}}
    items = [{"text": f"Fact {n}", "history": [revision]} for n in range(15 * BATCH)]
    import_all(discovery.at_path(write("warm.json", items[:1])), by=me, dry_run=True)
    path = write("all.json", {"memories": items})
    tracemalloc.start()
    report = import_all(discovery.at_path(path), by=me, dry_run=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert report.entries[0].memories.added == len(items)
    assert peak < path.stat().st_size * 0.75


def test_damage_at_the_end_of_a_long_file_changes_nothing(me, write, bring):
    path = write("all.json", json.dumps([f"Fact {n} " * 100 for n in range(3 * BATCH)])[:-5])
    assert "cut off" in bring(path).errors[str(path)]
    assert texts(me) == []


def test_a_file_that_changes_between_two_passes_is_refused(write):
    memories = document.read(write("a.json", ["One"]))["memories"]
    write("a.json", ["Another"])
    with pytest.raises(Invalid, match="changed while"):
        list(memories)
