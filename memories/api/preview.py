from typing import Any

from ninja import Router
from pydantic import BaseModel, Field

from memories.api.schemas import Number, Text, TokenRequest, ToolCallIn, or_error
from memories.recall import preview

router = Router(tags=["injection"])


class PreviewIn(ToolCallIn):
    message: Text | None = Field(None, description="Leave it out to preview a tool call.")
    about: list[Number] = Field([], max_length=50, description="Memories to account for, picked or not.")


class PreviewOut(BaseModel):
    text: str
    in_section: list[str] = Field(description="The lines of the section that match.")
    explanation: list[str]


@router.post("/preview", response=or_error(PreviewOut))
def post_preview(request: TokenRequest, body: PreviewIn) -> Any:
    """What a message or tool call would recall in a new conversation, and why. Changes nothing."""
    return preview.explained(body.message, body.call(), body.context(request.auth), about=body.about)
