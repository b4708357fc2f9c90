"""Finds identity numbers and card numbers, each by its check digit."""

from memories.text.masking.patterns import compiled, table
from memories.text.masking.plain import Span


def find(text: str) -> list[Span]:
    checks = {"identity number": _is_identity_number, "card number": _is_card_number}
    return [
        Span(*found.span(), kind)
        for kind, is_valid in checks.items()
        for found in compiled(table()["numbers"][kind]).finditer(text)
        if is_valid(found[0])
    ]


def _is_identity_number(number: str) -> bool:
    """ISO 7064 MOD 11-2, as on a Chinese resident identity card."""
    digits = [10 if digit in "xX" else int(digit) for digit in number]
    return sum(digit << place for place, digit in enumerate(reversed(digits))) % 11 == 1


def _is_card_number(number: str) -> bool:
    """The Luhn check."""
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
