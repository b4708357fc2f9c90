"""Takes credentials, identity numbers and card numbers out of text before it is kept or sent anywhere."""

from typing import NamedTuple

from memories.text.masking import credentials, numbers
from memories.text.masking.patterns import credential_patterns
from memories.text.masking.plain import PlainText, Span
from memories.text.normalizing import storable

__all__ = ["MARK", "Masked", "credential_patterns", "first_credential_line", "mask", "masked_start"]

# How each replacement begins, as in "[masked password]".
MARK = "[masked "
# Longer than any secret that a pattern needs to see whole in order to know it.
LOOKAHEAD_CHARS = 4000


class Masked(NamedTuple):
    text: str
    kinds: frozenset[str]


def mask(text: str) -> Masked:
    """Also makes the text storable."""
    text = storable(text)
    kinds: set[str] = set()
    # A mark can bring a value within reach of a label, and a later edit must find nothing more to mask.
    while True:
        plain = PlainText(text)
        spans = plain.as_typed(credentials.find(plain.text) or numbers.find(plain.text))
        if not spans:
            return Masked(text, frozenset(kinds))
        kinds.update(span.kind for span in spans)
        text = _replace(text, spans)


def masked_start(text: str, chars: int) -> str:
    """The start of a text of any size. Masking comes first, since a cut can hide what a secret is."""
    return mask(text[: chars + LOOKAHEAD_CHARS]).text[:chars]


def first_credential_line(text: str) -> int | None:
    plain = PlainText(text).text
    spans = credentials.find(plain)
    return plain.count("\n", 0, min(spans).start) + 1 if spans else None


def _replace(text: str, spans: list[Span]) -> str:
    pieces, at = [], 0
    for start, end, kind in spans:
        pieces += [text[at:start], f"{MARK}{kind}]"]
        at = end
    return "".join(pieces) + text[at:]
