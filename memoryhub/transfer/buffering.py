from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile

from django.conf import settings


def buffered(pieces: Iterable[str]) -> Iterator[str]:
    """Takes all the pieces before it gives any.

    An export's view of the database keeps erased text on the disk, so it must not wait for a slow reader.
    """
    with TemporaryFile("w+", encoding="utf-8", newline="", dir=settings.HOME) as file:
        file.writelines(pieces)
        file.seek(0)
        while piece := file.read(64 * 1024):
            yield piece
