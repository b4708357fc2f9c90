"""The sentences that a person means: not what they paste, quote or hand over to be worked on."""

import re

from memories.text.sentences import split

# People make remarks before or after what they paste, so the middle of a long message is not read.
EDGE_CHARS = 2000

# The start of a clause, with up to four words of politeness. Chinese is given in both scripts.
LEAD = r"""(?:^|(?<=[，,:：;—]))\s{0,3}
    (?:(?:and|also|but|so|then|oh|ok|okay|btw|fyi|please|pls|just|hey)\b[,\s]{0,3}
    |下次|另外|还有|還有|对了|對了|顺便|順便|麻烦|麻煩|请|請|你|您|帮我|幫我|给我|給我|千万|千萬|一定要?
    |务必|務必|要|那|可){0,4}"""


def pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE | re.VERBOSE)


# Fenced code, block quotes and indented lines that are no list items.
_PASTED = re.compile(
    r"^[ \t]*```.*?(?:^[ \t]*```|\Z)|^(?:[ \t]*>|(?:    |\t)(?![-•] |\d\. ))[^\n]*", re.DOTALL | re.MULTILINE
)
# What follows "translate:" is to be worked on: the rest of the line, or else the next paragraph.
_TO_WORK_ON = pattern(r"""(?m)^(?:please\ |[请請]|[帮幫]我|把[^，。\n]{1,10}){0,3}
    (?:(?:translate|rewrite|rephrase|proofread|summari[sz]e)\b[^:\n]{0,40}
      |(?:翻[译譯]|[润潤]色|改[写寫]|校[对對])一?下?(?:(?:[成为為这這]|[下以][面下])[^:：\n]{0,12})?)
    [:：]\ *(?:(?:\n.+)+|.*)""")
# So is what follows "what does this mean" or "someone sent this", even without a colon.
_SOMEONE_ELSES = pattern(r"""(?P<introduction>
    (?:\bwhat\ does\ (?:this|that|it)\ (?:\w+\ )?(?:mean|say)|\b(?:posted|sent|forwarded)\ (?:me\ |us\ )?this
      |\b(?:someone|they|readme|docs?|article|post|e?mail)\ (?:says?|said|wrote)
      |\b(?:found|copied)\ this\ (?:on|from)
      |(?:啥|什[么麼])意思|(?:抄|[转轉][发發]?|[复複][制製])[来來]?[的了][这這]?一?段
      |(?:[这這]|[下以][面下])一?[段句封篇][^，。\n]{0,10}翻[译譯成]
      |(?:[网網]上|[邮郵]件|文章|文[档檔])[里裡上]?(?:[说說](?!明)|[写寫][着著道]))
    [^.。:：\n]{0,30}[:：]?)
    (?:\ *(?:\n.+)+|(?<=[:：]).*)""")
_QUOTED = re.compile(r'"[^"\n]*"|“[^“”\n]*”|「[^「」\n]*」|`[^`\n]*`')


def typed(message: str) -> list[str]:
    """Without what is set off as pasted. Of a long message, both ends, less the sentences that are cut."""
    text = _PASTED.sub("", message)
    if len(text) <= 2 * EDGE_CHARS:
        return [text]
    return ["".join(split(text[:EDGE_CHARS])[:-1]), "".join(split(text[-EDGE_CHARS:])[1:])]


def without_material(text: str) -> str:
    return _SOMEONE_ELSES.sub("\\g<introduction>\n", _TO_WORK_ON.sub("", text))


def unquoted(text: str) -> str:
    """Words inside quotation marks are mentioned, not meant."""
    return blanked(_QUOTED, text)


def blanked(unwanted: re.Pattern[str], text: str) -> str:
    """The blanks keep every position."""
    return unwanted.sub(lambda found: "_" * len(found[0]), text)
