"""dsh-plugin-memory-lite: a store with its logs and archives, and the persona files."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from memories import limits
from memories.errors import Invalid
from memories.files import read_text
from memories.models import Kind, Priority, Source, State
from memories.places.place import folder_key
from memoryhub.dsh.old_plugins import LITE
from memoryhub.transfer import sizes
from memoryhub.transfer.readers.database import Database
from memoryhub.transfer.readers.lines import objects_in
from memoryhub.transfer.readers.values import count_in, key_from, text_in, time_in, words_in
from memoryhub.transfer.records import (
    Bundle,
    MemoryRecord,
    MessageRecord,
    PersonaRecord,
    Ref,
    TurnRecord,
    WorkspaceKeyRecord,
)

STATES = {"stale": State.DONE, "archived": State.DISABLED}
PLACEHOLDERS = ("未分类", "全局")
# Levels that tell the assistant how to behave.
ALWAYS_ON = ("soul", "rules")
# A log without a turn number is filed by its id, out of the way of real turns.
UNNUMBERED = 1_000_000

_BOILERPLATE = re.compile(r"<(system-reminder|environment_context)>.*?(?:</\1>|\Z)", re.DOTALL)


def read_database(database: Database, path: Path, folder: Path | None) -> Bundle:
    """`folder` is the workspace in which the store lies, if it lies in one."""
    bundle = Bundle()
    recorded = text_in({row.get("key"): row.get("value") for row in database.rows("meta")}.get("workspace"))
    workspace = bundle.workspace_at(str(folder or recorded))
    if workspace and folder and recorded and not Path(recorded).is_dir():
        # The project has moved. Its old conversations belong with it.
        bundle.workspaces[workspace].keys.append(WorkspaceKeyRecord(value=folder_key(recorded)))
    bundle.memories = [_memory(row, recorded, workspace) for row in database.rows("entries")]
    logs = list(database.rows("log_entries"))
    for archive in sorted(path.parent.glob("archive/log-*.jsonl")):
        try:
            logs += objects_in(archive, bundle)
        except Invalid as refusal:
            raise Invalid(f"archive/{archive.name}: {refusal.message}", code=refusal.code) from refusal
    _add_turns(bundle, logs, workspace)
    return bundle


def read_archive(path: Path) -> Bundle:
    bundle = Bundle()
    _add_turns(bundle, list(objects_in(path, bundle)), None)
    return bundle


def read_persona_file(path: Path) -> Bundle:
    return Bundle(persona_files=[PersonaRecord(name=path.stem, text=read_text(path, sizes.LIST_BYTES))])


def _memory(row: dict[str, Any], store: str, workspace: Ref | None) -> MemoryRecord:
    level, importance = text_in(row.get("level")), count_in(row.get("importance"))
    projects = [name for name in words_in(row.get("project")) if name not in PLACEHOLDERS]
    if workspace is None and level == "project" and len(projects) == 1:
        workspace = projects[0]
    if level == "user":
        kind, workspace = Kind.PERSONA, None
    else:
        kind = Kind.PROJECT if workspace else Kind.GLOBAL if level in ALWAYS_ON else Kind.GENERAL
    title, text = _with_goal(*(text_in(row.get(name)) for name in ("title", "content", "goal")))
    distilled = text_in(row.get("source_ref")).startswith("distill:")
    uses = [time_in(row.get(name)) for name in ("last_accessed_at", "last_injected_at")]
    return MemoryRecord(
        label=str(row.get("id")),
        key=key_from(LITE, store, row.get("id"), row.get("created_at")),
        text=text,
        title=title,
        tags=list(dict.fromkeys(_keywords(row) + projects + _labels(row))),
        kind=kind,
        workspace=workspace,
        pinned=level in ALWAYS_ON,
        state=STATES.get(text_in(row.get("status")), State.ACTIVE),
        priority=Priority.HIGH if importance > 2 else Priority.MEDIUM if importance == 2 else Priority.LOW,
        sensitive=bool(row.get("sensitive")),
        source=Source.DISTILL if distilled else Source.AGENT,
        created_at=time_in(row.get("created_at")),
        updated_at=time_in(row.get("updated_at")),
        recall_count=count_in(row.get("inject_count")),
        read_count=count_in(row.get("hit_count")),
        last_used_at=max(filter(None, uses), default=None),
    )


def _with_goal(title: str, text: str, goal: str) -> tuple[str, str]:
    if not goal:
        return title, text
    joined = f"{title}: {goal}" if title else goal
    return (joined, text) if len(joined) <= limits.TITLE_CHARS else (title, f"{text}\n{goal}")


def _keywords(row: dict[str, Any]) -> list[str]:
    # Like the plugin, this reads a malformed list as an empty one.
    written = text_in(row.get("keywords"))
    words = words_in(written) if written.startswith("[") else []
    return [] if words and words[0].startswith("[") else [word for word in words if word not in PLACEHOLDERS]


def _labels(row: dict[str, Any]) -> list[str]:
    level = [row["level"]] if row.get("level") in ("lesson", "topic") else []
    return level + words_in(row.get("subcategory")) + (["correction"] if row.get("corrected") else [])


def _add_turns(bundle: Bundle, logs: Iterable[dict[str, Any]], workspace: Ref | None) -> None:
    # A row reaches the archive before it leaves the table, so it may be in both.
    unique = {(count_in(log.get("id")), text_in(log.get("session_id"))): log for log in reversed(list(logs))}
    turns: dict[tuple[Ref, int], TurnRecord] = {}
    previous: dict[str, str] = {}
    for (log_id, session), log in sorted(unique.items()):
        whole = _BOILERPLATE.sub("", text_in(log.get("text"))).strip()
        # Before version 1.3, each log repeated the one before it.
        text = whole.removeprefix(previous.get(session, "") + "\n").strip()
        previous[session] = whole
        if not text:
            bundle.skip(f"log {log_id}", _("It has no text."))
            continue
        at, cwd = time_in(log.get("created_at")), text_in(log.get("workspace"))
        conversation = bundle.conversation_of(
            session or LITE, cwd, workspace=workspace or bundle.workspace_at(cwd), started_at=at
        )
        number = count_in(log.get("turn")) or count_in(UNNUMBERED + log_id)
        first = TurnRecord(conversation=conversation, number=number, at=at, messages=[], distilled_at=at)
        turn = turns.setdefault((conversation, number), first)
        turn.messages.append(MessageRecord(role="log", text=text))
        if not log.get("distilled"):
            turn.distilled_at = None
    bundle.turns = list(turns.values())
