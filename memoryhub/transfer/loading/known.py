"""What the profile holds or has held, so that an import adds nothing twice and revives nothing."""

from collections.abc import Iterable

from memories.models import Kind, Memory, Profile, Revision
from memories.models.actors import Actor
from memories.models.memory import AMENDMENTS
from memories.text.normalizing import fingerprint
from memoryhub.transfer.keys import key_of

# A text's fingerprint, its kind, and the workspace or conversation that it is confined to.
Duplicate = tuple[str, str, int | None]


class Known:
    """Memories are named by their keys. Other members' private ones do not count."""

    def __init__(self, by: Actor) -> None:
        self.by = by
        self.revision = -1
        self.numbers: dict[str, int] = {}
        self.taken_numbers: set[int] = set()
        # Both include texts that have since been edited away.
        self.texts: set[tuple[str, str]] = set()
        self.duplicates: dict[Duplicate, str] = {}
        # Added by this import, but not in use: no reason to leave out a copy that is.
        self.dormant_duplicates: dict[Duplicate, str] = {}
        # Keys and fingerprints.
        self.erased: set[str] = set()
        self.catch_up(Profile.objects.values_list("revision", flat=True).get(pk=by.profile.pk))

    def catch_up(self, revision: int) -> None:
        """Reads what others have written, up to at least this revision."""
        since, self.revision = self.revision, revision
        if revision == since:
            return
        profile = self.by.profile
        changed = profile.memories.filter(revision__gt=since)
        self.taken_numbers.update(changed.values_list("number", flat=True))
        visible = changed.open_to(self.by.user)
        fields = ("number", "import_key", "intent", "fingerprint", "kind", "workspace", "conversation")
        for number, import_key, intent, *duplicate in visible.values_list(*fields).iterator():
            key = key_of(profile, number, import_key)
            self.numbers[key] = number
            self._note(key, intent, _duplicate(*duplicate), self.duplicates)
        edits = Revision.objects.filter(profile=profile, number__gt=since, memory__in=visible)
        earlier = ("memory__number", "memory__import_key", "memory__intent", "memory__conversation", "before")
        for number, import_key, intent, conversation, before in (
            edits.filter(before__isnull=False).values_list(*earlier).iterator()
        ):
            duplicate_then = _duplicate(
                fingerprint(before["text"]), before["kind"], before["workspace_id"], conversation
            )
            self._note(key_of(profile, number, import_key), intent, duplicate_then, self.duplicates)
        for stone in profile.tombstones.filter(revision__gt=since).iterator():
            key = key_of(profile, stone.number, stone.import_key)
            self.numbers.pop(key, None)
            self.taken_numbers.add(stone.number)
            self.erased.update([key, *stone.fingerprints])

    def add(self, memory: Memory) -> None:
        self.numbers[memory.import_key] = memory.number
        duplicate = _duplicate(memory.fingerprint, memory.kind, memory.workspace_id, memory.conversation_id)
        self._note(
            memory.import_key,
            memory.intent,
            duplicate,
            self.duplicates if memory.in_use else self.dormant_duplicates,
        )

    def duplicates_of(self, memory: Memory, places: Iterable[int | None]) -> list[str]:
        """`places` are the workspaces or conversations in which it might be."""
        pools = [self.duplicates] if memory.in_use else [self.duplicates, self.dormant_duplicates]
        duplicates = [(memory.fingerprint, memory.kind, place) for place in places]
        return [pool[duplicate] for pool in pools for duplicate in duplicates if duplicate in pool]

    def _note(self, key: str, intent: str, duplicate: Duplicate, pool: dict[Duplicate, str]) -> None:
        self.texts.add((key, duplicate[0]))
        if intent not in AMENDMENTS:
            pool.setdefault(duplicate, key)
            if duplicate[1] == Kind.EPHEMERAL:
                # A file that names no conversation, as CSV cannot, may mean any.
                pool.setdefault((duplicate[0], duplicate[1], None), key)


def _duplicate(text: str, kind: str, workspace: int | None, conversation: int | None) -> Duplicate:
    return text, kind, conversation if kind == Kind.EPHEMERAL else workspace
