"""Finds what the user asked to have remembered, or said about themselves, with no model."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from memories import limits
from memories.actors import Actor
from memories.capturing import own_words, proposing
from memories.capturing.own_words import LEAD, pattern
from memories.capturing.proposing import Find
from memories.capturing.quotes import bare
from memories.capturing.retractions import is_off_the_record, takes_back
from memories.conversations import Context
from memories.errors import Invalid
from memories.history import writing
from memories.injecting import remember_request
from memories.models import Kind, Profile, Source, Turn

MOST_PER_TURN = 5
SENTENCE_CHARS = 300

# A colon at the end of a line, and the list or paragraph below it.
_BULLET = r"\n\s{0,5}(?:[-*•·]|\d{1,2}[.)、）]).+"
_LIST = re.compile(rf"[:：](?=( *(?:(?:{_BULLET})+|(?:\n.+)+)))")

# The fact is what follows these words.
_REQUEST = pattern(rf"""{LEAD}(?:
    (?:remember|keep\ in\ mind|bear\ in\ mind|don['’]?t\ forget|do\ not\ forget|never\ forget
      |(?:make\ a\ note|note\ to\ self|for\ future\ reference|for\ the\ record)
        (?:\ of\b|(?=\ (?:that|I|we|our|my|the)\b|\ ?[,:.—]|\ -|$)))
      \b(?!-|\ (?:when|how|what|why|the\ time|me)\b)(?:\ that\b|\ this(?=:))?
    |[记記]住(?![了密]|我(?:功能|[选選按])|我\W*$)|牢[记記](?![并並])
    |(?P<jot>[记記]一下|[记記]下[来來]?)|[记記]好|[别別]忘[了记記]了?|不要忘[了记記]了?
    |[记記]得(?![吗嗎不是有]|[以之从從]前|上次|[当當那][时時初]|原[来來本先]|好像|曾[经經]|[昨前]天)
    )[\s,，:：、]*""")
# "Always ping me" is an order; "always failing", "never worked" and "always fails" are reports.
_NOT_AN_ORDER = r"""(?!embed\b)(?:mind|seen|heard|ha[ds]|was|been|got|the|an?|it|(?:on|at)\ line
    |\w*[aeiouy]\w*(?:ing|(?<!e)ed)|\w+[^sua\W]s)\b"""
# The whole sentence is the fact.
_STANDING = pattern(rf"""
    \bfrom\ now\ on\b|\bgoing\ forwards?\b|\bfrom\ here\ on\b
    |{LEAD}(?:in\ (?:the\ )?future,|as\ a\ rule\b|next\ time,?\ (?:please|don['’]?t|do\ not|ask)\b
        |(?:(?:we|you\ should|you\ must)\ )?(?:always|never)\ (?!{_NOT_AN_ORDER})\w)
    |[从從](?:[现現]在|今天?)(?:起|[开開]始|以[后後]|往[后後])
    |{LEAD}(?:[我咱][们們]的?)?
        (?:在?(?:[这這][个個]?|本|[该該]|所有的?)?
            (?:[项項]目|[仓倉][库庫]|[团團][队隊]|模[块塊]|代[码碼][库庫]?|[注註][释釋]|文[档檔]|接口|提交信息)[里裡中]?)?
        (?:以[后後]|今[后後]|往[后後])(?!再[说說看弄做改]|有[空时時机機]|可能|也许|也許|[会會的怎])
    |{LEAD}下次(?:[别別]|不[要许許准]|[请請]|一定|[务務]必|要?先)
    |每次.{{1,30}}?(?:都[要得先别別]|都不要|必[须須]|一定要|[务務]必|要先)(?![等花卡]|.*(?:[很好太][久慢]|[烦煩]))
    |^(?:(?![帮幫]我|把|[这這那][些几幾批里裡]).)*一律|永[远遠](?:不要|[别別])""")
# Likes, habits, occupation and circumstances. "I like it" is only praise.
_ABOUT_ME = pattern(rf"""{LEAD}(?:
    I\ (?:really\ |generally\ |usually\ |always\ |much\ |personally\ )?
        (?:prefer|hate|dislike|love|like|can['’]?t\ stand|don['’]?t\ like)
        \ (?!it\b|th(?:is|at|e|ese|ose)\b|your?\b|how\b|what\b|to\ (?:ask|say|bother)\b)
    |I\ (?:usually|normally|mostly|tend\ to|only\ use)\ |I\ (?:work\ (?:as|at|for|from|remotely)|live\ in)\b
    |I(?:['’]m|\ am)\ (?:an?\ (?:[\w-]{{1,20}}\ ){{0,3}}
        (?:developer|dev|engineer|programmer|designer|student|scientist|analyst|manager|researcher|beginner)
        |new\ to|allergic|based\ in|colou?r.?blind|dyslexic|left.handed|(?:a\ )?veg(?:etari)?an)\b
    |my\ (?:name|time\ ?zone|native\ language|first\ language)\ is\b|call\ me\ (?!when|if|back|at)
    |我(?:[个個]人|平[时時]|一般|通常|一直|比[较較]|特[别別]|很|更|最|不太?|非常){{0,3}}
        (?:喜[欢歡]|[讨討][厌厭]|偏好|[习習][惯慣]|[倾傾]向)(?![这這那它你了])
    |我(?:平[时時]|一般|通常)(?:都|只|用|在|是)|我的?(?:性格|脾[气氣]|[爱愛]好|[习習][惯慣]是)
    |我(?:每天|每[周週]|[周週]末|工作日|晚上|白天)[^，,。]{{0,12}}(?:一般|通常|都|才|有空|[没沒]空)
    |我是[^，,。]{{0,12}}(?:工程[师師]|程序[员員]|[开開][发發]者?|[设設][计計][师師]|[学學]生|[经經]理|新手|色[盲弱]|[前后後]端)(?:$|[，,。])
    |我是[做搞写寫学學](?![完了错錯过過好在到这這那])[^，,。]{{1,16}}的(?:$|[，,。])|我[对對][^，,。]{{1,12}}[过過]敏(?!感)
    |我(?:叫(?![你他她它了])|的名字[是叫]|住在|的母[语語]是)|叫我[^，,。]{{1,8}}就[行好]
    )""")
# "Don't forget to run the tests" is about the task in hand, unless a word says that it recurs.
_ERRAND = pattern(r"to\b|把|[帮幫]我")
_RECURS = pattern(
    r"\b(?:always|never|every|each|whenever|use|in\ this\ (?:repo|project))\b|每|都|下次|以[后後]"
)
# Chinese has no "to". An errand opens with a verb, but so does "提交信息用中文", which states something.
_CHORE = pattern(r"""[也还還]?要?(?:先|再|去|[顺順]便)?
    (?:提交|保存|存|添?加|跑|[运運]行|[执執]行|[删刪]|修?改|更新|推|拉|重[启啟]|[关關]|清|安?[装裝]|[写寫补補]
      |[检檢]查|[备備]份|打|合[并併]|格式化|同步|部署|[编編][译譯]|通知|告[诉訴]|.{1,2}一下)""")
# All that may follow the verb: a short object, with no word that would make it a statement.
_OBJECT = pattern(r"""(?:一?[下个個遍]|好)?
    (?:\ ?[a-z][a-z0-9./_-]*+\ ?|用[例户戶]|前端
        |[^\Wa-z是在由要得会會只用必不没沒有能走叫归歸为為负負前时時]){0,4}
    (?:[并並].*|[，,]?然[后後].*)?\W*$""")
# "记下耗时并打印" asks for a line of logging.
_NEXT_STEP = pattern(r"[^:：]*(?:[并並](?![发發行不没沒非])|然[后後]|看看|打印|[输輸]出)")

# In order: questions, suppositions, what holds only for now, and requests not to remember.
_NOT_A_STATEMENT = pattern(r"""
    [?？]\W{0,3}$|[吗嗎呢么麼]\W{0,3}$|是不是|要不要|能不能|可不可以|[记記]不[记記]得
    |^(?:do\ (?:you|we|i)|did|does|can|could|should|would|will|is|are|why|how|what|suppose|imagine|maybe)\b
    |^(?:假[设設]|[为為]什[么麼]|怎[么麼])
    |\b(?:this\ time|this\ once|for\ now|right\ now|just\ kidding|for\ this\ (?:task|one|change|pr))\b
    |[这這本]次(?!.{0,6}(?:[之以][后後]|起|[开開]始))|[暂暫][时時]|[开開]玩笑
    |(?:don['’]?t|do\ not|no\ need\ to|needn['’]t)\ (?:(?:need|have)\ to\ )?
        (?:remember|save\ this|memori[sz]e)
    |(?:不[用要必需]|[别別]|[无無]需)要?[记記](?:住|下|[这這]|\W|$)""")
# These only look like a question, a rule or a habit: "问我是不是", "isn't going forward", "get a 500".
_LOOKALIKE = pattern(r"""
    (?:(?<![请請想])[问問]|[确確][认認]|[检檢]查|判[断斷]|看看)[^，,。]{0,12}?(?:是不是|要不要|能不能|可不可以)
    |(?:\b(?:is|are|am|was|were|be|been|not|keeps?|stopped)|n['’]t|['’](?:s|re|m))
        (?:\ still|\ \w+ly)?\ going\ forward
    |\b(?:always|never|usually|normally|mostly|tend\ to)\ (?:get|see|hit|run\ into)\ (?:\w+\ ){0,3}?
        (?:[45]\d\d|errors?|exceptions?|timeouts?|crash|warnings?|stuck|this|that|here)\b
    |我(?:平[时時]|一般|通常)[^，,。]{0,12}(?:[报報出][错錯]|卡住|失[败敗])""")
# A request stays one when it ends in ", ok?".
_TAG_QUESTION = pattern(r"""
    [，,]\ ?(?:ok|okay|alright|all\ right|please|got\ it|will\ you
        |(?:好|行|可以|明白|知道|[记記]住)了?[吗嗎么麼]|好不好|行不行)
    [?？]*$""")
_CONDITION = pattern(r"(?:if\b|如果|假如|要是)[^，,]*")


def find(message: str) -> Iterator[Find]:
    """A find's kind is `persona` or, for want of knowing better, `project`."""
    passages = map(own_words.without_material, own_words.typed(message))
    sentences = [sentence for passage in passages for sentence in _sentences(passage)]
    if is_off_the_record(message):
        # That may point at any other sentence of the message.
        sentences = [s for s in sentences if _REQUEST.match(s) and not is_off_the_record(s)]
    for sentence, following in pairwise([*sentences, ""]):
        if (found := _read(sentence)) and not takes_back(following):
            yield found


def finds_in(turn: Turn, context: Context) -> list[Find]:
    by = context.by
    if by.profile.save_mode == Profile.SaveMode.OFF or not by.can_edit or turn.distilled_at:
        return []
    return [found for message in turn.said_by_user for found in _unsaved(message)][:MOST_PER_TURN]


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


def _sentences(text: str) -> Iterator[str]:
    """A request that ends in a colon is one sentence with its list, whose items may mean nothing alone."""
    done = 0
    for colon in _LIST.finditer(text):
        line = max(text.rfind("\n", 0, colon.start()) + 1, done)
        heading = own_words.split(text[line : colon.end()])[-1]
        if _read(heading.strip() + "\n…"):
            yield from own_words.sentences(text[done : colon.end() - len(heading)])
            yield (heading + colon[1]).strip()
            done = colon.end(1)
    yield from own_words.sentences(text[done:])


def _meant(sentence: str) -> str:
    return own_words.blanked(_LOOKALIKE, own_words.unquoted(sentence))


def _read(quote: str) -> Find | None:
    sentence, _newline, items = quote.partition("\n")
    if len(sentence) > SENTENCE_CHARS or (sentence.endswith((":", "：")) and not items):
        return None
    sentence = _TAG_QUESTION.sub("", sentence)
    said, whole = _meant(sentence), quote if items else sentence
    if _NOT_A_STATEMENT.search(said):
        return None
    # After "if", only a main clause that sets a rule is more than a supposition.
    if condition := _CONDITION.match(said):
        main = said[condition.end() :]
        is_rule = _STANDING.search(main) or (_REQUEST.search(main) and _RECURS.search(main))
        return Find(whole, Kind.PROJECT, quote) if is_rule else None
    if request := _REQUEST.search(said):
        if _is_errand(request):
            return None
        fact = whole if items or _ERRAND.match(said, request.end()) else _requested(sentence, request)
        kind = Kind.PERSONA if _ABOUT_ME.match(fact) else Kind.PROJECT
        return Find(fact, kind, quote) if items or len(bare(fact)) >= 4 else None
    if _ABOUT_ME.search(said):
        return Find(whole, Kind.PERSONA, quote)
    if _STANDING.search(said) and (items or len(bare(sentence)) >= 5):
        return Find(whole, Kind.PROJECT, quote)
    return None


def _requested(sentence: str, request: re.Match[str]) -> str:
    # In "the port is 6543, keep that in mind" the fact comes first.
    after = sentence[request.end() :]
    return after if len(bare(after)) >= 4 else sentence[: request.start()].rstrip("，, ")


def _is_errand(request: re.Match[str]) -> bool:
    said, start = request.string, request.end()
    if _RECURS.search(said) or _STANDING.search(said):
        return False
    if _ERRAND.match(said, start):
        return True
    if request[0].rstrip().endswith((":", "：")):
        return False
    if chore := _CHORE.match(said, start):
        return bool(_OBJECT.match(said, chore.end()))
    return bool(request["jot"] and _NEXT_STEP.match(said, start) and "是" not in said)
