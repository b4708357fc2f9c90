"""The rule files that DSH has itself put before the model. The hub does not repeat what they say."""

from dataclasses import dataclass

from memories.models import Memory, State
from memories.prompt import stamps
from memories.prompt.stamps import Told
from memories.text import containment

_KEY = "loaded:"


@dataclass(frozen=True)
class Loaded:
    # As the model has them. They are compared, and never stored.
    texts: tuple[str, ...] = ()

    def holds(self, memory: Memory) -> bool:
        return memory.state == State.ACTIVE and any(
            containment.parsed(text).holds(memory.text) for text in self.texts
        )

    def stamps(self) -> Told:
        """For a section that leaves these out, so that it shows when one has gone or changed."""
        return {_KEY + stamps.of_text(text): "relied on" for text in self.texts}

    def lacks_any(self, told: Told) -> bool:
        relied_on = {key for key in told if key.startswith(_KEY)}
        return bool(relied_on and relied_on - self.stamps().keys())


NOTHING = Loaded()
