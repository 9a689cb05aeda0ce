"""The base of the warehouses' dialects, which casts a cell only once a pattern has shown that the cast is exact."""

import re

from dq_lib.model.check import ColumnSpec
from dq_lib.model.table import NUMERIC, TEMPORAL, Column, Family
from dq_lib.sql import date_format
from dq_lib.sql.dialect import WHITE_SPACE, Dialect
from dq_lib.sql.dialects.duckdb_convert import DAY_FIRST, MONTH_FIRST, PER_SECOND, as_boolean
from dq_lib.sql.number_format import number_pattern, parse_format

_INT = r"[-+]?0*\d{1,38}(\.0*)?"
_FLOAT = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?0*([12]?\d{1,2}|30[0-7]))?"
_DECIMAL = r"[-+]?(0*\d{1,26}(\.\d{0,12}0*)?|\.\d{1,12}0*)"
_SPACES = "\t\xa0\u202f"

_YEAR = r"(\d{3}[1-9]|\d\d[1-9]\d|\d[1-9]\d\d|[1-9]\d{3})"
_FOURS = "(0[48]|[2468][048]|[13579][26])"
_MONTH_DAY = r"((0?[1-9]|1[0-2])-(0?[1-9]|1\d|2[0-8])|(0?[13-9]|1[0-2])-(29|30)|(0?[13578]|1[02])-31)"
_DAY = rf"({_YEAR}-{_MONTH_DAY}|(\d\d{_FOURS}|{_FOURS}00)-0?2-29)"
_TIME = r"([01]?\d|2[0-3]):[0-5]?\d(:[0-5]?\d(\.\d{1,9})?)?"
_OFFSET = r"(Z| UTC| ?[-+](0\d|1[0-4])(:?[0-5]\d)?)"
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_FIELDS = {"%Y": r"\d{4}", "%y": r"\d\d", "%b": "[A-Za-z]{3}", "%B": "[A-Za-z]{3,9}", "%f": r"\d{1,6}"}
_FIELDS |= dict.fromkeys(("%m", "%d", "%H", "%M", "%S"), r"\d\d?")


class WarehouseDialect(Dialect):
    def blank(self, sql: str) -> str:
        return self.search(sql, f"^[{WHITE_SPACE}]*$")

    def cast_exactly(self, sql: str, column: Column, spec: ColumnSpec) -> tuple[str, Family]:
        if column.family in TEMPORAL and spec.type in TEMPORAL:
            return _moment(self, f"cast({sql} as {self.timestamp_type})", spec.type)
        text = sql if column.family == "text" else self.to_text(sql)
        text = f"trim({_replaced(self, text, dict.fromkeys(_SPACES, ' '))})"
        if spec.type == "unix_time" or (spec.type == "timestamp" and spec.format in PER_SECOND):
            return _unix_time(self, sql if column.family in NUMERIC else _number(self, text, "decimal"), spec.format)
        if spec.type in NUMERIC and column.family in NUMERIC:
            return _from_number(self, sql, column, spec.type)
        if spec.type in NUMERIC:
            form = parse_format(spec.format)
            return _number(self, form.bare(text, self.substitute), spec.type, form.mark), spec.type
        if spec.type == "duration":
            raise self.unsupported(f"read {column.family} values as durations")
        if spec.type == "bool":
            return as_boolean(self, text), "bool"
        if not spec.format:
            return _moment(self, _iso(self, f"replace({text}, '/', '-')"), spec.type)
        moment = _formatted(self, text, spec.format)
        timed = date_format.TIME_OF_DAY.intersection(date_format.tokens(spec.format))
        return _moment(self, moment, "timestamp" if timed else spec.type)


def _replaced(dialect: Dialect, text: str, changes: dict[str, str]) -> str:
    for old, new in changes.items():
        text = f"replace({text}, {dialect.string(old)}, {dialect.string(new)})"
    return text


def _number(dialect: Dialect, text: str, kind: str, mark: str = ".") -> str:
    grouping = dict.fromkeys(f" ’'{',' if mark == '.' else '.'}", "")
    plain = _replaced(dialect, text, {**grouping, "−": "-"} | ({mark: "."} if mark != "." else {}))
    shape, target = {
        "int": (_INT, f"{dialect.decimal_type}(38, 0)"),
        "float": (_FLOAT, dialect.double_type),
        "decimal": (_DECIMAL, f"{dialect.decimal_type}(38, 12)"),
    }[kind]
    return _when(dialect, text, number_pattern(mark), _cast(dialect, plain, shape, target))


