"""Queries whose SQL is built once. On a turn's path, building it takes ten times as long as running it.

Django has no such feature, so this leans on its SQL compiler. tests/recall/test_prepared.py guards that.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache, wraps
from itertools import count
from operator import itemgetter
from typing import Any, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import QuerySet, query
from django.db.models.utils import create_namedtuple_class

Arguments = ParamSpec("Arguments")
Row = TypeVar("Row")

# Each length of list makes other SQL, so longer ones go the usual way.
LENGTHS = (4, 32, 256)
LONGEST_LIST = LENGTHS[-1]


def prepared(build: Callable[Arguments, QuerySet[Any, Row]]) -> Callable[Arguments, list[Row]]:
    """Turns a function that returns a QuerySet into one that returns its rows.

    It may take, by position, integers, strings, times and `__in` lists of those. It may branch on whether
    one is empty or false, but must otherwise just pass it to a filter, and read nothing else that varies.
    """

    @lru_cache(maxsize=256)
    def statement(*shapes: Any) -> _Statement:
        return _Statement(build, shapes)

    @wraps(build)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> list[Row]:
        if options or any(isinstance(each, list) and len(each) > LONGEST_LIST for each in arguments):
            return list(build(*arguments, **options))
        padded = [_padded(each) if isinstance(each, list) else each for each in arguments]
        return statement(*map(_shape, padded)).run(padded)

    return run


def _padded(values: list[Any]) -> list[Any]:
    """Repeats the last value up to the next of LENGTHS: the same to `__in`, and far fewer builds."""
    return values + values[-1:] * (LENGTHS[bisect_left(LENGTHS, len(values))] - len(values))


def _shape(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(type, value))
    return type(value) if value and value is not True else value


def _parameters(arguments: Iterable[Any]) -> list[Any]:
    """Every value that a stand-in takes the place of, as the database takes it."""
    values: list[Any] = []
    for each in arguments:
        values += each if isinstance(each, list) else [each] if each and each is not True else []
    return [connection.ops.adapt_datetimefield_value(v) if isinstance(v, datetime) else v for v in values]


class _Statement:
    """Builds the query with stand-ins that no real filter holds, and notes where each one ends up."""

    def __init__(self, build: Callable[..., QuerySet[Any, Any]], shapes: tuple[Any, ...]) -> None:
        serial = count(1)

        def stand_in(shape: Any) -> Any:
            if isinstance(shape, tuple):
                return list(map(stand_in, shape))
            if not isinstance(shape, type):
                return shape
            number = next(serial)
            moment = datetime(1001, 1, 1, tzinfo=UTC) + timedelta(days=number)
            # Any change of case, spacing or escaping alters the string.
            return {int: 2_000_000_000 + number, str: f"\1 Aa%_{number} ", datetime: moment}[shape]

        arguments = list(map(stand_in, shapes))
        queryset = build(*arguments)
        self.compiler = _compiler(queryset)
        self.sql, self.fixed = self.compiler.as_sql()
        stand_ins = _parameters(arguments)
        self.places = [
            (at, stand_ins.index(value)) for at, value in enumerate(self.fixed) if value in stand_ins
        ]
        # A filter that changes its value, as `icontains` does, shows when other values are tried.
        others = list(map(stand_in, shapes))
        sql, parameters = _compiler(build(*others)).as_sql()
        if sql != self.sql or _plain(parameters) != _plain(self._filled(others)):
            raise TypeError(f"{build.__name__} must pass each argument to a filter that takes it unchanged.")
        columns = [column for column, _, _ in self.compiler.select[: self.compiler.col_count]]
        self.converters = self.compiler.get_converters(columns)
        self.result = _result_maker(queryset, self.compiler)

    def _filled(self, arguments: Iterable[Any]) -> list[Any]:
        values, parameters = _parameters(arguments), list(self.fixed)
        for at, source in self.places:
            parameters[at] = values[source]
        return parameters

    def run(self, arguments: Iterable[Any]) -> list[Any]:
        with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
            cursor.execute(self.sql, self._filled(arguments))
            with cursor.db.wrap_database_errors:
                rows = cursor.cursor.fetchall()
        if self.converters:
            rows = self.compiler.apply_converters(rows, self.converters)
        return list(map(self.result, rows))


def _plain(parameters: Iterable[Any]) -> list[Any]:
    """psycopg wraps JSON in objects that never compare equal."""
    return [getattr(value, "obj", value) for value in parameters]


def _compiler(queryset: QuerySet[Any, Any]) -> Any:
    return queryset.query.get_compiler(DEFAULT_DB_ALIAS, elide_empty=False)


def _result_maker(queryset: Any, compiler: Any) -> Callable[[Sequence[Any]], Any]:
    """Turns a row into what iterating over the QuerySet would give."""
    kind = queryset._iterable_class
    if kind is query.ValuesListIterable:
        return tuple
    if kind is query.FlatValuesListIterable:
        return itemgetter(0)
    if kind is query.NamedValuesListIterable:
        return create_namedtuple_class(*queryset._fields)._make
    if kind is not query.ModelIterable or queryset.query.annotations or queryset._prefetch_related_lookups:
        raise TypeError("A prepared query gives plain instances or values_list() rows.")
    places = compiler.klass_info["select_fields"]
    names = [compiler.select[place][0].target.attname for place in places]
    related = query.get_related_populators(  # type: ignore[attr-defined]
        compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS
    )

    def instance(row: Sequence[Any]) -> Any:
        found = queryset.model.from_db(DEFAULT_DB_ALIAS, names, row[places[0] : places[-1] + 1])
        for populator in related:
            populator.populate(row, found)
        return found

    return instance
