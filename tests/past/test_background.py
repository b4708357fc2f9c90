"""A real hub, whose thread does the indexing."""

import pytest

from tests.past.conftest import DECISION, QUESTION
from tests.support.git import git, import_commits, needs_git
from tests.support.hub import wait_for

pytestmark = [needs_git, pytest.mark.slow]


def test_a_large_history_is_indexed_behind_live_turns_and_again_after_a_restart(hub, tmp_path):
    def quoted(message):
        return hub.call("post", "/recall", cwd=str(folder), message=message)["text"]

    git(folder := tmp_path / "project", "init", "--initial-branch=main")
    oldest = {"message": "Pin zlib, since newer ones corrupt the archive", "files": ["deps"]}
    import_commits(folder, [oldest, *({"message": f"Change {n}", "files": []} for n in range(20_000))])
    hub.call("get", "/section", session="earlier", cwd=str(folder))
    assert hub.call("get", "/status")["unindexed"]
    messages = [{"role": "user", "text": " ".join(DECISION)}]
    hub.call("post", "/turns", session="earlier", cwd=str(folder), turn=1, messages=messages)
    assert "400 sockets" in quoted(QUESTION)
    for restart in (hub.restart, lambda: None):
        wait_for(lambda: not hub.call("get", "/status")["unindexed"])
        assert "corrupt the archive" in quoted("Why did we pin zlib?") and "400 sockets" in quoted(QUESTION)
        restart()
