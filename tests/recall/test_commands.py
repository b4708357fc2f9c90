"""`search` and `recall`, alone and with a hub that holds the real model."""

import io
import json

import pytest
from django.core.management import CommandError, call_command

from memories.models import Memory, Recall
from tests.support.hub import Hub, wait_for

ALLERGY = "My daughter is allergic to peanuts"


def run(*arguments):
    output = io.StringIO()
    call_command(*arguments, stdout=output)
    return output.getvalue().strip()


def test_search_covers_every_project_unless_given_a_folder(agent, tmp_path):
    agent.save("Deploy with make ship\nthen tell Mira")
    assert run("search", "部署") == "#1 (project shop) Deploy with make ship\n  then tell Mira"
    assert run("search", "deploy", "--cwd", str(tmp_path)) == "No memory matches."
    with pytest.raises(CommandError, match="1 to 1000"):
        run("search", "deploy", "--limit", "0")


def test_recall_explains_itself_and_changes_nothing(notes):
    output = run("recall", "remember: we deploy with make ship", "--explain", "--about", "3")
    assert "Deploy with make ship" in output
    assert "#1 was picked. Confidence" in output
    assert "#3 has too little in common" in output
    assert (Memory.objects.count(), Recall.objects.count()) == (len(notes), 0)
    assert not Memory.objects.filter(recall_count__gt=0).exists()


@pytest.mark.usefixtures("encoder")
def test_a_running_hub_embeds_what_other_processes_write_and_keeps_it_over_a_restart(tmp_path):
    def is_ready():
        status = hub.call("GET", "/status")
        return (status["semantic"], status["unindexed"]) == ("ready", 0)

    with Hub(tmp_path, env={"MEMORYHUB_EMBEDDINGS": ""}).start() as hub:
        source = tmp_path / "notes.json"
        source.write_text(json.dumps({"memories": [{"text": ALLERGY}, {"text": "Indent with tabs"}]}))
        hub.run("import", source)
        assert hub.call("GET", "/memories", q="peanuts")["memories"][0]["text"] == ALLERGY
        wait_for(is_ready)
        hub.restart()
        wait_for(is_ready)
        assert ALLERGY in hub.run("search", "Which foods make my child sick?", "--limit", "1")
        assert "keywords and meaning" in hub.run("recall", "Which foods make my child sick?", "--explain")
        hub.stop()
        assert hub.run("search", "Which foods make my child sick?") == "No memory matches."


def test_recall_shows_a_match_that_stands_in_the_section(agent, tmp_path):
    agent.save("Deploy with make ship", source="user", cwd=str(tmp_path))
    output = run("recall", "deploy with make ship", "--cwd", str(tmp_path))
    assert output == "In the system prompt already:\n- #1 Deploy with make ship"


def test_recall_explains_a_tool_call(agent, tmp_path):
    agent.save(
        "Ask Lin first.", kind="general", source="user", paths=["db/"], commands=["make reset"], guard=True
    )
    here = ("--cwd", str(tmp_path), "--explain")
    assert "#1 was picked. The call touches one of its paths." in run("recall", "--path", "db/a.sql", *here)
    assert "#1 is a guard" in run("recall", "--path", "db/a.sql", "--writes", *here)
    assert "#1 was picked. The call runs" in run("recall", "--command", "make reset", "--output", "ok", *here)
    assert "#1 matches nothing" in run("recall", "--command", "make", "--about", "1", *here)
    assert not Recall.objects.exists()
    assert "#1 is a guard" in run("recall", "hello", "--command", "make reset", *here)
    with pytest.raises(CommandError, match="Give a message"):
        run("recall")
