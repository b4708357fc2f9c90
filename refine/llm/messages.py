"""What goes to a chat model and what comes back, whichever way it travels."""

import re
from typing import NamedTuple

from memories.text.sizes import estimate_tokens

# Tokenizers spend a token or more on each of these. Other signs are left out, as a margin.
_AT_LEAST_A_TOKEN = re.compile("[A-Za-z]+|[0-9]{1,3}|[\u4e00-\u9fff]{1,3}|[，。、；：！？]")


class Question(NamedTuple):
    system: str
    prompt: str
    max_tokens: int
    wants_json: bool = False

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.system) + estimate_tokens(self.prompt)

    @property
    def fewest_tokens(self) -> int:
        return len(_AT_LEAST_A_TOKEN.findall(f"{self.system}\n{self.prompt}"))


class Answer(NamedTuple):
    text: str
    # As in OpenAI's finish_reason.
    finish: str
    # As the provider counts them, cached ones included, or 0 if it did not say.
    input_tokens: int
    output_tokens: int
