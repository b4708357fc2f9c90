"""The embedding model's place in this process. Only a web process ever holds one."""

import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.conf import settings

from memories.search.embedder import files

if TYPE_CHECKING:
    from memories.search.scoring.vectors import Encodes

MEGABYTE = 1_000_000


@dataclass
class Runtime:
    # Whether background threads keep the indexes up to date. Otherwise each request does it all.
    started: bool = False
    encoder: "Encodes | None" = None
    error: str = ""


runtime = Runtime()
# Tells the background thread that there is work.
wake = threading.Event()


def is_off() -> bool:
    return str(settings.EMBEDDINGS).strip().lower() == "off"


def is_ready() -> bool:
    if (encoder := runtime.encoder) is None:
        return False
    # Only now, since it brings numpy along.
    from memories.search.embedder.encoder import Encoder

    return not (isinstance(encoder, Encoder) and encoder.outdated)


def announcement() -> str:
    """What to tell the user before start(), if it is going to use the network."""
    if settings.EMBEDDINGS or not files.must_download(settings.MODEL_CACHE_DIR):
        return ""
    return (
        f"Downloading the embedding model once, in the background: {files.DOWNLOAD_BYTES // MEGABYTE} MB "
        "from Hugging Face. Recall works meanwhile. MEMORYHUB_EMBEDDINGS=off turns this off."
    )
