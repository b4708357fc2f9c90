from typing import Any

from ninja import Router
from pydantic import BaseModel, Field

from memories.api.schemas import Number, PlaceIn, Text, TokenRequest, or_error
from memories.recall import for_message

router = Router(tags=["injection"])


class PreviewIn(PlaceIn):
    message: Text
    about: list[Number] = Field([], max_length=50, description="Memories to account for, picked or not.")


class PreviewOut(BaseModel):
    text: str
    explanation: list[str]


@router.post("/preview", response=or_error(PreviewOut))
def post_preview(request: TokenRequest, body: PreviewIn) -> Any:
    """What this message would recall at the start of a conversation, and why. Changes nothing."""
    return for_message.explained(body.message, body.context(request.auth), about=body.about)
