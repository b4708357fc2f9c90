"""How often a right memory reaches the model in full, and how long a section takes to compose.

python -m tests.benchmarks.section --data rules.json [--sizes 1000 100000]
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from tests.benchmarks import recall_data
from tests.support.hub import Hub, wait_for

BATCH = 5000


def reach(hub, corpora):
    """Each request is the first message of a conversation of its own."""
    for corpus in corpora:
        for memory in corpus.memories:
            hub.call("POST", "/memories", text=memory["text"], source="user", cwd=f"/code/{corpus.id}")
    wait_for(lambda: (now := hub.call("GET", "/status"))["semantic"] == "ready" and not now["unindexed"], 900)
    print("| Project | Store | Section | In full | Right one in the section | By any way | Appended |")
    print("|---|---|---|---|---|---|---|")
    everything = []
    for corpus in corpora:
        texts = {memory["id"]: memory["text"].strip() for memory in corpus.memories}
        results, sections = [], set()
        for query in corpus.queries:
            place = {"cwd": f"/code/{corpus.id}", "session": f"{corpus.id} {query['id']}"}
            sections.add(section := hub.call("GET", "/section", **place)["text"])
            added = hub.call("POST", "/recall", message=query["text"], **place)["text"]
            right = [texts[key] for key in query["relevant"]]
            found = [any(text in told for text in right) for told in (section, section + added)]
            results.append((found if right else None, len(added.encode())))
        assert len(sections) == 1, "The section differed between conversations."
        store, in_full = "".join(texts.values()), sum(text in section for text in texts.values())
        sizes = f"{_kb(store)} | {_kb(section)} | {in_full} of {len(texts)}"
        print(f"| {corpus.id} | {sizes} | {_summary(results)} |", flush=True)
        everything += results
    print(f"| All | | | | {_summary(everything)} |")


def _kb(text):
    return f"{len(text.encode()) / 1024:.1f} KB"


def _summary(results):
    shares = map(statistics.mean, zip(*(found for found, _ in results if found), strict=True))
    added = statistics.mean(size for _, size in results)
    return " | ".join([*(f"{share:.2f}" for share in shares), f"{added:.0f} B"])


def time_composing(count):
    """Runs inside `memoryhub shell`. A third each are a person's, the agent's and general, but for 100."""
    from memories.models import Memory, Profile
    from memories.models.actors import Actor
    from memories.models.scope import Scope
    from memories.places import workspaces
    from memories.prompt import section
    from memories.store import history, profiles

    by = Actor.of(profiles.local_user(), Profile.objects.get())
    small, large = (workspaces.create(name, by=by) for name in ("small", "large"))
    homes = [(large, "user"), (large, "agent"), (None, "user")]

    def memory(serial):
        workspace, source = (small, "user") if serial < 100 else homes[serial % 3]
        text = f"Conventions > Services: Service {serial} " + "retries twice and then reports. " * (
            serial % 9
        )
        return Memory(
            text=text, kind="project" if workspace else "general", workspace=workspace, source=source
        )

    for start in range(0, count, BATCH):
        with history.writing(by) as change:
            change.insert([memory(serial) for serial in range(start, min(start + BATCH, count))])
    cells = []
    for workspace in (small, large):
        times = []
        for _ in range(15):
            began = time.process_time()
            section.compose(Scope(by.profile, by.user, workspace.pk))
            times.append(time.process_time() - began)
        cells.append(f"{1000 * statistics.median(times):.0f} ms")
    print(f"| {count:,} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a labelled set of projects' rules")
    parser.add_argument("--sizes", type=int, nargs="*", default=[1000, 100_000])
    options = parser.parse_args()
    if options.data:
        with tempfile.TemporaryDirectory() as folder, Hub(folder, env={"MEMORYHUB_EMBEDDINGS": ""}) as hub:
            reach(hub.start(), recall_data.read(options.data))
    print("\n| Memories | A workspace of 100 | A workspace with two thirds of them |\n|---|---|---|")
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as folder, Hub(folder, env={"PYTHONPATH": Path.cwd()}) as hub:
            code = f"from tests.benchmarks.section import time_composing; time_composing({size})"
            print(hub.run("shell", "--verbosity=0", "--command", code, timeout=900), flush=True)


if __name__ == "__main__":
    main()
