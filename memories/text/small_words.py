"""Words that say little by themselves, and words that negate."""

import re


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Left out when texts are searched.
STOP_WORDS = frozenset(
    """
    a about after again all also am an and any anything are aren as at be because been before being both but
    by can cannot could couldn d did didn do does doesn doing don each either else etc for from had has hasn
    have haven having he her here hers him his how i if in into is isn it its itself just let ll m may me
    might more most much must my myself no nor not now of on once only onto or other our ours please re really
    s shall she should shouldn so some something such t than that the their theirs them then there these they
    this those though to too us ve very was wasn we were weren what when where whether which while who whom
    whose why will with won would wouldn yet you your yours
    """.split()  # noqa: SIM905
)
STOP_CHARACTERS = frozenset(
    "的了是在和与及或也都就还又吗呢吧啊呀哦嘛我你他她它们这那哪个些么什怎把被给让请很着之其"
)
# The few of them, and the like, that do not change what a fact says.
FILLER = _set(
    "a an the is are be do we our i my user team project this that please always just also must should "
    "的 了 是 都 就 也 我 们 們 请 請 吧 啊 呢"
)
# A rewording adds and drops these. They still show which word stands on which side.
LIGHT = _set("use via with by of in at for to it doe need 要 用 使 需 必 须 須 得 应 應 该 該 之 先 在")


def either(english: str, chinese: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z-])(?:{english})(?![a-z-])|{chinese}", re.IGNORECASE)


NEGATION = either(
    r"never|(?:do )?not|no|nor|none|nothing|nobody|neither|without|cannot|[a-z]+n't"
    r"|(?:do|does|did|ca|wo|is|are|should)nt"
    r"|w/o|avoid\w*|forbid\w*|prohibit\w*|banned|don'ts|instead of|rather than",
    r"(?<!能)不(?![过然])[要能得许准可用]?|没有?|未(?![来必])|(?<![特区级分识类个性告差])别(?![人的名])"
    r"|勿|严禁|禁[止用]?|避免|杜绝|无[需须法]|而非|(?<![是除无若莫])非(?![常])|[❌✗✘🚫⛔]",
)
