"""Fits the weights in scoring/gate.py, and tests them on corpora that they were not fitted on.

python -m tests.benchmarks.recall_gate DATA_FOLDER
"""

import random
import re
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from platformdirs import user_cache_path

from memories.recall import intent
from memories.search.embedder import files
from memories.search.embedder.encoder import Encoder
from memories.search.scoring import gate, query, rounds
from memories.search.scoring.index import Index
from memories.search.scoring.terms import terms
from memories.search.scoring.vectors import packed
from memories.text import chinese
from memories.text.english import stem
from tests.benchmarks import recall_data

# How much a missed memory and a needless one count in each set.
COSTS = {
    "rules": (7, 4),
    "rules, text only": (3, 2.2),
    "errors": (3, 6),
    "coding": (1.5, 2.2),
    "coding, text only": (1, 1.5),
    "plain": (6, 5),
    "plain, 3": (2, 3),
    "plain, padded": (1.5, 2.2),
    "names": (2, 2),
}
OTHER_COSTS, PUBLIC_COSTS = (0.6, 0.9), (0.3, 0.45)
SHARPNESS = 4
PENALTY = 2e-5
ABOUT_A_NAME = [
    "why did we choose {}?",
    "where does {} come into it?",
    "can we get rid of {}",
    "remind me what the story with {} was",
    "is there anything I should know before I touch {}?",
    "为什么用 {}？",
    "{} 这块有什么要注意的吗",
    "我想把 {} 换掉，你觉得行不行",
]


class Case(NamedTuple):
    set: str
    # Cases of one fold are left out together.
    fold: str
    needs_one: bool
    # For each signal, its value for every pairing of a part of the message with one of the best matches.
    signals: dict[str, np.ndarray]
    # Which of those are a hit, if the message needs a memory, or else noise.
    counts: np.ndarray


def stores_of_three(corpus, rng):
    """Besides the usual negatives, each gets requests whose own memory is not among the three."""
    answerable = [each for each in corpus.queries if each["relevant"]]
    others = [each for each in corpus.queries if not each["relevant"]]
    for _ in range(15):
        asked = rng.sample(answerable, 3)
        kept = {each["relevant"][0] for each in asked}
        unanswered = [each | {"relevant": []} for each in answerable if kept.isdisjoint(each["relevant"])]
        memories = [memory for memory in corpus.memories if memory["id"] in kept]
        queries = asked + rng.sample(others, 3) + rng.sample(unanswered, 3)
        yield replace(corpus, set=f"{corpus.set}, 3", memories=memories, queries=queries)


def about_names(corpus, rng):
    """Questions that share one word with their memory: a name that no other memory holds."""
    holders = Counter(term for memory in corpus.memories for term in terms(memory["text"]).written)
    queries = []
    for memory in corpus.memories:
        words = re.findall(r"(?<![\w./-])[A-Za-z]{4,}(?![\w./-])", memory["text"], re.ASCII)
        stems = {word: stem(word.lower()) for word in words}
        if names := [w for w, s in stems.items() if holders[s] == 1 and s not in chinese.english_uses()]:
            text = rng.choice(ABOUT_A_NAME).format(rng.choice(names))
            queries.append({"text": text, "relevant": [memory["id"]]})
    unknown = [{"text": text.format("Quarkus"), "relevant": []} for text in ABOUT_A_NAME]
    return replace(corpus, set="names", queries=queries[:15] + unknown)


def stores(folder):
    """The gate must suit a store of any size, so some are also shrunk and padded."""
    found = recall_data.corpora(folder) + recall_data.read(recall_data.PLAIN)
    strangers = [corpus for corpus in found if corpus.set in ("locomo-facts", "xquad-mixed", "errors")]
    padding = [memory | {"id": ""} for corpus in strangers for memory in corpus.memories]
    rng = random.Random(1)
    for corpus in found:
        if recall_data.is_public(corpus.set):
            # A question that these sets call near-topic is one that their store could well help with.
            yield replace(
                corpus, queries=[q for q in corpus.queries if q["category"] != "offtopic-near"][::3]
            )
            continue
        yield corpus
        if corpus.set.endswith("text only"):
            yield about_names(corpus, rng)
        if corpus.set.startswith(("coding", "plain")):
            yield from stores_of_three(corpus, rng)
        if corpus.set in ("coding", "plain"):
            yield replace(corpus, set=f"{corpus.set}, padded", memories=corpus.memories + padding)


@cache
def stored(text, cues, encoder):
    return packed(query.encode_memory(text, list(cues), encoder))


