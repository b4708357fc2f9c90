"""Importing, for the command, the page and `connect`."""

from collections.abc import Callable, Sequence
from functools import partial

from django.utils import timezone

from memories.errors import Refusal
from memories.models import Source
from memories.models.actors import Actor
from memories.text.normalizing import storable
from memoryhub.transfer.loading.memories import MemoryLoader
from memoryhub.transfer.loading.past import Past
from memoryhub.transfer.loading.persona import load_persona_files
from memoryhub.transfer.loading.run import Run
from memoryhub.transfer.loading.settings import keep_past_work_off, load_routes, load_settings
from memoryhub.transfer.loading.turns import load_turns
from memoryhub.transfer.records import Bundle, Destination, Found
from memoryhub.transfer.report import Entry, Report
from refine import cues

# Called with the share of the work that is done, from 0 to 1.
Progress = Callable[[float], object]


def import_all(
    sources: Sequence[Found],
    *,
    by: Actor,
    destination: Destination | None = None,
    dry_run: bool = False,
    progress: Progress = lambda share: None,
) -> Report:
    """A source that cannot be read changes nothing, is named in the report, and does not stop the others.

    `destination` overrules what the place of each file suggests.
    """
    by.require_person()
    by.require_editor()
    run = Run(by.through(Source.IMPORT), dry_run=dry_run)
    entries: dict[tuple[str, str], Entry] = {}
    for position, source in enumerate(sources):
        path = storable(str(source.group or source.path))
        if (entry := entries.get((path, source.what))) is None:
            entry = entries[path, source.what] = Entry(path, source.what)
            run.report.entries.append(entry)
        # A time with no zone is in the profile's, and some records are read only as they are stored.
        with timezone.override(by.profile.zone):
            try:
                bundle = source.read()
            except Refusal as refusal:
                entry.errors[storable(str(source.path))] = storable(refusal.describe())
                continue
            share_of_all = partial(_report_share, progress, position, len(sources))
            _load(run, bundle, entry, destination or source.destination, share_of_all)
    steps = run.report.next_steps
    steps.projects_to_match = sorted(run.workspaces.to_match.values())
    steps.cue_tokens = cues.estimate_for(run.without_cues, steps.without_cues).tokens
    return run.report


def _report_share(progress: Progress, done: int, total: int, share: float) -> None:
    progress((done + share) / total)


def _load(
    run: Run, bundle: Bundle, entry: Entry, destination: Destination | None, progress: Progress
) -> None:
    done, total = 0, len(bundle.memories) + len(bundle.turns) + 1

    def advance(steps: int) -> None:
        nonlocal done
        done += steps
        progress(done / total)

    run.workspaces.begin(bundle)
    run.conversations.begin(bundle)
    memories = MemoryLoader(run, bundle, entry, destination)
    memories.reserve_numbers()
    if bundle.is_export and memories.fills_empty_profile:
        # Even those that nothing refers to, and in their order.
        run.workspaces.ensure_all()
        run.conversations.ensure_all()
    keep_past_work_off(run, bundle, entry)
    # Turns come first, since evidence refers to them.
    load_turns(run, bundle, entry, advance)
    memories.load(advance)
    # A mark holds its message, which may have been erased or deleted from a profile that was in use.
    if memories.fills_empty_profile and not run.dry_run:
        Past(run, bundle).load_dismissed(bundle.dismissed_excerpts)
    load_persona_files(run, bundle, entry)
    load_settings(run, bundle, entry)
    load_routes(run, bundle, entry)
    progress(1)
    for reason, labels in bundle.skipped.items():
        entry.skipped.setdefault(storable(reason), []).extend(labels)
    entry.warnings += [storable(warning) for warning in bundle.warnings if warning not in entry.warnings]
