"""Stores persona files and settings. Neither replaces something that a person has chosen here."""

from collections.abc import Iterable

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from memories import limits, persona, profiles
from memories.errors import Invalid
from memories.history import writing
from memories.masking import mask, masked_start
from memories.models import PersonaFile, Profile, Revision
from memories.models.turn import MODEL_NAME_CHARS
from memoryhub.transfer.loading.past import Past
from memoryhub.transfer.loading.run import Run
from memoryhub.transfer.records import Bundle, PersonaRecord, Snapshot
from memoryhub.transfer.report import Entry, PersonaConflict
from refine import routes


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
        except (ValidationError, OverflowError):
            bundle.skip(name, _("The hub does not allow this value for the setting."))
            continue
        if value != current and _may_set(run, bundle, name, is_default=current == setting.get_default()):
            changes[name] = value
        run.settled.add(name)
    run.settings |= changes
    entry.settings |= changes
    if changes and not run.dry_run:
        profiles.configure(by=run.by, **changes)
        _note_as_set(run, changes)


def load_routes(run: Run, bundle: Bundle, entry: Entry) -> None:
    for record in bundle.routes:
        name, wanted = f"route for {record.purpose}", (record.url, record.provider, record.model)
        if run.routes.get(record.purpose) == wanted:
            continue
        if record.url:
            # A file must not decide where conversations are sent.
            bundle.skip(name, _("A route to a URL is not imported. Enter it with its key in the settings."))
        elif not all(map(_is_model_name, (record.model, record.provider or record.model))):
            bundle.skip(name, _("The hub does not allow this value for the setting."))
        elif _may_set(run, bundle, name, is_default=record.purpose not in run.routes):
            run.routes[record.purpose] = wanted
            entry.routes[record.purpose.value] = f"{record.provider} {record.model}".strip()
            if not run.dry_run:
                routes.save(by=run.by, purpose=record.purpose, provider=record.provider, model=record.model)
                _note_as_set(run, [name])


def _is_model_name(name: str) -> bool:
    return 0 < len(name) <= MODEL_NAME_CHARS and name == mask(name).text.strip()


def _may_set(run: Run, bundle: Bundle, name: str, *, is_default: bool) -> bool:
    """If not, the report is told why."""
    if not run.by.is_owner:
        bundle.skip(name, _("Only an owner of this profile can change settings."))
    elif name in run.settled or not is_default:
        bundle.skip(name, _("Another value has already been chosen for the setting, and stays."))
    else:
        return True
    return False


def _note_as_set(run: Run, names: Iterable[str]) -> None:
    profile = run.by.profile
    profile.imported_settings = sorted({*profile.imported_settings, *names})
    profile.save(update_fields=["imported_settings"])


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
