"""The signs that give a line of Markdown or plain text its role: bullets, numbers, boxes and labels."""

import re
from collections.abc import Iterable

_HAN_NUMBER = "[一二三四五六七八九十]{1,3}"
_BULLET = re.compile(r"\s*+(?:[-*+–—](?:\s|$|(?=[\u4e00-\u9fff]))|[•·●○◦▪■])\s*+")
_NUMBER = re.compile(
    rf"""\s*+(?:\*\*)?(
        \d{{1,9}}(?:[.)](?!\d)|[、．）]) | \d{{1,2}}(?:\.\d{{1,2}})+\.\s | [①-⒛] | \d\ufe0f?\u20e3
        | {_HAN_NUMBER}[、.．)）] | (?:[a-zA-Z]|[ivx]{{2,4}}|[IVX]{{2,4}})(?:[.)]\s|[、）])
        | [(（](?:\d{{1,3}}|{_HAN_NUMBER}|[a-z])[)）]
    )\s*+""",
    re.VERBOSE,
)
_BOX = re.compile(r"\[[ xX]\]\s*+|[☐☑☒□]\s*+")
# “Step 2:”, “步骤二：”, “第二步” and a heading's “2.”
_ORDINAL = re.compile(
    rf"[\W_]*+(?:(第) ?(\d++|{_HAN_NUMBER})"
    rf"|([^\W\d]{{0,12}}?) ?(\d++|{_HAN_NUMBER})(?:[:：、)）]|\.(?!\d)| [-–—] ))"
)
# A bold sentence is a statement, and may reach further than a label.
_PHRASE = r"[^*\[\]【】.!,;:。！，；：]++[:：]?"
_LABEL = re.compile(
    rf"([^\w*\[【~]*+)(?:\*\*({_PHRASE})\*\*|__({_PHRASE.replace('*', '_')})__"
    rf"|[\[【]({_PHRASE})[\]】])[^\w~]*+"
)
# Words with which a line points at its neighbours. Beside a number they compare: “below 50”, “80% 以上”.
_DOWN = re.compile(
    r"\b(?:(?:the|all) following|as follows|below(?=\W*+$| (?:is|are)\b)|of these|these are)\b"
    r"|下列|如下|^\D*以下",
    re.IGNORECASE,
)
_UP = re.compile(r"\b(?:the above|of these|these are)\b|^以上|上述", re.IGNORECASE)
_SEQUEL = re.compile(
    r"(?:then|after that|afterwards|finally|otherwise|except|unless|but)[, ]"
    r"|然[后後]|接[着著]|最[后後][，,再]|否[则則]|除非|但是",
    re.IGNORECASE,
)


def is_item(line: str) -> bool:
    return bool(_BULLET.match(line) or _BOX.match(line.lstrip()))


def without_bullet(text: str) -> str:
    return text[found.end() :] if (found := _BULLET.match(text)) else text


def unmarked(text: str) -> str:
    """Without its bullet, number and box."""
    for marker in (_BULLET, _NUMBER, _BOX):
        text = text[found.end() :] if (found := marker.match(text)) else text
    return text


def number_style(line: str) -> str:
    """Equal for the steps of one list, and empty for a line that has no number."""
    found = _NUMBER.match(without_bullet(line))
    return re.sub(r"[\da-zA-Z①-⒛]+", "1", re.sub(_HAN_NUMBER, "一", found[1])) if found else ""


def starts_numbering(line: str) -> bool:
    found = _NUMBER.match(without_bullet(line))
    return found is not None and found[1].strip("(（)）.．、 ") in ("1", "一", "①", "a", "A")


def ordinal_in(line: str) -> tuple[str, str] | None:
    """The word before the number, and the number."""
    found = _ORDINAL.match(line)
    return (found[1] or found[3], found[2] or found[4]) if found else None


def counted_words(lines: Iterable[str]) -> set[str]:
    """Words such as “Step” that come with both 1 and 2, unlike the “Node” of “Node 18:”."""
    ordinals = set(filter(None, map(ordinal_in, lines)))
    firsts = {word for word, number in ordinals if number in ("1", "一")}
    return firsts & {word for word, number in ordinals if number in ("2", "二")}


def label_style(line: str) -> str:
    """Equal for labels that look alike. It is empty unless the line is one phrase, in bold or in brackets."""
    found = _LABEL.fullmatch(line.strip())
    return f"{bool(found[1])} {found.lastindex}" if found else ""


def label_text(line: str) -> str:
    return re.sub(r"\*\*|__", "", line).strip().strip("[]【】")


def ends_in_colon(text: str) -> bool:
    return text.rstrip("*_ ").endswith((":", "："))


def ends_in_stop(text: str) -> bool:
    return text.rstrip("*_ ").endswith((".", "!", "。", "！"))


def introduces(line: str) -> bool:
    """After a colon or in code, what the line points at is within it."""
    return ends_in_colon(line) or (not any(sign in line for sign in ":：`") and bool(_DOWN.search(line)))


def refers_back(line: str) -> bool:
    return bool(_UP.search(line))


def goes_on(line: str) -> bool:
    """Whether it opens as the next step or an exception does, and so means little alone."""
    return bool(_SEQUEL.match(without_bullet(line)))
