"""Editing DSH's patch files as people really write them."""

import stat
import sys

import pytest

from memories.errors import Invalid
from memoryhub.dsh import homes, layers
from memoryhub.dsh.patches import Code, Patch

ROW = {"id": "memoryhub", "name": "./memoryhub/index.mjs"}
HANDWRITTEN = """\
# 我的配置
- id: sessions   # keep these
  config:
      root: !!js dshHomePath('sessions')
      mode: off
      since: 2026-01-01

- insert:
  - {id: other, name: 'some-plugin'}
- id: long-term-memory
  config:
    text: |-
      - not a row
      # not a comment
# the end
"""
LAYOUTS = [
    HANDWRITTEN,
    HANDWRITTEN.replace("\n", "\r\n"),
    f"\ufeff{HANDWRITTEN}",
    "# Your patch layer\n[]\n",
    "---\n- id: a\n  disabled: true\n...\n",
    "  - id: indented\n    disabled: true\n",
    "-\n  id: below-its-dash\n  config:\n",
    '[{"id": "json", "config": {"名字": "😀"}}]',
    '[\n  {"id": "json"}, # why\n]\n',
    "- id: a\n  config: &shared {x: 1}\n- id: b\n  config: *shared\n",
]


def edited(path, change):
    patch = Patch(path)
    change(patch)
    return patch.save()


def add(patch):
    patch.append({"insert": [ROW]})


def take_out(patch):
    patch.remove(lambda row: row.get("id") == "memoryhub")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cordis.patch.yml"


@pytest.mark.parametrize("text", LAYOUTS)
def test_adding_a_row_and_taking_it_out_restores_the_file_byte_for_byte(path, text):
    path.write_bytes(text.encode())
    before = Patch(path).entries
    assert edited(path, add).read_bytes() == text.encode()
    assert Patch(path).entries == [*before, {"insert": [ROW]}]
    edited(path, take_out)
    assert path.read_bytes() == text.encode()


def test_a_text_at_the_end_needs_no_last_line_break(path):
    path.write_text("- id: a\n  text: |\n    the end")
    edited(path, add)
    assert Patch(path).rows() == [{"id": "a", "text": "the end\n"}, ROW]


@pytest.mark.parametrize("text", [None, "", "# only a comment", "[] # nothing yet\n", "[ ]", "---\n"])
def test_a_file_with_no_rows_ends_up_as_an_empty_list(path, text):
    if text is not None:
        path.write_text(text)
    edited(path, add)
    assert Patch(path).rows() == [ROW]
    edited(path, take_out)
    assert path.read_text().endswith("[]\n") and Patch(path).entries == []
    assert ("#" in path.read_text()) == ("#" in (text or ""))


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (
            "- insert:\n  - id: memoryhub\n    name: x\n  # mine\n  - id: mine\n"
            "- id: memoryhub\n  disabled: true\n",
            "- insert:\n  # mine\n  - id: mine\n",
        ),
        ("- insert: [{id: memoryhub}, {id: mine}]\n", "- insert: [{id: mine}]\n"),
        ("[{insert: [{id: memoryhub}]},]", "[]"),
    ],
)
def test_a_row_that_was_moved_among_others_goes_alone(path, text, left):
    path.write_text(text)
    edited(path, take_out)
    assert path.read_text() == left


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"- id: a\n  config: [\n", "not valid YAML at line 3"),
        (b"[]\n- id: a\n", "not valid YAML"),
        (b"id: a\n", "not a list"),
        ("# 配置\n[]".encode("gbk"), "not UTF-8"),
        (b"[id: a]\n---\n", "not valid YAML"),
    ],
)
def test_a_file_that_cannot_be_edited_is_named_and_left_alone(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(Invalid, match=cause) as refusal:
        edited(path, add)
    assert str(path) in str(refusal.value)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [content]


def test_an_edit_that_would_break_another_row_is_refused(path):
    path.write_text(text := "- insert: [{id: memoryhub, config: &shared {}}]\n- {id: b, config: *shared}\n")
    with pytest.raises(Invalid, match="cannot be edited safely"):
        edited(path, take_out)
    assert path.read_text() == text


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and permission bits")
def test_a_private_file_stays_private_and_a_link_stays_a_link(path, tmp_path):
    real = tmp_path / "dotfiles.yml"
    real.write_text("[]\n")
    real.chmod(0o600)
    path.symlink_to(real)
    backup = edited(path, add)
    assert path.is_symlink() and Patch(real).rows() == [ROW]
    assert {stat.S_IMODE(file.stat().st_mode) for file in (real, backup)} == {0o600}


def test_layers_apply_as_in_dsh(path, tmp_path):
    profile = tmp_path / "profiles" / "web"
    (package := profile / "node_modules" / "pack").mkdir(parents=True)
    (profile / "package.json").write_text('{"dsh": {"profile": {"bundles": ["built-in", "pack"]}}}')
    (package / "package.json").write_text('{"dsh": {"bundle": {"patch": "./own.yml"}}}')
    (package / "own.yml").write_text("- insert: [{id: sessions, name: pack, config: {replaced: true}}]")
    (profile / path.name).write_text(HANDWRITTEN, encoding="utf-8")
    path.write_text("- {id: sessions, disabled: true}")

    row = layers.rows(tmp_path, "web")["sessions"]
    assert (row.name, row.disabled) == ("pack", True)
    assert row.config == {"root": Code("dshHomePath('sessions')"), "mode": "off", "since": "2026-01-01"}


def test_the_desktop_apps_homes_are_found_unless_one_home_is_named(tmp_path, monkeypatch):
    folders = [
        "用户 甲/.dsh",
        f"roaming/{homes.DESKTOP}",
        f"local/Packages/x/LocalCache/Roaming/{homes.DESKTOP}",
    ]
    for folder in folders:
        (tmp_path / folder).mkdir(parents=True)
    variables = {"HOME": "用户 甲", "USERPROFILE": "用户 甲", "APPDATA": "roaming", "LOCALAPPDATA": "local"}
    for name, folder in variables.items():
        monkeypatch.setenv(name, str(tmp_path / folder))
    monkeypatch.setenv("DSH_HOME", " ")
    assert homes.find_homes() == [tmp_path / folder for folder in folders]
    monkeypatch.setenv("DSH_HOME", str(tmp_path / "local"))
    assert homes.find_homes() == [tmp_path / "local"]
