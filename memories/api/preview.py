from typing import Any

from ninja import Router
from pydantic import BaseModel, Field

from memories.api.injection import ExcerptOut
from memories.api.schemas import Number, Text, TokenRequest, ToolCallIn, or_error
from memories.api.turns import ModelName
from memories.recall import preview

router = Router(tags=["injection"])


class PreviewIn(ToolCallIn):
    message: Text | None = Field(None, description="With a tool call, the message that led to it.")
    about: list[Number] = Field([], max_length=50, description="Memories to account for, picked or not.")
    provider: ModelName = Field("", description="The DSH provider that would answer.")


class PreviewOut(BaseModel):
    text: str
    in_section: list[str] = Field(description="The lines of the section that match.")
    excerpts: list[ExcerptOut]
    explanation: list[str]


@router.post("/preview", response=or_error(PreviewOut))
def post_preview(request: TokenRequest, body: PreviewIn) -> Any:
    """What a message or tool call would recall in a new conversation, and why. Changes nothing."""
    return preview.explained(
        body.message, body.call(), body.context(request.auth), about=body.about, provider=body.provider
    )
