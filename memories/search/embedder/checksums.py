"""Telling whether a prepared model's files are still as they were written."""

import json
import zlib
from functools import lru_cache
from pathlib import Path

RECORD = "checksums.json"
# The first release kept no record. These are of the one model that it downloaded.
UNRECORDED = {"model.onnx": 0x53BC5298, "model.weights": 0x3D5458BB, "sentencepiece.bpe.model": 0xDE7A1F7E}

Stamp = tuple[tuple[int, int, int] | None, ...]


def record(folder: Path) -> None:
    (folder / RECORD).write_text(json.dumps({file.name: _checksum(file) for file in folder.iterdir()}))


def is_whole(folder: Path) -> bool:
    """Reads every byte the first time that a process asks, and again once a file has changed."""
    try:
        return _matches(folder, stamp(sorted(folder.iterdir())))
    except OSError:
        return False


def stamp(paths: list[Path]) -> Stamp:
    """Changes when one of the files is written to, replaced or deleted."""
    return tuple(map(_facts, paths))


def _facts(path: Path) -> tuple[int, int, int] | None:
    try:
        facts = path.stat()
    except OSError:
        return None
    return facts.st_ino, facts.st_size, facts.st_mtime_ns


@lru_cache(maxsize=16)
def _matches(folder: Path, _stamp: Stamp) -> bool:
    try:
        expected = dict(json.loads((folder / RECORD).read_bytes())) or UNRECORDED
    except (OSError, TypeError, ValueError):
        expected = UNRECORDED
    return all(_checksum(folder / name) == checksum for name, checksum in expected.items())


def _checksum(path: Path) -> int:
    # This looks for accidents, and CRC-32 is the quickest check in the standard library.
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
