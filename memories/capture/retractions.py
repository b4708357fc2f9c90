"""When a person says “don't remember this” or “forget I said that”, about this turn or the one before.

Acting on these loses something, so only words that can be about nothing but memory count.
"""

from memories.capture import own_words
from memories.capture.own_words import LEAD, pattern
from memories.models import Conversation, Revision, Source, State, Turn
from memories.models.actors import Actor
from memories.store.history import writing
from memories.text import sentences
from memories.text.quotes import bare

# Saving, storing and recording are also what programs do, and “memory” alone is also RAM.
_OFF_THE_RECORD = pattern(rf"""{LEAD}(?:
    (?:(?:this|that)(?:\ is|\ was|['’]s)\ )?off\ the\ record
    |(?:don['’]?t|do\ not|no\ need\ to|you\ don['’]?t\ (?:need|have)\ to)
        \ (?:(?:remember|memori[sz]e)\ (?:it|(?:any\ of\ )?th(?:is|at)|the\ following
            |what\ I\ (?:just\ )?said)
          |(?:put|add|keep|save|store)\ (?:it|this|that)\ (?:in|to|into|as)
            \ (?:your\ memory|long.term\ memory|a\ memory|memoryhub))
        (?:,?\ (?:please|though|ok|okay))?
    |(?:[刚剛]才)?(?:[这這那](?:[个個些条條句段件][话話事]?|事))?(?:不[用要必需]|[别別]|[无無]需)要?
        (?:[记記]住?(?:[这這那](?:[个個些条條句段件][话話事]?|事)|我?[刚剛]才[说說]?的[话話]?)?
          |(?:把[这這][个個些条條句段件]?)?[存写寫记記放加][进進到入][记記][忆憶][里裡]?)
        [了啊哦哈呀吧]?
    )\ ?(?:[，。：！；,.:;!—]|-\ |$|(?<=[个個了]\ ))
    |\A(?:please\ )?(?:don['’]?t|do\ not)\ (?:put|add)\ (?:this|that)\ (?:in|to)\ memory\W*\Z""")
# These take back whatever was said last, which need not be the rule in it.
_SECOND_THOUGHT = pattern(r"""\W*(?:(?:hm+|oh|actually|no|wait|sorry|never\ mind|算了|哦|不[对對])\W*){0,3}
    (?:scratch\ that|I\ take\ (?:that|it)\ back|forget\ (?:what\ )?I\ (?:just\ )?said(?:\ that)?
    |[当當]我[没沒][说說]|(?:[刚剛]才)?[那这這][句条條][话話]?(?:作[废廢]|不算[数數]?|收回))[了吧]?\W*""")


def is_off_the_record(message: str) -> bool:
    passages = map(own_words.unquoted, own_words.typed(message))
    return any(_OFF_THE_RECORD.search(each) for passage in passages for each in sentences.stripped(passage))


def is_about_the_last_turn(message: str) -> bool:
    """Whether it opens with such a wish. In “Don't remember this: …”, what follows is meant."""
    opening = "".join(sentences.stripped(own_words.typed(message)[0])[:1])
    wish = _OFF_THE_RECORD.search(own_words.unquoted(opening))
    return wish is not None and not wish[0].endswith((":", "："))


def is_second_thought(message: str) -> bool:
    """Whether it takes something back, and says nothing else."""
    return bool(_SECOND_THOUGHT.fullmatch(message))


def only_says(turn: Turn, quotes: list[str]) -> bool:
    """Whether the user said nothing else in it, so that a second thought can only be about these."""
    rest = bare(" ".join(turn.said_by_user))
    for quote in quotes:
        rest = rest.replace(bare(quote), "")
    return not rest


def withdraw(conversation: Conversation, turn_number: int, *, by: Actor, surely: bool) -> None:
    """Moves the proposals that were drawn from a turn to the trash, unless a person has worked on them."""
    drawn = conversation.memories.filter(turn_number=turn_number, source__in=(Source.RULE, Source.DISTILL))
    quotes = list(drawn.untouched().values_list("evidence__quote", flat=True))
    if not (by.can_edit and quotes):
        return
    turn = conversation.turns.filter(number=turn_number).first()
    if surely or (turn and only_says(turn, list(filter(None, quotes)))):
        with writing(by.through(Source.RULE)) as change:
            for proposal in drawn.untouched():
                change.update(proposal, Revision.Action.TRASHED, state=State.TRASHED)
