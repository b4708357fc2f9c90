"""What DSH has loaded from AGENTS.md is not sent again, and nothing else is held back."""

import pytest

from memories.models import Memory
from memories.store import actions
from memories.text.containment import RuleFile
from memoryhub.transfer.readers import notes

FILE = """\
# Shop

Read this first.

## Database

Never:
- run migrations by hand
- **drop** a table
  in production

Always:
- take a backup

## Build

1. Run `make deps`.
2. Run `make ship`.

```sh
# not a heading
make ship
```

## 约定

**禁止**
- 手动修改 `src/**/gen.ts`
- [全局] 用英文回复

**推荐**
- 使用 pnpm。

Style
-----

> Keep it short.

| Tool | Use |
|---|---|
| ruff | lint |
"""
CENTS = "Prices are whole cents in every table, and never a float"
AGENTS = f"# Money\n\n- {CENTS}\n- Answer in Chinese\n"
ASK = "are prices whole cents or a float?"


@pytest.mark.parametrize(
    "written", [FILE, "\ufeff" + FILE.replace("\n", "\r\n"), FILE.replace("\n- ", "\n* ")]
)
def test_a_file_holds_everything_that_was_imported_from_it(written):
    texts = [record.text for record in notes.read(FILE, file_name="AGENTS.md", by_line=False).memories]
    assert len(texts) > 3
    assert [text for text in texts if not RuleFile(written).holds(text)] == []


@pytest.mark.parametrize(
    "text",
    [
        "Shop > Database: Never: drop a table in production",
        "Shop > Database: Always: take a backup",
        "Shop > 约定: 推荐: 使用 pnpm",
        "Shop > 约定: 禁止: 用英文回复",
        "Shop > Build: 2. Run `make ship`.\n```sh\n# not a heading\nmake ship\n```",
        "Read this first",
    ],
)
def test_it_holds_what_the_first_release_made_of_it(text):
    assert RuleFile(FILE).holds(text)


@pytest.mark.parametrize(
    "text",
    [
        "Shop > Database: Never: take a backup",
        "Shop > Database: Always: run migrations by hand",
        "Shop > 约定: 禁止: 使用 pnpm",
        "Shop > Database: Run `make deps`",
        "Shop > Database: Never: run migrations",
        "Shop > Database: Never: run migrations by hand, except on staging",
        "Shop > Database: Never: Run Migrations by hand",
        "手动修改 `src//gen.ts`",
        "Run `make ship`. Run `make deps`.",
        "```",
    ],
)
def test_it_does_not_hold_what_differs(text):
    assert not RuleFile(FILE).holds(text)


def test_a_file_that_repeats_itself_is_given_up_on():
    assert not RuleFile("again\n" * 10_000).holds("again " * 3000 + "and more")


@pytest.fixture
def imported(agent):
    agent.save(f"Money: {CENTS}", source="user", session="writer")
    agent.save("Money: Answer in Chinese", source="user", session="writer", kind="global")
    agent.save("Deploy with make ship", source="user", session="writer")


def test_the_section_and_recall_leave_it_out(agent, imported):
    assert CENTS in agent.section()
    text = agent.call("post", "/section", loaded=[AGENTS])["text"]
    assert ("Money" in text, "make ship" in text) == (False, True)
    assert agent.recall(ASK, loaded=[AGENTS, "Another file"])["text"] == ""
    assert (
        agent.section() == text == agent.call("post", "/section", loaded=[AGENTS], session="second")["text"]
    )


def test_a_section_that_the_model_has_is_never_exchanged(agent, imported):
    text = agent.section()
    assert agent.call("post", "/section", loaded=[AGENTS], session="fork", parent="first")["text"] == text
    agent.recall("ok")
    assert agent.call("post", "/section", loaded=[AGENTS])["text"] == text


@pytest.mark.parametrize("now", [[], ["# Money\n\n- Be brief"]])
def test_what_leaves_the_file_is_told(agent, imported, now):
    agent.call("post", "/section", loaded=[AGENTS])
    text = agent.recall("ok", loaded=now)["text"]
    assert (text.count(CENTS), text.count("Answer in Chinese"), text.count("make ship")) == (1, 1, 0)
    assert agent.recall("ok", loaded=now)["text"] == ""


def test_an_edited_memory_is_told(agent, imported, me):
    agent.call("post", "/section", loaded=[AGENTS])
    actions.edit(Memory.objects.get(number=1), by=me, text=f"Money: {CENTS}, but for rates")
    assert "but for rates" in agent.recall("ok", loaded=[AGENTS])["text"]


def test_a_general_memory_counts_too(agent):
    agent.save(f"Money: {CENTS}", kind="general")
    assert agent.recalled(ASK, loaded=[AGENTS]) == []
    assert agent.recalled(ASK) == [f"Money: {CENTS}"]


def test_a_tool_call_does_not_repeat_it_but_its_guard_holds(agent):
    agent.save(f"Money: {CENTS}", source="user", paths=["prices.py"], guard=True)
    call = {"paths": ["prices.py"], "writes": ["prices.py"], "loaded": [AGENTS]}
    assert agent.call("post", "/recall/step", **call, output="")["text"] == ""
    assert agent.call("post", "/recall/step", **call)["hold"]
    assert CENTS in agent.call("post", "/recall/step", paths=["prices.py"], output="", session="b")["text"]
