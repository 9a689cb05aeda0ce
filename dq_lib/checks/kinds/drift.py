"""Counts a column's values for `drift`. They are judged in run/evaluate/drift."""

import math
from collections.abc import Sequence
from decimal import Decimal

from dq_lib.checks.kind import COLUMN, Setting, kind
from dq_lib.checks.probe import ask
from dq_lib.checks.scope import Scope, all_of
from dq_lib.engines.base import Row
from dq_lib.model.errors import DqError
from dq_lib.model.histogram import LARGEST, MAX_COUNTS, PER_DECADE, DriftDetails, Form, first_read
from dq_lib.model.measure import Histogram
from dq_lib.model.serialize import load
from dq_lib.model.table import SUMMABLE, TEMPORAL, Column, require_one_unit
from dq_lib.sql.dialect import Dialect

_NUDGE = "1e-7"  # 0.7 belongs to the cell that starts at 0.7, though its nearest float may lie below
_CROWDED = 0.1  # a cell with more of the rows than this would hide how they lie


@kind(
    "metric",
    "inaccurate",
    "consistency",
    column=COLUMN,
    table=Setting("name", "A table or view to compare with. Default: the column's own past."),
    to=Setting("name", "Its column. Default: the same name."),
    categories=Setting("bool", "Whether numbers are codes, each of which is a category."),
)
def drift(
    scope: Scope, column: str, table: str | None = None, to: str | None = None, categories: bool = False
) -> Histogram:
    """How far the column's distribution is from its past or a reference table, from 0 to 1. It expects `usual`."""
    if to and not table:
        raise DqError("`to` names a column of the reference table. Name that table as `table`.")
    found = scope.well_typed(column)
    form = _form(found, categories)
    if form == "month" and not table:
        raise DqError(
            f"The column '{found.name}' holds dates or times, which move on by themselves. "
            "Compare them with a reference `table`, or check an age that a view works out."
        )
    if scope.timeline:
        first = first_read(scope.timeline, scope.context.as_of)
        scope.since = f"{scope.by[scope.timeline.grain]} >= {scope.period_literal(scope.timeline.key(first))}"
        scope.mask = all_of(scope.mask, scope.since)
    origin, reference = None, None
    if table:
        form, origin, reference = _reference(scope, found, table, to or column, categories)
    elif (origin := _kept_origin(scope)) is None and form == "number":
        origin = _origin(scope, found, scope.rows())
    cell, *keys = _cell(scope, found, form, origin)
    scope.by |= {f"dq_cell{at}": sql for at, sql in enumerate((cell, *keys))}
    return Histogram((), lambda: None, form=form, origin=origin, reference=reference)


def _form(column: Column, categories: bool) -> Form:
    if column.family == "other":
        raise DqError(f"The column '{column.name}' holds neither numbers nor categories. Choose one of its fields.")
    if column.family in SUMMABLE and not categories:
        return "number"
    if column.family in TEMPORAL:
        return "month"
    return "bool" if column.family == "bool" else "category"


def _reference(
    scope: Scope, own: Column, table: str, to: str, categories: bool
) -> tuple[Form, Decimal | None, list[Row]]:
    """Returns the form and the origin of the cells, and the reference's counts by the values of `by` and the cell."""
    other = scope.open_table(table)
    theirs = other.column(to)
    if theirs.type_error:
        raise DqError(theirs.type_error)
    require_one_unit(own, theirs)
    form = _form(theirs, categories)
    if _form(own, categories) != form and "null" not in (own.family, theirs.family):
        raise DqError(
            f"'{own.name}' holds {own.family} values, and '{theirs.name}' of '{table}' holds {theirs.family} values. "
            "Give them one type in a view, or set `categories: true` if they are codes."
        )
    origin = _origin(scope, theirs, other.sql) if form == "number" else None
    by = list(map(other.column, scope.check.by))
    cell, *exact = _cell(scope, theirs, form, origin)
    keys = [*map(scope.sql, by), cell, *exact, *(scope.dialect.exact(scope.sql(each), each) for each in by)]
    rows = scope.statement.fetch(scope.dialect.limit(_grouped(scope.dialect, keys, other.sql), MAX_COUNTS + 1))
    if len(rows) > MAX_COUNTS:
        raise DqError(f"'{table}' gives more than {MAX_COUNTS:,} counts. Choose columns with fewer values.")
    if all(row[len(by)] is None for row in rows):
        raise DqError(
            f"The reference table '{table}' has no values in '{theirs.name}', so there is nothing to compare."
        )
    return form, origin, [(*row[: len(by) + 1], row[-1]) for row in rows]


