"""A web process's background work: getting the model, following other processes' writes, and embedding."""

import logging
import threading
import time
from contextlib import suppress
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.db import IntegrityError, connection

from memories.models import Embedding, Memory, Profile
from memories.models.embedding import embedded_digest, embedded_text
from memories.search import indexes
from memories.search.embedder import files
from memories.search.embedder.encoder import Encoder
from memories.search.embedding import runtime, wake
from memories.search.indexes import ProfileIndex
from memories.search.scoring import query
from memories.search.scoring.vectors import Encodes, packed
from memories.text import chinese

POLL_SECONDS = 1.0
# Keeps close behind an import, so that all of it is there when it ends.
BULK_POLL_SECONDS = 0.05
# Writes come in bursts, and the request that follows one should have the processor to itself.
SETTLE_SECONDS = 0.5
# How long one profile's work may keep the others waiting.
TURN_SECONDS = 0.5
# Memories embedded for each write to the database.
BATCH = 32
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 15, 3600

logger = logging.getLogger(__name__)


def try_model() -> None:
    cache = settings.MODEL_CACHE_DIR
    try:
        folder = settings.EMBEDDINGS and Path(settings.EMBEDDINGS).expanduser().resolve()
        encoder = Encoder(files.model_in(folder, cache) if folder else files.default_model(cache))
        query.Query("The first query pays for what later ones share.", encoder).meanings()
    except Exception as error:
        runtime.error = str(error)
        logger.warning("No embedding model, so recall uses keywords. %s", error)
    else:
        runtime.encoder, runtime.error = encoder, ""
        wake.set()


def load_model() -> None:
    pause = FIRST_RETRY_SECONDS
    try_model()
    while not runtime.encoder:
        time.sleep(pause)
        pause = min(pause * 2, LAST_RETRY_SECONDS)
        try_model()


def warm_up() -> None:
    """Reads the dictionary and word lists."""
    query.Query("预热", None)
    chinese.english_uses()


def run_forever(loaded: threading.Event) -> None:
    """Sets `loaded` once every index is, whether or not its memories are embedded."""
    rounds = Rounds()
    while True:
        wake.clear()
        try:
            rounds.tend_all()
        except Exception as error:
            logger.warning("Could not bring the index up to date, and will try again: %s", error)
            connection.close()
            time.sleep(5 * POLL_SECONDS)
        if not any(held.backlog for held in rounds.unfinished.values()):
            loaded.set()
        if rounds.unfinished:
            continue
        if any(held.saw_bulk_lately() for held in indexes.loaded().values()):
            time.sleep(BULK_POLL_SECONDS)
        elif wake.wait(POLL_SECONDS):
            time.sleep(SETTLE_SECONDS)


class Rounds:
    """Gives each profile that needs work a turn."""

    def __init__(self) -> None:
        # Where each profile stood when it last needed nothing.
        self.finished: dict[UUID, object] = {}
        # Held here as well, so that eviction cannot make the work start over.
        self.unfinished: dict[UUID, ProfileIndex] = {}

    def tend_all(self) -> None:
        encoder, loaded = runtime.encoder, self.unfinished | indexes.loaded()
        self.unfinished = {}
        for pk, uid, revision in Profile.objects.order_by().values_list("pk", "uid", "revision"):
            held = loaded.get(uid)
            if self.finished.get(uid) == (revision, encoder) and not (held and held.backlog):
                continue
            held = held or indexes.index_of(Profile(pk=pk, uid=uid), touch=False)
            if tend(held, encoder, seconds=TURN_SECONDS):
                self.finished[uid] = (revision, encoder)
            else:
                self.finished.pop(uid, None)
                self.unfinished[uid] = held


def tend(held: ProfileIndex, encoder: Encodes | None, *, seconds: float) -> bool:
    """Loads and then embeds, newest first, for about this long. Returns whether that was all."""
    deadline = time.monotonic() + seconds
    while True:
        with indexes.caught_up(held, encoder, patience=lambda _: max(seconds, TURN_SECONDS)):
            if held.backlog:
                return False
            rows = held.unembedded()
            if not encoder or not len(rows):
                return True
            newest = rows[held["stated"][rows].argsort(kind="stable")[-BATCH:]]
            pks, numbers = held["pk"][newest].tolist(), held["number"][newest].tolist()
        _embed(pks, encoder)
        with held.lock:
            held.load_next(numbers)
        if time.monotonic() >= deadline:
            return False


def _embed(pks: list[int], encoder: Encodes) -> None:
    memories = Memory.objects.filter(pk__in=pks).only("title", "text", "cues").order_by("pk")
    # Another web process may have done some already.
    done = set(Embedding.objects.filter(pk__in=pks, model=encoder.identity).values_list("pk", "digest"))
    new = [
        _embedding(memory, encoder) for memory in memories if (memory.pk, embedded_digest(memory)) not in done
    ]
    # If one of them has just been erased, the next round does the rest.
    with suppress(IntegrityError):
        Embedding.objects.bulk_create(
            new,
            update_conflicts=True,
            unique_fields=["memory"],
            update_fields=["model", "digest", "vector"],
        )


def _embedding(memory: Memory, encoder: Encodes) -> Embedding:
    vector = packed(query.encode_memory(embedded_text(memory), memory.cues, encoder))
    digest = embedded_digest(memory)
    return Embedding(memory_id=memory.pk, model=encoder.identity, digest=digest, vector=vector)


def count_unembedded(profile: Profile) -> int:
    with indexes.caught_up(indexes.index_of(profile), runtime.encoder, patience=lambda _: 0) as held:
        waiting = len(held.backlog.keys() | held["number"][held.unembedded()].tolist())
    if waiting:
        wake.set()
    return waiting
