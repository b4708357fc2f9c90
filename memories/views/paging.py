"""Lists whose cost does not grow with the table: nothing here counts every row."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.db.models import Model, QuerySet

from memories.views.base import Request, numbers_in

Row = TypeVar("Row", bound=Model)
MOST_COUNTED = 1000


@dataclass
class Page(Generic[Row]):
    rows: list[Row]
    number: int
    # Query strings, empty at either end of the list.
    previous: str
    next: str


def page_of(request: Request, rows: QuerySet[Row], size: int, parameter: str = "page") -> Page[Row]:
    def link(number: int) -> str:
        query = request.GET.copy()
        query[parameter] = str(number)
        return f"?{query.urlencode()}"

    number = max([1, *numbers_in(request.GET.getlist(parameter))])
    found = list(rows[(number - 1) * size : number * size + 1])
    previous = link(number - 1) if number > 1 else ""
    return Page(found[:size], number, previous, link(number + 1) if len(found) > size else "")


def count_of(rows: QuerySet[Any]) -> int:
    """Stops just past MOST_COUNTED. The `roughly` filter shows that as 1,000+."""
    return rows.order_by().values("pk")[: MOST_COUNTED + 1].count()
