from datetime import datetime
from typing import Annotated, Any, Literal

from ninja import Router
from pydantic import BaseModel, BeforeValidator, Field

from memories.api.schemas import Number, PlaceIn, Text, TokenRequest, or_error
from memories.capture import turn_log
from memories.models.turn import MODEL_NAME_CHARS
from memories.text.normalizing import storable

router = Router(tags=["capture"])


def _name(value: object) -> object:
    return storable(value)[:MODEL_NAME_CHARS] if isinstance(value, str) else "" if value is None else value


ModelName = Annotated[str, BeforeValidator(_name)]


class MessageIn(BaseModel):
    role: Literal["user", "assistant", "tool"]
    text: Text


class TurnIn(PlaceIn):
    turn: Number
    at: datetime | None = Field(None, description="ISO 8601 or epoch ms. Without it, now.")
    messages: list[MessageIn] = Field(max_length=turn_log.MOST_MESSAGES)
    provider: ModelName = Field("", description="The DSH provider that answered in this turn.")
    model: ModelName = ""


class TurnOut(BaseModel):
    stored: bool


@router.post("/turns", response=or_error(TurnOut))
def post_turn(request: TokenRequest, body: TurnIn) -> Any:
    """Logs a finished turn. `stored` is false if it is empty, was sent before, or capture is off."""
    messages = [message.model_dump() for message in body.messages]
    exchange = turn_log.Exchange(body.turn, messages, body.at, body.provider, body.model)
    if stored := turn_log.record(body.context(request.auth), exchange):
        # This loads numpy, which would slow every command.
        from memories.recall import past_work

        # Looked up again, since the turn may have made its workspace.
        past_work.prepare(body.context(request.auth))
    return {"stored": stored}
