"""CSV with a header row, as the hub or a spreadsheet writes it."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from io import StringIO
from itertools import islice

from django.utils.translation import gettext as _
from pydantic import ValidationError

from memories.errors import Invalid
from memories.text.masking import masked_start
from memoryhub.transfer.cells import unguarded
from memoryhub.transfer.readers.fields import memory_from
from memoryhub.transfer.readers.values import as_typed, problem_of
from memoryhub.transfer.records import Bundle, MemoryRecord, Streamed

DELIMITERS = ",;\t|"
# Room for a title above the header.
HEADER_WITHIN = 20
NAMES_CHARS = 300
OTHER_NAMES = {
    "text": ("content", "memory", "内容", "內容", "记忆", "記憶", "文本"),
    "title": ("标题", "標題"),
    "tags": ("tag", "keywords", "标签", "標籤"),
    "cues": ("触发语", "觸發語"),
    "paths": ("path", "globs", "路径", "路徑"),
    "commands": ("command", "命令", "指令"),
    "guard": ("守卫", "守衛"),
    "kind": ("类型", "類型"),
    "state": ("状态", "狀態"),
    "priority": ("优先级", "優先級"),
    "workspace": ("project", "项目", "專案", "工作区", "工作區"),
    "pinned": ("已固定", "已釘選"),
    "sensitive": ("敏感",),
    "expires_at": ("expires", "过期时间", "過期時間"),
    "created_at": ("created", "创建时间", "建立時間"),
    "updated_at": ("updated", "更新时间", "更新時間"),
}
COLUMNS = {name: column for column, others in OTHER_NAMES.items() for name in (column, *others)}
# The hub's own CSV has this column, but only a whole export can keep its numbers.
UNUSED = ("", "number")

_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d{1,2})[-/.月](\d{1,2})日?(?:[T ]\s*(\d{1,2})(:.*))?")


def read(text: str) -> Bundle:
    bundle, text = Bundle(), as_typed(text)
    delimiter, position, header = _header(text)
    columns = [COLUMNS.get(_name(cell)) for cell in header]
    if repeated := [column for column in OTHER_NAMES if columns.count(column) > 1]:
        raise Invalid(_("Two columns mean “%(name)s”. Rename or remove one.") % {"name": repeated[0]})
    if unknown := [cell.strip() for cell in header if _name(cell) not in (*COLUMNS, *UNUSED)]:
        names = masked_start(", ".join(unknown), NAMES_CHARS)
        bundle.warn(
            _("These columns mean nothing to the hub and are left out: %(names)s.") % {"names": names}
        )

    def rows() -> Iterator[tuple[int, list[str]]]:
        for line, row in islice(_rows(text, delimiter, padded=len(header) > 1), position + 1, None):
            if row != header and "".join(row).strip():
                # With a single column, a comma and the space after it can only be part of the text.
                yield line, row if columns[1:] else [delimiter.join(row)]

    def memories() -> Iterator[MemoryRecord]:
        return filter(None, (_memory(bundle, columns, row, line) for line, row in rows()))

    bundle.memories = Streamed(memories, sum(1 for _row in rows()))
    if not bundle.memories:
        bundle.warn(_("The file has a header but no rows."))
    return bundle


def _rows(text: str, delimiter: str, *, padded: bool) -> Iterator[tuple[int, list[str]]]:
    """Each with the line that it starts at. If `padded`, spaces after a delimiter are dropped."""
    # StringIO would copy the text, at four bytes a character.
    lines = (found[0] for found in re.finditer(".+\n?|\n", text))
    rows, line = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=padded), 1
    try:
        for row in rows:
            yield line, row
            line = rows.line_num + 1
    except csv.Error as error:
        message = _("The CSV is damaged in the row that starts at line %(line)d: %(cause)s.")
        raise Invalid(message % {"line": line, "cause": error}, code="damaged") from error


def _header(text: str) -> tuple[str, int, list[str]]:
    """The delimiter, position and cells of the row that names the most columns."""
    found = []
    for delimiter in DELIMITERS:
        rows = csv.reader(StringIO(text[:100_000]), delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            for position, row in enumerate(islice(rows, HEADER_WITHIN)):
                known = {COLUMNS.get(_name(cell)) for cell in row} - {None}
                if "text" in known:
                    found.append((len(known), (delimiter, position, row)))
    if not found:
        raise Invalid(
            _("No column is headed “text”. Add a header row that names the columns."), code="no_header"
        )
    return max(found, key=lambda candidate: candidate[0])[1]


def _name(cell: str) -> str:
    return "_".join(cell.casefold().replace("-", " ").split())


def _memory(bundle: Bundle, columns: list[str | None], row: list[str], line: int) -> MemoryRecord | None:
    label = _("line %(line)d") % {"line": line}
    if "".join(row[len(columns) :]).strip():
        bundle.skip(label, _("It has more cells than the header. Put quotes around a text with commas."))
        return None
    try:
        cells = {
            column: unguarded(cell).strip() for column, cell in zip(columns, row, strict=False) if column
        }
        item = {column: _value(column, cell) for column, cell in cells.items() if cell}
        return memory_from({"text": ""} | item, label)
    except Invalid as refusal:
        bundle.skip(label, refusal.describe())
    except ValidationError as error:
        bundle.skip(label, problem_of(error))
    return None


def _value(column: str, cell: str) -> object:
    return _time(column, cell) if column in ("expires_at", "created_at", "updated_at") else cell


def _time(column: str, cell: str) -> str:
    """In ISO 8601. A date stays a date, since an expiry lasts through it."""
    if found := _YEAR_FIRST.fullmatch(cell):
        year, month, day, hour, rest = found.groups("")
        with suppress(ValueError):
            moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hour:0>2}{rest}")
            return (moment if hour else moment.date()).isoformat()
    raise Invalid(
        _("Write the date with the year first, as in 2027-01-31 or 2027-01-31 14:30."), field=column
    )
