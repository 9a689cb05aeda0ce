"""Text to typed values on DuckDB, whose own casts round 1.6 to 2 and take 0x1F for a number."""

import re

from dq_lib.model.check import ColumnSpec
from dq_lib.model.errors import DqError
from dq_lib.model.table import Column, Family
from dq_lib.sql import date_format
from dq_lib.sql.dialect import Dialect

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
_SPACES = " \t\xa0\u202f"
_GROUPING = " \xa0\u202f’"
_UNITS = {"s": 10**6, "seconds": 10**6, "unix": 10**6, "ms": 1000, "milliseconds": 1000, "us": 1, "microseconds": 1}

OFFSET = r" ?(Z|UTC|[-+]\d\d(:?\d\d)?)"
ISO = rf"\d{{4}}-\d\d-\d\d([ T]([01]\d|2[0-3]):\d\d(:\d\d(\.\d{{1,9}})?)?({OFFSET})?)?"
_CLOCK = r"(,?[ T-]\d\d?:\d\d(:\d\d(\.\d{1,6})?)?( ?[AaPp][Mm])?)?"
_CLOCKS = ("", " %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
# Each shape, and the orders of its three parts. {} is day and month, in the order that the column has.
_SPELLINGS = {
    r"\d{4}[-/.]\d\d?[-/.]\d\d?": ("%Y %m %d",),
    r"\d\d?(\.? |-)[A-Za-z]{3,9}[-, ]+\d{4}": ("%d %b %Y", "%d %B %Y"),
    r"\d\d?[- ][A-Za-z]{3}[- ]\d\d": ("%d %b %y",),
    r"[A-Za-z]{3,9}[-. ]+\d\d?[-, ]+\d{4}": ("%b %d %Y", "%B %d %Y"),
    r"\d\d?([-/]|\. ?)\d\d?([-/]|\. ?)\d{4}": ("{} %Y",),
    r"(\d\d?/\d\d?/|\d\d\.\d\d\.)\d\d": ("{} %y",),
}
ANY_MOMENT = f"{ISO}|({'|'.join(_SPELLINGS)}){_CLOCK}"


def convert(dialect: Dialect, sql: str, column: Column, spec: ColumnSpec) -> tuple[str, Family]:
    """The column as its declared type, NULL where a cell does not convert without loss."""
    if spec.type == column.family or (spec.type, column.family) == ("timestamp", "timestamptz"):
        return sql, column.family
    if spec.type == "text":
        return dialect.to_text(sql), "text"
    text = trimmed(dialect.to_text(sql))
    form = spec.format if column.family == "text" or spec.type not in ("int", "float", "decimal") else None
    if spec.type == "bool":
        words = {"true": "'true', 't', 'yes', 'y', '1', '1.0'", "false": "'false', 'f', 'no', 'n', '0', '0.0'"}
        return f"case {' '.join(f'when lower({text}) in ({words[each]}) then {each}' for each in words)} end", "bool"
    if spec.type in ("int", "float", "decimal"):
        return _number(plain_number(text, decimal_mark(form) if form else "."), spec.type)
    if spec.type == "unix_time" or (spec.type == "timestamp" and form in _UNITS):
        return _unix_time(text, form or "s"), "timestamptz"
    if column.family in ("date", "timestamp", "timestamptz"):
        moment = f"cast({sql} as timestamp)"
    elif form in (None, DAY_FIRST, MONTH_FIRST):
        moment = spelled_moment(text, form)
    elif form == "excel":
        days = _number(plain_number(text, "."), "float")[0]
        seconds = f"to_seconds(round({days} * 86400))"
        moment = f"case when {days} between 61 and 2958465 then timestamp '1899-12-30' + {seconds} end"
    else:
        assert form
        moment, fields = _formatted(dialect, text, form), date_format.tokens(form)
        if "%z" in fields:
            return moment, "timestamptz"
        # A `date` whose format has a time of day keeps it.
        if date_format.TIME_OF_DAY.intersection(fields):
            return moment, "timestamp"
    return (moment, "timestamp") if spec.type == "timestamp" else (whole_day(moment), "date")


def trimmed(sql: str) -> str:
    return f"regexp_replace({sql}, '^[{_SPACES}]+|[{_SPACES}]+$', '', 'g')"  # twice as fast as trim


def whole_day(moment: str) -> str:
    return f"case when cast({moment} as time) = time '00:00' then cast({moment} as date) end"


def decimal_mark(format: str) -> str:
    """From a sample such as 1.234,56 or #,##0.00."""
    marks: list[str] = re.findall(r"[.,]", format)
    if not marks or not re.fullmatch(r"[\d#., ]+", format):
        raise DqError(f"A number's format is a sample, such as '1,234.56' or '1.234,56', not '{format}'.")
    grouping_only = len(set(marks)) == 1 and (len(marks) > 1 or re.search(r"#[.,]##[#0]$", format))
    return _other(marks[-1]) if grouping_only else marks[-1]


def number_pattern(mark: str) -> str:
    grouped = "|".join(rf"[1-9]\d{{0,2}}([{signs}]\d{{3}})+" for signs in (_other(mark), _GROUPING))
    return rf"[-+−]?((\d+|{grouped})([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d{{1,3}})?"


def plain_number(text: str, mark: str) -> str:
    """A number's text with a decimal point and no grouping, or NULL."""
    plain = f"translate({text}, '{mark}−{_other(mark)}{_GROUPING}', '.-')"
    return f"case when regexp_full_match({text}, '{number_pattern(mark)}') then {plain} end"


def spelled_moment(text: str, order: str | None, target: str = "timestamp") -> str:
    """Reads any common spelling. Without an `order`, those that begin with two small numbers are NULL."""
    parts = rf"regexp_replace({text}, '^(\w+)[-/., ]+(\w+)[-/., ]+(\d+),?[ T-]?', '\1 \2 \3 ')"
    # DuckDB wants seconds before an offset.
    zoned = rf"try_cast(regexp_replace({text}, '^(.{{13}}:\d\d)({OFFSET})$', '\1:00\2') as timestamptz)"
    branches = [
        rf"when regexp_full_match({text}, '{ISO}') then case when regexp_matches({text}, ':\d\d[.\d]*{OFFSET}$') "
        f"then cast({zoned} as {target}) else try_cast({text} as {target}) end"
    ]
    # The commonest spellings, which need no search among formats.
    for mark in "./" if order else "":
        layout = mark.join(("%d", "%m", "%Y") if order == DAY_FIRST else ("%m", "%d", "%Y"))
        parsed = f"cast(try_strptime({text}, '{layout}') as {target})"
        branches.append(rf"when regexp_full_match({text}, '\d\d?[{mark}]\d\d?[{mark}]\d{{4}}') then {parsed}")
    for shape, orders in _SPELLINGS.items():
        if order or "{}" not in orders[0]:
            days = [each.format("%d %m" if order == DAY_FIRST else "%m %d") for each in orders]
            formats = [day + clock for clock in _CLOCKS for day in days]
            parsed = f"cast(try_strptime(trim({parts}), {formats}) as {target})"
            branches.append(f"when regexp_full_match({text}, '{shape}{_CLOCK}') then {parsed}")
    return f"case {' '.join(branches)} end"


def _other(mark: str) -> str:
    return "," if mark == "." else "."


def _number(plain: str, kind: str) -> tuple[str, Family]:
    if kind == "int":
        return rf"try_cast(regexp_extract({plain}, '^([-+]?\d{{1,38}})(\.0*)?$', 1) as hugeint)", "int"
    double = f"nullif(nullif(try_cast({plain} as double), 'inf'), '-inf')"
    if kind == "float":
        return double, "float"
    exact = f"try_cast({plain} as decimal(38, 12))"
    fits = rf"regexp_full_match({plain}, '[-+]?\d*(\.\d{{0,12}}0*)?')"
    scientific = f"regexp_matches({plain}, '[eE]') and cast(cast({exact} as varchar) as double) = {double}"
    return f"case when {fits} or {scientific} then {exact} end", "decimal"


def _unix_time(text: str, unit: str) -> str:
    if unit not in _UNITS:
        raise DqError(f"The format of Unix time is seconds, milliseconds or microseconds, not '{unit}'.")
    micros = f"try_cast({plain_number(text, '.')} as decimal(28, 6)) * {_UNITS[unit]}"
    # Milliseconds taken for seconds fall beyond the year 9999, and so fail.
    inside = f"{micros} between -62135596800000000 and 253402300799999999"
    return f"case when {inside} then make_timestamptz(cast({micros} as bigint)) end"


def _formatted(dialect: Dialect, text: str, format: str) -> str:
    shape, layout = dialect.string(date_format.pattern(format)), date_format.strftime(format)
    cell = f"regexp_replace({text}, 'Z$', '+00')" if layout.endswith("%z") else text
    return f"case when regexp_full_match({text}, {shape}) then try_strptime({cell}, {dialect.string(layout)}) end"
