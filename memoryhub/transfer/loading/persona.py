"""Stores persona files. None replaces a text that a person has written or removed here."""

from django.utils.translation import gettext as _

from memories import limits
from memories.errors import Invalid
from memories.models import PersonaFile, Revision
from memories.store import persona
from memories.store.history import writing
from memories.text.masking import mask, masked_start
from memoryhub.transfer.loading.past import Past
from memoryhub.transfer.loading.run import Run
from memoryhub.transfer.records import Bundle, PersonaRecord, Snapshot
from memoryhub.transfer.report import Entry, PersonaConflict


def load_persona_files(run: Run, bundle: Bundle, entry: Entry) -> None:
    for record in bundle.persona_files:
        masked = mask(record.text)
        try:
            text = persona.checked_text(record.name, masked.text if masked.kinds else record.text)
        except Invalid as refusal:
            bundle.skip(record.name, refusal.message)
            continue
        file, current = run.by.profile.persona_files.get(name=record.name), run.persona_texts[record.name]
        if not current and not _has_held(file, text):
            if text:
                run.persona_texts[record.name] = text
                entry.persona_files.append(record.name)
            if masked.kinds:
                bundle.warn(_("A credential in “%(name)s” has been masked.") % {"name": record.name})
            if not run.dry_run:
                _fill(run, bundle, file, text, record)
        elif text.strip() not in current and not _has_held(file, text):
            conflict = PersonaConflict(record.name, text)
            if conflict not in run.report.conflicts:
                entry.conflicts.append(conflict)


def _has_held(file: PersonaFile, text: str) -> bool:
    """Whether the text was in the file once, so that someone has edited or removed it on purpose."""
    return any(text.strip() in after["text"] for after in file.revisions.values_list("after", flat=True))


def _fill(run: Run, bundle: Bundle, file: PersonaFile, text: str, record: PersonaRecord) -> None:
    if not text and not record.history:
        return
    with writing(run.by) as change:
        brings_history = record.history and not file.revisions.exists()
        persona.save(file.name, text, by=run.by, based_on=file.revision, action=Revision.Action.IMPORTED)
        if brings_history:
            past = Past(run, bundle)
            file.revisions.all().delete()
            Revision.objects.bulk_create(
                past.revision(entry, _snapshot, persona_file=file, number=change.revision)
                for entry in record.history
            )


def _snapshot(values: Snapshot) -> dict[str, str]:
    return {"text": masked_start(values.text, limits.PERSONA_FILE_BYTES)}
