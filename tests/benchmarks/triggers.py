"""What the paths written in real projects' rules bring up, when the files of a commit are read one by one.

python -m tests.benchmarks.triggers DATA_FOLDER
"""

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

from tests.benchmarks.errors import stocked
from tests.support.hub import Hub


def measure(client, corpus, figures):
    texts = {memory["id"]: " ".join(memory["text"].split()) for memory in corpus["memories"]}
    for query in corpus["queries"]:
        place = {"session": query["id"], "cwd": client.cwd, "turn": 1}
        answers = [
            client.call("POST", "/recall/step", **place, paths=[path], output="") for path in query["files"]
        ]
        numbers = {memory["number"] for answer in answers for memory in answer["memories"]}
        got = {" ".join(client.call("GET", f"/memories/{number}")["text"].split()) for number in numbers}
        right = {texts[key] for key in query["relevant"]}
        harmless = right | {texts[key] for key in query.get("acceptable", [])}
        if right:
            figures["A right memory arrives"].append(bool(got & right))
        else:
            figures["Noise on requests that need none"].append(bool(got - harmless))
        figures["Memories brought that are right or acceptable"] += [text in harmless for text in got]
        figures["KB for a request"].append(sum(len(answer["text"].encode()) for answer in answers) / 1000)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with rules.json")
    corpora = json.loads((parser.parse_args().data / "rules.json").read_bytes())["corpora"]
    figures = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, Hub(folder).start() as hub:
        for number, corpus in enumerate(corpora):
            client = stocked(hub, [memory["text"] for memory in corpus["memories"]], f"rules{number}")
            measure(client, corpus, figures)
    for name, values in figures.items():
        print(f"{name}: {mean(values):.2f} (of {len(values)})")


if __name__ == "__main__":
    main()
