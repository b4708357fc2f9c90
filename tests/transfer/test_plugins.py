import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from memories.places import conversations, workspaces
from memories.places.place import Place
from memories.store import actions, profiles
from memoryhub.transfer import discovery
from tests.transfer.stores import (
    LITE_LOG,
    NOON,
    SECRET,
    exported,
    files_in,
    lite_store,
    said,
    session_log,
    skipped,
    texts,
    thirdparty_store,
    turn,
)


def rows(by, *fields):
    return list(by.profile.memories.order_by("number").values_list(*fields))


def test_thirdparty_entries_keep_what_they_had(me, tmp_path, bring):
    entries = [
        {"content": "[全局] 用中文", "category": "global", "priority": "high", "source": "user"},
        {"content": "我喜欢骑车", "category": "persona", "status": "pending", "source": "auto"},
        {"content": "分页从 1 开始", "category": "project", "project": "灯塔", "tags": '["报表"]'},
        {"content": "Use yarn", "status": "archived", "expires_at": "2025-11-01T00:00:00.000Z"},
        {"content": "Only the login page", "category": "ephemeral", "session_id": "s1"},
    ]
    settings = {"maxBytes": 6000, "showIndex": False, "lang": "en", "injectMode": "auto"}
    report = bring(thirdparty_store(tmp_path / "memory.sqlite", entries, settings))
    assert rows(me, "text", "kind", "state", "priority", "source", "workspace__name", "tags") == [
        ("用中文", "global", "active", "high", "user", None, []),
        ("我喜欢骑车", "persona", "pending", "medium", "rule", None, []),
        ("分页从 1 开始", "project", "active", "medium", "agent", "灯塔", ["报表"]),
        ("Use yarn", "general", "disabled", "medium", "agent", None, []),
        ("Only the login page", "ephemeral", "active", "medium", "agent", None, []),
    ]
    old = me.profile.memories.get(number=4)
    assert (old.created_at.isoformat(), old.expires_at.month) == ("2025-10-01T08:00:00+00:00", 11)
    assert me.profile.memories.get(number=5).conversation.session == "s1"
    assert (me.profile.always_on_bytes, me.profile.contents_bytes) == (6000, 0)
    assert set(skipped(report)) == {"lang", "recall_mode"}


def test_a_named_project_waits_for_a_person_and_stays_joined(me, tmp_path, bring, agent):
    real = conversations.enter(conversations.find(Place(cwd="/projects/shop"), by=me)).workspace
    entries = [{"content": "Invoices are numbered by quarter", "category": "project", "project": "shop"}]
    store = thirdparty_store(tmp_path / "memory.sqlite", entries)
    assert bring(store).next_steps.projects_to_match == ["shop"]
    assert not real.memories.exists()
    workspaces.merge(me.profile.workspaces.get(keys=None), into=real, by=me)
    assert not bring(store).has_news
    assert list(me.profile.workspaces.all()) == [real]


def test_a_rejected_copy_does_not_hide_the_one_in_use(me, tmp_path, bring):
    entries = [{"content": "Same words", "status": "rejected"}, {"content": "Same words"}]
    bring(thirdparty_store(tmp_path / "memory.sqlite", entries))
    assert rows(me, "state") == [("rejected",), ("active",)]


def test_an_entry_that_the_plugin_has_changed_since_is_named(me, tmp_path, bring):
    bring(thirdparty_store(tmp_path / "a.sqlite", [{"content": "Port 8010"}]))
    report = bring(thirdparty_store(tmp_path / "b.sqlite", [{"content": "Port 8020"}]))
    assert "another text" in skipped(report)["mem-0"]
    assert texts(me) == ["Port 8010"]


def test_rows_that_are_only_in_the_wal_come_too_and_the_source_is_untouched(me, tmp_path, bring):
    live = thirdparty_store(tmp_path / "live" / "memory.sqlite", [{"content": "Old"}])
    with closing(sqlite3.connect(live, isolation_level=None)) as plugin:
        plugin.execute("INSERT INTO entries (id, content) VALUES ('new', 'Only in the WAL')")
        left = shutil.copytree(live.parent, tmp_path / "left", ignore=shutil.ignore_patterns("*-shm"))
    before = files_in(left)
    bring(left / "memory.sqlite")
    assert texts(me) == ["Old", "Only in the WAL"]
    assert files_in(left) == before


