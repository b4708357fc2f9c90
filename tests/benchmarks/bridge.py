"""The time that the bridge adds to a warm turn and to a tool call of the real DSH.

python -m tests.benchmarks.bridge [--sizes 1000 10000] [--turns 120] [--rounds 9] [--keywords]
"""

import argparse
import json
import os
import platform
import random
import tempfile
import time
import uuid
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from statistics import median, quantiles

import psutil

from tests.dsh.wire import Wire
from tests.support.dsh import Dsh
from tests.support.hub import Hub, wait_for

WARM_UP_TURNS = 20
TURNS_PER_CONVERSATION = 10
# People pause between turns, and the bridge delivers the last one meanwhile.
PAUSE_SECONDS = 0.1
CALLS_PER_TURN = 50
# None of these matches a memory.
CALLS = {
    "read": lambda n: {"file_path": f"src/module{n}.py"},
    "write": lambda n: {"file_path": f"src/{uuid.uuid4().hex}.py", "content": "pass"},
    "bash": lambda n: {"command": f"cd src && wc -l module{n}.py | sort", "description": "Count lines"},
}
MODULE = "def total(order):\n    return sum(line.price for line in order.lines)\n\n\n" * 30
GUARDS = 10
RULES = "回复用简体中文，不要客套。Run the tests before every commit.\n" * 20
WORDS = (
    "billing search checkout gateway reporting inventory login export scheduler upload",
    "cache queue database webhook index dashboard migration certificate backup worker",
    "订单 退款 库存 报表 登录 支付 搜索 消息 权限 发票",
)
FACTS = (
    "The {0} {1} times out after {n} seconds, so retry it once before paging anyone.",
    "Deploy the {0} {1} with make ship-{n}, and never on a Friday.",
    "{2}服务的 {1} 在 {n} 端口，改动前先通知 {0} 组。",
)
QUESTIONS = (
    "Why does the {0} {1} keep timing out in build {n}?",
    "Deploy the {0} {1} for ticket {n}",
    "{2}服务的 {1} 连不上了，看一下第 {n} 行的日志",
    "Rename the variable on line {n} and tidy the imports",
)


def sentences(templates, count, seed):
    rng = random.Random(seed)
    return [
        rng.choice(templates).format(*(rng.choice(words.split()) for words in WORDS), n=1000 + number)
        for number in range(count)
    ]


def timed(chat, text):
    time.sleep(PAUSE_SECONDS)
    began = time.perf_counter()
    request = chat.say(text)
    return 1000 * (time.perf_counter() - began), request


def fill(hub, size):
    memories = [{"text": text} for text in sentences(FACTS, size, seed=size)]
    for number, memory in enumerate(memories[::10]):
        memory |= {
            "paths": [f"services/s{number}/**"],
            "commands": [f"make s{number}"],
            "guard": number < GUARDS,
        }
    (source := hub.output.with_name("store.json")).write_text(json.dumps({"memories": memories}))
    hub.run("import", source, timeout=3600)
    hub.python(
        "from memories.models import actors; from memories.store import persona, profiles\n"
        f"persona.save('rules', {RULES!r}, by=actors.Actor.of(profiles.local_user(), Profile.objects.get()))"
    )
    # A slow answer should count in full, and not be cut short by the bridge's deadline.
    hub.start().run("connect", "--no-import", "--no-autostart", "--timeout", 30_000)

    def indexed():
        time.sleep(1)
        status = hub.call("GET", "/status")
        return status["semantic"] != "loading" and not status["unindexed"]

    wait_for(indexed, 3600)


def compare(plain, bridged, turns):
    """Both get the same messages turn about, so that the machine's mood affects them alike."""
    times, recalled = {plain: [], bridged: []}, 0
    for number, text in enumerate(sentences(QUESTIONS, WARM_UP_TURNS + turns, seed=turns)):
        if first := number % TURNS_PER_CONVERSATION == 0:
            chats = [dsh.chat() for dsh in times]
        for chat in chats[:: 1 if number % 2 else -1]:
            milliseconds, request = timed(chat, text)
            if number >= WARM_UP_TURNS:
                times[chat.dsh].append((first, milliseconds))
                recalled += "<memoryhub-notes>" in request.new
    assert recalled and not bridged.errors, f"The bridge went without the hub: {bridged.errors}"
    for label, wanted in (("warm turn", False), ("first turn of a conversation", True)):
        alone, with_hub = ([ms for first, ms in times[dsh] if first == wanted] for dsh in times)
        added = median(with_hub) - median(alone)
        print(f"  {label}: {spread(alone)} alone, {spread(with_hub)} with the bridge;", end=" ")
        print(f"adds {added:.1f} ms, {added / median(alone):.0%}")
    print(f"  {recalled} of {turns} turns recalled something")


