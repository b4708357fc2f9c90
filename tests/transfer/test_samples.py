"""Stores written by the plugins' own code, and real DSH logs, where ../shared/samples has them."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from tests.transfer.stores import exported, files_in, texts

SAMPLES = Path(__file__).parents[3] / "shared" / "samples"
if not SAMPLES.is_dir():
    pytest.skip("../shared/samples is not there", allow_module_level=True)
EXPECTED = json.loads((SAMPLES / "expected.json").read_text(encoding="utf-8"))
STORES = [name for name, facts in EXPECTED.items() if isinstance(facts, dict) and facts.get("entries")]
STATES = {"stale": "done", "archived": "disabled"}


@pytest.fixture
def samples(tmp_path):
    return shutil.copytree(SAMPLES, tmp_path / "samples")


@pytest.mark.parametrize("name", STORES)
def test_each_store_gives_what_it_holds(me, samples, bring, name):
    facts, before = EXPECTED[name], files_in(samples)
    bring(samples / name)
    memories = list(me.profile.memories.all())
    assert len(memories) == facts["entries"]
    for field, given in (("kind", "by_category"), ("priority", "by_priority"), ("state", "by_status")):
        if given in facts:
            expected = {STATES.get(value, value): count for value, count in facts[given].items()}
            assert Counter(getattr(memory, field) for memory in memories) == expected
    counts = {
        "with_expiry": sum(memory.expires_at is not None for memory in memories),
        "expired": sum(memory.expired for memory in memories),
        "sensitive": sum(memory.sensitive for memory in memories),
        "log_entries": me.profile.turns.count() - facts.get("archived_logs", 0),
        "log_entries_undistilled": me.profile.turns.waiting().count()
        - facts.get("archived_logs_undistilled", 0),
    }
    assert all(facts.get(what, count) == count for what, count in counts.items()), counts
    wanted = [*facts.get("contents", []), *(check["content"] for check in facts.get("spot_checks", []))]
    assert set(wanted) <= set(texts(me))
    assert not set(facts.get("must_not_import", [])) & set(texts(me))
    assert "example-only" not in exported(me)
    assert not bring(samples / name).has_news
    assert files_in(samples) == before


def test_the_plugin_s_exports_add_nothing_to_its_database(samples, bring):
    bring(samples / "thirdparty/current")
    report = bring(samples / "thirdparty/export")
    assert not report.has_news
    assert [entry.memories.present for entry in report.entries] == [19, 0, 19]
    assert "incomplete" in report.entries[1].warnings[0]


def test_a_whole_home(me, samples, bring, monkeypatch):
    registry, patch = (
        samples / "dsh-home/memory-lite/workspaces.json",
        "dsh-home/profiles/desktop/cordis.patch.yml",
    )
    folders = EXPECTED["dsh-home/memory-lite/workspaces.json"]["workspace_to_sample_folder"]
    places = [samples / (folder or "gone") for folder in folders.values()]
    stores = [{"dir": str(place / ".dsh-memory"), "workspace": str(place)} for place in places]
    registry.write_text(json.dumps({"stores": stores}))
    moved = (samples / "thirdparty/migrated").as_posix().encode()
    (samples / patch).write_bytes((samples / patch).read_bytes().replace(b"D:/dsh-mem", moved))
    monkeypatch.setenv("DSH_HOME", str(samples / "dsh-home"))
    report = bring()
    assert (len(texts(me)), me.profile.turns.count(), report.errors) == (3 + 16 + 3 + 4, 1 + 204 + 2, {})
    files = dict(me.profile.persona_files.values_list("name", "text"))
    assert files["note"] == EXPECTED[patch]["long-term-memory"]["config"]["text"]
    for name in ("persona", "rules"):
        assert files[name] == EXPECTED[f"dsh-home/memory-lite/persona/{name}.md"]["text"].replace("\r", "")
    assert [conflict.text for conflict in report.conflicts] == ["Web profile: keep answers short.\n第二行。"]


def test_real_session_logs_read_the_same_compressed_or_not(me, samples, bring):
    assert bring(samples / "dsh-sessions").entries[0].turns.added == 9
    for plain in samples.glob("dsh-sessions/*/*.jsonl"):
        assert not bring(plain).has_news
    everything = "\n".join(me.profile.turns.values_list("text", flat=True))
    assert "fork hi" in everything
    assert not [
        noise for noise in ("standard hi", "runtime context", "reasoning", "hub:") if noise in everything
    ]
