"""Reads a log of JSON lines, compressed or not."""

import io
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import zstandard
from django.utils.translation import gettext as _

from memories.errors import Invalid
from memories.files import too_large, unreadable
from memoryhub.transfer import sizes
from memoryhub.transfer.readers.values import load_json
from memoryhub.transfer.records import Bundle

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def objects_in(path: Path, bundle: Bundle) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(_lines(path), 1):
        if line.isspace():
            continue
        try:
            value = load_json(line)
        except Invalid:
            value = None
        if isinstance(value, dict):
            yield value
        elif line.endswith(b"\n") or number == 1:
            raise Invalid(_("Line %(line)d is not a JSON object.") % {"line": number}, code="damaged")
        else:
            bundle.skip(
                f"{path.name}:{number}", _("The last line is incomplete, as in a log that is in use.")
            )


def first_object(path: Path) -> dict[str, Any]:
    return next(objects_in(path, Bundle()), {})


def _lines(path: Path) -> Iterator[bytes]:
    try:
        with ExitStack() as stack:
            file = stack.enter_context(path.open("rb"))
            stream: IO[bytes] = file
            if file.peek().startswith(ZSTD_MAGIC):
                # DSH appends a frame for each write.
                frames = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
                stream = stack.enter_context(io.BufferedReader(frames))
            size = 0
            while line := stream.readline(sizes.LINE_BYTES + 1):
                size += len(line)
                if size > sizes.LOG_BYTES:
                    raise too_large(sizes.LOG_BYTES)
                if len(line) > sizes.LINE_BYTES:
                    message = _("A line is longer than the limit of %(limit)d MB.")
                    raise Invalid(message % {"limit": sizes.LINE_BYTES // sizes.MB}, code="too_large")
                yield line
    except OSError as error:
        raise unreadable(error) from error
    except zstandard.ZstdError as error:
        raise Invalid(
            _("The compressed log is damaged: %(cause)s.") % {"cause": error}, code="damaged"
        ) from error
