"""What a message wants from memory, as far as its wording tells."""

import re

from memories.search.scoring.passages import size
from memories.search.scoring.wordlists import lines
from memories.text import chinese

# Longer messages are not commands to the hub, even if they quote one.
COMMAND_CHARS = 400
FOLLOW_UP_SIZE = 10

_CLAUSE = re.compile(r"[\w' ]+")
_SMALL_TALK = {clause.strip() for line in lines("small_talk.txt") for clause in _CLAUSE.findall(line)}

_SUBJECT = r"(?P<subject>[^\n。!?]{0,200})"
_SHORT_SUBJECT = r"(?P<subject>[^\n。!?,]{0,40}?)"
_ABOUT = r"(?:about|on|regarding|concerning|(?:related|relating|relevant) to|mentioning|that mentions?)"
_ASK = r"(?:list|show|extract|give|recall|tell|what are) "
_ALL = r"(?:me |out )?(?:all|every)(?: of)?(?: the| my| your| our)?(?: saved| stored)? "
_ASK_ZH = "(?:列出|列举|列一下|提取|显示|查看|看看|给我|找出|回忆|调出|召回|告诉我)"
_ALL_ZH = "(?:所有|全部)的?"
_POLITE = r"\W{0,3}(?:(?:please|now|first|ok|hi|(?:can|could|would) you|请|麻烦你?|帮我|先|你)[, ]{0,2}){0,4}"
# More words would make it a task: "list all memories in a paged table", "列出所有记忆的接口".
_END = r"(?: you have| please|,? please|[出起]来|吧|一下)?\s*(?:[。.!?\n]|$)"
_EXPLICIT = [
    re.compile(_POLITE + pattern, re.IGNORECASE)
    for pattern in (
        rf"{_ASK}{_ALL}(?:memories(?: you have)? {_ABOUT}|memory about) {_SUBJECT}",
        rf"{_ASK}{_ALL}(?P<subject>(?:[\w.+#-]+ ){{0,2}})memories{_END}",
        rf"(?:what (?:do|can) you|{_ASK}(?:me )?(?:everything|all) you) remember {_ABOUT} {_SUBJECT}",
        rf"{_ASK_ZH}{_SHORT_SUBJECT}{_ALL_ZH}(?P<rest>[^\n。!?,]{{0,40}}?)记忆{_END}",
        rf"把{_SHORT_SUBJECT}记忆(?:都|全部|全都|全){{1,2}}(?:给我)?(?:列|提取|找|调)(?:给我)?{_END}",
        rf"把{_SHORT_SUBJECT}{_ALL_ZH}(?P<rest>[^\n。!?,]{{0,40}}?)记忆(?:给我)?(?:列|提取|找|调){_END}",
        rf"(?:关于|有关){_SHORT_SUBJECT},?你都?还?记得(?:些什么|什么|哪些)",
        rf"都?还?记得(?:哪些)?(?:关于|有关){_SHORT_SUBJECT}的(?:什么|哪些|事|内容)",
    )
]
_PADDING = re.compile(r"一下|关于|有关|相关|方面|所有|全部|^[和与跟]|的$|-?\brelated\b", re.IGNORECASE)

_CONTINUES = re.compile(
    r"^(?:ok\W{0,2})?(?:and|what about|how about|same for|now for)\b|\bsame (?:thing )?(?:for|with|on|in)\b"
    r"|\b(?:too|as well)\W?$|^(?:那.{1,16}|.{2,8})呢\W?$|同样的|也(?:一样|这样|这么)",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(
    r"\b(?:it|its|that|this|them|those|there|one|instead|same)\b|^那|[它也呢]|[这那][个些]|换成",
    re.IGNORECASE,
)
_WORD = re.compile(r"\w")


def is_small_talk(text: str) -> bool:
    if len(text) > COMMAND_CHARS:
        return not _WORD.search(text)
    clauses = _CLAUSE.findall(chinese.simplified(text).lower())
    return all(clause.strip() in _SMALL_TALK for clause in clauses if clause.strip())


def explicit_subject(text: str) -> str | None:
    """What a message that opens with "list all memories about …" asks about, which may be "". Else None."""
    if len(text) <= COMMAND_CHARS:
        plain = chinese.simplified(text)
        for pattern in _EXPLICIT:
            if found := pattern.match(plain):
                words = (_PADDING.sub("", part).strip(" .:'\"“”「」") for part in found.groupdict().values())
                return " ".join(filter(None, words))
    return None


def continues(text: str) -> bool:
    """Whether a short message carries on from the one before, as "and on staging?" does."""
    return _is_short(text) and bool(_CONTINUES.search(chinese.simplified(text)))


def points_back(text: str) -> bool:
    """Whether a short message might, as "which port does it use?" does."""
    return _is_short(text) and bool(_POINTS_BACK.search(chinese.simplified(text)))


def _is_short(text: str) -> bool:
    return len(text) <= COMMAND_CHARS and size(text) <= FOLLOW_UP_SIZE
