"""Keeps a spreadsheet from taking a text for a formula, in a way that importing can undo."""

import re

_RISKY = re.compile(r"'*+(?:[\t\r\n]|\s*+[=+\-@＝＋－＠])")


def guarded(text: str) -> str:
    return f"'{text}" if _RISKY.match(text) else text


def unguarded(cell: str) -> str:
    return cell.removeprefix("'") if _RISKY.match(cell) else cell
