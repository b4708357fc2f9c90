"""Reading a file that a person names, however their editor saved it."""

from pathlib import Path

from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext as _

from memories.errors import Invalid

# What editors, shells and spreadsheets write on Chinese and Western systems.
ENCODINGS = ["utf_8", "utf_16", "gb18030", "big5", "cp1252"]


def read_text(path: Path, limit: int) -> str:
    return decode(read_bytes(path, limit))


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise too_large(limit)
        with path.open("rb") as file:
            # A pipe has no size to ask for.
            data = file.read() if path.is_file() else file.read(limit + 1)
    except OSError as error:
        raise unreadable(error) from error
    if len(data) > limit:
        raise too_large(limit)
    return data


def decode(data: bytes) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=ENCODINGS, preemptive_behaviour=False).best()
    if match is None:
        raise Invalid(_("This is not text in a known encoding. Save it as UTF-8."), code="not_text")
    return str(match)


def too_large(limit: int) -> Invalid:
    size = filesizeformat(limit).replace("\xa0", " ")
    return Invalid(_("The file is larger than the limit of %(size)s.") % {"size": size}, code="too_large")


def unreadable(error: OSError) -> Invalid:
    cause = error.strerror or error
    return Invalid(_("The file cannot be read: %(cause)s.") % {"cause": cause}, code="unreadable")
