"""Finds what the user asked to have remembered, or said about themselves, with no model."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from memories import limits, proposing, remember_request
from memories.actors import Actor
from memories.conversations import Context
from memories.errors import Invalid
from memories.history import writing
from memories.models import Kind, Profile, Source, Turn
from memories.proposing import Find
from memories.quotes import bare

MOST_PER_TURN = 5
SENTENCE_CHARS = 300
# People make such remarks before or after what they paste, so the middle of a long message is not read.
EDGE_CHARS = 2000


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE | re.VERBOSE)


# Fenced code, block quotes and indented lines.
_PASTED = re.compile(r"^[ \t]*```.*?(?:^[ \t]*```|\Z)|^(?:[ \t]*>|    |\t)[^\n]*", re.DOTALL | re.MULTILINE)
_QUOTED = re.compile(r'"[^"\n]*"|“[^“”\n]*”|「[^「」\n]*」|`[^`\n]*`')
_SENTENCE_END = re.compile(r"(?<=[。！？；])|(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!etc\.)\s|\n")
# The start of a clause, with up to four words of politeness. Chinese is given in both scripts.
_CLAUSE = r"(?:^|(?<=[，,:：;—]))\s{0,3}"
_LEAD = rf"""{_CLAUSE}(?:(?:and|also|but|so|oh|ok|okay|btw|fyi|please|pls|just|hey)\b[,\s]{{0,3}}
    |下次|另外|还有|還有|对了|對了|顺便|順便|麻烦|麻煩|请|請|你|您|帮我|幫我|给我|給我|千万|千萬|一定要?
    |务必|務必|要|那|可){{0,4}}"""

# The fact is what follows these words.
_REQUEST = _pattern(rf"""{_LEAD}(?:
    (?:remember|keep\ in\ mind|bear\ in\ mind|don['’]?t\ forget|do\ not\ forget|never\ forget|make\ a\ note
      |note\ to\ self|for\ future\ reference|for\ the\ record)\b(?!\ (?:when|how|what|why|the\ time|me)\b)
      (?:\ that\b|\ this(?=:))?
    |[记記]住(?![了密]|我(?:功能|[选選按])|我\W*$)|牢[记記](?![并並])|[记記]一下
    |[记記]下[来來]?|[记記]好|[别別]忘[了记記]了?|不要忘[了记記]了?|[记記]得(?![吗嗎不])
    )[\s,，:：、]*""")
# The whole sentence is the fact.
_STANDING = _pattern(rf"""
    \bfrom\ now\ on\b|\bgoing\ forwards?\b|\bfrom\ here\ on\b
    |{_LEAD}(?:in\ (?:the\ )?future,|as\ a\ rule\b|(?:(?:we|you\ should|you\ must)\ )?(?:always|never)
        \ (?!mind|seen|heard|had|was|been|get|got|the|a\b|it\b|\w+(?:[^e]ed|[^su]s|ing)\b)\w)
    |[从從](?:[现現]在|今天?)(?:起|[开開]始|以[后後]|往[后後])
    |{_LEAD}(?:我[们們]|咱[们們])?(?:以[后後]|今[后後]|往[后後])(?!再[说說看弄做改]|有[空时時机機]|可能|也许|也許|[会會]|的事)
    |一律|永[远遠](?:不要|[别別])""")
# Likes, habits, occupation and circumstances. "I like it" is only praise.
_ABOUT_ME = _pattern(rf"""{_LEAD}(?:
    I\ (?:really\ |generally\ |usually\ |always\ |much\ |personally\ )?
        (?:prefer|hate|dislike|love|like|can['’]?t\ stand|don['’]?t\ like)
        \ (?!it\b|th(?:is|at|e|ese|ose)\b|your?\b|how\b|what\b)
    |I\ (?:usually|normally|mostly|tend\ to|only\ use)\ |I\ (?:work\ (?:as|at|for|from|remotely)|live\ in)\b
    |I(?:['’]m|\ am)\ (?:an?\ (?:[\w-]{{1,20}}\ ){{0,3}}
        (?:developer|dev|engineer|programmer|designer|student|scientist|analyst|manager|researcher|beginner)
        |new\ to|allergic|based\ in|colou?r.?blind|dyslexic|left.handed)\b
    |my\ (?:name|time\ ?zone|native\ language|first\ language)\ is\b|call\ me\ (?!when|if|back|at)
    |我(?:[个個]人|平[时時]|一般|通常|一直|比[较較]|特[别別]|很|更|最|不太?|非常){{0,3}}
        (?:喜[欢歡]|[讨討][厌厭]|偏好|[习習][惯慣]|[倾傾]向)(?![这這那它你了])
    |我(?:平[时時]|一般|通常)(?:都|只|用|在|是)|我的?(?:性格|脾[气氣]|[爱愛]好|[习習][惯慣]是)
    |我(?:每天|每[周週]|[周週]末|工作日|晚上|白天)[^，,。]{{0,12}}(?:一般|通常|都|才|有空|[没沒]空)
    |我是[^，,。]{{0,12}}(?:工程[师師]|程序[员員]|[开開][发發]者?|[设設][计計][师師]|[学學]生|[经經]理|新手|色[盲弱]|[前后後]端)(?:$|[，,。])
    |我(?:叫(?![你他她它了])|的名字[是叫]|住在|的母[语語]是)|叫我[^，,。]{{1,8}}就[行好]
    )""")
# "Don't forget to run the tests" is about the task in hand, unless a word says that it recurs.
_ERRAND = _pattern(r"to\ |把|[帮幫]我")
_RECURS = _pattern(
    r"\b(?:always|never|every|each|whenever|use|in\ this\ (?:repo|project))\b|每|都|下次|以[后後]"
)
# In order: questions, suppositions, what holds only for now, and requests not to remember.
_NOT_A_STATEMENT = _pattern(r"""
    [?？]\W{0,3}$|[:：]$|[吗嗎呢么麼]\W{0,3}$|是不是|要不要|能不能|可不可以|[记記]不[记記]得
    |^(?:do\ (?:you|we|i)|did|does|can|could|should|would|will|is|are|why|how|what|if|suppose|imagine|maybe)\b
    |^(?:如果|假如|假[设設]|要是|[为為]什[么麼]|怎[么麼])
    |\b(?:this\ time|this\ once|for\ now|right\ now|just\ kidding|for\ this\ (?:task|one|change|pr))\b
    |[这這]次|本次|[暂暫][时時]|[开開]玩笑
    |(?:don['’]?t|do\ not|no\ need\ to|needn['’]t)\ (?:need\ to\ )?(?:remember|save\ this|memori[sz]e)
    |(?:不[用要必需]|[别別]|[无無]需)要?[记記](?:住|下|[这這]|\W|$)""")


def find(message: str) -> Iterator[Find]:
    """A find's kind is `persona` or, for want of knowing better, `project`."""
    text = _PASTED.sub("", message)
    if len(text) > 2 * EDGE_CHARS:
        start, end = _SENTENCE_END.split(text[:EDGE_CHARS]), _SENTENCE_END.split(text[-EDGE_CHARS:])
        sentences = start[:-1] + end[1:]
    else:
        sentences = _SENTENCE_END.split(text)
    for sentence in map(str.strip, sentences):
        if len(sentence) <= SENTENCE_CHARS and (found := _read(sentence)):
            yield found


def finds_in(turn: Turn, context: Context) -> list[Find]:
    by = context.by
    if by.profile.save_mode == Profile.SaveMode.OFF or not by.can_edit or turn.distilled_at:
        return []
    messages = [message["text"] for message in turn.messages if message["role"] == "user"]
    return [found for message in messages for found in _unsaved(message)][:MOST_PER_TURN]


def propose(finds: Sequence[Find], turn: Turn, *, by: Actor) -> None:
    if not finds:
        return
    by = by.through(Source.RULE)
    with writing(by):
        for found in finds:
            kind = proposing.default_kind(turn) if found.kind == Kind.PROJECT else found.kind
            # A find that makes no valid memory must not cost the turn.
            with suppress(Invalid):
                proposing.propose(replace(found, kind=kind), turn, by=by)


def _unsaved(message: str) -> Iterator[Find]:
    # Recall saves such a message at once, unless the hub was away. If it did, this find is a repeat.
    request = remember_request.parse(message)
    if request is None:
        yield from find(message)
    elif bare(text := request.text.strip()) and len(text) <= limits.MEMORY_CHARS:
        yield Find(text, request.kind or Kind.PROJECT, quote=text)


def _read(sentence: str) -> Find | None:
    # Words inside quotation marks are mentioned, not meant. The blanks keep every position.
    said = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), sentence)
    if _NOT_A_STATEMENT.search(said):
        return None
    if request := _REQUEST.search(said):
        fact = sentence[request.end() :]
        if _ERRAND.match(fact):
            return (
                Find(sentence, Kind.PROJECT, sentence)
                if _RECURS.search(said) or _STANDING.search(said)
                else None
            )
        # In "the port is 6543, keep that in mind" the fact comes first.
        if len(bare(fact)) < 4:
            fact = sentence[: request.start()].rstrip("，, ")
        kind = Kind.PERSONA if _ABOUT_ME.match(fact) else Kind.PROJECT
        return Find(fact, kind, sentence) if len(bare(fact)) >= 4 else None
    if _ABOUT_ME.search(said):
        return Find(sentence, Kind.PERSONA, sentence)
    if _STANDING.search(said) and len(bare(sentence)) >= 6:
        return Find(sentence, Kind.PROJECT, sentence)
    return None
