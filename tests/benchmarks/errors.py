"""Which memories an error in a tool's result brings, and how fast, through the HTTP API of a real hub.

python -m tests.benchmarks.errors DATA_FOLDER [--database POSTGRES_URL] [--sizes 1000 100000] [--only-sizes]
"""

import argparse
import inspect
import json
import random
import socket
import tempfile
from collections import defaultdict
from itertools import count
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.benchmarks import errors_programs
from tests.benchmarks.recall import Client, milliseconds, table
from tests.support.hub import Hub

COLUMNS = ["The fix arrives", "Noise on other failures", "Noise on successes"]
SESSIONS = count()
# Errors never use the model, so only the first store waits for it.
NO_MODEL = {"MEMORYHUB_EMBEDDINGS": "off"}


class Case(NamedTuple):
    output: str
    failed: bool
    right: set[str]
    # Neither a fix nor noise.
    acceptable: frozenset[str] = frozenset()


def stocked(hub, texts, profile):
    source = hub.home.parent / f"{profile}.json"
    source.write_text(json.dumps({"memories": [{"text": text} for text in texts]}))
    client = Client(hub, profile)
    hub.run("import", source, "--profile", profile, timeout=1800)
    client.wait_until_indexed()
    # The hub would drop it while other stores are filled. It opens again on its first use.
    client.connection.close()
    return client


def brought(client, output, failed=False):
    """In a new conversation that has fetched no section, so that each memory comes in full.

    The command is left out, because it brings memories of its own.
    """
    place = {"session": f"s{next(SESSIONS)}", "cwd": client.cwd}
    answer = client.call("POST", "/recall/step", **place, output=output, failed=failed)
    return {memory["text"] for memory in answer["memories"]}


def row(name, asked, *, marked=True):
    """`asked` pairs each case with the client of its store."""
    columns = defaultdict(list)
    for client, case in asked:
        got = brought(client, case.output, case.failed and marked)
        if case.right:
            columns[0].append(bool(got & case.right))
        else:
            columns[1 if case.failed else 2].append(bool(got - case.acceptable))
    shares = [columns[n] for n in range(len(COLUMNS))]
    return [name, *(f"{sum(s) / len(s):.2f} ({sum(s)} of {len(s)})" if s else "" for s in shares)]


def labelled(default, hub, data):
    corpus = json.loads((data / "errors.json").read_bytes())["corpora"][0]
    texts = {memory["id"]: memory["text"].strip() for memory in corpus["memories"]}
    cases = [
        Case(
            query["text"],
            query["category"] != "success",
            {texts[key] for key in query["relevant"]},
            frozenset(texts[key] for key in query.get("acceptable", [])),
        )
        for query in corpus["queries"]
    ]
    client = stocked(default, texts.values(), "labelled")
    yield row("`errors`", [(client, case) for case in cases])
    yield row("The same, with `failed` always false", [(client, case) for case in cases], marked=False)
    asked = []
    # Each note begins with the name of its project.
    for project in sorted({text.split(":")[0] for text in texts.values()}):
        own = {text for text in texts.values() if text.startswith(f"{project}:")}
        client = stocked(hub, [text for text in texts.values() if text not in own], f"without-{project}")
        asked += [(client, case._replace(right=set())) for case in cases if case.right and case.right <= own]
    yield row("Its errors, with their project's notes taken out", asked)
    asked = []
    for number, rules in enumerate(json.loads((data / "rules.json").read_bytes())["corpora"]):
        client = stocked(hub, [memory["text"] for memory in rules["memories"]], f"rules{number}")
        asked += [(client, case._replace(right=set())) for case in cases]
    yield row("Its outputs, against each project of `rules`", asked)


def in_threes(hub, cases, notes):
    asked = []
    for start in range(0, len(notes), 3):
        three = notes[start : start + 3]
        client = stocked(hub, three, f"three{start}")
        asked += [(client, case) for case in cases if case.right <= set(three)]
    return row("Real programs, stores of 3", asked)


def filler(data, size):
    """Each joins two texts of the coding sets, so that many share words with an error."""
    files = [json.loads((data / f"{name}.json").read_bytes()) for name in ("rules", "coding")]
    texts = [m["text"][:150] for each in files for corpus in each["corpora"] for m in corpus["memories"]]
    rng = random.Random(size)
    return [f"{' '.join(rng.sample(texts, 2))} [{number}]" for number in range(size)]


def times(client, cases):
    def typical(output, failed=False, repeats=30):
        return median(milliseconds(brought, client, output, failed) for _ in range(repeats))

    failures = [milliseconds(brought, client, case.output, True) for case in cases if case.failed]
    log = "".join(
        f"\x1b[32mINFO\x1b[0m 任务 {n} done\n" * 9 + f"ERROR job {n} was slow\n" for n in range(20_000)
    )
    return {
        "No output": typical(""),
        "5 KB of source that handles errors": typical(inspect.getsource(socket)[-5000:]),
        "A real program's failure": median(failures),
        "The slowest of those": max(failures),
        "A log of 300,000 characters, every tenth line an error": typical(log[:300_000], True, 3),
        "The same, 1,200,000": typical(log[:1_200_000], True, 3),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with errors.json, rules.json and coding.json")
    parser.add_argument("--database", default="", help="a PostgreSQL URL for psql, which only reads")
    parser.add_argument("--sizes", type=int, nargs="*", default=[1000, 100_000])
    parser.add_argument("--only-sizes", action="store_true", help="leave out the small stores")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cases = [
            Case(ran.output, ran.failed, {ran.note} - {None})
            for ran in errors_programs.run_all(folder / "programs", options.database)
        ]
        notes = [note for case in cases for note in case.right]
        if not options.only_sizes:
            with (
                Hub(folder / "default", env={"MEMORYHUB_EMBEDDINGS": ""}).start() as default,
                Hub(folder / "others", env=NO_MODEL).start() as hub,
            ):
                table(["", *COLUMNS], [*labelled(default, hub, options.data), in_threes(hub, cases, notes)])
        for size in options.sizes:
            with Hub(folder / str(size), env=NO_MODEL).start() as hub:
                client = stocked(hub, notes + filler(options.data, size - len(notes)), "default")
                asked = [(client, case) for case in cases]
                table(["", *COLUMNS], [row(f"Real programs, a store of {size:,}", asked)])
                table(["", "ms"], [[what, f"{taken:.1f}"] for what, taken in times(client, cases).items()])


if __name__ == "__main__":
    main()
