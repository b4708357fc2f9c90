"""dsh-thirdparty-memory: its database, its older JSON store, and its export."""

from collections.abc import Iterable
from typing import Any

from django.utils.translation import gettext as _

from memories.models import Kind, Priority, Source, State
from memories.store.validation import GLOBAL_PREFIX
from memories.text.masking import masked_start
from memoryhub.dsh.old_plugins import THIRDPARTY
from memoryhub.transfer.readers.database import Database
from memoryhub.transfer.readers.plugin_settings import add_settings
from memoryhub.transfer.readers.values import (
    expiry_in,
    key_from,
    list_in,
    load_json,
    text_in,
    time_in,
    words_in,
)
from memoryhub.transfer.records import Bundle, MemoryRecord

STATES = {"pending": State.PENDING, "rejected": State.REJECTED, "archived": State.DISABLED}
SOURCES = {"user": Source.USER, "auto": Source.RULE}
PRIORITIES = {"high": Priority.HIGH, "low": Priority.LOW}
JSON_NAMES = {
    "expires_at": "expiresAt",
    "session_id": "sessionId",
    "created_at": "createdAt",
    "updated_at": "updatedAt",
}


def read_database(database: Database) -> Bundle:
    rows = (
        {JSON_NAMES.get(name, name): value for name, value in row.items()} for row in database.rows("entries")
    )
    stored = text_in(next(database.rows("settings"), {}).get("json"))
    return _bundle(rows, load_json(stored.encode() or b"{}"))


def read_json(document: dict[str, Any]) -> Bundle:
    bundle = _bundle(list_in(document, "entries"), document.get("settings"))
    if degraded := document.get("degraded"):
        reason = masked_start(
            text_in(degraded.get("reason") if isinstance(degraded, dict) else degraded), 200
        )
        message = _(
            "The plugin marked this export as degraded, so it is incomplete or out of date (%(reason)s)."
        )
        bundle.warn(message % {"reason": reason})
    return bundle


def _bundle(entries: Iterable[Any], settings: object) -> Bundle:
    memories: list[MemoryRecord] = []
    bundle, keys = Bundle(memories=memories), set()
    for position, entry in enumerate(entries):
        entry_id = text_in(entry.get("id")) if isinstance(entry, dict) else ""
        label = entry_id or f"entries[{position}]"
        if not isinstance(entry, dict) or not isinstance(entry.get("content"), str):
            bundle.skip(label, _("It has no text."))
            continue
        record = _memory(bundle, entry, label)
        if entry_id:
            key = key_from(THIRDPARTY, entry_id, record.created_at)
            # The JSON store may repeat an id.
            record.key = key_from(key, record.text) if key in keys else key
            keys.add(key)
        memories.append(record)
    if isinstance(settings, dict):
        add_settings(bundle, THIRDPARTY, settings)
    return bundle


def _memory(bundle: Bundle, entry: dict[str, Any], label: str) -> MemoryRecord:
    text, tags = entry["content"], words_in(entry.get("tags"))
    prefix = GLOBAL_PREFIX.match(text)
    if (category := text_in(entry.get("category"))) in Kind.values:
        kind = Kind(category)
    elif prefix or entry.get("pinned"):
        kind = Kind.GLOBAL
    else:
        kind = Kind.PERSONA if "画像" in tags else Kind.GENERAL
    session = text_in(entry.get("sessionId"))
    if kind == Kind.EPHEMERAL and not session:
        bundle.warn(_("Some ephemeral memories name no conversation. Change their kind to put them to use."))
    created_at = time_in(entry.get("createdAt"))
    return MemoryRecord(
        label=label,
        text=text[prefix.end() :] if prefix else text,
        tags=tags,
        kind=kind,
        state=STATES.get(text_in(entry.get("status")), State.ACTIVE),
        priority=PRIORITIES.get(text_in(entry.get("priority")), Priority.MEDIUM),
        source=SOURCES.get(text_in(entry.get("source")), Source.AGENT),
        workspace=text_in(entry.get("project")) if kind == Kind.PROJECT else None,
        conversation=bundle.conversation_of(session, started_at=created_at)
        if kind == Kind.EPHEMERAL and session
        else None,
        expires_at=expiry_in(entry.get("expiresAt")),
        created_at=created_at,
        updated_at=time_in(entry.get("updatedAt")),
    )
