import csv
from io import StringIO

import pytest
from markdown_it import MarkdownIt

from memories import actions, persona, workspaces
from memoryhub.transfer import sizes
from tests.transfer.stores import skipped, texts

AGENTS = """\
# AGENTS.md
<!-- for people -->

## Building
Build it like
this:

```sh
# not a heading
make ship
```

- Use pnpm
  - also in CI
- [ ] 提交前先看 diff

Never:
1. push to main
"""


def test_an_instruction_file_goes_to_the_review_queue_of_its_project(me, write, bring):
    write("shop/README.md", "- Not a memory")
    assert bring(write("shop/AGENTS.md", AGENTS).parent).pending == 4
    assert texts(me, state="pending", workspace__name="shop", title="Building") == [
        "Build it like\nthis:\n```sh\n# not a heading\nmake ship\n```",
        "Use pnpm\n- also in CI",
        "提交前先看 diff",
        "Never: push to main",
    ]


def test_the_user_s_own_instruction_file_proposes_global_memories(me, write, bring):
    bring(write("home/.claude/CLAUDE.md", "- Answer in Chinese"))
    assert texts(me, kind="global", state="pending") == ["Answer in Chinese"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_plain_list_has_a_memory_on_each_line(me, write, bring, encoding):
    lines = [
        "喜欢深色主题",
        "1、每周五整理待办",
        "",
        "● 3.11 是最低版本",
        "- Uses Windows",
        "-5 is the offset",
    ]
    bring(write("list.txt", "\r\n".join(lines).encode(encoding)))
    assert texts(me) == [
        "喜欢深色主题",
        "每周五整理待办",
        "3.11 是最低版本",
        "Uses Windows",
        "-5 is the offset",
    ]


def test_a_list_copied_from_a_chat_reply_loses_its_fence(me, write, bring):
    bring(write("list.txt", "```text\n-\xa0Likes\xa0tea  \n- Uses Windows\n```\n"))
    assert texts(me) == ["Likes tea", "Uses Windows"]


def test_claude_code_s_memory_folder_gives_one_memory_for_each_topic(me, write, bring):
    folder = "home/.claude/projects/-work-shop/memory"
    write(f"{folder}/role.md", "---\nname: Role\ntype: user\n---\nA data analyst.")
    write(
        f"{folder}/tests.md", "---\nname: Tests\nmetadata:\n  type: feedback\n---\nNo mocks.\n\nWhy: a miss."
    )
    report = bring(write(f"{folder}/MEMORY.md", "- [Role](role.md) — who\n- A loose note").parent)
    assert set(me.profile.memories.values_list("title", "text", "kind", "workspace__name")) == {
        ("", "A loose note", "project", "work-shop"),
        ("Role", "A data analyst.", "persona", None),
        ("Tests", "No mocks.\n\nWhy: a miss.", "project", "work-shop"),
    }
    assert skipped(report) == {"line 1": "It only points to another file."}


def test_mem0_s_json_and_markdown(me, write, bring):
    item = {
        "id": "1",
        "memory": "Likes tea",
        "created_at": "2025-07-01T12:00:00-07:00",
        "categories": ["food"],
    }
    bring(write("mem0.json", {"results": [item]}))
    memory = me.profile.memories.get()
    assert (memory.text, memory.state, memory.tags, memory.created_at.hour) == (
        "Likes tea",
        "active",
        ["food"],
        19,
    )
    bring(write("mem0.md", "---\nid: 2\ncategories: a, b\n---\nOne\n\n---\nid: 3\n---\nTwo\n"))
    assert texts(me, state="pending") == ["One", "Two"]


def test_mem0_s_memories_of_several_users_wait_for_review(me, write, bring):
    report = bring(write("mem0.json", [{"memory": f"Fact {n}", "user_id": f"u{n % 2}"} for n in range(20)]))
    assert report.pending == 20
    assert "incomplete" in report.entries[0].warnings[1]


@pytest.mark.parametrize(
    "content",
    [
        'text,tags,priority,expires\n"端口是 8010, 不是 8020","a, b",high,2099-01-31\n',
        "\ufeffsep=;\r\nMy list\r\n Priority ;Text;Tags;Expires\r\n;;;\r\n"
        'HIGH;端口是 8010, 不是 8020;"a;b";2099/1/31\r\n',
        "内容\t标签\t优先级\texpires_at\n端口是 8010, 不是 8020\ta，b\thigh\t2099年1月31日 0:00\n".encode(
            "gbk"
        ),
    ],
    ids=["clean", "spreadsheet", "chinese"],
)
def test_csv_reads_the_same_however_it_was_saved(me, write, bring, content):
    bring(write("list.csv", content))
    memory = me.profile.memories.get()
    assert (memory.text, memory.tags, memory.priority) == ("端口是 8010, 不是 8020", ["a", "b"], "high")
    assert memory.expires_at.astimezone(me.profile.zone).isoformat().startswith("2099-01-31T00:00")


def test_an_ambiguous_csv_row_is_named_and_not_guessed_at(me, write, bring):
    report = bring(write("list.csv", "text,expires\nA,01/02/2099\nB, with a comma,2099-01-01\nC,\n"))
    assert texts(me) == ["C"]
    assert "year first" in skipped(report)["line 2"]
    assert "quotes" in skipped(report)["line 3"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", 'text\nFine\n"Never closed\n', "starts at line 3"),
        ("a.csv", "One,Two\n", "header row"),
        ("a.json", '{"memories": [{"text": "Fine"},\n{"te', "line 2"),
        ("a.json", "", "line 1"),
        ("a.json", "[" * 100_000, "nested"),
        ("a.json", '{"other": 1}', "no list called"),
        ("a.json", '{"memories": {"text": "Fine"}}', "must be a list"),
        ("a.json", '{"format": "memoryhub", "version": 2, "memories": ["Fine"]}', "newer"),
        ("a.json", '{"memories": ["Fine"], "workspaces": [{}]}', "workspaces.0.id"),
        ("a.png", bytes(range(256)), "not text"),
        ("a.md", "- Fine\n" * 999, "larger than the limit"),
    ],
    ids=range(11),
)
def test_an_unreadable_file_is_named_with_the_cause(me, write, bring, monkeypatch, name, content, cause):
    monkeypatch.setattr(sizes, "LIST_BYTES", 5000)
    path = write(name, content)
    assert cause in bring(path).errors[str(path)]
    assert texts(me) == []


