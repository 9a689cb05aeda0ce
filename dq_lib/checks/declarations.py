"""Finds the declaration that reads a column's text, by trying each on its values."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from dq_lib.checks.statement import Statement
from dq_lib.model.check import ColumnSpec
from dq_lib.model.errors import DqError
from dq_lib.model.table import NUMERIC, Column, declare_as
from dq_lib.sql.dialects.duckdb_convert import DAY_FIRST, MONTH_FIRST, trimmed
from dq_lib.sql.number_format import ANY_AMOUNT, PERCENT, UNIT, NumberFormat

_SAMPLE = 500
# In each group, the formats are equally likely. An earlier group wins a tie.
_TIME_FORMATS = (
    (None,),
    (DAY_FIRST, MONTH_FIRST),
    ("yyyyMMdd", "yyyy-MM"),
    ("dd/MM/yyyy", "MM/dd/yyyy", "dd.MM.yyyy"),
    ("excel",),
    ("seconds",),
    ("ms",),
)


def advise(statement: Statement, rows: str, sql: str, column: Column, kind: str) -> str:
    """Returns a sentence on how to read the column as `kind`. `sql` gives its values in `rows`, which follows FROM."""
    dialect = statement.engine.dialect
    sample = dialect.limit(f"select {sql} as dq_value from {rows} where {sql} is not null", _SAMPLE)
    cells = [str(cell) for (cell,) in statement.fetch(sample)]
    groups = _TIME_FORMATS if kind == "timestamp" else _number_formats(cells) if kind in NUMERIC else ((None,),)
    converted: dict[str | None, int] = {}
    for form in (form for group in groups for form in group):
        with suppress(DqError):  # the engine cannot read this format
            value, _ = dialect.convert("dq_value", column, ColumnSpec(column.name, kind, form))
            query = f"select {dialect.count(value)} as dq_n from ({sample}) dq_sample"
            converted[form] = statement.fetch(query)[0][0]
    most = max(converted.values(), default=0)
    if cells and not most and kind in NUMERIC:
        return advise(statement, rows, sql, column, "duration")
    if cells and not most:
        return "No declaration converts its values. Check another column, or work one out in a view."
    best = next(filter(None, ([form for form in group if converted.get(form, 0) == most] for group in groups)))
    return f"To convert it, declare it: {' or '.join(declare_as(column.name, kind, form) for form in best)}."


def _number_formats(cells: list[str]) -> list[tuple[str | None, ...]]:
    amounts = [cell for cell in cells if re.fullmatch(ANY_AMOUNT, cell.strip())]
    units = Counter(unit[0] for cell in amounts if (unit := re.search(UNIT, cell)))
    signs = NumberFormat(".", max(units, key=units.__getitem__, default=None), any("(" in cell for cell in amounts))
    return [(form.sample,) for form in (NumberFormat(), signs, replace(signs, mark=","))]


def with_unit(spec: ColumnSpec, statement: Statement, rows: str, sql: str, column: Column) -> ColumnSpec:
    """Completes a number's declaration with the one currency or percent sign that the column's text carries."""
    if spec.format or spec.type not in NUMERIC or column.family != "text" or not statement.engine.dialect.detects_units:
        return spec
    signed = f"regexp_matches({sql}, '[^-+\\d.,eE ]') and regexp_full_match({trimmed(sql)}, '{ANY_AMOUNT}')"
    query = f"select distinct regexp_extract({sql}, '{UNIT}') from {rows} where {signed} order by 1"
    found = [unit for (unit,) in statement.fetch(query)]
    units = [unit for unit in found if unit]
    if len(currencies := [unit for unit in units if unit != PERCENT]) > 1:
        raise DqError(
            f"The column '{column.name}' holds several currencies ({', '.join(currencies)}), which cannot be added or "
            "compared. Put the currency in a column of its own, or name one so that cells in the others fail their "
            f"type check: {declare_as(column.name, spec.type, NumberFormat(unit=currencies[0]).sample)}."
        )
    if units == [PERCENT]:
        balance = f"select 2 * count(*) filter (contains({sql}, '%')) >= count({sql}) from {rows}"
        units = units if statement.fetch(balance)[0][0] else []
    return replace(spec, format=NumberFormat(".", next(iter(currencies or units), None), bool(found)).sample)