def _grouped(dialect: Dialect, keys: Sequence[str], rows: str, value: str | None = None) -> str:
    """Returns a query for each combination of keys, the least and the greatest `value`, and the number of rows."""
    names = ", ".join(f"dq_g{at}" for at in range(len(keys)))
    inputs = ", ".join(f"{sql} as dq_g{at}" for at, sql in enumerate(keys)) + (f", {value} as dq_x" if value else "")
    outputs = f"{names}, {'min(dq_x) as dq_low, max(dq_x) as dq_high, ' if value else ''}{dialect.count()} as dq_n"
    return f"select {outputs} from (select {inputs} from {rows}) dq_cells group by {names}"


def _cell(scope: Scope, column: Column, form: Form, origin: Decimal | None) -> list[str]:
    """Returns SQL for a row's cell, and then for its exact form where the engine would fold two cells into one."""
    dialect, sql = scope.dialect, scope.sql(column)
    if column.family == "null":
        return [sql]
    if form == "number":
        value = _number(scope, column)
        return [_number_cell(dialect, f"({value} - {dialect.to_double(f'({origin:f})')})" if origin else value)]
    if form == "month":
        return [dialect.truncate(dialect.day(sql, column, scope.check.dataset.timezone), "month")]
    if form == "bool":
        return [f"(1 - {dialect.flag(dialect.is_true(sql))})"]
    sql = column.written if column.respelled and column.written else sql
    return list(dict.fromkeys([sql, dialect.exact(sql, column)]))


def _number(scope: Scope, column: Column) -> str:
    sql = scope.sql(column)
    return scope.dialect.seconds(sql) if column.family == "duration" else scope.dialect.to_double(sql)


def _number_cell(dialect: Dialect, x: str) -> str:
    """Returns SQL for the number of the cell of x. `edge` is its inverse."""
    size, ten = f"(abs({x}) + {x} * {_NUDGE})", f"{math.log(10)!r}e0"
    decade = f"floor({dialect.ln(size)} / {ten})"
    place = f"{decade} * {PER_DECADE} + floor({size} / exp(({decade} - 1) * {ten})) + {LARGEST * PER_DECADE - 9}"
    return (
        f"case when abs({x}) < 1e-{LARGEST - 1} then 0 "
        f"else sign({x}) * case when abs({x}) >= 1e{LARGEST} then {2 * LARGEST * PER_DECADE + 1} else {place} end end"
    )


def _kept_origin(scope: Scope) -> Decimal | None:
    """Returns the origin of the last stored run, so that its counts and the cached ones stay comparable."""
    last = ask(scope.context.previous, scope.check.id)
    if last is None or last.fingerprint != scope.fingerprint():
        return None
    kept = load(DriftDetails, last.details).drift
    return Decimal(kept.origin) if kept and kept.origin else None


def _origin(scope: Scope, column: Column, rows: str) -> Decimal | None:
    """Returns zero, or a round number near values that share their first digits, such as years. None with no values."""
    value = _number(scope, column)
    counted = scope.statement.fetch(_grouped(scope.dialect, [_number_cell(scope.dialect, value)], rows, value))
    cells = [(int(n), low, high) for _, low, high, n in counted if low is not None and abs(low) < 10.0**LARGEST]
    if not cells:
        return None
    total = sum(n for n, _, _ in cells)
    n, low, high = max((each for each in cells if each[1] < each[2] or each[0] > total * 0.9), default=(0, 0, 0))
    if n <= total * _CROWDED or not 1e-9 < abs(low) < 1e18:
        return Decimal(0)
    if low == high:
        return Decimal(f"{low:.15g}")
    unit = Decimal(10) ** math.ceil(math.log10(high - low))
    return math.floor(Decimal(repr((low + high) / 2)) / unit) * unit
