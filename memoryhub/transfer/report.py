"""What an import did, or would do. Jobs keep reports, so they hold no memory's text: erasing would miss it."""

from dataclasses import dataclass, field


@dataclass
class Tally:
    added: int = 0
    present: int = 0
    # Of those added.
    masked: int = 0


@dataclass
class PersonaConflict:
    name: str
    text: str


@dataclass
class Entry:
    """The outcome for one store or file, or for one folder of session logs."""

    path: str
    what: str
    memories: Tally = field(default_factory=Tally)
    # Of the memories added, those that wait for review.
    pending: int = 0
    turns: Tally = field(default_factory=Tally)
    persona_files: list[str] = field(default_factory=list)
    conflicts: list[PersonaConflict] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    # From a reason to the items that it applies to.
    skipped: dict[str, list[str]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    # From the path of a file that could not be read to the cause.
    errors: dict[str, str] = field(default_factory=dict)


@dataclass
class NextSteps:
    projects_to_match: list[str] = field(default_factory=list)
    sensitive: int = 0
    without_cues: int = 0
    cue_tokens: int = 0


@dataclass
class Report:
    dry_run: bool
    entries: list[Entry] = field(default_factory=list)
    next_steps: NextSteps = field(default_factory=NextSteps)

    @property
    def errors(self) -> dict[str, str]:
        return {path: cause for entry in self.entries for path, cause in entry.errors.items()}

    @property
    def pending(self) -> int:
        return sum(entry.pending for entry in self.entries)

    @property
    def new_turns(self) -> int:
        return sum(entry.turns.added for entry in self.entries)

    @property
    def conflicts(self) -> list[PersonaConflict]:
        return [conflict for entry in self.entries for conflict in entry.conflicts]

    @property
    def has_news(self) -> bool:
        return any(
            entry.memories.added or entry.turns.added or entry.persona_files or entry.settings
            for entry in self.entries
        )
