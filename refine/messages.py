"""What goes to a chat model and what comes back, whichever way it travels."""

from typing import NamedTuple

from memories.text import estimate_tokens


class Question(NamedTuple):
    system: str
    prompt: str
    max_tokens: int
    wants_json: bool = False

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.system) + estimate_tokens(self.prompt)


class Answer(NamedTuple):
    text: str
    # As in OpenAI's finish_reason.
    finish: str
    # In and out together, or 0 if the provider did not say.
    tokens: int
