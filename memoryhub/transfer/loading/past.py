"""The history, quotes and marks that an export brings with a memory or an excerpt."""

from collections.abc import Callable
from functools import cache
from typing import Any

from memories import limits
from memories.models import Dismissal, Evidence, Memory, Revision, Turn
from memories.store.history import TRIGGERS, is_private
from memories.text.masking import masked_start
from memoryhub.transfer.loading.pace import batches
from memoryhub.transfer.loading.run import Run
from memoryhub.transfer.readers.values import parse
from memoryhub.transfer.records import (
    Bundle,
    EvidenceRecord,
    ExcerptDismissalRecord,
    MemoryRecord,
    RevisionRecord,
    Snapshot,
)


class Past:
    def __init__(self, run: Run, bundle: Bundle) -> None:
        self.run = run
        self.by = by = run.by
        # Anyone can write a file, so only a superuser's may put changes in another member's name.
        members = by.profile.memberships.values_list("user__username", "user") if by.user.is_superuser else []
        self.authors: dict[str | None, int] = dict(members)
        if bundle.member is not None:
            self.authors[bundle.member] = by.user.pk

    def revision(
        self, entry: RevisionRecord, snapshot: Callable[[Snapshot], Any], **subject: Any
    ) -> Revision:
        before, after = snapshot(entry.before) if entry.before else None, snapshot(entry.after)
        private = is_private(before, after)
        return Revision(
            profile_id=self.by.profile.pk,
            user_id=self.by.user.pk if private else self.authors.get(entry.author),
            action=entry.action.value,
            source=entry.source.value,
            always_on=entry.always_on,
            at=entry.at,
            before=before,
            after=after,
            private=private,
            **subject,
        )

    def rows(self, record: MemoryRecord, memory: Memory) -> list[Revision | Evidence | Dismissal]:
        """Unsaved, and masked."""
        # Most snapshots repeat words that were masked a moment ago.
        clean = {memory.text, memory.title, *memory.tags, *memory.cues, *memory.paths, *memory.commands}
        masked = cache(masked_start)

        def snapshot(values: Snapshot) -> dict[str, Any]:
            return self._snapshot(values, lambda text, chars: text if text in clean else masked(text, chars))

        own = {"profile_id": self.by.profile.pk, "user_id": self.by.user.pk, "memory": memory}
        rows: list[Revision | Evidence | Dismissal] = []
        rows += (self.revision(entry, snapshot, memory=memory) for entry in record.history)
        for mark in record.dismissals:
            rows.append(Dismissal(message=masked(mark.message, limits.MEMORY_CHARS), at=mark.at, **own))
        for said in record.evidence:
            quote, turn = masked(said.quote, limits.MEMORY_CHARS), self._turn_of(said)
            rows.append(
                Evidence(
                    quote=quote, role=said.role, said_at=said.said_at, turn_id=turn, kept=said.kept, **own
                )
            )
        return rows

    def load_dismissed(self, marks: list[ExcerptDismissalRecord]) -> None:
        for batch in batches(marks):
            with self.run.pace.turn():
                for mark in batch:
                    if (turn := self._turn_of(mark)) or mark.commit:
                        self.by.profile.dismissals.get_or_create(
                            user=self.by.user,
                            turn_id=turn,
                            commit=mark.commit,
                            message=masked_start(mark.message, limits.MEMORY_CHARS),
                            defaults={"at": mark.at},
                        )

    def amendment(self, record: MemoryRecord) -> dict[str, Any]:
        values = self._snapshot(parse(Snapshot, {"text": ""} | record.amendment), masked_start)
        return {name: value for name, value in values.items() if name.removesuffix("_id") in record.amendment}

    def _turn_of(self, said: EvidenceRecord | ExcerptDismissalRecord) -> int | None:
        conversation = self.run.conversations.find(said.conversation)
        if conversation is None or said.turn_number is None:
            return None
        turns = Turn.objects.filter(conversation=conversation.pk, number=said.turn_number)
        return turns.values_list("pk", flat=True).first()

    def _snapshot(self, values: Snapshot, masked: Callable[[str, int], str]) -> dict[str, Any]:
        """As history.snapshot writes it."""
        workspace = None if values.workspace is None else self.run.workspaces.ensure(values.workspace)
        return {
            "text": masked(values.text, limits.MEMORY_CHARS),
            "title": masked(values.title, limits.TITLE_CHARS),
            "tags": [masked(tag, limits.TAG_CHARS) for tag in values.tags[: limits.TAGS]],
            "cues": [masked(cue, limits.CUE_CHARS) for cue in values.cues[: limits.CUES]],
            **{
                name: [
                    masked(item, limits.TRIGGER_CHARS) for item in getattr(values, name)[: limits.TRIGGERS]
                ]
                for name in TRIGGERS
            },
            "guard": bool(values.guard),
            "kind": values.kind.value,
            "state": values.state.value,
            "priority": values.priority.value,
            "workspace_id": workspace and workspace.pk,
            "pinned": values.pinned,
            "sensitive": values.sensitive,
            "expires_at": values.expires_at and values.expires_at.isoformat(),
            **({"source": values.source.value} if values.source else {}),
            **({"stated_at": values.stated_at.isoformat()} if values.stated_at else {}),
        }
