from typing import Any, Literal

from ninja import Path, Query, Router, Status
from pydantic import BaseModel, Field

from memories import agent_access
from memories.api.schemas import (
    MemoryOut,
    Number,
    PlaceIn,
    Text,
    TokenRequest,
    TtlDays,
    Writer,
    memory_out,
    or_error,
)
from memories.models import Kind, Priority
from memories.prompt.reports import describe_scope
from memories.store.actions import Outcome, Saved

router = Router(tags=["memories"])


class WriteIn(PlaceIn):
    source: Writer = Field("agent", description="Say `user` only for a person's own words and wishes.")

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude=set(WriteIn.model_fields), exclude_none=True)


class FieldsIn(WriteIn):
    kind: Kind | None = Field(None, description="When saving: `project` with a `cwd`, otherwise `general`.")
    title: Text | None = None
    tags: list[Text] | None = None
    cues: list[Text] | None = Field(None, description="Typical requests in which it should come up.")
    paths: list[Text] | None = Field(None, description="Globs from the repository's root, as in .gitignore.")
    commands: list[Text] | None = Field(None, description="Leading words, such as `git push`.")
    guard: bool | None = Field(None, description="Whether a matching write or command waits for the person.")
    priority: Priority | None = None
    pinned: bool | None = None
    ttl_days: TtlDays | None = None


class NewMemoryIn(FieldsIn):
    text: Text


class ChangesIn(FieldsIn):
    text: Text | None = None
    state: Literal["active", "done", "disabled"] | None = None


class SearchIn(PlaceIn):
    q: Text = Field("", description="Empty lists the newest.")
    limit: int = Field(10, ge=1, le=1000)
    scope: Literal["workspace", "all"] = "workspace"


class SavedOut(MemoryOut):
    outcome: Outcome
    scope: str
    target: int | None = Field(description="The memory that a proposal would change.")
    similar: list[MemoryOut]


class MatchOut(MemoryOut):
    score: float


class MatchesOut(BaseModel):
    memories: list[MatchOut]


@router.post("/memories", response=or_error(SavedOut, 200, 201))
def create_memory(request: TokenRequest, body: NewMemoryIn) -> Any:
    """Saves a memory. The same text in the same scope returns the existing one, with status 200."""
    saved, similar = agent_access.note(
        context=body.context(request.auth.through(body.source)), **body.given()
    )
    is_new = saved.outcome in (Outcome.SAVED, Outcome.PROPOSED)
    return Status(201 if is_new else 200, _saved_out(saved) | {"similar": list(map(memory_out, similar))})


@router.get("/memories", response=or_error(MatchesOut))
def search_memories(request: TokenRequest, query: Query[SearchIn]) -> Any:
    """Ranked, with no relevance gate."""
    context = query.context(request.auth)
    hits = agent_access.find(query.q, context, limit=query.limit, all_workspaces=query.scope == "all")
    return {"memories": [memory_out(hit.memory) | {"score": round(hit.score, 4)} for hit in hits]}


@router.get("/memories/{number}", response=or_error(MemoryOut))
def read_memory(request: TokenRequest, number: Path[Number], query: Query[PlaceIn]) -> Any:
    return memory_out(agent_access.read(number, query.context(request.auth)))


@router.patch("/memories/{number}", response=or_error(SavedOut))
def update_memory(request: TokenRequest, number: Path[Number], body: ChangesIn) -> Any:
    """An agent's change to anything always-on, or one that weakens a guard, returns a proposal instead."""
    context = body.context(request.auth.through(body.source))
    return _saved_out(agent_access.update(number, context, **body.given()))


@router.delete("/memories/{number}", response=or_error(SavedOut))
def forget_memory(
    request: TokenRequest, number: Path[Number], query: Query[WriteIn], body: WriteIn | None = None
) -> Any:
    """Moves it to the trash. An agent's request about a guard or anything always-on returns a proposal."""
    given = query.model_copy(update=body.model_dump(exclude_unset=True)) if body else query
    return _saved_out(agent_access.forget(number, given.context(request.auth.through(given.source))))


def _saved_out(saved: Saved) -> dict[str, Any]:
    memory = saved.memory
    return memory_out(memory) | {
        "outcome": saved.outcome,
        "scope": describe_scope(memory),
        "target": memory.target and memory.target.number,
        "similar": [],
    }
