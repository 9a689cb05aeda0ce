"""Row checks on the values of one column."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dq_lib.checks.functions import PARSE_DATES, SYNTAX, read_as_dates, search
from dq_lib.checks.kind import COLUMN, Setting, kind
from dq_lib.checks.scope import AS_TEXT, Scope, all_of
from dq_lib.checks.values import as_moment, as_number, from_now, rank
from dq_lib.model.check import ColumnSpec, Plain
from dq_lib.model.condition import Number
from dq_lib.model.errors import DqError
from dq_lib.model.measure import RowMeasure
from dq_lib.model.table import NUMERIC, Column, declare_as
from dq_lib.sql import periods
from dq_lib.sql.durations import as_seconds

VALUES = Setting("values", "The values, each read as the column's type.", required=True)
BOUNDS = {
    "column": COLUMN,
    "min": Setting("value", "The lowest allowed number, time or duration."),
    "max": Setting("value", "The highest allowed one. `now` is the run's `as_of`; `now - 7 days` works too."),
    "strict_min": Setting("bool", "Whether `min` itself fails."),
    "strict_max": Setting("bool", "Whether `max` itself fails."),
    "parse_dates": PARSE_DATES,
}
_NOTHING_TO_JUDGE = RowMeasure("1 = 0", "1 = 0")
_PATTERN = Setting("text", "A regular expression. Anchor it with ^ and $.", required=True)


@kind(
    "row",
    "missing",
    "completeness",
    column=COLUMN,
    placeholders=Setting("values", "Values that count as missing too, such as N/A. They are compared as text."),
    group_below=0,
)
def not_null(scope: Scope, column: str, placeholders: Sequence[Any] = ()) -> RowMeasure:
    """Fails NULL and NaN."""
    found, dialect = scope.column(column), scope.dialect
    if texts := [dialect.exact(dialect.text(str(each)), AS_TEXT) for each in placeholders if each is not None]:
        cell = dialect.to_text(found.raw) if found.raw else scope.text(column)
        return RowMeasure(f"{cell} is not null and not ({dialect.among(dialect.exact(cell, AS_TEXT), texts)})")
    return RowMeasure(f"{scope.sql(found)} is not null", scope.readable(found))


@kind("row", "missing", "completeness", column=COLUMN, group_below=0.02)
def not_blank(scope: Scope, column: str) -> RowMeasure:
    """Fails NULL, NaN, and text that is empty or only white space."""
    found = scope.column(column)
    filled = f" and not ({scope.dialect.blank(scope.sql(found))})" if found.family == "text" else ""
    return RowMeasure(f"{scope.sql(found)} is not null{filled}", scope.readable(found))


@kind("row", "inaccurate", "consistency", column=COLUMN)
def is_null(scope: Scope, column: str) -> RowMeasure:
    """Fails a value that is present. Mostly used with `where`."""
    found = scope.column(column)
    return RowMeasure(f"{found.raw or scope.sql(found)} is null")


@kind("row", "inaccurate", "validity", column=COLUMN, values=VALUES, parse_dates=PARSE_DATES, group_below=0.02)
def in_set(scope: Scope, column: str, values: list[Any], parse_dates: bool = False) -> RowMeasure:
    """Fails a value that is not listed."""
    if parse_dates:
        read_as_dates(scope, column)
    found, exact = scope.column(column), scope.dialect.exact
    listed = [value for value in values if value is not None and value == value]
    if not listed:
        return RowMeasure("1 = 0", f"{scope.sql(found)} is not null")
    if any(map(as_moment, listed)):
        scope.well_typed(column)
    quoted = all(isinstance(value, str) and not isinstance(value, Plain) for value in listed)
    literals = []
    for value in listed:
        # No cell can equal a value that its column cannot hold.
        with suppress(DqError):
            literals.append(exact(scope.literal(found, value), found))
    as_typed = found.written and (found.respelled or not literals or (quoted and found.family in (*NUMERIC, "bool")))
    if as_typed or not literals:
        texts = [exact(scope.dialect.text(str(value)), AS_TEXT) for value in listed]
        compared = RowMeasure(scope.dialect.among(exact(scope.text(column), AS_TEXT), texts))
        # Quoted words plainly match no number, but "1,000" may be meant as one.
        words = quoted and found.family in (*NUMERIC, "bool") and not any(map(str.isdigit, "".join(listed)))
        if as_typed or words or scope.is_all_missing(column):
            return compared
        scope.literal(found, listed[0])  # says why it does not fit
    return RowMeasure(scope.dialect.among(exact(scope.sql(found), found), literals))


@kind("row", "inaccurate", "validity", column=COLUMN, values=VALUES, parse_dates=PARSE_DATES, group_below=0.02)
def not_in_set(scope: Scope, column: str, values: list[Any], parse_dates: bool = False) -> RowMeasure:
    """Fails a value that is listed."""
    return _opposite(in_set(scope, column, values, parse_dates))


@kind("row", "inaccurate", "validity", BOUNDS)
def between(
    scope: Scope,
    column: str,
    min: Any = None,
    max: Any = None,
    strict_min: bool = False,
    strict_max: bool = False,
    parse_dates: bool = False,
) -> RowMeasure:
    """Fails a value outside the bounds, which are inclusive unless strict."""
    if parse_dates:
        read_as_dates(scope, column)
    min, max = read_for_bounds(scope, column, min, max)
    found = scope.well_typed(column)
    for bound in (min, max):
        # As text, 9 would sort after 10.
        if as_number(bound) is not None and (isinstance(bound, Plain) or not isinstance(bound, str)):
            if found.family == "text":
                scope.numeric(column)
        elif (from_now(bound) is not None or as_moment(bound)) and found.family == "text":
            scope.temporal(column)
        elif bound is not None and found.family == "float" and scope.is_all_missing(column):
            return _NOTHING_TO_JUDGE
    if (strict_min and min is None) or (strict_max and max is None):
        raise DqError("`strict_min` needs `min`, and `strict_max` needs `max`. Give the bound.")
    if found.family in NUMERIC:
        _refuse_reversed(as_number(min), as_number(max))
    if found.family == "null":
        return _NOTHING_TO_JUDGE
    exact = scope.dialect.exact
    low, high = (None if bound is None else exact(scope.literal(found, bound), found) for bound in (min, max))
    return _within(exact(scope.sql(found), found), low, high, strict_min, strict_max)


@kind(
    "row",
    "inaccurate",
    "validity",
    column=COLUMN,
    min=Setting("int", "The fewest characters."),
    max=Setting("int", "The most characters."),
    group_below=0,
)
def length(scope: Scope, column: str, min: int | None = None, max: int | None = None) -> RowMeasure:
    """Fails a value whose number of characters is outside the bounds, which are inclusive."""
    _refuse_reversed(min, max)
    low, high = (None if bound is None else str(bound) for bound in (min, max))
    return _within(scope.dialect.length(scope.text(column)), low, high)


@kind("row", "inaccurate", "validity", column=COLUMN, pattern=_PATTERN, syntax=SYNTAX, group_below=0.75)
def matches(scope: Scope, column: str, pattern: str, syntax: str = "re2") -> RowMeasure:
    """Fails a value in which the pattern is not found. Case matters."""
    return RowMeasure(search(scope, column, pattern, syntax))


@kind("row", "inaccurate", "validity", column=COLUMN, pattern=_PATTERN, syntax=SYNTAX, group_below=0.75)
def not_matches(scope: Scope, column: str, pattern: str, syntax: str = "re2") -> RowMeasure:
    """Fails a value in which the pattern is found. Case matters."""
    return _opposite(matches(scope, column, pattern, syntax))


def _refuse_reversed(low: Number | None, high: Number | None) -> None:
    if low is not None and high is not None and low > high:
        raise DqError(f"`min` ({low}) is above `max` ({high}), so nothing can pass. Swap them.")


def _opposite(measure: RowMeasure) -> RowMeasure:
    return replace(measure, passes=f"not ({measure.passes})")


def _within(sql: str, low: str | None, high: str | None, above: bool = False, below: bool = False) -> RowMeasure:
    passes = all_of(low and f"{sql} {'>' if above else '>='} {low}", high and f"{sql} {'<' if below else '<='} {high}")
    if passes is None:
        raise DqError("The check has no bound. Give `min`, `max` or both.")
    return RowMeasure(passes)


def read_for_bounds(scope: Scope, name: str, *bounds: Any) -> list[Any]:
    """Lets the scope see categories as ranks, periods as their starts, and text as durations if the bounds are.

    Returns the bounds to compare the column with.
    """
    column, given = scope.column(name), [bound for bound in bounds if bound is not None]
    if column.levels:
        for bound in given:
            scope.literal(column, bound)  # refuses an unknown category
        ranks = [None if bound is None else column.levels.index(str(bound)) + 1 for bound in bounds]
        if len(given) > 1 and ranks != sorted(filter(None, ranks)):
            raise DqError(f"`min` ({given[0]}) is above `max` ({given[1]}), so nothing can pass. Swap them.")
        scope.derive(Column(column.name, "int"), rank(scope.sql(column), column, scope.dialect))
        return ranks
    if column.period:
        scope.derive(Column(column.name, "timestamp"), scope.sql(scope.temporal(name)))
        return [_period_start(scope, bound, column.period) for bound in bounds]
    if (
        column.family == "text"
        and scope.dialect.converts_durations
        and any(as_seconds(each) is not None for each in given)
    ):
        _read_as_durations(scope, scope.well_typed(name))
    return list(bounds)


def _period_start(scope: Scope, bound: Any, frequency: str) -> Any:
    if not periods.is_label(str(bound), frequency):
        return bound
    return scope.statement.fetch(f"select {periods.start(scope.dialect.string(str(bound)), frequency)}")[0][0]


def _read_as_durations(scope: Scope, column: Column) -> None:
    """Makes the scope see the column as durations. As text, 9:30:00 would come after 10:00:00."""
    text = scope.sql(column)
    sql, family = scope.dialect.convert(text, column, ColumnSpec(column.name, "duration"))
    query = f"select min({text}) from {scope.rows(f'{sql} is null')}"
    if (misfit := scope.statement.fetch(query)[0][0]) is not None:
        raise DqError(
            f"The column '{column.name}' holds {misfit[:60]!r}, which is not a duration. Correct it, or declare the "
            f"column so that such cells fail on their own: {declare_as(column.name, family)}."
        )
    scope.derive(Column(column.name, family), sql)
