"""Typed values from files that may hold anything."""

import json
import re
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

from django.utils.translation import gettext as _
from pydantic import TypeAdapter, ValidationError

from memories import limits
from memories.errors import Invalid
from memories.text import digest, storable
from memoryhub.transfer.records import Time

Record = TypeVar("Record")


def as_typed(text: str) -> str:
    """Without what pasting adds: a chat reply's code fence, a web page's no-break spaces, odd line ends."""
    text = re.sub("\r\n?", "\n", text).replace("\xa0", " ")
    first, _break, rest = text.strip().partition("\n")
    if re.fullmatch(r"```\w*", first.rstrip()) and rest.endswith("\n```") and rest.count("```") == 1:
        # The empty line keeps the others' numbers.
        return "\n" + rest.removesuffix("```")
    return text


def load_json(data: bytes) -> Any:
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        message = _("The JSON is damaged or cut off at line %(line)d, column %(column)d: %(cause)s.")
        cause = error.msg.removesuffix(" starting at").removesuffix(" at")
        where = {"line": error.lineno, "column": error.colno, "cause": cause}
        raise Invalid(message % where, code="damaged") from None
    except UnicodeDecodeError:
        raise Invalid(_("The file is cut off, or not in UTF-8 as JSON must be."), code="damaged") from None
    except (RecursionError, ValueError):
        raise Invalid(_("The JSON is nested too deeply or holds a huge number."), code="damaged") from None


def parse(kind: type[Record], value: object) -> Record:
    record: Record = _adapter(kind).validate_python(value)  # type: ignore[arg-type]
    return record


def problem_of(error: ValidationError, *within: str) -> str:
    """Names the field and the fault, but not the value."""
    first = error.errors(include_input=False)[0]
    place = ".".join(map(str, (*within, *first["loc"])))
    return f"{place}: {first['msg']}." if place else _("It is not a JSON object.")


def time_in(value: object) -> datetime | None:
    """From ISO 8601 or epoch milliseconds."""
    with suppress(ValidationError):
        return parse(Time, value) if value else None
    return None


def text_in(value: object) -> str:
    return value.strip() if isinstance(value, str) else ""


def count_in(value: object) -> int:
    with suppress(ValidationError):
        return min(max(parse(int, value), 0), limits.NUMBER)
    return 0


def words_in(value: object) -> list[str]:
    """From a list, a JSON list in a column, or words with commas between them."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(Invalid):
            value = load_json(storable(value).encode())
    if isinstance(value, str):
        value = re.split("[,，]", value)
    return [word for item in value if (word := text_in(item))] if isinstance(value, list) else []


def key_from(*parts: object) -> str:
    return digest(*(storable(str(part)) for part in parts))


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
