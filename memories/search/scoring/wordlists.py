"""The lists that ship beside the code, all model-written."""

from importlib.resources import files


def lines(name: str) -> list[str]:
    text = (files("memories.search.scoring") / name).read_text(encoding="utf-8")
    return [line for line in text.splitlines() if not line.startswith("#")]
