from collections.abc import Callable, Iterator
from typing import NamedTuple

from memories.models.actors import Actor
from memoryhub.transfer.exporting import as_json
from memoryhub.transfer.readable import as_csv, as_markdown


class Exporter(NamedTuple):
    ending: str
    content_type: str
    pieces: Callable[[Actor], Iterator[str]]


EXPORTERS = {
    "json": Exporter(".json", "application/json", as_json),
    "markdown": Exporter(".md", "text/markdown; charset=utf-8", as_markdown),
    "csv": Exporter(".csv", "text/csv; charset=utf-8", as_csv),
}
