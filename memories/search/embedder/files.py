"""Where a model's files are, and getting them ready."""

import hashlib
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memories.search.embedder import checksums


class EmbedderError(Exception):
    """Its message names the cause, for the person who runs the hub."""


class RemoteFile(NamedTuple):
    name: str
    size: int
    sha256: str


REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
WEIGHTS = RemoteFile(
    "model.safetensors", 470_641_600, "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b"
)
DOWNLOADS = (
    RemoteFile("config.json", 645, "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e"),
    RemoteFile(
        "sentencepiece.bpe.model",
        5_069_051,
        "cfc8146abe2a0488e9e2a0c56de7952f7c11ab059eca145a0a727afce0db2865",
    ),
    WEIGHTS,
)
DOWNLOAD_BYTES = sum(file.size for file in DOWNLOADS)
# The first takes 250 MB less memory than the second.
TOKENIZERS = ("sentencepiece.bpe.model", "tokenizer.json")
GRAPHS = ("model.onnx", "onnx/model.onnx")


@dataclass(frozen=True)
class Model:
    # Comes from the weights, so that a folder whose contents change counts as another model.
    identity: str
    graph: Path
    tokenizer: Path
    first_token_only: bool = False

    def stamp(self) -> checksums.Stamp:
        return checksums.stamp([self.graph, self.graph.with_suffix(".weights"), self.tokenizer])


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _identity(digest: str) -> str:
    return digest[:16]


def download_folder(cache: Path) -> Path:
    return cache / "download"


def downloaded_bytes(cache: Path) -> int:
    try:
        return sum(path.stat().st_size for path in download_folder(cache).iterdir())
    except FileNotFoundError:
        return 0


def must_download(cache: Path) -> bool:
    return not checksums.is_whole(cache / _identity(WEIGHTS.sha256))


def damaged(cache: Path) -> list[str]:
    """The identities of the prepared models whose files have changed or gone."""
    folders = cache.glob("[0-9a-f]" * len(_identity(WEIGHTS.sha256)))
    return [folder.name for folder in folders if not checksums.is_whole(folder)]


def _find(folder: Path, names: tuple[str, ...]) -> Path:
    for name in names:
        if (folder / name).is_file():
            return folder / name
    raise EmbedderError(f"{folder} holds no {' or '.join(names)}.")


def _prepare(target: Path, source: Path | None = None) -> None:
    """Uses a process of its own, which gives back all the memory that converting takes."""
    if checksums.is_whole(target):
        return
    child = subprocess.run(
        [sys.executable, "-P", "-X", "utf8", "-m", "memories.search.embedder.preparing"],
        input=json.dumps({"parent": os.getpid(), "target": str(target), "source": str(source or "")}),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    if child.returncode:
        raise EmbedderError(child.stdout.strip() or f"Preparing it ended with status {child.returncode}.")


def default_model(cache: Path) -> Model:
    folder = cache / _identity(WEIGHTS.sha256)
    _prepare(folder)
    return Model(folder.name, _find(folder, GRAPHS), _find(folder, TOKENIZERS))


def model_in(folder: Path, cache: Path) -> Model:
    """The model in a folder that the user chose, which is only ever read."""
    if not folder.is_dir():
        raise EmbedderError(f"{folder} is not a folder.")
    weights, tokenizer = _find(folder, (GRAPHS[0], WEIGHTS.name, GRAPHS[1])), _find(folder, TOKENIZERS)
    separate = weights.with_suffix(".weights")
    identity = _identity(sha256(separate if separate.is_file() else weights))
    graph = weights
    if weights.name == WEIGHTS.name:
        _prepare(cache / identity, folder)
        graph = _find(cache / identity, GRAPHS)
    pooling = folder / "1_Pooling" / "config.json"
    first_token_only = pooling.is_file() and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")
    return Model(identity, graph, tokenizer, bool(first_token_only))
