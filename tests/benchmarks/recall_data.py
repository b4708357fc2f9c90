"""The labelled sets that recall is measured on. docs/benchmarks/recall.md describes their format."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

PLAIN = Path(__file__).parents[1] / "fixtures" / "recall" / "plain.json"


@dataclass(frozen=True)
class Corpus:
    """One store, and the messages put to it."""

    set: str
    id: str
    memories: list[dict]
    queries: list[dict]

    @property
    def has_cues(self):
        return any(memory.get("cues") for memory in self.memories)

    def text_only(self):
        memories = [{"id": memory["id"], "text": memory["text"]} for memory in self.memories]
        return replace(self, set=f"{self.set}, text only", memories=memories)


def read(path):
    """A set without corpora, such as one of past conversations, gives none."""
    data = json.loads(path.read_bytes())
    return [Corpus(data["name"], c["id"], c["memories"], c["queries"]) for c in data.get("corpora", [])]


def corpora(folder):
    """Every corpus in the folder, and a copy without tags and cues of each that has them."""
    found = [corpus for path in sorted(Path(folder).glob("*.json")) for corpus in read(path)]
    if not found:
        raise SystemExit(f"{folder} holds no .json data set.")
    return found + [corpus.text_only() for corpus in found if corpus.has_cues]


def is_public(name):
    """Chat and encyclopaedia, as against the sets about software projects."""
    return name.startswith(("locomo", "madial", "xquad"))


def is_noise(asked, injected):
    """Whether a message that needs no memory got one. An acceptable memory is neither a hit nor noise."""
    return bool(set(injected) - set(asked.get("acceptable", [])))