@pytest.mark.parametrize("name", ["", "memory.json", "memory.json.bak_pre_sqlite_1"])
def test_what_a_migration_left_behind_is_not_imported(me, tmp_path, write, bring, name):
    thirdparty_store(tmp_path / "store" / "memory.sqlite", [{"content": "Current"}])
    thirdparty_store(tmp_path / "store" / "backups" / "memory.sqlite", [{"content": "Deleted since"}])
    for stale in ("memory.json", "memory.json.bak_pre_sqlite_1"):
        write(f"store/{stale}", {"entries": [{"content": "Deleted since"}]})
    bring(tmp_path / "store" / name)
    assert texts(me) == ["Current"]


def test_a_lost_database_is_reported_and_not_replaced_by_its_old_json(me, write, bring):
    write("memory.sqlite.migrated", {})
    report = bring(write("memory.json", {"entries": [{"content": "Deleted since"}]}))
    assert "database is gone" in next(iter(report.errors.values()))
    assert texts(me) == []


def test_the_old_json_is_read_by_the_plugin_s_own_rules(me, write, bring):
    entries = [
        {"id": "a", "content": " [ GLOBAL ] Metric units"},
        {"id": "a", "content": "Pinned", "pinned": True},
        {"content": "深色主题", "tags": "画像，偏好", "expiresAt": "next week", "status": "odd"},
        {"id": "bad", "content": 42},
    ]
    document = "\ufeff" + json.dumps({"entries": entries, "degraded": {"reason": "no database"}})
    report = bring(write("export.json", document))
    assert rows(me, "text", "kind", "state", "expires_at") == [
        ("Metric units", "global", "active", None),
        ("Pinned", "global", "active", None),
        ("深色主题", "persona", "active", None),
    ]
    assert list(skipped(report)) == ["bad"]
    assert "incomplete" in report.entries[0].warnings[0]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data[:-9000] + b"\xff" * 9000, "damaged"),
        (lambda data: b"not a database" * 99, "damaged"),
        (lambda data: b"", "no tables"),
    ],
)
def test_a_damaged_database_changes_nothing(me, tmp_path, bring, damage, cause):
    path = thirdparty_store(tmp_path / "memory.sqlite", [{"content": f"Fact {n} " * 20} for n in range(300)])
    path.write_bytes(damage(path.read_bytes()))
    assert cause in bring(path).errors[str(path)]
    assert texts(me) == []


def test_lite_entries_stay_in_their_workspace(me, tmp_path, bring):
    entries = [
        {"content": "Back up first", "level": "rules", "importance": 7, "project": "全局"},
        {"content": "Works in UTC+8", "level": "user", "importance": 1},
        {"content": "Add tests", "status": "stale", "subcategory": "todo", "keywords": '["未分类", "测试"]'},
        {
            "content": "Not chosen",
            "title": "Search",
            "goal": "Pick one",
            "keywords": "[broken",
            "sensitive": 1,
        },
        {"content": "Used a lot", "status": "archived", "hit_count": 3, "inject_count": 5, "project": "a,b"},
    ]
    lite_store(tmp_path / "shop" / ".dsh-memory", entries, workspace="D:\\work\\shop")
    assert bring(tmp_path / "shop").next_steps.sensitive == 1
    assert rows(me, "kind", "pinned", "state", "priority", "title", "tags", "sensitive", "recall_count") == [
        ("project", True, "active", "high", "", [], False, 0),
        ("persona", False, "active", "low", "", [], False, 0),
        ("project", False, "done", "medium", "", ["测试", "todo"], False, 0),
        ("project", False, "active", "medium", "Search: Pick one", [], True, 0),
        ("project", False, "disabled", "medium", "", ["a", "b"], False, 5),
    ]
    for cwd in (tmp_path / "shop", "d:/work/shop"):
        assert conversations.find(Place(cwd=str(cwd)), by=me).workspace.memories.count() == 4


def test_lite_logs_and_archives_become_clean_turns(me, tmp_path, write, bring):
    logs = [
        {"id": 2, "turn": 2, "text": "<system-reminder>Noise</system-reminder>\nSecond"},
        {"id": 3, "turn": 3, "text": f"Second\n\nThird, with {SECRET}"},
    ]
    archived = [LITE_LOG | {"id": 1, "text": "First", "distilled": 1}, LITE_LOG | logs[0]]
    write("shop/.dsh-memory/archive/log-s1.jsonl", "".join(f"{json.dumps(row)}\n" for row in archived))
    store = lite_store(
        tmp_path / "shop" / ".dsh-memory", [{"content": "A", "keywords": f'["{SECRET}"]'}], logs=logs
    )
    assert bring(store).entries[0].turns.masked == 1
    turns = me.profile.turns.order_by("number")
    assert [(turn.text, bool(turn.distilled_at)) for turn in turns] == [
        ("First", True),
        ("Second", False),
        ("Third, with [masked key]", False),
    ]
    assert SECRET not in exported(me)


