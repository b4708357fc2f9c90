"""Names, paths, commands and operators: what its form shows must be copied letter for letter."""

import re
from collections.abc import Iterable, Iterator

from refine.checks.words import HAN

_PIECE = re.compile(
    rf"`(?P<code>[^`]+)`|(?P<path>(?<![A-Za-z])[A-Za-z]:\\(?:[^\s\\,;。]{{1,80}}\\)*"
    rf"(?:[{HAN}]{{1,4}}(?![{HAN}]))?[\w.-]*(?<!\.))"
    r"|(?P<operator>[<>!=]=|&&|\|\|)"
    r"|(?:(?<![A-Za-z0-9])(?:--?|[~.]{0,2}/|[.$@]))?[A-Za-z_]\w*(?:[./\\:@-]+\w+)*[+#]*",
    re.ASCII,
)
_CODE_LIKE = re.compile(r"^[-~./$@]|[_\\]|\w\w\.\w|/.*/|[a-z][A-Z]|[+#]$")


def read(text: str) -> Iterator[tuple[str, bool]]:
    """Each name in a folded text, and whether it looks like code. Amid Chinese, any Latin word is a name."""
    is_chinese = len(re.findall(f"[{HAN}]", text)) > text.count(" ")
    for found in _PIECE.finditer(text):
        name = found["code"] or found[0]
        is_opening = found.start() == 0 or text.endswith(": ", 0, found.start())
        if found.lastgroup or _CODE_LIKE.search(name):
            yield name, True
        elif len(name) > 1 and (is_chinese or (name[0].isupper() and not is_opening)):
            yield name, False


def missing(names: Iterable[str], text: str) -> list[str]:
    """Those that a folded text lacks. Case counts in a flag or a path."""
    text = text.replace("`", " ")
    whole = {found[0] for found in _PIECE.finditer(text)}
    loose = {part for name in whole for part in (name.lower(), *re.split(r"[-/:\d]+", name.lower()))}

    def is_held(name: str) -> bool:
        if not _PIECE.fullmatch(name):
            return name in text
        return name in whole if name.startswith("-") or "/" in name else name.lower() in loose

    return [name for name in names if not is_held(name)]
