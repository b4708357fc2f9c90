from django.utils import timezone
from django.utils.translation import gettext as _

from memories import limits
from memories.errors import Conflict, Invalid
from memories.models import PersonaFile, Revision
from memories.models.actors import Actor
from memories.store.history import writing
from memories.text.masking import first_credential_line
from memories.text.normalizing import storable
from memories.text.sizes import byte_size


def save(
    name: str, text: str, *, by: Actor, based_on: int | None = None, action: str = Revision.Action.EDITED
) -> PersonaFile:
    """`based_on` is the file's revision when editing began: a save over a newer version is refused."""
    by.require_person()
    text = checked_text(name, text)
    with writing(by) as change:
        file = by.profile.persona_files.get(name=name)
        if file.text == text:
            return file
        if based_on is not None and based_on != file.revision:
            raise Conflict(_("Someone saved a newer version while you were editing."), code="newer_version")
        change.record(action, {"text": file.text}, {"text": text}, persona_file=file, always_on=True).save()
        file.text, file.revision, file.updated_at = text, change.revision, timezone.now()
        file.save()
    return file


def checked_text(name: str, text: str) -> str:
    """The text as it would be stored."""
    if name not in PersonaFile.Name.values:
        raise Invalid(_("A persona file is called note, persona or rules."), field="name")
    text = storable(text)
    if (size := byte_size(text)) > limits.PERSONA_FILE_BYTES:
        message = _("This has %(size)d bytes; the limit is %(limit)d.")
        raise Invalid(
            message % {"size": size, "limit": limits.PERSONA_FILE_BYTES}, code="too_long", field="text"
        )
    if line := first_credential_line(text):
        message = _("Line %(line)d looks like a credential, which would be sent with every conversation.")
        raise Invalid(message % {"line": line}, code="credential", field="text")
    return text if text.strip() else ""
