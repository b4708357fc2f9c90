"""The words that forbid, oblige, soften and limit. Chinese is in simplified script."""

from enum import StrEnum


class Force(StrEnum):
    """What a word does to the rule around it."""

    NEVER = "never"
    FORBID = "forbid"
    # A negation that may only describe: "if it is not there".
    NOT = "not"
    DISCOURAGE = "discourage"
    NEEDLESS = "needless"
    MUST = "must"
    SHOULD = "should"
    HEDGE = "hedge"
    ALLOW = "allow"
    ONLY = "only"
    BELOW = "below"
    ABOVE = "above"
    EXCEPT = "except"


FIRM = frozenset({Force.NEVER, Force.FORBID})
NEGATIONS = FIRM | {Force.NOT, Force.DISCOURAGE, Force.NEEDLESS}
SOFT = frozenset({Force.HEDGE, Force.ALLOW, Force.DISCOURAGE, Force.NEEDLESS})
BOUNDS = frozenset({Force.BELOW, Force.ABOVE})

# Each with its English and its Chinese words, tried in this order. None marks words that only look forceful.
FORCES: list[tuple[Force | None, str, str]] = [
    (
        None,
        r"not only|no matter|or not|as well|at all|if not|so that \w+ can|(?<=in )may|go over|over time"
        r"|as far as \S+ (?:are |am )?concerned|to be (?:honest|clear|fair)|at the end of the day"
        r"|i (?:mean|think|guess)|you know"
        r"|(?:sort|kind) of|of course|heads.up"
        r"|bear with me|long story short|by the way|first (?:off|of all)|one more"
        r"|that said|in short|as always|no (?:worries|offen[cs]e|sorry)|without exception",
        r"(?<!部)[特区级分识类个性告差辨错鉴判甄派国]别(?![用再把])|别[人的名处]"
        r"|不[过错同断管论仅但然久少]|差不多|要不然?(?!要)|对不起|是不是|(?<![必需])要不要|能不能|有没有"
        r"|行不行|不好意思|不得不|无论|非常|未来|只[要是有](?=.{1,20}就)|[一两这那]只|只要|不只|许可证?"
        r"|[给提的出条改]建议|以下(?=[几内是:])|可(?=[读用能靠见视选])(?!能|选)",
    ),
    (
        Force.NEEDLESS,
        r"(?:do(?:es)? ?n[o']?t|not) (?:need|have) to|need ?n[o']?t|no need|not (?:required|necessary)"
        r"|needs? no|optional(?:ly)?|unnecessary",
        r"不必(?!要)|无[需须]|不需要?|不一定|[可也]以不|没必要|不强制|不强求|可选(?![用择])|用不着",
    ),
    (
        Force.DISCOURAGE,
        r"avoid\w*|try not to|prefer not to|rather not|discouraged?|not recommended|minimi[sz]e|sparingly"
        r"|should ?n[o']?t|rarely|(?:may|might) not want to",
        r"(?:尽量|尽可能|最好|建议)(?:不要?|别|减?少|避免)|避免|不建议|不推荐|不宜|不太|不(?=喜欢)"
        r"|少(?=[用写说加做改])|减少|慎用",
    ),
    (
        Force.NEVER,
        r"never|must ?n[o']?t|may not|under no circumstances|forbid\w*|prohibit\w*|banned|disallow\w*"
        r"|not (?:allowed|permitted)|off.limits",
        r"(?:绝对?|千万|永远|一定|坚决)(?:不(?![必需用])[要能许准得可]?|别)|严禁|禁止|不得|不允许|不许"
        r"|(?<![拿说吃摸测算])不准(?!确)|切勿|杜绝",
    ),
    (
        Force.FORBID,
        r"do ?n[o']?t|can ?not|can'?t|no|nobody|nothing(?! but)|none|neither|stop(?= \w+ing)|refrain from"
        r"|instead of|rather than|in place of",
        r"唔[好准]|唔可以|不要|不能|不可以?|不应该?|不用|不行|而不是|而非|别|请?勿|禁用|拒绝",
    ),
    (
        Force.NOT,
        r"not|without|w/o|unable|\w+n't|(?:does|did|is|are|was|wo|has|have)nt|omit\w*|exclud\w+"
        r"|skip\w*(?= the)",
        r"[不唔冇]|没有?|无法?|未|(?<!除)非",
    ),
    (
        Force.MUST,
        r"must|always|ha(?:ve|s) to|needs? to|required?|mandatory|make sure|ensure",
        r"必须|一律|务必|一定要?|始终|总是|永远|须|确保",
    ),
    (
        Force.SHOULD,
        r"should|ought to",
        r"应该|应当",
    ),
    (
        Force.HEDGE,
        r"try(?:ing)? to|ideally|prefer\w*|(?:where|when|whenever|if) (?:possible|practical|convenient"
        r"|feasible|appropriate|reasonable|you (?:can|like|want))|as (?:far|much) as possible|generally"
        r"|usually|normally|typically|mostly|mainly|largely|primarily|occasionally|at your discretion"
        r"|sometimes|often|consider|aim (?:to|for)|recommend\w*|in (?:general|most cases|principle)"
        r"|(?:about|around|like|approximately)(?= \W?\d)|roughly|encouraged|best to|maybe|perhaps|might",
        r"尽量|尽可能|最好|建议(?=.)|推荐(?=使?用)|优先(?!级)|一般|通常|原则上|酌情|(?<![便适事])宜|视情况|适当|考虑|争取"
        r"|尽力|大概|大约|左右|倾向于?|有空|偶尔|主要|基本上?|大体上?|方便的话|方便时|有条件|条件允许"
        r"|可能的话|必要时|多数情况|大部分情况",
    ),
    (
        Force.ALLOW,
        r"may|can|could|allow(?:s|ed)?|permit(?:s|ted)?|feel free|fine|okay|alright|tolerable|acceptable"
        r"|welcome to",
        r"可以|允许|也行|都行|还[好行]|没问题(?!了|再|后)|随意|随便|(?<![即认许])可(?!能)",
    ),
    (
        Force.ONLY,
        r"only|sole(?:ly)?|exclusively|nothing but|(?:limit|restrict|confine)(?:ed)?(?=.{0,40} to )",
        r"只[能许准有]?|仅限?|唯一|才",
    ),
    (
        Force.BELOW,
        r"at most|up to|max(?:imum)?|(?:less|fewer|shorter|smaller|lower) than"
        r"|or (?:less|fewer|smaller|lower|shorter|below)|cap(?:ped)?|(?:under|below|within)(?= \W?\d"
        r"| (?:an?|one|two|three|four|five|six|seven|eight|nine|ten|\w+t(?:y|een))\b)",
        r"最[多长大高晚迟]|至多|上限|为限|以内|以下|之内|[小少低短]于"
        r"|不[到足满](?= ?[\d一二两三四五六七八九十])|(?<=[时天钟秒周月字行页])内",
    ),
    (
        Force.ABOVE,
        r"at least|min(?:imum)?|(?:more|longer|larger|greater|higher|bigger) than|exceed\w*"
        r"|or (?:more|higher|larger|longer|greater|above)|(?:over|above|beyond)(?= \W?\d| (?:an?|one|two"
        r"|three|four|five|six|seven|eight|nine|ten|\w+t(?:y|een))\b)",
        r"最[少短小低]|至少|起码|下限|以上|超[过出]?(?!时)|[大多高长]于",
    ),
    (
        Force.EXCEPT,
        r"unless|except\w*(?<!ions)|apart from|other than",
        r"除非|除了|除外|例外|[以之]外|除(?=.{1,20}外)",
    ),
]
