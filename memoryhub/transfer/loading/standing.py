"""Stores persona files and settings. Neither replaces something that a person has chosen here."""

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from memories import limits, persona, profiles
from memories.errors import Invalid
from memories.history import writing
from memories.masking import mask, masked_start
from memories.models import PersonaFile, Profile, Revision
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
                _fill(run, file, text, record)
        elif text.strip() not in current and not _has_held(file, text):
            conflict = PersonaConflict(record.name, text)
            if conflict not in run.report.conflicts:
                entry.conflicts.append(conflict)


def load_settings(run: Run, bundle: Bundle, entry: Entry) -> None:
    changes = {}
    for name, value in bundle.settings.items():
        if name not in Profile.setting_names():
            bundle.skip(name, _("There is no such setting."))
            continue
        setting = next(field for field in Profile._meta.fields if field.name == name)
        current = run.settings[name]
        try:
            value = setting.clean(value, run.by.profile)
        except ValidationError:
            bundle.skip(name, _("The hub does not allow this value for the setting."))
            continue
        settled = name in run.settled
        run.settled.add(name)
        if value == current:
            continue
        if not run.by.is_owner:
            bundle.skip(name, _("Only an owner of this profile can change settings."))
        elif settled or current != setting.get_default():
            bundle.skip(name, _("Another value has already been chosen for the setting, and stays."))
        else:
            changes[name] = value
    run.settings |= changes
    entry.settings |= changes
    if changes and not run.dry_run:
        profiles.configure(by=run.by, **changes)


def _has_held(file: PersonaFile, text: str) -> bool:
    """Whether the text was in the file once, so that someone has edited or removed it on purpose."""
    return any(text.strip() in after["text"] for after in file.revisions.values_list("after", flat=True))


def _fill(run: Run, file: PersonaFile, text: str, record: PersonaRecord) -> None:
    if not text and not record.history:
        return
    with writing(run.by) as change:
        brings_history = record.history and not file.revisions.exists()
        persona.save(file.name, text, by=run.by, based_on=file.revision, action=Revision.Action.IMPORTED)
        if brings_history:
            past = Past(run.by, run.places)
            file.revisions.all().delete()
            Revision.objects.bulk_create(
                past.revision(entry, _snapshot, persona_file=file, number=change.revision)
                for entry in record.history
            )


def _snapshot(values: Snapshot) -> dict[str, str]:
    return {"text": masked_start(values.text, limits.PERSONA_FILE_BYTES)}
