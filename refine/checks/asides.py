"""Headings and small talk, which a candidate may leave out."""

import re

from refine.checks.alignment import Alignment
from refine.checks.clauses import Clause
from refine.checks.figures import is_figure
from refine.checks.tokens import Kind, Token, tokenize

# Words for the draft itself, for thinking aloud, and for being polite.
_TALK = re.compile(
    r"\b(?:notes|rules|instructions|guidelines|conventions|preferences|background|context|thoughts|basics"
    r"|reminders?|points|warning|rant|rambl\w+|think\w*|say|said|know|long|list|dump|forgot|see|listen|wait"
    r"|last|else|idea|sorry|thanks?|hello|greetings|good|bye|hope|luck|ugh|sigh)\b"
    r"|[想说唠叨啰谢]|背景|补充|几[点条个句]|注意事项|规矩|约定|如下|这样|这些|[你您]好|见谅"
)
_CHATTY = re.compile(
    r"^(?:(?:ok|okay|so|oh|well|right|and|but|anyway) )*"
    r"(?:this|that|here|let me|i (?:say|said|know|think|swear|admit|reali[sz]e))|\bme$|[吧啊嘛啦呢哈呀]$"
    r"|^(?:\w+ )?(?:notes|rules|instructions|guidelines|conventions) (?:for|on|about|from) "
)
_INSTRUCTS = re.compile(
    r"^(?:(?:just|please|pls|and|so|but) )*(?:be|use|ask|tell|say|show|call|ping|page|warn|remind|check|keep"
    r"|write|give|list|think|wait|let me know|then|if|when)\b"
    r"|[用要请把问告叫写改删]|^[少多先说](?![谢这几])|再说|提醒|通知|[跟和对]我|如果|的话"
)
LONGEST_LABEL = 3


def _is_fact(token: Token) -> bool:
    is_capitalised = token.start > 0 and token.written != token.written.lower()
    return is_capitalised or is_figure(token) or token.kind in (Kind.CODE, Kind.NAME)


def is_aside(clause: Clause, alignment: Alignment) -> bool:
    """A clause with a force word never is one. Each sign of talk in another excuses one more word."""
    text = clause.plain.lower()
    is_lead_in = clause.position == 0 and any(clause.text + colon in alignment.draft for colon in ":：")
    if clause.forces:
        return False
    if (is_lead_in or text.startswith(("#", "【", "["))) and clause.size(clause.keys) <= LONGEST_LABEL:
        return True
    if _INSTRUCTS.search(text) or any(map(_is_fact, clause.content)):
        return False
    is_talk, is_chatty = bool(_TALK.search(text)), bool(_CHATTY.search(text))
    at_an_end = any(clause.sentence is alignment.clauses[end].sentence for end in (0, -1))
    others = sum(token.size for token in tokenize(_TALK.sub(" ", text)))
    # A Chinese rule ends in a particle as readily as a remark does.
    return (is_talk or (is_chatty and text.isascii())) and others < is_talk + is_chatty + at_an_end
