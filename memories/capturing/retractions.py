"""When a person says “don't remember this” or “scratch that”. Either may be about the turn before."""

from collections.abc import Iterator

from memories.actors import Actor
from memories.capturing import own_words
from memories.capturing.own_words import LEAD, pattern
from memories.history import writing
from memories.models import Conversation, Revision, Source, State

# "Don't save it" and "这个错误不用记录" are about files and logs.
_OFF_THE_RECORD = pattern(rf"""
    \boff\ the\ record\b|\bbetween\ (?:you\ and\ me|us),
    |{LEAD}(?:don['’]?t|do\ not|no\ need\ to|you\ don['’]?t\ (?:need|have)\ to)
        \ (?:(?:remember|memori[sz]e)\ it
          |(?:remember|save|store|record|note|memori[sz]e)
            \ (?:(?:any\ of\ )?(?:this|that)|the\ following|what\ (?:I|follows)[^.,:]{{0,40}})
          |(?:put|add|keep|save|store)\ (?:this|that|it)\ (?:in|to|into)\ (?:your\ )?memory)
        (?:,?\ (?:please|though|anywhere|ok|okay))?\ ?(?:[.,:;!?—]|-\ |$)
    |(?:不[用要必需]|[别別]|[无無]需)要?
        (?:(?:[记記](?:住|下[来來]?)?|(?:[记記][录錄]|保存)(?=[这這我下以接刚剛]))
            (?:[这這那](?:[个個些条條句段件][话話事]?|事)
              |(?:我|下面|以下|接下[来來]|[刚剛]才)[^，。：\n]{{0,6}}(?:的[话話]?|[内內]容))?
          |把[这這][^，。\n]{{0,3}}[记記](?:住|下[来來]?)|[存写寫记記放加][进進到入][记記][忆憶][里裡]?)
        [了啊哦哈呀吧]?(?:[，。：！；,.:!]|\ (?![a-z])|$)
    |(?:[这這](?:[个個些条條句段件][话話事]?|事))(?:不[用要必需]|[别別])[记記][录錄](?!\w)""")
# "Why did you forget what I said?" insists on it.
_TAKEN_BACK = pattern(rf"""
    \b(?:scratch|strike)\ that\b|\bI\ take\ (?:that|it)\ back\b
    |{LEAD}(?:(?:actually|no|wait|sorry|never\ mind)\ )?(?:forget|ignore|disregard)
        \ (?:(?:that\ |what\ )?I\ (?:just\ )?said|that\ rule(?!\ \w))
    |[当當]我[没沒][说說](?![过過])|(?:[那这這]|上一?)[句条條][话話]?(?:作[废廢]|不算(?:了|[数數]|(?!\w))|收回|撤回)
    |收回(?:[刚剛]才|[那这這][句条條])""")


def is_off_the_record(message: str) -> bool:
    return any(map(_OFF_THE_RECORD.search, _sentences(message)))


def takes_back(message: str) -> bool:
    return any(map(_TAKEN_BACK.search, _sentences(message)))


def withdraw(conversation: Conversation, turn_number: int, *, by: Actor) -> None:
    """Moves the proposals that were drawn from a turn to the trash, unless a person has worked on them."""
    drawn = conversation.memories.filter(turn_number=turn_number, source__in=(Source.RULE, Source.DISTILL))
    if by.can_edit and drawn.untouched().exists():
        with writing(by.through(Source.RULE)) as change:
            for proposal in drawn.untouched():
                change.update(proposal, Revision.Action.TRASHED, state=State.TRASHED)


def _sentences(message: str) -> Iterator[str]:
    for passage in own_words.typed(message):
        yield from own_words.sentences(own_words.unquoted(passage))
