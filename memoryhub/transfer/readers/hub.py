"""The hub's own JSON: a whole export, or as little as {"memories": [{"text": …}]}."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

from django.utils.translation import gettext as _
from pydantic import ValidationError

from memories.errors import Invalid
from memories.models import Kind, Priority, State
from memories.validation import GLOBAL_PREFIX
from memoryhub.transfer.readers.values import parse, problem_of, words_in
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

YES_AND_NO = {"是": True, "否": False}
# What people write for a value in Chinese, the pages' own words among them.
CHINESE_VALUES: dict[str, Mapping[str, object]] = {
    "priority": {"高": Priority.HIGH, "中": Priority.MEDIUM, "低": Priority.LOW},
    "kind": {
        **dict.fromkeys(("全局", "全域"), Kind.GLOBAL),
        **dict.fromkeys(("关于我", "關於我", "画像", "畫像"), Kind.PERSONA),
        **dict.fromkeys(("项目", "專案"), Kind.PROJECT),
        "通用": Kind.GENERAL,
        **dict.fromkeys(("本次对话", "本次對話", "临时", "臨時"), Kind.EPHEMERAL),
    },
    "state": {
        **dict.fromkeys(("待审核", "待審核"), State.PENDING),
        "生效中": State.ACTIVE,
        "已完成": State.DONE,
        "已停用": State.DISABLED,
        **dict.fromkeys(("已拒绝", "已拒絕"), State.REJECTED),
    },
    "pinned": YES_AND_NO,
    "sensitive": YES_AND_NO,
}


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
        item = {name: _as_meant(name, value) for name, value in item.items() if value is not None}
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


def _as_meant(name: str, value: object) -> object:
    """A field as a person types it, in JSON or in a spreadsheet."""
    match name, value:
        case "tags", str(text):
            return words_in(re.sub("[;；、\n]", ",", text))
        case "tags", list(tags):
            return [str(tag) if type(tag) is int else tag for tag in tags]
        case "cues", str(text):
            return text.splitlines()
        case _, str(text) if name in CHINESE_VALUES:
            word = unicodedata.normalize("NFKC", text).strip().lower()
            return CHINESE_VALUES[name].get(word, word)
    return value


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
