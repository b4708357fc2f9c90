"""mem0's JSON, as `get_all` returns it."""

from typing import Any

from django.utils.translation import gettext as _

from memories.models import State
from memoryhub.transfer.readers.values import expiry_in, key_from, text_in, time_in, words_in
from memoryhub.transfer.records import Bundle, Items, MemoryRecord

DEFAULT_PAGE = 20


def holds(items: Items[Any]) -> bool:
    return any(isinstance(item, dict) and "memory" in item for item in items)


def read(items: Items[Any]) -> Bundle:
    memories: list[MemoryRecord] = []
    bundle = Bundle(memories=memories)
    several_users = len({text_in(item.get("user_id")) for item in items if isinstance(item, dict)} - {""}) > 1
    if several_users:
        bundle.warn(
            _("The file is about several users. Its memories wait for review, tagged with their user.")
        )
    if len(items) == DEFAULT_PAGE:
        bundle.warn(_("mem0 returns 20 memories unless asked for more, so this file may be incomplete."))
    for position, item in enumerate(items):
        if not isinstance(item, dict) or not (text := text_in(item.get("memory"))):
            bundle.skip(f"results[{position}]", _("It has no text."))
            continue
        metadata = item["metadata"] if isinstance(item.get("metadata"), dict) else {}
        tags = [item.get("categories"), *(metadata.get(name) for name in ("categories", "category", "tags"))]
        if several_users:
            tags.append(item.get("user_id"))
        memory_id, created_at = text_in(item.get("id")), time_in(item.get("created_at"))
        record = MemoryRecord(
            label=memory_id or f"results[{position}]",
            key=memory_id and key_from("mem0", memory_id, created_at),
            text=text,
            scoped=False,
            tags=[tag for value in tags for tag in words_in(value)],
            state=State.PENDING if several_users else State.ACTIVE,
            expires_at=expiry_in(item.get("expiration_date")),
            created_at=created_at,
            updated_at=time_in(item.get("updated_at")),
        )
        memories.append(record)
    return bundle
