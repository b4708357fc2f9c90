"""What an idle hub costs, and how quickly commands answer beside it.

python -m tests.benchmarks.footprint [--memories 2000] [--idle-seconds 60]
"""

import argparse
import json
import os
import platform
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

from tests.support.hub import Hub, wait_for

ROUNDS = 9
THINGS = ["billing", "search", "the gateway", "the mobile app", "订单服务", "报表", "消息队列", "登录页"]
FACTS = [
    "{thing} listens on port {number} in staging and is deployed with make ship",
    "Run migration {number} before releasing {thing}, or its nightly job fails",
    "{thing}的超时时间是 {number} 毫秒，修改前要先跑一遍回归测试",
    "发布{thing}之前先确认第 {number} 号工单已经关闭",
]
BARE = [sys.executable, "-c", "import django; django.setup()"]


def sentences(count, seed):
    rng = random.Random(seed)
    return [rng.choice(FACTS).format(thing=rng.choice(THINGS), number=seed * 10**6 + n) for n in range(count)]


def is_ready(hub):
    time.sleep(0.5)
    status = hub.call("get", "/status")
    assert not status["semantic_error"], status["semantic_error"]
    return status["semantic"] == "ready" and not status["unindexed"]


def measure_idle(hub, seconds):
    def used():
        return {process.pid: sum(process.cpu_times()[:2]) for process in processes}

    processes = [(serve := psutil.Process(hub.process.pid)), *serve.children(recursive=True)]
    before = used()
    time.sleep(seconds)
    shares = [(cpu - before[pid]) / seconds for pid, cpu in used().items()]
    sizes = [process.memory_info().rss / 1e6 for process in processes]
    print("\n| Idle process | CPU, of one core | Resident MB |\n|---|---|---|")
    names = ["Web, with the model", *["Worker"] * (len(processes) - 1), "All"]
    for name, share, size in zip(names, [*shares, sum(shares)], [*sizes, sum(sizes)], strict=True):
        print(f"| {name} | {share:.2%} | {size:.0f} |")


def measure_commands(hub):
    bare = hub.env | {"DJANGO_SETTINGS_MODULE": "memoryhub.settings"}
    commands = {
        "django.setup()": lambda text: subprocess.run(BARE, env=bare, check=True),
        "status": lambda text: hub.run("status"),
        "search": lambda text: hub.run("search", text),
        "remember": lambda text: hub.run("remember", text),
    }
    times = {name: [] for name in commands}
    # In turn, so that a busy moment falls on all alike.
    for text in sentences(ROUNDS, seed=3):
        for name, command in commands.items():
            start = time.perf_counter()
            command(text)
            times[name].append(time.perf_counter() - start)
    unit = median(times["django.setup()"])
    print("\n| Command | Median ms | Times `django.setup()` |\n|---|---|---|")
    for name, taken in times.items():
        print(f"| `{name}` | {median(taken) * 1000:.0f} | {median(taken) / unit:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=2000)
    parser.add_argument("--idle-seconds", type=int, default=60)
    options = parser.parse_args()
    print(f"{platform.platform()}, Python {platform.python_version()}, {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as folder, Hub(folder, env={"MEMORYHUB_EMBEDDINGS": ""}) as hub:
        store = Path(folder, "memories.json")
        store.write_text(json.dumps({"memories": [{"text": t} for t in sentences(options.memories, seed=1)]}))
        hub.run("import", store, timeout=3600)
        hub.start()
        wait_for(lambda: is_ready(hub), 3600)
        # A hub that has been used is larger than one that has only started.
        for number, text in enumerate(sentences(200, seed=2)):
            hub.call("post", "/recall", session=f"s{number // 10}", cwd=folder, message=text)
        hub.http.get(hub.sign_in_link())
        measure_commands(hub)
        wait_for(lambda: is_ready(hub))
        measure_idle(hub, options.idle_seconds)


if __name__ == "__main__":
    main()
