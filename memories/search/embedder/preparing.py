"""The short-lived process that downloads and converts a model. It prints only why it failed."""

import json
import os
import shutil
import sys
import threading
import time
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

import psutil
from filelock import FileLock
from huggingface_hub import constants, get_session, hf_hub_url

from memories.search.embedder import checksums, files
from memories.search.embedder.converting import convert


def download(url: str, path: Path, wanted: files.RemoteFile) -> None:
    """Carries on from whatever an earlier attempt left, which huggingface_hub's own download does not."""
    start = path.stat().st_size if path.exists() else 0
    if start < wanted.size:
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
        timeout = max(constants.HF_HUB_DOWNLOAD_TIMEOUT, 60)
        with get_session().stream("GET", url, headers=headers, timeout=timeout) as response:
            if not response.is_success:
                raise files.EmbedderError(f"it answered {response.status_code} for {wanted.name}")
            with path.open("ab" if response.status_code == HTTPStatus.PARTIAL_CONTENT else "wb") as file:
                for block in response.iter_bytes():
                    file.write(block)
                    if file.tell() > wanted.size:
                        break
    if files.sha256(path) != wanted.sha256:
        path.unlink()
        raise files.EmbedderError(f"its {wanted.name} is not the published file")


def download_default(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for file in files.DOWNLOADS:
        try:
            url = hf_hub_url(files.REPOSITORY, file.name, revision=files.REVISION)
            download(url, folder / file.name, file)
        except Exception as error:
            raise files.EmbedderError(
                f"Downloading from {constants.ENDPOINT} failed: {error}. "
                "Set HF_ENDPOINT to a mirror, or MEMORYHUB_EMBEDDINGS to a folder that holds the model."
            ) from error


def prepare(target: Path, source: Path | None) -> None:
    cache = target.parent
    cache.mkdir(parents=True, exist_ok=True)
    # Hubs on other data folders, and a team's several web processes, share the cache.
    with FileLock(cache / f"{target.name}.lock"):
        if checksums.is_whole(target):
            return
        folder = source or files.download_folder(cache)
        if not source:
            download_default(folder)
        draft = cache / f"{target.name}.draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        convert(folder, draft)
        for name in files.TOKENIZERS:
            if (folder / name).is_file():
                shutil.copyfile(folder / name, draft / name)
        checksums.record(draft)
        if target.exists():
            shutil.rmtree(target)
        draft.rename(target)
        if not source:
            shutil.rmtree(folder)


def _end_with(process_id: int) -> None:
    """Leaves no orphan, however the hub ends."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)


def main() -> None:
    order = json.load(sys.stdin)
    threading.Thread(target=_end_with, args=[order["parent"]], daemon=True).start()
    try:
        prepare(Path(order["target"]), Path(order["source"]) if order["source"] else None)
    except Exception as error:
        print(error)
        sys.exit(1)


if __name__ == "__main__":
    main()
