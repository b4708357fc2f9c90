"""Reading the JSON that a model wrote: forgiving in form, but a broken reply is never an empty one."""

import json
import re
from typing import Annotated, Any, TypeVar

import json_repair
from pydantic import BaseModel, BeforeValidator, ValidationError

from memories import limits
from memories.text.normalizing import storable
from refine import spending
from refine.errors import Failure, ModelError
from refine.llm.chat import Reply

# Several times what the largest allowance of tokens can hold.
REPLY_CHARS = 200_000
MOST_LABELS = 8
_ANSWER = re.compile(r'\{\s*["\']?memories')
_ANY_JSON = re.compile(r"\[\s*\{|\A\[|\{")

Entry = TypeVar("Entry", bound=BaseModel)


def _words(value: object) -> str:
    return storable(value).strip() if isinstance(value, str) else ""


def _lines(value: object) -> list[str]:
    return [line for item in (value if isinstance(value, list) else [value]) if (line := _words(item))]


def _number(value: object) -> int | None:
    found = re.fullmatch(r"\[?'?#?([0-9]{1,9})'?\]?", str(value))
    return int(found[1]) if found else None


def _labels(chars: int) -> BeforeValidator:
    return BeforeValidator(lambda value: [line for line in _lines(value) if len(line) <= chars][:MOST_LABELS])


# A slip in a lesser field costs that field, not the entry.
Words = Annotated[str, BeforeValidator(_words)]
Lines = Annotated[list[str], BeforeValidator(_lines)]
MemoryNumber = Annotated[int | None, BeforeValidator(_number)]
Yes = Annotated[bool, BeforeValidator(lambda value: str(value).lower() == "true")]
Tags = Annotated[list[str], _labels(limits.TAG_CHARS)]
Cues = Annotated[list[str], _labels(limits.CUE_CHARS)]


def entries(reply: Reply, shape: type[Entry]) -> list[Entry | None]:
    """The items of `{"memories": […]}`, with None for each that lacks the shape."""
    items = None if reply.cut_off else _items(reply.text)
    found = [_entry(item, shape) for item in items or ()]
    if items is None or (found and not any(found)):
        error = ModelError(Failure.CUT_OFF if reply.cut_off else Failure.BAD_REPLY)
        spending.settle(reply.call, reply.tokens, error)
        raise error
    return found


def _items(text: str) -> list[Any] | None:
    """A model that thinks aloud may write several answers. All count, so that an empty one hides nothing."""
    start = _ANY_JSON.search(text)
    if start is None or len(text) > REPLY_CHARS:
        return None
    items = []
    while start:
        try:
            # This ignores a fence or a remark around the JSON, and leaves one inside a string alone.
            data, end = json.JSONDecoder(strict=False).raw_decode(text, start.start())
        except ValueError:
            data, end = _repaired(text[start.start() :]), len(text)
        except RecursionError:
            return None
        answer = data.get("memories") if isinstance(data, dict) else data
        if not isinstance(answer, list):
            return None
        items += answer
        start = _ANSWER.search(text, end)
    return items


def _repaired(text: str) -> object:
    # json-repair would also complete a reply that stops half-way, and make an empty list of nonsense.
    if text.count("{") != text.count("}") or text.count("[") != text.count("]"):
        return None
    try:
        data = json_repair.loads(text[: max(text.rfind("}"), text.rfind("]")) + 1])
    except (ValueError, RecursionError):
        return None
    return data if isinstance(data, dict) and data.get("memories") else None


def _entry(item: object, shape: type[Entry]) -> Entry | None:
    try:
        return shape.model_validate(item)
    except ValidationError:
        return None
