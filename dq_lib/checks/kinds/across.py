"""Row checks across the columns of a row. By default they skip a row in which any of them is missing."""

from contextlib import suppress
from decimal import Decimal
from itertools import combinations
from typing import Any

from dq_lib.checks.functions import PARSE_DATES, read_as_dates
from dq_lib.checks.kind import SKIP_IF, Setting, kind
from dq_lib.checks.scope import Scope, all_of, present
from dq_lib.checks.values import rank
from dq_lib.model.errors import DqError
from dq_lib.model.measure import RowMeasure
from dq_lib.model.table import Column, comparable, require_one_unit
from dq_lib.sql.dialects.duckdb_convert import as_decimal

_COLUMNS = Setting("names", "The columns.", required=True)


def _measure(scope: Scope, columns: list[Column], passes: str, skip_if: str) -> RowMeasure:
    """Returns a measure that skips rows by `skip_if`, and fails the others where `passes` is false or unknown."""
    applies = all_of(present(map(scope.sql, columns), skip_if), *map(scope.readable, columns))
    return RowMeasure(f"case when {passes} then 1 else 0 end = 1", applies)


def _two_or_more(scope: Scope, names: tuple[str, ...]) -> list[Column]:
    if len(names) < 2:
        raise DqError("`columns` needs at least two columns.")
    return scope.columns(names)


def _equal(scope: Scope, left: Column, right: Column) -> str:
    """Returns the predicate that two cells are equal. Across types they never are, or '007' would equal 7."""
    sides = [scope.dialect.exact(scope.sql(each), each) for each in (left, right)]
    return " = ".join(scope.dialect.operands(sides, (left, right))) if comparable(left, right) else "1 = 0"


def _same(scope: Scope, left: Column, right: Column) -> str:
    return f"({_equal(scope, left, right)} or ({scope.sql(left)} is null and {scope.sql(right)} is null))"


@kind(
    "row",
    "inaccurate",
    "consistency",
    columns=Setting("names", "The left and the right column.", required=True),
    operator=Setting("text", "What must hold between them.", required=True, choices=("=", "<", "<=", ">", ">=")),
    skip_if=SKIP_IF,
    parse_dates=PARSE_DATES,
)
def compare(
    scope: Scope, columns: tuple[str, ...], operator: str, skip_if: str = "any_missing", parse_dates: bool = False
) -> RowMeasure:
    """Fails a row whose two values do not compare so. A missing value that is not skipped fails."""
    if len(columns) != 2:
        raise DqError("`compare` needs exactly two `columns`.")
    if parse_dates:
        read_as_dates(scope, *columns)
    left, right = map(scope.column if operator == "=" else scope.well_typed, columns)
    require_one_unit(left, right)
    if operator == "=" or "null" in (left.family, right.family):
        passes = _equal(scope, left, right)
    elif left.levels and right.levels and left.levels != right.levels:
        raise DqError(f"'{left.name}' and '{right.name}' have different categories. Give them the same ones.")
    elif comparable(left, right):
        ranked = left if left.levels else right
        sides = [rank(scope.sql(each), ranked, scope.dialect) for each in (left, right)]
        passes = f" {operator} ".join(scope.dialect.operands(sides, (left, right)))
    else:
        raise DqError(
            f"'{left.name}' holds {left.family} values and '{right.name}' {right.family} values, which have no "
            "order. Declare their types under `columns:`."
        )
    return _measure(scope, [left, right], passes, skip_if)


@kind("row", "inaccurate", "consistency", columns=_COLUMNS, skip_if=SKIP_IF)
def all_equal(scope: Scope, columns: tuple[str, ...], skip_if: str = "any_missing") -> RowMeasure:
    """Fails a row whose values differ. Two missing values are equal."""
    found = _two_or_more(scope, columns)
    return _measure(scope, found, " and ".join(_same(scope, found[0], each) for each in found[1:]), skip_if)


@kind("row", "duplicate", "uniqueness", columns=_COLUMNS, skip_if=SKIP_IF)
def all_different(scope: Scope, columns: tuple[str, ...], skip_if: str = "any_missing") -> RowMeasure:
    """Fails a row that holds a value twice. Two missing values are equal."""
    found = _two_or_more(scope, columns)
    repeats = " or ".join(_same(scope, *pair) for pair in combinations(found, 2))
    return _measure(scope, found, f"case when {repeats} then 1 else 0 end = 0", skip_if)


@kind(
    "row",
    "inaccurate",
    "consistency",
    columns=_COLUMNS,
    total=Setting("number", "Their sum, exactly.", required=True),
    skip_if=SKIP_IF,
)
def adds_up(scope: Scope, columns: tuple[str, ...], total: Decimal, skip_if: str = "any_missing") -> RowMeasure:
    """Fails a row whose numbers have another sum. A missing value that is not skipped fails."""
    found = _two_or_more(scope, columns)
    require_one_unit(*found)
    numbers = [each if each.family == "bool" else scope.numeric(each.name) for each in found]
    inexact = next((each for each in numbers if each.family == "float" and not each.decimals), None)
    # A sum of integers could overflow their own type
    terms = (
        scope.dialect.to_whole(scope.sql(each)) if each.family == "int" else as_decimal(scope.number(each.name), each)
        for each in numbers
    )
    added = " + ".join(scope.dialect.operands(list(terms), numbers, added=True))
    passes = f"{added} = {scope.dialect.number(total, inexact or Column('', 'decimal'))}"
    return _measure(scope, found, passes, skip_if)


@kind(
    "row",
    "inaccurate",
    "validity",
    columns=_COLUMNS,
    values=Setting("any", "The allowed combinations, like [[DE, EUR], [US, USD]].", required=True),
    skip_if=SKIP_IF,
)
def in_combinations(scope: Scope, columns: tuple[str, ...], values: Any, skip_if: str = "any_missing") -> RowMeasure:
    """Fails a row whose values are not listed together. A listed null stands for a missing value."""
    found = _two_or_more(scope, columns)
    if not isinstance(values, list | tuple) or any(
        not isinstance(each, list | tuple) or len(each) != len(found) for each in values
    ):
        raise DqError(f"`values` must be a list of lists, each with {len(found)} values.")

    def has(column: Column, value: Any) -> str:
        sql, exact = scope.sql(column), scope.dialect.exact
        return (
            f"{sql} is null"
            if value is None
            else f"{exact(sql, column)} = {exact(scope.literal(column, value), column)}"
        )

    options = []
    for combination in values:
        with suppress(DqError):  # no cell can equal a value that its column cannot hold
            options.append(f"({' and '.join(map(has, found, combination))})")
    return _measure(scope, found, " or ".join(options) or "1 = 0", skip_if)
