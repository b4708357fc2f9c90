"""Fits the gate's weights, and tests them on corpora that they were not fitted on.

python -m tests.benchmarks.recall_gate DATA_FOLDER
"""

import random
import sys
from collections import Counter, defaultdict
from dataclasses import replace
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
from tests.benchmarks import recall_data

# How much each set counts. The rest count 1.
EMPHASIS = {"coding": 4, "plain": 2, "plain, 3": 2, "plain, padded": 0.5}
# A needless injection counts this much more than a missed one, and more still where cues make misses rare.
NEEDLESS = defaultdict(lambda: 1.4, coding=2)
SHARPNESS = 4
PENALTY = 2e-5


class Case(NamedTuple):
    set: str
    corpus: str
    # "hit" or "miss" for a message that needs a memory, as the ranking did; otherwise its category.
    kind: str
    # For each signal, its value for every pairing of a part of the message with one of the best matches.
    signals: dict[str, np.ndarray]
    right: np.ndarray


def small_stores(corpus, size, count, rng):
    """The same messages against a few of the memories."""
    answerable = [each for each in corpus.queries if each["relevant"]]
    others = [each for each in corpus.queries if not each["relevant"]]
    for _ in range(count):
        asked = rng.sample(answerable, size)
        kept = {each["relevant"][0] for each in asked}
        memories = [memory for memory in corpus.memories if memory["id"] in kept]
        queries = asked + rng.sample(others, size + 2)
        yield replace(corpus, set=f"{corpus.set}, {size}", memories=memories, queries=queries)


def stores(folder):
    """The gate must suit a store of any size, so the coding sets are also shrunk and padded."""
    found = recall_data.corpora(folder) + recall_data.read(recall_data.PLAIN)
    public = [corpus for corpus in found if recall_data.is_public(corpus.set)]
    padding = list({each["text"]: each | {"id": ""} for one in public for each in one.memories}.values())
    rng = random.Random(1)
    for corpus in found:
        yield corpus
        if corpus not in public:
            yield from small_stores(corpus, 3, len(corpus.queries) // 8, rng)
            yield replace(corpus, set=f"{corpus.set}, padded", memories=corpus.memories + padding)


def cases(corpus, encoder, vectors):
    memories, index = corpus.memories, Index()
    index.add([terms("\n".join([m["text"], *m.get("tags", []), *m.get("cues", [])])) for m in memories])
    stored = [vectors(memory) for memory in memories] if encoder else []
    if encoder:
        index.drop_vectors(encoder.width)
        index.set_vectors(list(range(index.size)), [each.vector for each in stored])
    everyone, has_cues = np.ones(index.size, bool), np.array([bool(m.get("cues")) for m in memories])
    for asked in corpus.queries:
        text = query.readable(asked["text"])
        # A question that the public sets call near-topic is one that their store could well help with.
        if asked["category"] == "offtopic-near" and recall_data.is_public(corpus.set):
            continue
        read = query.Query(text, encoder)
        first = rounds.FirstRound(read, everyone, index.keywords(read.terms, everyone), index.vectors)
        rows = first.shortlist(everyone, np.ones(index.size, np.float32), rounds.SHORTLIST)
        tokens = [stored[row].tokens for row in rows] if encoder else []
        second = rounds.SecondRound(first, rows, has_cues[rows], ~everyone[rows], tokens)
        best = np.argsort([-each.score for each in second.scores()])[: gate.OPENERS]
        right = np.array([memories[row]["id"] in asked["relevant"] for row in rows])
        judged = (second.understood if encoder else second.keywords > 0)[:, best]
        judged &= not intent.is_small_talk(text)
        signals, right = second.signals(), np.broadcast_to(right, second.keywords.shape)[:, best][judged]
        yield Case(
            corpus.set,
            corpus.id,
            ("hit" if right.any() else "miss") if asked["relevant"] else asked["category"],
            {name: np.broadcast_to(v, second.keywords.shape)[:, best][judged] for name, v in signals.items()},
            right,
        )


def fit(names, all_cases):
    """Logistic regression on each message's most confident match, by Gauss-Newton steps."""
    used = [case for case in all_cases if case.kind != "miss" and len(case.right)]
    sizes = Counter((case.set, case.kind == "hit") for case in all_cases)
    weight = np.array([EMPHASIS.get(case.set, 1) / sizes[case.set, case.kind == "hit"] for case in used])
    wanted = np.array([case.kind == "hit" for case in used])
    weight *= np.where(wanted, 1, [NEEDLESS[case.set] for case in used])
    weight /= weight.sum()
    blocks = [
        np.stack([case.signals[name] for name in names], 1)[case.right | (case.kind != "hit")]
        for case in used
    ]
    table, starts = np.concatenate(blocks), np.cumsum([0, *map(len, blocks[:-1])])
    owner = np.arange(len(used)).repeat(list(map(len, blocks)))
    weights = np.zeros(len(names))
    for _ in range(80):
        odds = table @ weights
        pull = np.exp(SHARPNESS * (odds - np.maximum.reduceat(odds, starts)[owner]))
        rows = np.add.reduceat(table * pull[:, None], starts) / np.add.reduceat(pull, starts)[:, None]
        chance = gate.confidence(rows @ weights)
        slope = rows.T @ (weight * (chance - wanted)) + 2 * PENALTY * weights
        curve = (rows.T * weight * chance * (1 - chance)) @ rows + 2 * PENALTY * np.eye(len(names))
        weights -= np.linalg.solve(curve, slope) / 2
    return dict(zip(names, weights.round(1).tolist(), strict=True))


def held_out(names, all_cases):
    """Each case with weights fitted without its corpus, nor any other of the same name."""
    for corpus in sorted({case.corpus for case in all_cases}):
        weights = fit(names, [case for case in all_cases if case.corpus != corpus])
        yield from ((case, weights) for case in all_cases if case.corpus == corpus)


def report(judged):
    shares = defaultdict(lambda: defaultdict(list))
    for case, weights in judged:
        confidence = gate.confidence(gate.log_odds(weights, case.signals))
        for setting, needed in gate.THRESHOLDS.items():
            is_open = (confidence >= needed).any()
            found = is_open and (confidence[case.right] >= needed * gate.FOLLOWER_CONFIDENCE).any()
            helps = case.kind in ("hit", "miss")
            shares[case.set][setting, helps].append(found if helps else is_open)
    print(f"{'found / injected needlessly':30}", *(f"{setting:>13}" for setting in gate.THRESHOLDS))
    for name, share in sorted(shares.items()):
        cells = (f"{np.mean(share[s, True]):.2f} / {np.mean(share[s, False]):.2f}" for s in gate.THRESHOLDS)
        print(f"{name:30}", *(f"{cell:>13}" for cell in cells))


def collect(folder, encoder):
    known = {}

    def vectors(memory):
        key = (memory["text"], *memory.get("cues", []))
        if key not in known:
            known[key] = packed(query.encode_memory(key[0], list(key[1:]), encoder))
        return known[key]

    return [case for corpus in stores(folder) for case in cases(corpus, encoder, vectors)]


def main(folder):
    encoder = Encoder(files.default_model(user_cache_path("memoryhub", appauthor=False) / "models"))
    for title, used in (("WITH_MEANING", encoder), ("KEYWORDS_ALONE", None)):
        names, all_cases = list(getattr(gate, title)), collect(folder, used)
        print(f"\n{title} = {fit(names, all_cases)}")
        report(held_out(names, all_cases))


if __name__ == "__main__":
    main(sys.argv[1])