def processor_ms(pid):
    return 1000 * sum(psutil.Process(pid).cpu_times()[:2])


def compare_calls(hub, plain, bridged, rounds):
    """A call's time runs from the model's request before it to the one after it."""
    (plain.cwd / "src").mkdir(exist_ok=True)
    for number in range(CALLS_PER_TURN):
        (plain.cwd / "src" / f"module{number}.py").write_text(MODULE)
    for tool, arguments in CALLS.items():
        times, work = {plain: [], bridged: []}, defaultdict(list)
        for number in range(1 + rounds):
            for dsh in list(times)[:: 1 if number % 2 else -1]:
                chat = dsh.chat()
                chat.say("hello")
                began = {pid: processor_ms(pid) for pid in (dsh.process.pid, hub.process.pid)}
                chat.say("hello", *((tool, arguments(n)) for n in range(CALLS_PER_TURN)))
                assert not any("<memoryhub" in each.new or "Error" in each.new for each in chat.requests[1:])
                if number:
                    times[dsh] += [1000 * (b.at - a.at) for a, b in pairwise(chat.requests)]
                    for pid, before in began.items():
                        work[dsh, pid].append((processor_ms(pid) - before) / CALLS_PER_TURN)
        added = median(times[bridged]) - median(times[plain])
        print(f"  {tool}: {spread(times[plain])} alone, {spread(times[bridged])} with the bridge;", end=" ")
        print(f"adds {added:.1f} ms a call, at a load of {psutil.getloadavg()[0]:.1f}")
        alone, _idle, in_dsh, in_hub = (
            median(work[dsh, pid]) for dsh in times for pid in (dsh.process.pid, hub.process.pid)
        )
        print(
            f"    processor: {alone:.1f} ms alone; adds {in_dsh - alone:.1f} in DSH, {in_hub:.1f} in the hub"
        )
    held = bridged.chat().use("bash", command="make s0", description="Guarded")
    assert "did not run" in held and not bridged.errors, f"The bridge went without the hub: {bridged.errors}"


def hang(hub, bridged):
    with Wire(hub) as wire:
        hub.run("connect", "--no-import", "--no-autostart", "--url", wire.url)
        chat = bridged.chat()
        usual = median(timed(chat, "hello")[0] for _ in range(5))
        wire.fail("hang")
        first, *later = (timed(chat, "hello")[0] for _ in range(11))
    print(f"  hung hub: adds {first - usual:.0f} ms to one turn; later ones take {spread(later)}")


def spread(times):
    return f"{median(times):.1f} ms (p95 {quantiles(times, n=20, method='inclusive')[-1]:.1f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000], help="memories in the store")
    parser.add_argument("--turns", type=int, default=120)
    parser.add_argument("--rounds", type=int, default=9, help="turns of 50 calls, for each tool")
    parser.add_argument("--keywords", action="store_true", help="without the embedding model")
    options = parser.parse_args()
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for size in options.sizes:
        with (
            tempfile.TemporaryDirectory() as folder,
            Hub(folder, env={"MEMORYHUB_EMBEDDINGS": "off" if options.keywords else ""}) as hub,
            Dsh(Path(folder, "plain"), Path(folder, "project")) as plain,
            Dsh(hub.env["DSH_HOME"], Path(folder, "project")) as bridged,
        ):
            fill(hub, size)
            print(f"{size:,} memories, embeddings {hub.call('GET', '/status')['semantic']}")
            compare(plain.start(), bridged.start(), options.turns)
            compare_calls(hub, plain, bridged, options.rounds)
            hang(hub, bridged)


if __name__ == "__main__":
    main()
