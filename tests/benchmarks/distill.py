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

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from django.conf import settings  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.test import Client  # noqa: E402

from memories import conversations, jobs, profiles  # noqa: E402
from memories.actors import Actor  # noqa: E402
from memories.capturing import capture  # noqa: E402
from memories.history import writing  # noqa: E402
from memories.models import Memory, Turn  # noqa: E402
from memories.places import Place  # noqa: E402
from memories.validation import prepare  # noqa: E402
from refine import distill, stalls  # noqa: E402
from refine.distill import batches  # noqa: E402
from tests.support import distillation  # noqa: E402
from tests.support.agent import Agent  # noqa: E402
from tests.support.chat_model import ChatModel  # noqa: E402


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
                capture.record(conversations.find(Place(case["id"]), by=by), capture.Exchange(number, said))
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
        "stall": timed(lambda: stalls.find(by), 10),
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
        capture.record_many(
            context, [capture.Exchange(n, turns[(start + n) % len(turns)]) for n in range(100)]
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
