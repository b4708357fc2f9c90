"""What we ask of chat models, as plain text files."""

from functools import cache
from pathlib import Path


@cache
def read(name: str) -> str:
    return Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8").strip()
