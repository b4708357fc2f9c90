"""A memory from its named fields, as the hub writes them or a person types them in JSON or CSV."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from memories.models import Kind, Priority, State
from memories.store.validation import GLOBAL_PREFIX
from memoryhub.transfer.readers.values import parse, words_in
from memoryhub.transfer.records import MemoryRecord, Snapshot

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
    "guard": YES_AND_NO,
}


def memory_from(item: Any, label: str) -> MemoryRecord:
    if isinstance(item, str):
        item = {"text": item}
    elif isinstance(item, dict):
        item = {name: _as_meant(name, value) for name, value in item.items() if value is not None}
    record = parse(MemoryRecord, item)
    record.label = f"#{record.number}" if record.number else label
    if "guard" not in item:
        record.guard = None
    if "kind" not in item:
        if prefix := GLOBAL_PREFIX.match(record.text):
            record.text, record.kind = record.text[prefix.end() :], Kind.GLOBAL
        elif record.workspace is not None:
            record.kind = Kind.PROJECT
    is_placed = record.workspace is not None if record.kind == Kind.PROJECT else record.kind != Kind.GENERAL
    record.scoped = is_placed or (record.kind == Kind.GENERAL and "kind" in item)
    if record.amendment:
        parse(Snapshot, {"text": ""} | record.amendment)
    return record


def _as_meant(name: str, value: object) -> object:
    match name, value:
        case "tags", str(text):
            return words_in(re.sub("[;；、\n]", ",", text))
        case "tags", list(tags):
            return [str(tag) if type(tag) is int else tag for tag in tags]
        case (("cues" | "paths" | "commands"), str(text)):
            return text.splitlines()
        case _, str(text) if name in CHINESE_VALUES:
            word = unicodedata.normalize("NFKC", text).strip().lower()
            return CHINESE_VALUES[name].get(word, word)
    return value