def cases(corpus, encoder):
    memories, index = corpus.memories, Index()
    index.add([terms("\n".join([m["text"], *m.get("tags", []), *m.get("cues", [])])) for m in memories])
    if encoder:
        index.drop_vectors(encoder.baseline)
        vectors = [stored(m["text"], tuple(m.get("cues", [])), encoder) for m in memories]
        index.set_vectors(list(range(index.size)), vectors)
    everyone, has_cues = np.ones(index.size, bool), np.array([bool(m.get("cues")) for m in memories])
    for number, asked in enumerate(corpus.queries):
        text = query.readable(asked["text"])
        read = query.Query(text, encoder)
        first = rounds.FirstRound(read, everyone, index.shared(read.terms, everyone), index.vectors)
        rows = first.shortlist(np.ones(index.size, np.float32), rounds.SHORTLIST)
        second = rounds.SecondRound(first, rows, has_cues[rows], ~everyone[rows])
        best, shape = np.argsort(-second.totals)[: gate.OPENERS], second.keywords.shape
        judged = (second.understood if encoder else second.keywords > 0)[:, best]
        judged &= not intent.is_small_talk(text)
        keys, right = [memories[row]["id"] for row in rows], asked["relevant"]
        counts = [key in right if right else recall_data.is_noise(asked, [key]) for key in keys]
        # The errors are one store, so its messages are left out a third at a time.
        fold = f"errors {number % 3}" if corpus.set == "errors" else corpus.id
        yield Case(
            corpus.set,
            "public" if recall_data.is_public(corpus.set) else fold,
            bool(right),
            {name: np.broadcast_to(v, shape)[:, best][judged] for name, v in second.signals().items()},
            np.broadcast_to(counts, shape)[:, best][judged],
        )


def table_of(case, columns):
    """A row for each pairing that counts and each way open to it, with zeros for the other way's signals."""
    blocks = []
    for way, is_open in (("direct", True), ("cued", case.signals["cues"] > 0)):
        block = np.stack([case.signals[name] * (way == own) for own, name in columns], 1)
        blocks.append(block[case.counts & is_open])
    return np.concatenate(blocks)


def fit(start, all_cases):
    """Logistic regression on each message's most confident match, by Gauss-Newton steps."""
    columns = [(way, name) for way in start for name in start[way]]
    used = [case for case in all_cases if case.counts.any()]
    sizes = Counter((case.set, case.needs_one) for case in all_cases)
    wanted = np.array([case.needs_one for case in used])
    costs = [PUBLIC_COSTS if case.fold == "public" else COSTS.get(case.set, OTHER_COSTS) for case in used]
    weight = np.where(wanted, *np.transpose(costs)) / [sizes[case.set, case.needs_one] for case in used]
    weight /= weight.sum()
    blocks = [table_of(case, columns) for case in used]
    table, starts = np.concatenate(blocks), np.cumsum([0, *map(len, blocks[:-1])])
    owner = np.arange(len(used)).repeat(list(map(len, blocks)))
    weights = np.array([start[way][name] for way, name in columns])
    for _ in range(60):
        odds = table @ weights
        pull = np.exp(SHARPNESS * (odds - np.maximum.reduceat(odds, starts)[owner]))
        rows = np.add.reduceat(table * pull[:, None], starts) / np.add.reduceat(pull, starts)[:, None]
        chance = gate.confidence(rows @ weights)
        slope = rows.T @ (weight * (chance - wanted)) + 2 * PENALTY * weights
        curve = (rows.T * weight * chance * (1 - chance)) @ rows + 2 * PENALTY * np.eye(len(columns))
        weights -= np.linalg.solve(curve, slope) / 2
    fitted = dict(zip(columns, weights.round(1).tolist(), strict=True))
    return {way: {name: fitted[way, name] for name in start[way]} for way in start}


def held_out(start, all_cases):
    for fold in sorted({case.fold for case in all_cases}):
        weights = fit(start, [case for case in all_cases if case.fold != fold])
        yield from ((case, weights) for case in all_cases if case.fold == fold)


def report(judged):
    shares = defaultdict(lambda: defaultdict(list))
    for case, weights in judged:
        confidence = gate.confidence(gate.log_odds(weights, case.signals))
        for setting, needed in gate.THRESHOLDS.items():
            follows = confidence[case.counts] >= needed * gate.FOLLOWER_CONFIDENCE
            shares[case.set][setting, case.needs_one].append((confidence >= needed).any() and follows.any())
    print(f"{'found / noise':30}", *(f"{setting:>13}" for setting in gate.THRESHOLDS))
    for name, share in sorted(shares.items()):
        cells = (f"{np.mean(share[s, True]):.2f} / {np.mean(share[s, False]):.2f}" for s in gate.THRESHOLDS)
        print(f"{name:30}", *(f"{cell:>13}" for cell in cells))


def main(folder):
    encoder = Encoder(files.default_model(user_cache_path("memoryhub", appauthor=False) / "models"))
    for title, used in (("WITH_MEANING", encoder), ("KEYWORDS_ALONE", None)):
        all_cases = [case for corpus in stores(folder) for case in cases(corpus, used)]
        print(f"\n{title} = {fit(getattr(gate, title), all_cases)}")
        report(held_out(getattr(gate, title), all_cases))


if __name__ == "__main__":
    main(sys.argv[1])
