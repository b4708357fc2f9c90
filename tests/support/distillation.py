"""Runs the conversations in tests/fixtures/distill through capture and distillation."""

import json
from datetime import datetime, timedelta
from pathlib import Path

from memories import jobs
from memories.capture import turn_log
from memories.models import Source
from memories.models.actors import Actor
from memories.places import conversations
from memories.places.place import Place
from memories.store import actions, profiles
from memories.text.normalizing import digest
from refine import distill

FIXTURES = Path(__file__).parent.parent / "fixtures" / "distill"
# The set, and how many of its conversations share a workspace and so a call.
TRIALS = {
    "tuning": ("tuning", 1),
    "held-out": ("held-out", 1),
    "held-out-together": ("held-out", 8),
    "long": ("long", 1),
}


def load(name):
    return json.loads((FIXTURES / f"{name}.json").read_text(encoding="utf-8"))


def key_of(request):
    """Changes with any word of the prompt, so a reply is replayed only to the question that it answered."""
    return digest(*(message["content"] for message in request["messages"]))[:10]


def proposals(trial, chat_model, replies):
    """What reaches the review queue, by conversation. A prompt with no reply gets an empty one."""
    chat_model.answers(lambda request: replies.get(key_of(request), '{"memories": []}'))
    name, together = TRIALS[trial]
    cases = load(name)["conversations"]
    found = {case["id"]: [] for case in cases}
    for group in (cases[start : start + together] for start in range(0, len(cases), together)):
        by = _new_profile(f"{trial}-{group[0]['id']}")
        for case in group:
            _hold(case, "/projects/" + ("workshop" if together > 1 else case["project"]), by)
        by.profile.memories.update(created_at=datetime.fromisoformat("2025-12-01T12:00+08:00"))
        job = jobs.run_here(distill.start(by, here=True))
        assert job.state == "done", job.error
        for memory in by.profile.memories.filter(source=Source.DISTILL).order_by("number"):
            found[memory.conversation.session].append(memory)
    return found


def score(trial, found, labels):
    """Labels name proposals by their text, so one that the judge never saw counts as junk."""
    cases = load(TRIALS[trial][0])["conversations"]
    texts = {memory.text for memories in found.values() for memory in memories}
    stated = [fact for case in cases for fact in case["planted"] if texts & set(labels["stated_by"][fact])]
    barren = [case for case in cases if not case["planted"]]
    return {
        "proposals": sum(map(len, found.values())),
        "worth keeping": sum(labels["worth_keeping"].get(text, False) for text in texts),
        "planted": sum(len(case["planted"]) for case in cases),
        "found": len(stated),
        "barren conversations": len(barren),
        "left alone": sum(not found[case["id"]] for case in barren),
    }


def _new_profile(name):
    profile = profiles.create(name, owner=profiles.local_user())
    profile.time_zone = "Asia/Shanghai"
    profile.save()
    return Actor.of(profiles.local_user(), profile)


def _hold(case, cwd, by):
    context = conversations.enter(conversations.find(Place(case["id"], cwd, git_root=""), by=by))
    for text in case["known"]:
        actions.remember(text, by=by, workspace=context.workspace)
    start = datetime.fromisoformat(case["at"])
    turns = enumerate(case["turns"])
    turn_log.record_many(
        context, [turn_log.Exchange(n, said, start + timedelta(minutes=n)) for n, said in turns]
    )
