"""The hub's own JSON: a whole export, or as little as {"memories": [{"text": …}]}."""

import unicodedata
from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _
from pydantic import ValidationError

from memories.errors import Invalid
from memories.models import Kind
from memories.validation import GLOBAL_PREFIX
from memoryhub.transfer.readers.values import parse, problem_of
from memoryhub.transfer.records import (
    Bundle,
    ConversationRecord,
    MemoryRecord,
    Number,
    PersonaRecord,
    RemovedTurnRecord,
    RevisionRecord,
    RouteRecord,
    Snapshot,
    TombstoneRecord,
    TurnRecord,
    WorkspaceRecord,
)

FORMAT = "memoryhub"
VERSION = 1


def read(document: dict[str, Any]) -> Bundle:
    """Empties the document's lists as it goes, so that a large export is in memory only once."""
    bundle = Bundle()
    if document.get("format") == FORMAT and document.get("version", VERSION) != VERSION:
        raise Invalid(_("This export is from a newer MemoryHub. Upgrade this one first."), code="newer")
    if "member" in document:
        bundle.member = _part(document, "member", str, "")
        bundle.last_number = _part(document, "last_number", Number, 0)
    bundle.workspaces = {w.id: w for w in _part(document, "workspaces", list[WorkspaceRecord], [])}
    bundle.conversations = {c.id: c for c in _part(document, "conversations", list[ConversationRecord], [])}
    bundle.tombstones = _part(document, "erased", list[TombstoneRecord], [])
    bundle.removed_turns = _part(document, "removed_turns", list[RemovedTurnRecord], [])
    bundle.settings = _part(document, "settings", dict[str, bool | int | str], {})
    bundle.routes = _part(document, "routes", list[RouteRecord], [])
    histories = _part(document, "persona_history", dict[str, tuple[RevisionRecord, ...]], {})
    for name, text in _part(document, "persona_files", dict[str, str], {}).items():
        bundle.persona_files.append(PersonaRecord(name=name, text=text, history=histories.get(name, ())))
    for label, item in _drain(document, "memories"):
        try:
            bundle.memories.append(memory_from(item, label))
        except ValidationError as error:
            bundle.skip(label, problem_of(error))
    for label, item in _drain(document, "turns"):
        try:
            bundle.turns.append(parse(TurnRecord, item))
        except ValidationError as error:
            bundle.skip(label, problem_of(error))
    return bundle


def memory_from(item: Any, label: str) -> MemoryRecord:
    if isinstance(item, str):
        item = {"text": item}
    elif isinstance(item, dict):
        item = {name: value for name, value in item.items() if value is not None}
        for name in ("kind", "state", "priority"):
            if isinstance(item.get(name), str):
                item[name] = unicodedata.normalize("NFKC", item[name]).strip().lower()
    record = parse(MemoryRecord, item)
    record.label = f"#{record.number}" if record.number else label
    if "kind" not in item:
        if prefix := GLOBAL_PREFIX.match(record.text):
            record.text, record.kind = record.text[prefix.end() :], Kind.GLOBAL
        elif record.workspace is not None:
            record.kind = Kind.PROJECT
    if record.amendment:
        parse(Snapshot, {"text": ""} | record.amendment)
    return record


def _part(document: dict[str, Any], name: str, kind: Any, default: Any) -> Any:
    if document.get(name) is None:
        return default
    try:
        return parse(kind, document[name])
    except ValidationError as error:
        raise Invalid(problem_of(error, name), code="damaged") from None


def _drain(document: dict[str, Any], name: str) -> Iterator[tuple[str, Any]]:
    items = document.get(name, [])
    if not isinstance(items, list):
        raise Invalid(_("This must be a list."), code="damaged", field=name)
    for position, item in enumerate(items):
        items[position] = None
        yield f"{name}[{position}]", item
