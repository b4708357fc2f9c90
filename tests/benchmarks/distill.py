"""The quality of distillation on recorded replies, and the hub's own time around the model.

python -m tests.benchmarks.distill [--only quality|speed] [--sizes 1000 100000] [--prompts FILE]
"""

import argparse
import json
import os
import platform
import random
import time
from pathlib import Path
from statistics import median

# ruff: noqa: E402
import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from django.conf import settings
from django.core.management import call_command
from django.test import Client

from memories import jobs
from memories.capture import turn_log
from memories.models import Memory, Turn
from memories.models.actors import Actor
from memories.places import conversations
from memories.places.place import Place
from memories.store import profiles
from memories.store.history import writing
from memories.store.validation import prepare
from refine import distill
from refine.distill import batches, diagnosis
from tests.support import distillation
from tests.support.agent import Agent
from tests.support.chat_model import ChatModel


def quality(model, prompts):
    for trial in distillation.TRIALS:
        recorded = distillation.load(f"{trial}-replies")
        found = distillation.proposals(trial, model, recorded["replies"])
        print(trial, distillation.score(trial, found, recorded["labels"]))
    for name in dict.fromkeys(name for name, _together in distillation.TRIALS.values()):
        cases = distillation.load(name)["conversations"]
        finds = {"with facts": 0, "barren": 0}
        for case in cases:
            user = profiles.local_user()
            by = Actor.of(user, profiles.create(f"rules-{name}-{case['id']}", owner=user))
            for number, said in enumerate(case["turns"]):
                turn_log.record(conversations.find(Place(case["id"]), by=by), turn_log.Exchange(number, said))
            finds["with facts" if case["planted"] else "barren"] += by.profile.memories.pending().count()
        print(name, "rule finds in conversations", finds)
    if prompts:
        asked = {distillation.key_of(request): request["messages"] for request in model.requests}
        prompts.write_text(json.dumps(asked, ensure_ascii=False, indent=1), encoding="utf-8")


def speed(model, size):
    turns = [turn for case in distillation.load("held-out")["conversations"] for turn in case["turns"]]
    by = filled_profile(size, turns)
    agent = Agent(Client(), by, session="live", cwd="/projects/shop")
    numbers = iter(range(10**6))

    def post(messages):
        agent.call("post", "/turns", turn=next(numbers), messages=messages)

    def distil_a_batch():
        chosen = list(by.profile.turns.order_by("at").values_list("pk", flat=True)[: batches.TURNS])
        Turn.objects.filter(pk__in=chosen).update(distilled_at=None)
        assert jobs.run_here(distill.start(by, here=True)).result["turns"] == batches.TURNS

    log = {"role": "tool", "text": "INFO request served in 12 ms\n" * 70_000}
    figures = {
        "post a turn": timed(lambda: post(random.choice(turns)), 200),
        "post a 2 MB turn": timed(lambda: post([*turns[0], log]), 3),
        "idle poll": timed(lambda: agent.call("post", "/relay/poll", provider="p", model="m"), 200),
        "estimate": timed(lambda: distill.estimate(by), 10),
        "pick a batch": timed(lambda: batches.first(batches.waiting(by), by), 10),
        "stall": timed(lambda: diagnosis.find(by), 10),
    }
    by.profile.turns.update(distilled_at=by.profile.created_at)
    quotes = [turn[0]["text"] for turn in turns[:5]]
    model.proposes(*({"text": f"Noted: {quote}", "kind": "project", "quote": quote} for quote in quotes))
    figures |= {"first batch": timed(distil_a_batch, 1), "later batch": timed(distil_a_batch, 5)}
    print(f"{size:,} turns and memories, median ms:", figures)


def filled_profile(size, turns):
    profile = profiles.create(f"speed-{size}", owner=profiles.local_user())
    profile.daily_token_cap = 10**9
    profile.save()
    by = Actor.of(profiles.local_user(), profile)
    words = " ".join(message["text"] for turn in turns for message in turn).split()
    for start in range(0, size, 100):
        context = conversations.find(Place(f"past-{start}", "/projects/shop"), by=by)
        turn_log.record_many(
            context, [turn_log.Exchange(n, turns[(start + n) % len(turns)]) for n in range(100)]
        )
        memories = [Memory(text="Note " + " ".join(random.sample(words, 8))) for _ in range(100)]
        for memory in memories:
            prepare(memory, by=by)
        with writing(by) as change:
            change.add(memories, "created")
    return by


def timed(work, times):
    def once():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return round(1000 * median(once() for _ in range(times)), 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["quality", "speed"])
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 100_000])
    parser.add_argument("--prompts", type=Path, help="write every prompt here, by key, to get new replies")
    options = parser.parse_args()
    random.seed(1)
    call_command("migrate", verbosity=0)
    print(platform.platform(), f"{os.cpu_count()} cores")
    with ChatModel() as model:
        settings.LLM_URL, settings.LLM_MODEL = model.url, model.name
        if options.only != "speed":
            quality(model, options.prompts)
        for size in options.sizes if options.only != "quality" else ():
            speed(model, size)


if __name__ == "__main__":
    main()
