"""Text made fit to store, and to compare."""

import hashlib
import re
import unicodedata

# Han, kana and hangul: scripts in which spaces do not mark words.
UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\U00020000-\U000323af"
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    """Databases refuse NULs and lone surrogates, and browsers send every line end as CRLF."""
    return _UNSTORABLE.sub("\ufffd", text).replace("\r\n", "\n")


def normalized(text: str) -> str:
    """Makes full-width letters and digits plain."""
    return unicodedata.normalize("NFKC", _UNSTORABLE.sub(" ", text))


def digest(*parts: object) -> str:
    return hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=16).hexdigest()


def fingerprint(text: str) -> str:
    """Equal for the same text. Case and inner punctuation count: `-v` is not `-V`, nor 1.5 15."""
    return digest(" ".join(unicodedata.normalize("NFKC", text).split()).rstrip(".。!"))


def has_words(text: str) -> bool:
    return any(character.isalnum() for character in text)
