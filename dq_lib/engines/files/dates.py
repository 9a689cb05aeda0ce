"""Dates and durations as people write them. Whether the day or the month comes first is never guessed."""

import re
from dataclasses import replace

from dq_lib.engines.files.cells import Cells, Typed
from dq_lib.model.check import ColumnSpec
from dq_lib.model.errors import DqError
from dq_lib.model.table import declare_as
from dq_lib.sql.dialects.duckdb_convert import DAY_FIRST, ISO, MONTH_FIRST, is_zoned, spelled_moment, whole_day
from dq_lib.sql.durations import PLAINLY_DURATION, spelled_duration

_DAY = r"\d\d?{0}\d\d?{0}\d{{4}}"
_CLOCKS = {
    "": "",
    " %H:%M": r" \d\d?:\d\d",
    " %H:%M:%S": r" \d\d?:\d\d:\d\d",
    " %I:%M %p": r" \d\d?:\d\d [AP]M",
    " %I:%M:%S %p": r" \d\d?:\d\d:\d\d [AP]M",
}
_LAYOUTS = {(mark, clock): _DAY.format(f"[{mark}]") + time for mark in "./-" for clock, time in _CLOCKS.items()}


def _in_one_layout(column: Cells, example: str) -> Typed | None:
    """Reads a column whose cells are all written like `example`, and all fit only one order of day and month.

    Most exports are so, and one format costs a fifth of trying every spelling.
    """
    for (mark, clock), pattern in _LAYOUTS.items():
        if re.fullmatch(pattern, example):
            days = {DAY_FIRST: f"%d{mark}%m{mark}%Y", MONTH_FIRST: f"%m{mark}%d{mark}%Y"}
            orders = [column.options.dates] if column.options.dates else list(days)
            parsed = {order: f"try_strptime({column.sql}, '{days[order]}{clock}')" for order in orders}
            tests = "".join(f", count({each}) = count({column.sql})" for each in parsed.values())
            alike, *fits = column.select(f"bool_and(regexp_full_match({column.sql}, '{pattern}')){tests}")[0]
            if alike and sum(fits) == 1:
                order = orders[fits.index(True)]
                if clock:
                    return Typed(parsed[order], "timestamp", "TIMESTAMP", format=order)
                return Typed(f"cast({parsed[order]} as date)", "date", "DATE", format=order)
    return None


def _order(column: Cells) -> str | None:
    """None where no cell depends on it."""
    if column.options.dates:
        return column.options.dates
    if not column.select("1", rf"where regexp_matches({column.text}, '^\d\d?[-/.] ?\d') limit 1"):
        return None
    day, month, either, timed = column.over_values(
        "min(x) filter (d is not null and m is null), min(x) filter (m is not null and d is null), "
        "min(x) filter (d <> m), bool_or(contains(x, ':'))",
        d=spelled_moment("x", DAY_FIRST),
        m=spelled_moment("x", MONTH_FIRST),
    )
    if day and month:
        found = f"{column.example(day)} has the day first and {column.example(month)} the month"
    elif either and not day and not month:
        found = f"{column.example(either)} could be day-first or month-first"
    else:
        return MONTH_FIRST if month else DAY_FIRST
    raise DqError(
        f"In the column '{column.name}', {found}. Give its `format`, day-first or month-first, as in "
        f"{declare_as(column.name, 'timestamp' if timed else 'date', DAY_FIRST)}, or set `read: {{dates: day-first}}`."
    )


def infer_moment(column: Cells, example: str) -> Typed:
    if typed := _in_one_layout(column, example):
        return typed
    try:
        order = _order(column)
    except DqError as error:
        return column.as_text(str(error))
    misfit, timed, zoned, too_fine = column.over_values(
        rf"min(x) filter (m is null), bool_or(contains(x, ':')), bool_or({is_zoned('x')}), "
        r"bool_or(regexp_matches(x, '\.\d{6}0*[1-9]'))",
        m=spelled_moment("x", order),
    )
    if misfit is not None:
        return column.misfit(misfit, "a date", "timestamp" if timed else "date")
    if too_fine:
        return column.as_text()
    if zoned:
        return Typed(spelled_moment(column.text, order, "timestamptz"), "timestamptz", "TIMESTAMPTZ", format=order)
    if timed:
        return Typed(spelled_moment(column.text, order), "timestamp", "TIMESTAMP", format=order)
    return Typed(f"cast({spelled_moment(column.text, order)} as date)", "date", "DATE", format=order)


def infer_duration(column: Cells) -> Typed:
    """Cells such as 09:30:00 could be times of day, so they stay text unless another cell shows a length of time."""
    if not column.select("1", f"where regexp_matches({column.text}, '{PLAINLY_DURATION}') limit 1"):
        return column.as_text()
    (misfit,) = column.over_values("min(x) filter (d is null)", d=spelled_duration("x"))
    if misfit is not None:
        return column.misfit(misfit, "a duration", "duration")
    return Typed(spelled_duration(column.text), "duration", "INTERVAL")


def declared_moment(column: Cells, spec: ColumnSpec) -> Typed:
    if not spec.format:
        spec = replace(spec, format=_order(column))
    typed = column.convert(spec)
    if spec.format in (None, DAY_FIRST, MONTH_FIRST):
        if spec.type == "timestamp" and column.over_values(f"bool_or({is_zoned('x')})")[0]:
            sql = spelled_moment(column.text, spec.format, "timestamptz")
            return replace(typed, sql=sql, family="timestamptz", type_name="TIMESTAMPTZ")
    elif column.grid.sheet:
        # A cell that the spreadsheet holds as a date arrives in ISO form, however it is displayed.
        real = f"try_cast({column.sql} as {'timestamp' if typed.family == 'date' else typed.family})"
        real = whole_day(real) if typed.family == "date" else real
        return replace(
            typed, sql=f"case when regexp_full_match({column.sql}, '{ISO}') then {real} else {typed.sql} end"
        )
    return typed
