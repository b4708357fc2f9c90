"""The embedding model's place in this process. Only a web process ever holds one."""

import ctypes
import gc
import logging
import platform
import threading
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from django.conf import settings
from django.db import DatabaseError, connection
from django.utils.translation import gettext as _

from memories.embedder import files
from memories.models import Embedding, Profile

if TYPE_CHECKING:
    from memories.ranking.vectors import Encodes

MEGABYTE = 1_000_000
# Enough to load the model and 10,000 memories.
HEAD_START_SECONDS = 2.5
WATCH_SECONDS = 1

logger = logging.getLogger(__name__)


@dataclass
class Runtime:
    # Whether background threads keep the indexes up to date. Otherwise each request does it all.
    started: bool = False
    encoder: "Encodes | None" = None
    error: str = ""


runtime = Runtime()
# Tells the background thread that there is work.
wake = threading.Event()


class Status(NamedTuple):
    semantic: Literal["ready", "loading", "off"]
    # Memories that only keywords can find so far.
    unindexed: int
    detail: str
    error: str = ""
    # In bytes, while the model downloads.
    downloaded: int = 0
    size: int = 0


def is_off() -> bool:
    return str(settings.EMBEDDINGS).strip().lower() == "off"


def is_ready() -> bool:
    if (encoder := runtime.encoder) is None:
        return False
    # Only now, since it brings numpy along.
    from memories.embedder.encoder import Encoder

    return not (isinstance(encoder, Encoder) and encoder.outdated)


def announcement() -> str:
    """What to tell the user before start(), if it is going to use the network."""
    if settings.EMBEDDINGS or not files.must_download(settings.MODEL_CACHE_DIR):
        return ""
    return (
        f"Downloading the embedding model once, in the background: {files.DOWNLOAD_BYTES // MEGABYTE} MB "
        "from Hugging Face. Recall uses keywords until then. MEMORYHUB_EMBEDDINGS=off turns this off."
    )


def start() -> None:
    """Loads the indexes, gets the model and embeds memories, all in the background.

    Call it before the web server starts its threads. It gives the work a short head start, so that the first
    turn is as quick as any other unless the store is large or the model has to be downloaded.
    """
    from memories.finding import index_upkeep

    if runtime.started:
        return
    runtime.started = True
    _share_one_heap()
    deadline = time.monotonic() + HEAD_START_SECONDS
    index_upkeep.warm_up()
    if not is_off():
        threading.Thread(target=_keep_model, name="embedding-model", daemon=True).start()
        while not (runtime.encoder or runtime.error or announcement()) and time.monotonic() < deadline:
            time.sleep(0.05)
    loaded = threading.Event()
    threading.Thread(target=index_upkeep.run_forever, args=[loaded], name="indexing", daemon=True).start()
    loaded.wait(deadline - time.monotonic())
    # All this stays for good, and a full collection that walked it would stall some turn by 40 ms.
    gc.collect()
    gc.freeze()
    # A turn makes a few thousand objects and frees them itself.
    gc.set_threshold(10_000)


def _keep_model() -> None:
    """Loads the model, and checks and loads it again whenever its files change."""
    from memories.finding import index_upkeep

    while True:
        _forget_doubtful_vectors()
        index_upkeep.load_model()
        while is_ready():
            time.sleep(WATCH_SECONDS)
        runtime.encoder = None


def _forget_doubtful_vectors() -> None:
    """Nothing says which of them a damaged model has made."""
    from memories.finding import indexing

    if not (damaged := files.damaged(settings.MODEL_CACHE_DIR)):
        return
    logger.warning("Damaged in %s: the model %s.", settings.MODEL_CACHE_DIR, ", ".join(damaged))
    try:
        Embedding.objects.filter(model__in=damaged).delete()
    except DatabaseError as error:
        logger.warning("Its vectors could not be deleted: %s", error)
    finally:
        connection.close()
    for held in indexing.loaded().values():
        with held.lock:
            if held.model in damaged:
                # It takes the repaired model for another, and reads its vectors anew.
                held.model = ""


def _share_one_heap() -> None:
    """glibc gives each thread a heap that keeps the largest arrays it ever held: 300 MB over a dozen."""
    if platform.libc_ver()[0] == "glibc":
        m_arena_max = -8
        ctypes.CDLL(None).mallopt(m_arena_max, 1)


def status(profile: Profile) -> Status:
    if is_off():
        return Status("off", 0, _("The embedding model is turned off. Recall uses keywords."))
    if is_ready():
        from memories.finding import index_upkeep

        waiting = index_upkeep.count_unembedded(profile)
        detail = _("Recall uses keywords and meaning.")
        if waiting:
            detail = _("Memories that only keywords can find so far: %(count)d.") % {"count": waiting}
        return Status("ready", waiting, detail)
    if runtime.error:
        detail = _("The embedding model is not available, so recall uses keywords. %(error)s")
        return Status("off", 0, detail % {"error": runtime.error}, runtime.error)
    if not runtime.started:
        return Status("off", 0, _("Only the running hub holds the embedding model."))
    waiting = profile.memories.without_amendments().count()
    if not announcement():
        return Status("loading", waiting, _("Loading the embedding model. Recall uses keywords meanwhile."))
    done, size = files.downloaded_bytes(settings.MODEL_CACHE_DIR), files.DOWNLOAD_BYTES
    detail = _("Downloading the embedding model: %(done)d of %(size)d MB. Recall uses keywords meanwhile.")
    detail %= {"done": done // MEGABYTE, "size": size // MEGABYTE}
    return Status("loading", waiting, detail, downloaded=done, size=size)
