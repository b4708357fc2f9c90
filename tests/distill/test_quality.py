"""Replays a capable model's replies to the exact prompt. A changed prompt needs new replies and labels."""

import pytest

from tests.support import distillation


@pytest.mark.parametrize("trial", distillation.TRIALS)
def test_most_proposals_are_worth_keeping_and_most_facts_are_found(db, chat_model, trial):
    recorded = distillation.load(f"{trial}-replies")
    found = distillation.proposals(trial, chat_model, recorded["replies"])
    assert set(map(distillation.key_of, chat_model.requests)) == set(recorded["replies"])
    score = distillation.score(trial, found, recorded["labels"])
    assert score["worth keeping"] >= 0.85 * score["proposals"]
    assert score["found"] >= 0.8 * score["planted"]
