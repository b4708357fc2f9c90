"""Whether a message asks to go on with earlier work, or asks about a time, as far as its wording tells."""

import re
from datetime import datetime
from typing import NamedTuple

from memories.recall import intent
from memories.search.scoring.terms import terms
from memories.text import chinese, periods
from memories.text.periods import Period

# What is asked of the past comes at the start of a message.
READ_CHARS = 300


def _either(english: str, chinese: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{english})(?![a-z])|{chinese}")


_CLAUSE_END = re.compile(r"[,;:!?。\n]|\.(?!\w)| [-—–]+ ")
_GOES_ON = _either(
    "continue|resume|carry on|keep (?:going|working)|go on|pick (?:it |this |things )?(?:back )?up"
    "|(?:get |go )?back to",
    "继续|接[着著上]",
)
_MENTIONS = _either("what|how|why|when|if", '[`"“什怎]')
_WHERE_IT_ENDED = _either(
    r"(?:left|leave) (?:off|it|things)"
    r"|where (?:did |had )?(?:we|i|you) (?:stop|g[eo]t)\w*"
    r"|(?:what|where) (?:(?:were|was) (?:we|i|you)|(?:we|i|you) (?:were|was))(?= (?:do|work|up to)|\W*$)",
    r"[做干聊说讲改写弄搞行展]到(?:哪[里儿]?|什么地方)(?:一?步)?|没[做干写弄搞]完",
)
_LAST_TIME = _either(
    "(?:last|previous|earlier) (?:time|session|conversation|chat)|earlier|before(?=\\W*$)",
    "上一?[次回]|上一?[个轮][对会]话|之前|先前|刚才",
)
# A task may name a time too: "chart last week's orders".
_ASKS = _either(
    r"(?:did|didn't|were|was|had|have) (?:we|i|you)|(?:we|i|you) (?:\w{2,}(?<!e)ed|agreed|did"
    r"|had|were|was|made|got|hit|saw|ran|wrote|said|told|found|chose|built|spoke|gave|left|set)"
    r"|what happened|what(?:'s| is| was) left|remind me|recap"
    r"|(?:what|how|why) (?:was|were) (?:that|those)|(?:that|those) [\w -]{1,40} from"
    r"|our (?:conversation|discussion|chat|work)",
    r"(?<!今天)(?<!我们)[天周月晚日号的一二三四五六]那[个次些条段]"
    r"|(?:怎么|如何|咋)\w{1,12}的(?!\w)|[了过]些?(?:什么|啥|哪些)|来着|回顾|了[吗没]"
    r"|总结\w{0,9}(?:工作|进[度展])"
    r"|(?:说|聊|提|讨论|商量|遇|碰|[决确]定)[到过好了]?的|(?:我们|咱们?|你)\w{0,12}[了过](?![吧。!]|$)"
    r"|(?:我们|咱们?|你)\w{0,6}为(?:什么|啥)|为(?:什么|啥)(?:我们|咱|你|[要选改换用])",
)
# They may go with such a request without giving it a subject.
_NO_SUBJECT = _either(
    r"let'?s|let us|ok(?:ay)?|hi|hey|so|pls|go|want|like|up|left|work(?:ing|ed)?|tasks?|things?|stuff|jobs?"
    r"|session|conversation|chat|discuss\w*|talk\w*|done|last|remind|recap|happened"
    r"|unfinished|project|next steps?|summari[sz]e|finish|started",
    r"咱|帮我|麻烦|好|来|一下|下去|工作|任务|事情?|活儿?|进度|内容|话题|对话|会话|讨论|回顾|地方|项目|总结|中断|[做干聊说弄搞写从过啥儿完]",
)
# Nearly any conversation is about one of these, seldom in this very word.
_VAGUE = _either(
    r"(?:error|bug|problem|issue|failure|crash|exception|fix|solution|solve|resolve|decide|change)(?:e?[sd])?"
    r"|end|get|got|hit|had|ran|saw",
    "报错|错误|问题|异常|故障|解决|修复|处理|决定|遇到|碰到|最后|后来|如何|[修改咋]",
)


class LookingBack(NamedTuple):
    # Whether it asks to go on, as opposed to asking what happened.
    resumes: bool
    # Whether it is no more than "continue", which may answer whatever was said just before.
    bare: bool
    period: Period | None
    # What is left of its words, or "" if they name nothing.
    subject: str

    @property
    def is_vague(self) -> bool:
        return not terms(_VAGUE.sub(" ", self.subject)).written


def read(message: str, now: datetime) -> LookingBack | None:
    """Takes readable() text."""
    text = chinese.simplified(message[:READ_CHARS]).lower().replace("’", "'")
    asks = bool(_ASKS.search(text))
    if not (asks or _GOES_ON.search(text) or _WHERE_IT_ENDED.search(text)):
        return None
    clauses = _CLAUSE_END.split(text)
    first = next((each for each in clauses if _GOES_ON.search(each) or not _is_empty(each)), "")
    period, rest = periods.find(first, now)
    refers = bool(period or _LAST_TIME.search(rest))
    goes_on = _GOES_ON.search(rest)
    # In "make the loop continue" it is no command. Chinese may put the subject first.
    lead = rest[: goes_on.start()] if goes_on else ""
    commands = (
        goes_on and not _MENTIONS.search(lead) and (not _subject(lead) or (refers and not lead.isascii()))
    )
    ended = _WHERE_IT_ENDED.search(rest)
    subject = _subject(rest)
    if (commands or ended) and (refers or not subject or (ended and (commands or "off" in ended[0]))):
        return LookingBack(True, not (refers or ended), period, subject)
    if asks and _LAST_TIME.search(rest) and not subject:
        return LookingBack(True, False, period, "")
    period, rest = periods.find(text, now) if asks else (None, "")
    return LookingBack(False, False, period, _subject(rest)) if period else None


def _is_empty(clause: str) -> bool:
    return intent.is_small_talk(clause) or not (_WHERE_IT_ENDED.search(clause) or _words(clause))


def _words(text: str) -> str:
    text = _NO_SUBJECT.sub(" ", text)
    return text if terms(text).written else ""


def _subject(text: str) -> str:
    for cue in (_WHERE_IT_ENDED, _GOES_ON, _LAST_TIME):
        text = cue.sub(" ", text)
    return _words(text)
