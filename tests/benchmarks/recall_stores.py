"""Large synthetic stores. Each memory joins two texts from the data, and has the mean of their vectors.

That spares the model 100,000 readings, and changes nothing that a query's time depends on.
"""

import pickle
import random
from functools import cache
from pathlib import Path

from memories.search.scoring.query import encode_memory
from memories.search.scoring.vectors import packed, unit

POOL = 1500
BATCH = 2000


def pool(corpora, encoder):
    """Texts with their vectors: those of the coding sets, and short ones from the others."""
    texts = {
        memory["text"]: corpus.set == "coding" for corpus in reversed(corpora) for memory in corpus.memories
    }
    short = [text for text in texts if len(text) < 120 or texts[text]]
    random.Random(1).shuffle(short)
    return [
        (text, encode_memory(text, [], encoder)) for text in sorted(short, key=lambda t: not texts[t])[:POOL]
    ]


def memories(parts, count):
    rng = random.Random(count)
    for number in range(count):
        (first, one), (second, other) = rng.sample(parts, 2)
        yield f"{first} {second} [{number}]", unit(one + other)


@cache
def _read_pool(path):
    return pickle.loads(Path(path).read_bytes())


def seed(path, count, model, name="default"):
    """Runs inside `memoryhub shell`, and writes through the same door as an import."""
    from itertools import islice

    from memories.models import Embedding, Kind, Memory, Profile, Revision
    from memories.models.actors import Actor
    from memories.models.embedding import embedded_digest
    from memories.store import history, profiles, validation

    user = profiles.local_user()
    by = Actor.of(user, Profile.objects.filter(name=name).first() or profiles.create(name, owner=user))
    stream = memories(_read_pool(path), count)
    while batch := list(islice(stream, BATCH)):
        rows = [Memory(text=text, kind=Kind.GENERAL) for text, _ in batch]
        for row in rows:
            validation.prepare(row, by=by)
        with history.writing(by) as change:
            change.add(rows, Revision.Action.IMPORTED)
            Embedding.objects.bulk_create(
                Embedding(memory=row, model=model, digest=embedded_digest(row), vector=packed(vector))
                for row, (_, vector) in zip(rows, batch, strict=True)
            )
