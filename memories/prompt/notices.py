"""What has changed since a conversation's model was told, in words for that model."""

from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Q, QuerySet
from django.utils import timezone

from memories.db.prepared import prepared
from memories.models import Memory, PersonaFile, Revision, Section, State, Tombstone
from memories.models.scope import Scope
from memories.places.conversations import Context
from memories.prompt import framing, section, stamps
from memories.prompt.stamps import Told
from memories.store.stored_sections import HEADINGS

# SQLite takes a limited number of parameters in one statement.
NUMBERS_PER_QUERY = 5000
# How much changed text one message carries, apart from what is always on.
MOST_NOTES = 6
NOTE_CHARS = 600


@dataclass
class Notices:
    texts: list[str] = field(default_factory=list)
    told: Told = field(default_factory=dict)
    # Lines for the frame of notes. An agent may have written them, so they must not stand in a notice.
    notes: list[str] = field(default_factory=list)
    # Those whose text is included.
    memories: list[Memory] = field(default_factory=list)

    def add(self, key: int | str, stamp: str, text: str) -> None:
        self.texts.append(text)
        self.told[str(key)] = stamp

    def extend(self, more: "Notices") -> None:
        self.texts += more.texts
        self.notes += more.notes
        self.told |= more.told
        self.memories += more.memories

    def show(self, memory: Memory, lead: str, scope: Scope) -> None:
        number, zone = memory.number, scope.profile.zone
        if memory.always_on:
            line = framing.line(memory, zone, memory.text[: max(scope.profile.always_on_bytes, NOTE_CHARS)])
            self.add(number, stamps.of_memory(memory), f"{lead}\n{line}")
        elif len(self.notes) < MOST_NOTES:
            self.add(number, stamps.of_memory(memory), f"{lead} Its text is in the notes below.")
            self.notes.append(framing.line(memory, zone, memory.text[:NOTE_CHARS]))
        else:
            self.add(number, stamps.of_title(memory), f"{lead} memory_read has its text.")
        self.memories.append(memory)

    def withdraw(self, number: int, how: str = "was withdrawn") -> None:
        self.add(number, stamps.WITHDRAWN, f"Memory #{number} {how}. Do not rely on it any more.")


def since(told: Told, prompt: Section | None, context: Context) -> Notices:
    """`told` is all that the model has in context. Without a `prompt`, always-on text is not our concern."""
    notices, scope = Notices(), context.scope
    # A conversation that a person has bound may have been in any workspace meanwhile.
    bound = bool(context.conversation and context.conversation.bound)
    # Only what was written after the section can differ from it, unless the workspace is another one.
    same_place = prompt is not None and not bound and prompt.workspace_id == scope.workspace_id
    revision = prompt.revision if prompt and same_place else 0
    if prompt and prompt.id == section.NONE and "guide" not in told:
        notices.add("guide", section.NONE, section.guide(scope.profile))
    if prompt and scope.profile.revision > revision:
        _changed_files(notices, told, scope, revision)
    _changed_memories(notices, told, scope, revision, prompt, bound)
    if prompt and (notices.texts or not same_place or _always_on_changed(scope, revision)):
        known = told | notices.told
        for memory in section.always_on(scope).lines:
            if known.get(str(memory.number)) != stamps.of_memory(memory):
                notices.show(memory, "The user has a new always-on memory. Apply it from now on:", scope)
    return notices


def _changed_files(notices: Notices, told: Told, scope: Scope, revision: int) -> None:
    for file in _files_after(scope.profile.pk, revision):
        stamp, heading = stamps.of_text(file.text), HEADINGS[file.name]
        if stamp == told.get(file.name, stamps.WITHDRAWN):
            continue
        if file.text:
            lead = f"“{heading}” now reads as follows. Apply it in place of any earlier version."
            notices.add(file.name, stamp, f"{lead}\n\n{framing.contained(file.text)}")
        else:
            notices.add(file.name, stamp, f"“{heading}” is now empty. Earlier versions no longer apply.")


def _changed_memories(
    notices: Notices, told: Told, scope: Scope, revision: int, prompt: Section | None, bound: bool
) -> None:
    known = {int(key): stamp for key, stamp in told.items() if key.isdigit()}
    numbers = list(known)[-NUMBERS_PER_QUERY:]
    if not numbers:
        return
    for memory in _changed_or_expired(scope.profile.pk, numbers, revision, timezone.now()):
        stamp = known[memory.number]
        in_prompt = prompt is not None and prompt.told.get(str(memory.number)) == stamp
        _compare(notices, memory, stamp, scope, local=in_prompt or (bound and memory.pinned))
    if scope.profile.revision > revision:
        for number in _erased(scope.profile.pk, numbers, revision):
            if known[number] != stamps.WITHDRAWN:
                notices.withdraw(number)


def _compare(notices: Notices, memory: Memory, stamp: str, scope: Scope, *, local: bool) -> None:
    usable = memory.in_effect and not memory.sensitive and memory.owner_id in (None, scope.user.pk)
    here = memory.home in scope.homes
    # One from elsewhere may have been asked for by name. A `local` one was told as this workspace's.
    if usable and (here or not local):
        if stamp == (stamps.of_title(memory) if stamps.is_title(stamp) else stamps.of_memory(memory)):
            return
        if here:
            notices.show(memory, f"Memory #{memory.number} has changed.", scope)
            return
    if stamp == stamps.WITHDRAWN:
        return
    successor = memory.state == State.REPLACED and memory.proposals.within(scope).order_by("number").last()
    notices.withdraw(memory.number, f"was replaced by #{successor.number}" if successor else "was withdrawn")
    if successor:
        notices.show(successor, f"Go by #{successor.number} instead.", scope)


def _always_on_changed(scope: Scope, revision: int) -> bool:
    return scope.profile.revision > revision and bool(_always_on_change(scope.profile.pk, revision))


@prepared
def _always_on_change(profile_id: int, revision: int) -> QuerySet[Revision, int]:
    changes = Revision.objects.filter(profile=profile_id, always_on=True, number__gt=revision)
    return changes.order_by().values_list("number", flat=True)[:1]


@prepared
def _files_after(profile_id: int, revision: int) -> QuerySet[PersonaFile]:
    return PersonaFile.objects.filter(profile=profile_id, revision__gt=revision)


@prepared
def _changed_or_expired(
    profile_id: int, numbers: list[int], revision: int, now: datetime
) -> QuerySet[Memory]:
    rows = Memory.objects.filter(profile=profile_id, number__in=numbers).select_related("workspace")
    return rows.filter(Q(revision__gt=revision) | Q(expires_at__lte=now))


@prepared
def _erased(profile_id: int, numbers: list[int], revision: int) -> QuerySet[Tombstone, int]:
    erased = Tombstone.objects.filter(profile=profile_id, revision__gt=revision, number__in=numbers)
    return erased.values_list("number", flat=True)
