"""Text to typed values on DuckDB, whose own casts round 1.6 to 2 and take 0x1F for a number."""

from dq_lib.model.check import ColumnSpec
from dq_lib.model.errors import DqError
from dq_lib.model.table import NUMERIC, TEMPORAL, Column, Family
from dq_lib.sql import date_format
from dq_lib.sql.dialect import Dialect
from dq_lib.sql.durations import from_seconds, seconds_in, spelled_duration
from dq_lib.sql.number_format import GROUPING, NumberFormat, number_pattern, other_mark, parse_format

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
SPACES = " \t\xa0\u202f"
FLOAT_DIGITS = 15  # a float gives back any decimal of this many digits
PER_SECOND = {"s": 1, "seconds": 1, "unix": 1, "ms": 1000, "milliseconds": 1000, "us": 10**6, "microseconds": 10**6}

OFFSET = r" ?(Z|UTC|GMT|(UTC|GMT)?[-+]([01]\d|2[0-3])(:?[0-5]\d)?)"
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
ANY_MOMENT = f"{ISO}|({'|'.join(_SPELLINGS)}){_CLOCK}({OFFSET})?"


def convert(dialect: Dialect, sql: str, column: Column, spec: ColumnSpec) -> tuple[str, Family]:
    """Implements `Dialect.cast_exactly` for DuckDB."""
    text = trimmed(dialect.to_text(sql))
    form = spec.format if column.family == "text" or spec.type not in NUMERIC else None
    if spec.type == "bool":
        return as_boolean(dialect, text), "bool"
    if spec.type in NUMERIC:
        return _number(plain_number(text, parse_format(form)), spec.type)
    if spec.type == "duration":
        return _duration(text, form), "duration"
    if spec.type == "unix_time" or (spec.type == "timestamp" and form in PER_SECOND):
        return _unix_time(text, form or "s"), "timestamptz"
    if column.family in TEMPORAL:
        moment = f"cast({sql} as timestamp)"
    elif form in (None, DAY_FIRST, MONTH_FIRST):
        moment = spelled_moment(text, form)
    elif form == "excel":
        days = _number(plain_number(text, NumberFormat()), "float")[0]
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


def as_boolean(dialect: Dialect, text: str) -> str:
    true, false = "'true', 't', 'yes', 'y', '1', '1.0'", "'false', 'f', 'no', 'n', '0', '0.0'"
    yes, no = dialect.boolean(True), dialect.boolean(False)
    return f"case when lower({text}) in ({true}) then {yes} when lower({text}) in ({false}) then {no} end"


def trimmed(sql: str) -> str:
    return f"regexp_replace({sql}, '^[{SPACES}]+|[{SPACES}]+$', '', 'g')"  # twice as fast as trim


def whole_day(moment: str) -> str:
    return f"case when cast({moment} as time) = time '00:00' then cast({moment} as date) end"


def plain_number(text: str, form: NumberFormat) -> str:
    """Returns a number's text with a decimal point and no grouping or unit, or NULL."""
    text, mark = form.bare(text, _substitute), form.mark
    signs = f"{mark}−{other_mark(mark)}{GROUPING}".replace("'", "''")
    plain = f"translate({text}, '{signs}', '.-')"
    return f"case when regexp_full_match({text}, '{number_pattern(mark)}') then {plain} end"


def _substitute(text: str, pattern: str, replacement: str) -> str:
    return f"regexp_replace({text}, '{pattern}', '{replacement}')"


def as_decimal(sql: str, column: Column) -> str:
    """Returns floats that were written as plain decimals as exactly those. Other columns stay as they are."""
    if not column.decimals:
        return sql
    before, after = column.decimals
    # At least six places, since DuckDB rounds a median of decimals to their scale.
    exact = f"decimal(38, {max(after, 6)})"
    if before + after > FLOAT_DIGITS:  # scaling the float would bring out its binary error
        return f"cast(cast({sql} as varchar) as {exact})"
    return f"cast(cast({sql} as decimal(18, {after})) as {exact})"


def spelled_moment(text: str, order: str | None, target: str = "timestamp") -> str:
    """Reads any common spelling. Without an `order`, those that begin with two small numbers are NULL."""
    wall = _wall_clock(f"regexp_replace({text}, '{OFFSET}$', '')", order, "timestamp")
    hours, minutes = (
        rf"coalesce(try_cast(regexp_replace({text}, '^.*([-+])(\d\d):?(\d\d)?$', '\1{part}') as integer), 0)"
        for part in (r"\2", r"0\3")
    )
    instant = f"timezone('UTC', {wall} - to_minutes({hours} * 60 + {minutes}))"
    return f"case when {is_zoned(text)} then cast({instant} as {target}) else {_wall_clock(text, order, target)} end"


def is_zoned(text: str) -> str:
    """Returns the predicate that a time ends in its offset from UTC."""
    return rf"regexp_matches({text}, ':\d\d[.\d]*( ?[AaPp][Mm])?{OFFSET}$')"


def _wall_clock(text: str, order: str | None, target: str) -> str:
    parts = rf"regexp_replace({text}, '^(\w+)[-/., ]+(\w+)[-/., ]+(\d+),?[ T-]?', '\1 \2 \3 ')"
    branches = [f"when regexp_full_match({text}, '{ISO}') then try_cast({text} as {target})"]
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


def _duration(text: str, unit: str | None) -> str:
    if not unit:
        return spelled_duration(text)
    if not (length := seconds_in(unit)):
        raise DqError(f"The format of a duration is the unit of its numbers, such as seconds or hours, not '{unit}'.")
    return from_seconds(f"try_cast({plain_number(text, NumberFormat())} as decimal(24, 9)) * {length}")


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
    if unit not in PER_SECOND:
        raise DqError(f"The format of Unix time is seconds, milliseconds or microseconds, not '{unit}'.")
    micros = f"try_cast({plain_number(text, NumberFormat())} as decimal(28, 6)) * {10**6 // PER_SECOND[unit]}"
    # Milliseconds taken for seconds fall beyond the year 9999, and so fail.
    inside = f"{micros} between -62135596800000000 and 253402300799999999"
    return f"case when {inside} then make_timestamptz(cast({micros} as bigint)) end"


def _formatted(dialect: Dialect, text: str, format: str) -> str:
    shape, layout = dialect.string(date_format.pattern(format)), date_format.strftime(format)
    cell = f"regexp_replace({text}, 'Z$', '+00')" if layout.endswith("%z") else text
    return f"case when regexp_full_match({text}, {shape}) then try_strptime({cell}, {dialect.string(layout)}) end"