RISKY = ["=1+A1", "+1 is fine", "-v is verbose", "@cmd", "＝SUM(A1)", "'=already quoted", "'tis", 'a,"b"\nc']


def test_no_csv_cell_is_a_formula_and_the_file_imports_again(me, other_profile, command, write, bring):
    shop = workspaces.create("=shop", by=me)
    for text in RISKY:
        actions.remember(text, by=me, workspace=shop, title="=A1", tags=["@tag"], cues=["-one", "two"])
    output = command("export", "--format", "csv")
    cells = [cell for row in csv.reader(StringIO(output)) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@＝"))]
    bring(write("all.csv", output), by=other_profile)
    fields = ("text", "title", "tags", "cues", "workspace__name")
    ours, theirs = (by.profile.memories.order_by("number").values_list(*fields) for by in (me, other_profile))
    assert list(ours) == list(theirs)
    assert not bring(write("all.csv", output)).has_news


def test_markdown_shows_every_text_literally(me, command):
    text = "<img src=x> ![a](b) **snake_case** _a_\n\n# Not a heading\n1. nor a list\n---"
    actions.remember(text, by=me, title="*Title*")
    persona.save("rules", "```\n<b>Rule</b>", by=me)
    html = MarkdownIt().render(command("export", "--format", "markdown"))
    assert "<strong>#1 *Title*</strong> &lt;img src=x&gt; ![a](b) **snake_case** _a_<br />" in html
    assert "# Not a heading<br />\n1. nor a list<br />\n---" in html
    assert "<code>```\n&lt;b&gt;Rule&lt;/b&gt;\n</code>" in html