def _unix_time(dialect: Dialect, number: str, unit: str | None) -> tuple[str, Family]:
    if not (scale := PER_SECOND.get(unit or "s")):
        raise dialect.unsupported(f"read Unix time in '{unit}'")
    # Up to the year 9999, so that milliseconds are not taken for seconds.
    inside = f"{number} >= {-62135596800 * scale} and {number} < {253402300800 * scale}"
    seconds = f"cast({number} as {dialect.decimal_type}(25, 6)) * {1 / scale:.6f}"
    return dialect.from_unix(f"case when {inside} then {seconds} end"), dialect.instant_family


def _when(dialect: Dialect, text: str, pattern: str, value: str) -> str:
    return f"case when {dialect.search(text, f'^({pattern})$')} then {value} end"


def _cast(dialect: Dialect, text: str, pattern: str, target: str) -> str:
    return _when(dialect, text, pattern, f"{dialect.lenient_cast}({text} as {target})")


def _from_number(dialect: Dialect, sql: str, column: Column, wanted: str) -> tuple[str, Family]:
    if wanted == "float":
        return dialect.to_double(sql), "float"
    if wanted == "int":
        whole = f"{dialect.is_whole(sql, column)} and abs({sql}) < 1e38"
        exact = dialect.to_whole(sql) if column.family == "float" else f"cast({sql} as {dialect.decimal_type}(38, 0))"
        return f"case when {whole} then {exact} end", "int"
    return sql, column.family


def _moment(dialect: Dialect, moment: str, wanted: str) -> tuple[str, Family]:
    if wanted == "timestamp":
        return moment, "timestamp"
    day = dialect.day(moment, Column("", "timestamp"), "UTC")
    return f"case when {moment} = cast({day} as {dialect.timestamp_type}) then {day} end", "date"


def _iso(dialect: Dialect, text: str) -> str:
    """Returns SQL that reads ISO 8601 text as a timestamp. A time with an offset becomes UTC."""
    whole = f"{dialect.decimal_type}(9, 0)"
    # Every group takes part in every match, since some engines print one that does not.
    parts = r"^([-\d]+)[T ]?([\d:]*\.?\d{0,6})\d*[ A-Z]*([-+]?)(\d{0,2}):?(\d{0,2})$"
    wall, hours, minutes = (dialect.substitute(text, parts, each) for each in (r"\1 \2", r"\3\4.0", r"\3\5.0"))
    moment = f"{dialect.lenient_cast}(trim({wall}) as {dialect.timestamp_type})"
    hours, minutes = (f"{dialect.lenient_cast}({each} as {whole})" for each in (hours, minutes))
    shifted = dialect.plus_seconds(moment, f"({hours} * -3600 - {minutes} * 60)")
    return _when(dialect, text, f"{_DAY}([T ]{_TIME}{_OFFSET}?)?", shifted)


def _formatted(dialect: Dialect, text: str, form: str) -> str:
    """Reorders the fields into ISO form, which is then checked against the calendar."""
    parts = [] if form in (DAY_FIRST, MONTH_FIRST, "excel") else date_format.tokens(form)
    fields = [part for part in parts if re.fullmatch(r"%\w", part)]
    group = {field: f"\\{index}" for index, field in enumerate(fields, 1)}
    year, month = group.get("%Y") or group.get("%y"), group.get("%m") or group.get("%b") or group.get("%B")
    if not year or not month or not set(fields) <= set(_FIELDS):
        raise dialect.unsupported(f"read dates written as {form}")
    shape = "".join(f"({_FIELDS[part]})" if part in group else re.escape(part[-1]) for part in parts)
    clock = ":".join(group.get(field, "00") for field in ("%H", "%M", "%S"))
    clock += f".{group['%f']}" if "%f" in group else ""
    iso = dialect.substitute(text, f"^{shape.replace(' ', ' +')}$", f"{year}-{month}-{group.get('%d', '01')} {clock}")
    if "%y" in group:
        for years, century in ((r"[0-5]\d|6[0-8]", "20"), (r"69|[7-9]\d", "19")):
            iso = dialect.substitute(iso, f"^({years})(-.*)$", century + r"\1\2")
    if "%m" not in group:
        iso = f"lower({iso})"
        for number, name in enumerate(_MONTHS, 1):
            iso = f"replace({iso}, '-{name[:3] if '%b' in group else name}-', '-{number}-')"
    return _when(
        dialect, text, date_format.pattern(form), _cast(dialect, iso, f"{_DAY} {_TIME}", dialect.timestamp_type)
    )
