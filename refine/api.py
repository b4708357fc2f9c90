from typing import Annotated, Any, Literal

from ninja import Path, Router
from pydantic import BaseModel, Field

from memories.api.schemas import Number, Text, TokenRequest, or_error
from memories.api.turns import ModelName
from memories.text.masking import masked_start
from refine.errors import DETAIL_CHARS
from refine.llm import relay

# Soon enough that nobody notices the wait before a refinement starts.
POLL_MS = 1000
BUSY_POLL_MS = 250

router = Router(tags=["relay"])
CallId = Annotated[int, Field(ge=0, lt=2**53)]


class PollIn(BaseModel):
    provider: ModelName = Field("", description="The provider of DSH's default model.")
    model: ModelName = ""
    providers: list[ModelName] | None = Field(
        None, max_length=1000, description="Those that this DSH can call. Without it, it gets any call."
    )
    running: list[CallId] = Field([], max_length=100, description="The calls that it is making now.")


class CallOut(BaseModel):
    id: int
    provider: str
    model: str
    system: str
    prompt: str
    max_tokens: int
    timeout_ms: int


class PollOut(BaseModel):
    call: CallOut | None
    cancel: list[int]
    wait_ms: int


class FailureIn(BaseModel):
    code: ModelName = ""
    status: Number | None = None
    message: Text = ""


class AnswerIn(BaseModel):
    text: Text = ""
    finish: Literal["stop", "length", "error"]
    input_tokens: Number = 0
    output_tokens: Number = 0
    error: FailureIn = FailureIn()


class AnswerOut(BaseModel):
    ok: bool


@router.post("/relay/poll", response=or_error(PollOut))
def poll(request: TokenRequest, body: PollIn) -> Any:
    """Offers DSH's models to the hub, and collects one of the member's own calls. It answers at once."""
    by = request.auth
    relay.note_bridge(body.provider, body.model, by=by)
    cancel = relay.keep_alive(body.running, by=by)
    call = relay.take(body.providers, by=by)
    return {"call": call, "cancel": cancel, "wait_ms": BUSY_POLL_MS if call or body.running else POLL_MS}


@router.post("/relay/calls/{call_id}", response=or_error(AnswerOut))
def answer(request: TokenRequest, call_id: Path[CallId], body: AnswerIn) -> Any:
    """`ok` is false if the hub had stopped waiting."""
    body.error.message = masked_start(body.error.message, DETAIL_CHARS)
    return {"ok": relay.deliver(call_id, body.model_dump(), by=request.auth)}
