"""Small facts about text that every part must agree on."""

import hashlib
import re
import unicodedata

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_HAN = re.compile("[\u3000-\u9fff\uff00-\uffef]")


def storable(text: str) -> str:
    """Databases refuse NULs and lone surrogates, and browsers send every line end as CRLF."""
    return _UNSTORABLE.sub("\ufffd", text).replace("\r\n", "\n")


def digest(*parts: object) -> str:
    return hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=16).hexdigest()


def fingerprint(text: str) -> str:
    """Equal for the same text. Case and inner punctuation count: `-v` is not `-V`, nor 1.5 15."""
    return digest(" ".join(unicodedata.normalize("NFKC", text).split()).rstrip(".。!"))


def has_words(text: str) -> bool:
    return any(character.isalnum() for character in text)


def byte_size(text: str) -> int:
    return len(text.encode())


def estimate_tokens(text: str) -> int:
    """A rule of thumb that errs high: one for each Chinese character, one for four others."""
    others = len(_HAN.sub("", text))
    return len(text) - others + (others + 3) // 4
