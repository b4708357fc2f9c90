"""What has changed since a conversation's model was told, in words for that model."""

from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Q, QuerySet
from django.utils import timezone

from memories.db.prepared import LONGEST_LIST, prepared
from memories.models import Memory, PersonaFile, Revision, Section, State, Tombstone
from memories.models.scope import Scope
from memories.places.conversations import Context
from memories.prompt import framing, project, section, stamps
from memories.prompt.loaded import NOTHING, Loaded
from memories.prompt.stamps import Told
from memories.prompt.stock import Stock
from memories.prompt.vouching import vouched
from memories.store.stored_sections import HEADINGS

# Of the memories that a conversation was told, this many of the latest are watched.
MOST_WATCHED = 5000
# With more changed project memories than this, finding the news costs more than laying out the project.
FEW_CHANGES = 50
# How much changed text one message carries, apart from what is always on.
MOST_NOTES = 6
NOTE_CHARS = 600
# Marks what was told as the bound workspace's own, which the next binding withdraws.
_AS_PROJECT = "project:"


@dataclass
class Notices:
    texts: list[str] = field(default_factory=list)
    told: Told = field(default_factory=dict)
    # Lines for the frame of notes. An agent may have written them, so they must not stand in a notice.
    notes: list[str] = field(default_factory=list)
    # Lines that follow the picks in that frame.
    remarks: list[str] = field(default_factory=list)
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

    def withdraw_all(self, numbers: list[int]) -> None:
        if len(numbers) <= MOST_NOTES:
            for number in numbers:
                self.withdraw(number)
            return
        self.texts.append(f"These memories were withdrawn. Do not rely on them any more: {_listed(numbers)}.")
        self.told |= dict.fromkeys(map(str, numbers), stamps.WITHDRAWN)


def since(told: Told, prompt: Section | None, context: Context, loaded: Loaded = NOTHING) -> Notices:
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
    # What the section left to a rule file is owed once DSH no longer has that file as it was.
    owed = not same_place or loaded.lacks_any(told)
    if prompt and prompt.id != section.NONE:
        _project_news(notices, told, scope, loaded, 0 if owed else revision, at_once=bound)
    _changed_memories(notices, told | notices.told, scope, revision, prompt, bound)
    if prompt and (notices.texts or owed or _always_on_changed(scope, revision)):
        known = told | notices.told
        for memory in section.always_on(scope, Stock(scope), loaded).lines:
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


def _project_news(
    notices: Notices, told: Told, scope: Scope, loaded: Loaded, revision: int, *, at_once: bool
) -> None:
    """What a new section would hold in full and this model lacks. Unless `at_once`, a few at a time."""

    def is_news(memory: Memory) -> bool:
        is_told = told.get(str(memory.number)) == stamps.of_memory(memory)
        return memory.revision > revision and not (is_told or memory.always_on)

    if not (scope.workspace_id and scope.profile.project_bytes and scope.profile.revision > revision):
        return
    changed = _project_after(scope.workspace_id, revision)
    if len(changed) <= FEW_CHANGES and not vouched(filter(is_news, changed)):
        return
    stock = Stock(scope)
    always_on = section.always_on(scope, stock, loaded).lines
    entries = project.lay_out(scope, stock, loaded, taken=always_on).entries
    news = list(filter(is_news, entries))[0 if at_once else -MOST_NOTES :]
    if not news:
        return
    in_full = stamps.numbers_in_full({key: stamp for key, stamp in told.items() if stamp})
    if edited := [memory.number for memory in news if memory.number in in_full]:
        notices.texts += [
            f"Memory #{number} has changed. Its text is in the notes below." for number in edited
        ]
    if added := [memory.number for memory in news if memory.number not in in_full]:
        lead = "The user wrote or accepted these memories of this project. Follow those that apply"
        notices.texts.append(f"{lead}: {_listed(added)}. Their texts are in the notes below.")
    notices.notes += [entries[memory][1] for memory in news]
    notices.told |= stamps.of_memories(news)
    notices.told |= {_AS_PROJECT + str(memory.number): "yes" for memory in news if at_once}
    notices.memories += news


def _changed_memories(
    notices: Notices, told: Told, scope: Scope, revision: int, prompt: Section | None, bound: bool
) -> None:
    known = {int(key): stamp for key, stamp in told.items() if key.isdigit()}
    watched, gone = list(known)[-MOST_WATCHED:], list[int]()
    for start in range(0, len(watched), LONGEST_LIST):
        numbers = watched[start : start + LONGEST_LIST]
        for memory in _changed_or_expired(scope.profile.pk, numbers, revision, timezone.now()):
            stamp = known[memory.number]
            in_prompt = prompt is not None and prompt.told.get(str(memory.number)) == stamp
            local = in_prompt or (bound and (memory.pinned or _AS_PROJECT + str(memory.number) in told))
            _compare(notices, gone, memory, stamp, scope, local=local)
        if scope.profile.revision > revision:
            erased = _erased(scope.profile.pk, numbers, revision)
            gone += [number for number in erased if known[number] != stamps.WITHDRAWN]
    notices.withdraw_all(sorted(gone))


def _compare(
    notices: Notices, gone: list[int], memory: Memory, stamp: str, scope: Scope, *, local: bool
) -> None:
    usable = memory.in_effect and not memory.sensitive and memory.owner_id in (None, scope.user.pk)
    here = memory.home in scope.homes
    # One from elsewhere may have been asked for by name. A `local` one was told as this workspace's.
    if usable and (here or not local):
        if stamps.is_current(stamp, memory):
            return
        if here:
            notices.show(memory, f"Memory #{memory.number} has changed.", scope)
            return
    if stamp == stamps.WITHDRAWN:
        return
    successor = memory.state == State.REPLACED and memory.proposals.within(scope).order_by("number").last()
    if not successor:
        gone.append(memory.number)
        return
    notices.withdraw(memory.number, f"was replaced by #{successor.number}")
    if str(successor.number) not in notices.told:
        notices.show(successor, f"Go by #{successor.number} instead.", scope)


def _listed(numbers: list[int]) -> str:
    return ", ".join(f"#{number}" for number in numbers)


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
def _project_after(workspace_id: int, revision: int) -> QuerySet[Memory]:
    return Memory.objects.filter(workspace=workspace_id, revision__gt=revision)[: FEW_CHANGES + 1]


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
