"""What the routes have in common: the place of a request, a memory's fields, and errors."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from datetime import datetime
from typing import Annotated, Any, Literal

from django.http import HttpRequest
from ninja.responses import codes_4xx
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from memories import limits
from memories.models import Kind, Memory, Priority, State
from memories.models.actors import Actor
from memories.places import conversations, git
from memories.places.conversations import Context
from memories.places.place import Place
from memories.recall.tool_call import ToolCall
from memories.text.normalizing import storable


def _storable(value: object) -> object:
    return storable(value) if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_storable)]
SessionId = Annotated[str, Field(max_length=limits.SESSION_CHARS), BeforeValidator(_storable)]
Location = Annotated[str, Field(max_length=limits.PATH_BYTES), BeforeValidator(_storable)]
Number = Annotated[int, Field(ge=0, le=limits.NUMBER)]
TtlDays = Annotated[float, Field(ge=0, le=limits.TTL_DAYS, description="Days until it expires; 0 is never.")]
LoadedTexts = Annotated[
    list[Annotated[str, Field(max_length=limits.RULE_FILE_CHARS), BeforeValidator(_storable)]],
    Field(max_length=limits.RULE_FILES, description="The rule files, such as AGENTS.md, that the model has."),
]
Writer = Literal["user", "agent"]


class TokenRequest(HttpRequest):
    auth: Actor


class Lenient(BaseModel):
    """Scripts and models often send null for what they leave out. A name that we do not know is refused."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return (
            {name: value for name, value in given.items() if value is not None}
            if isinstance(given, dict)
            else given
        )


class PlaceIn(Lenient):
    session: SessionId = Field("", description="DSH's session id.")
    cwd: Location = Field("", description="The folder that the session started in, as an absolute path.")
    created_at: int = Field(0, ge=0, lt=2**53, description="When DSH created the session, in epoch ms.")
    parent: SessionId = Field("", description="The session that this one was forked or delegated from.")
    subagent: bool = False
    git_root: Location | None = Field(
        None, description="The top of the checkout, or empty for none. Without it, a local hub looks."
    )
    git_main: Location = Field("", description="The top of the main checkout, for a linked worktree.")
    git_remote: Location = ""
    git_stamp: Text = Field(
        "",
        max_length=320,
        pattern=rf"^({git.STAMP})?$",
        description="The inode and age of `.git/description`, by which a moved checkout is known.",
    )
    git_log: Text = Field(
        "",
        max_length=4000,
        pattern=rf"^({git.LOG_ENTRY}\n?)*$",
        description="The first and latest entries of HEAD's reflog: commit, time and action on each line.",
    )

    def place(self) -> Place:
        return Place(**{field.name: getattr(self, field.name) for field in fields(Place)})

    def context(self, by: Actor) -> Context:
        return conversations.find(self.place(), by=by)


class ToolCallIn(PlaceIn):
    paths: list[Location] = Field(
        [], max_length=limits.CALL_PATHS, description="The files it touches, absolute or relative to `cwd`."
    )
    writes: bool | list[Location] = Field(
        False, description="Whether it changes those files, or which it does."
    )
    command: Text = Field("", max_length=limits.COMMAND_CHARS)
    output: Text | None = Field(
        None, description="Its result, which may be empty. Leave it out before the call."
    )
    failed: bool = False
    shell: Literal["", "bash", "powershell"] = Field(
        "", description="By default, PowerShell for a Windows `cwd`."
    )
    workdir: Location = Field("", description="The folder that it runs in, if that is not `cwd`.")
    roots: list[Location] = Field(
        [], max_length=limits.CALL_PATHS, description="The tops of other worktrees that it reaches into."
    )

    def call(self) -> ToolCall:
        given: dict[str, Any] = {field.name: getattr(self, field.name) for field in fields(ToolCall)}
        if isinstance(self.writes, bool):
            given["writes"] = self.paths if self.writes else []
        return ToolCall(**given)


class MemoryOut(BaseModel):
    number: int
    text: str
    title: str
    kind: Kind
    state: State
    priority: Priority
    tags: list[str]
    cues: list[str]
    paths: list[str]
    commands: list[str]
    guard: bool
    workspace: str | None
    pinned: bool
    sensitive: bool
    source: str
    expires_at: datetime | None
    stated_at: datetime = Field(description="When `source` wrote the present text.")
    created_at: datetime
    updated_at: datetime


class ErrorDetail(BaseModel):
    code: str
    message: str


class ErrorOut(BaseModel):
    error: ErrorDetail


def memory_out(memory: Memory) -> dict[str, Any]:
    values = {name: getattr(memory, name) for name in MemoryOut.model_fields}
    return values | {"workspace": memory.workspace and memory.workspace.name}


def or_error(schema: Any, *statuses: int) -> dict[Any, Any]:
    """A route's `response=`: the schema for success (200 unless given), and the error for every 4xx."""
    return {**dict.fromkeys(statuses or (200,), schema), codes_4xx | {413, 422}: ErrorOut}


def describe_errors(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's findings in one line, each after its field."""

    def field(location: tuple[object, ...]) -> str:
        return ".".join(str(part) for part in location if part not in ("body", "query", "path")) or "body"

    return "; ".join(f"{field(error['loc'])}: {error['msg']}" for error in list(errors)[:5])
