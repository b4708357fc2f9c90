"""How much room a text takes."""

import re

_HAN = re.compile("[\u3000-\u9fff\uff00-\uffef]")


def byte_size(text: str) -> int:
    return len(text.encode())


def estimate_tokens(text: str) -> int:
    """A rule of thumb that errs high: one for each Chinese character, one for four others."""
    others = len(_HAN.sub("", text))
    return len(text) - others + (others + 3) // 4
