import json
import subprocess

import pytest

from memories.store import actions
from memoryhub.transfer import exporting, readable

RULE = "- No ORM here\n"


def stored(by):
    return [(m.text, m.paths, m.commands, m.guard) for m in by.profile.memories.order_by("number")]


@pytest.mark.parametrize(("name", "export"), [("a.json", exporting.as_json), ("a.csv", readable.as_csv)])
def test_an_export_carries_triggers_and_a_guard_that_is_off(me, other_profile, write, bring, name, export):
    actions.remember("Ask first", by=me, paths=["db/", "*.sql"], commands=["cut -d,"], guard=True)
    actions.remember("Never run reset_db.sh", by=me, guard=False)
    bring(write(name, "".join(export(me))), by=other_profile)
    assert stored(other_profile) == stored(me)
    assert "Guard · Paths: db/, \\*.sql · Commands: cut -d," in "".join(readable.as_markdown(me))


def test_a_list_gives_triggers_or_leaves_the_guard_to_the_text(me, write, bring):
    items = [{"text": "Ask first", "paths": "db\\", "commands": ["make x"], "guard": True}, "Never run a.sh"]
    bring(write("a.json", json.dumps({"memories": items})), by=me)
    assert stored(me) == [("Ask first", ["db/"], ["make x"], True), ("Never run a.sh", [], ["a.sh"], True)]


@pytest.mark.parametrize(
    ("name", "front_matter", "paths"),
    [
        (
            ".cursor/rules/a.mdc",
            "description: API\nglobs: *.{ts,tsx},api/**\nalwaysApply: false",
            ["*.ts", "*.tsx", "api/**"],
        ),
        (".cursor/rules/a.mdc", "globs: *.ts\nalwaysApply: true", []),
        (".cursor/rules/a.mdc", "globs:\nalwaysApply: false", []),
        (".cursor/rules/a.mdc", 'globs: ["app/[id]", "!b/**"] # why', ["app/[id]"]),
        (".cursor/rules/a.mdc", 'globs: [\n  "a/**",\n  "b/**"\n]', ["a/**", "b/**"]),
        (".github/instructions/a.instructions.md", 'applyTo: "**/*.py, docs/**"', ["**/*.py", "docs/**"]),
        (".github/instructions/a.instructions.md", "applyTo: '**'", []),
        (
            ".claude/rules/a.md",
            'paths:\n  - "src/**/*.ts"\n  # old\n  - lib/\nother: x',
            ["src/**/*.ts", "lib/"],
        ),
        ("web/.cursor/rules/a.mdc", "globs: *.css, src/**", ["web/**/*.css", "web/src/**"]),
        ("packages/api/AGENTS.md", "", ["packages/api/**"]),
        ("AGENTS.md", "", []),
        (".claude/CLAUDE.md", "", []),
        ("docs/notes.md", "", []),
    ],
)
def test_a_rule_file_gives_its_items_their_paths(me, tmp_path, bring, name, front_matter, paths):
    bring(rule_file(tmp_path, name, f"---\n{front_matter}\n---\n{RULE}" if front_matter else RULE), by=me)
    assert stored(me) == [("No ORM here", paths, [], False)]


def test_a_rule_in_two_folders_holds_for_both_until_a_person_says_otherwise(me, tmp_path, bring):
    files = [rule_file(tmp_path, f"{folder}/AGENTS.md", RULE) for folder in ("api", "web")]
    for file in files:
        bring(file, by=me)
    assert stored(me) == [("No ORM here", ["api/**", "web/**"], [], False)]
    actions.edit(me.profile.memories.get(), by=me, paths=["api/**"])
    bring(files[1], by=me)
    assert me.profile.memories.get().paths == ["api/**"]


def rule_file(tmp_path, name, text):
    path = tmp_path / "shop" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["git", "init", "-q", tmp_path / "shop"], check=True)
    path.write_text(text, encoding="utf-8")
    return path