@pytest.fixture
def three_plugins(computer, tmp_path, write):
    home, shop, unlisted = computer / ".dsh", tmp_path / "shop", tmp_path / "unlisted"
    thirdparty_store(
        computer / "data/dsh-thirdparty-memory/memory.sqlite", [{"content": "In the usual place"}]
    )
    thirdparty_store(
        tmp_path / "moved/memory.sqlite", [{"id": "other", "content": "Moved"}], {"maxBytes": 6000}
    )
    log = {"id": 1, "workspace": str(shop), "text": "The same turn, as lite saw it"}
    lite_store(shop / ".dsh-memory", [{"content": "Of the shop"}], workspace=shop, logs=[log])
    lite_store(unlisted / ".dsh-memory", [{"content": "Not in the registry"}], workspace=unlisted)
    lite_store(home / "memory-lite/global", [{"content": "For everywhere", "level": "rules"}])
    lite_store(home / "memory-lite/backups", [{"content": "Deleted since"}])
    stores = [
        {"dir": str(folder / ".dsh-memory"), "workspace": str(folder)} for folder in (shop, tmp_path / "gone")
    ]
    write("home/.dsh/memory-lite/workspaces.json", "\ufeff" + json.dumps({"stores": stores}))
    write("home/.dsh/memory-lite/persona/rules.md", "\ufeff先备份。\r\n# Literal\r\n")
    write(
        "home/.dsh/profiles/web/cordis.patch.yml",
        f"""
        - id: long-term-memory
          config: {{text: Web text, refineTimeoutMs: 30000, refineMaxTokens: !!js process.exit()}}
        - id: thirdparty-memory
          config: {{judgeMode: off, maxBytes: 4096, dataFile: '{tmp_path / "moved/memory.json"}'}}
        """,
    )
    old = "- {id: long-term-memory, disabled: true, config: {text: Older text}}"
    write("home/.dsh/profiles/a/cordis.patch.yml", old)
    session_log(home / "sessions/--shop--", turn(1, said("A turn")), cwd=str(shop))
    session_log(home / "sessions/--unlisted--", [], cwd=str(unlisted), id="s2", createdAt=NOON + 1)
    return tmp_path


def test_with_no_path_everything_on_the_computer_is_found(me, three_plugins, bring):
    before = files_in(three_plugins)
    report = bring()
    expected = {"In the usual place", "Moved", "Of the shop", "Not in the registry", "For everywhere"}
    assert set(texts(me)) == expected
    assert me.profile.turns.get().text == "A turn"
    assert dict(me.profile.persona_files.written().values_list("name", "text")) == {
        "note": "Web text",
        "rules": "先备份。\n# Literal\n",
    }
    assert [conflict.text for conflict in report.conflicts] == ["Older text"]
    profile = me.profile
    assert (profile.save_mode, profile.always_on_bytes, profile.refine_timeout_seconds) == ("off", 6000, 30)
    assert "code" in skipped(report)["refineMaxTokens"]
    assert [entry.path for entry in report.entries if entry.warnings] == [
        str(three_plugins / "gone/.dsh-memory")
    ]
    assert files_in(three_plugins) == before


def test_a_second_import_adds_and_revives_nothing(me, three_plugins, bring):
    bring()
    actions.forget(me.profile.memories.get(text="Moved"), by=me)
    conversations.delete(me.profile.conversations.get(), by=me)
    before = exported(me)
    assert not bring().has_news
    assert exported(me) == before


def test_a_setting_that_was_put_back_is_not_set_again(me, write, bring):
    patch = "- {id: memory-lite, config: {autoDistill: true, distillProvider: p, distillModel: m}}"
    bring(write("cordis.patch.yml", patch))
    assert me.profile.auto_distill
    assert me.profile.routes.values_list("purpose", "provider", "model").get() == ("distill", "p", "m")
    profiles.configure(by=me, auto_distill=False)
    me.profile.routes.all().delete()
    assert not bring(write("cordis.patch.yml", patch)).has_news


def test_the_command_lists_what_it_found_before_its_report(three_plugins, command):
    listing, report = command("import").split("\n\n", 1)
    assert all(line in listing for line in discovery.old_plugins_data())
    assert "dsh-thirdparty-memory" in listing
    assert "| Older text" in report
    assert "tokens" in report.split("Next steps:")[1]


def test_a_computer_with_nothing_says_so(command):
    assert "Found no data" in command("import")
    assert discovery.old_plugins_data() == []


def test_one_damaged_file_does_not_stop_the_others(me, three_plugins, write, bring):
    damaged = write("home/.dsh/profiles/a/cordis.patch.yml", "- id: [")
    assert list(bring().errors) == [str(damaged)]
    assert len(texts(me)) == 5
