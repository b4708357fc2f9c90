"""Moves old turns out of the database, into a file of JSON lines."""

import json
import os
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from memories.models import Turn
from memories.models.actors import Actor
from memories.store.history import in_batches


def due(days: int, *, by: Actor) -> QuerySet[Turn]:
    """The member's own distilled turns that are at least this old."""
    turns = by.profile.turns.filter(user=by.user, at__lte=timezone.now() - timedelta(days=days))
    return turns.exclude(distilled_at=None)


def move(turns: QuerySet[Turn], path: Path) -> int:
    """Overwrites no file, and deletes no turn before the disk has it. Quotes stay with their memories."""
    keys = list(turns.order_by("at", "pk").values_list("pk", flat=True))
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600, exist_ok=False)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for batch in in_batches(Turn.objects.all(), keys):
            for turn in batch.select_related("conversation__workspace").defer("text").order_by("at", "pk"):
                file.write(json.dumps(_line(turn), ensure_ascii=False) + "\n")
            file.flush()
            os.fsync(file.fileno())
            batch.remove()
    return len(keys)


def _line(turn: Turn) -> dict[str, Any]:
    conversation = turn.conversation
    return {
        "session": conversation.session,
        "created_at": conversation.session_created,
        "cwd": conversation.cwd,
        "workspace": conversation.workspace and conversation.workspace.name,
        "turn": turn.number,
        "at": turn.at.isoformat(),
        "provider": turn.provider,
        "model": turn.model,
        "messages": turn.messages,
    }
