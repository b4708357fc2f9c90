"""Stores settings and model routes. Neither replaces something that a person has chosen here."""

from collections.abc import Iterable, Mapping

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from memories.models import Profile
from memories.models.turn import MODEL_NAME_CHARS
from memories.store import profiles
from memories.text.masking import mask
from memoryhub.transfer.loading.run import Run
from memoryhub.transfer.records import Bundle
from memoryhub.transfer.report import Entry
from refine import routes


def keep_past_work_off(run: Run, bundle: Bundle, entry: Entry) -> None:
    """Before the turns arrive. An export without the setting was promised that they are never injected."""
    if bundle.is_export and not bundle.settings.get("past_work"):
        never_chosen = bundle.settings.pop("past_work", None) is None
        _load(run, bundle, entry, {"past_work": False})
        if never_chosen and "past_work" in entry.settings and not run.dry_run:
            run.by.profile.offers_past_work = True
            run.by.profile.save(update_fields=["offers_past_work"])


def load_settings(run: Run, bundle: Bundle, entry: Entry) -> None:
    _load(run, bundle, entry, bundle.settings)


def _load(run: Run, bundle: Bundle, entry: Entry, settings: Mapping[str, object]) -> None:
    changes = {}
    for name, value in settings.items():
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
