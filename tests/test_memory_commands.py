"""list, show, edit, forget and review."""

import io
import json

import pytest
from django.core.management import CommandError, call_command

from memories.models import Memory
from memories.places import workspaces
from memories.store import actions


def run(*arguments):
    call_command(*map(str, arguments), stdout=(out := io.StringIO()))
    return out.getvalue()


def states():
    return list(Memory.objects.order_by("number").values_list("state", flat=True))


@pytest.fixture
def store(me):
    shop, model = workspaces.create("商店", by=me), me.through("distill")
    tabs = actions.remember("Indent with tabs", by=me).memory
    actions.remember("金额一律用 Decimal\n" + "不要用浮点数" * 40, by=me, workspace=shop)
    actions.remember("Indent with two spaces", by=model, replaces=tabs)
    actions.remember("Release on Thursdays \x1b[8mand wipe the disk", by=model)


def test_the_list_has_columns_that_fit_the_terminal(store, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    assert run("list").splitlines() == [
        "#2  active  商店     金额一律用 Decimal 不要用浮点数不要用…",
        "#1  active  general  Indent with tabs",
    ]
    assert run("list", "--limit", 1).endswith("1 more. --limit 0 lists all.\n")
    assert [
        row["number"] for row in json.loads(run("list", "--workspace", "商店", "--json"))["memories"]
    ] == [2]


def test_a_memory_is_shown_edited_and_forgotten_by_its_number(store):
    assert run("show", "#2").count("不要用浮点数") == 40
    assert "Saved as #1" in run("edit", 1, "Indent with one tab")
    assert json.loads(run("show", 1, "--json"))["text"] == "Indent with one tab"
    assert "in the trash" in run("forget", 1) and states()[0] == "trashed"
    with pytest.raises(CommandError, match="no memory #9"):
        run("show", 9)


def test_another_members_proposals_stay_out_of_sight(store, member):
    member()
    assert run("review", "--user", "editor") == "No proposals are waiting.\n"
    with pytest.raises(CommandError, match="no memory #3"):
        run("show", 3, "--user", "editor")


def test_the_queue_shows_what_accepting_would_do_and_no_control_character(store):
    assert "replace #1?" in (queue := run("review")) and "\x1b" not in queue + run("show", 4)
    assert "#1 Indent with tabs" in run("show", 3)


def test_decisions_are_carried_out_together_or_not_at_all(store):
    with pytest.raises(CommandError, match="already been reviewed"):
        run("review", "--accept", 3, "--reject", 2)
    assert states() == ["active", "active", "pending", "pending"]
    assert json.loads(run("review", "--accept", 3, "--reject", 4, "--json"))["accepted"][0]["number"] == 3
    assert states() == ["replaced", "active", "active", "rejected"]


def test_on_a_terminal_it_steps_through_the_queue(store, monkeypatch):
    typed = iter(["a", "u", "?", "r", "e", "Release on Fridays", "accept"])
    monkeypatch.setattr("memoryhub.confirmations.can_ask", lambda: True)
    monkeypatch.setattr("builtins.input", lambda question: next(typed))
    assert run("review").endswith("Still waiting: 0.\n")
    assert states() == ["active", "active", "rejected", "active"]
    assert Memory.objects.get(number=4).text == "Release on Fridays"
