"""Spark SQL. What dq writes here means the same with ANSI mode on or off."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import ClassVar

from dq_lib.model.aggregates import Sum
from dq_lib.model.grain import Grain
from dq_lib.model.table import NUMERIC, Column, Family
from dq_lib.sql.dialects.warehouse import WarehouseDialect
from dq_lib.sql.regex import Flavour

_FAMILIES: dict[str, Family] = {
    r"(string|char|varchar)\b.*": "text",
    r"(tiny|small|big)?int": "int",
    r"float|double": "float",
    r"decimal.*": "decimal",
    r"boolean": "bool",
    r"date": "date",
    r"timestamp": "timestamptz",
    r"timestamp_ntz": "timestamp",
    r"void": "null",
}
_MAX_DIGITS, _DOUBLE_DIGITS = 38, 15


class SparkDialect(WarehouseDialect):
    name, title = "spark", "Spark"
    text_type = "string"
    single_type = "float"
    timestamp_type = "timestamp_ntz"
    lenient_cast = "try_cast"
    backslash_escapes = True
    flavour = Flavour(looks_around=True, unicode_classes=True, anything=r"[\s\S]")
    group_sign = "$"
    separate_heavy = True  # a distinct count has each row copied, and a quantile turns compiled aggregates off
    # Its isnan says false of NULL.
    nan_functions: ClassVar[Mapping[str, str]] = {
        "isnan": "isnan(coalesce({arguments}, double('NaN')))",
        "nanvl": "coalesce{arguments}",
    }

    def string(self, text: str) -> str:
        # Spark reads '' as the end of one literal and the start of the next, and fills in ${name} even inside one.
        body = super().string(text)[1:-1].replace("''", r"\'").replace("${", r"$\u007b")
        return f"'{body}'"

    def instant(self, value: datetime) -> str:
        return f"timestamp_ltz '{value.astimezone(UTC).isoformat(' ')}'"

    def number(self, value: Decimal, column: Column) -> str:
        if column.family == "float":
            return f"cast('{value}' as {'float' if column.type_name == 'float' else 'double'})"
        # Beyond 38 digits, Spark would round the number to the column's scale.
        room = _MAX_DIGITS - _size(column)[0]
        digits = f"{value:f}".lstrip("-")
        if len(digits.partition(".")[2].rstrip("0")) <= room:
            return self.literal(value)
        if len(digits.replace(".", "").strip("0")) > _DOUBLE_DIGITS:
            raise self.unsupported(f"compare '{column.name}' with {value:f}")
        return self.to_double(f"'{value}'")

    def operands(self, values: Sequence[str], columns: Sequence[Column], added: bool = False) -> Sequence[str]:
        families, types = {each.family for each in columns}, {each.type_name for each in columns}
        if not families <= {*NUMERIC} or (not added and (families == {"int"} or (len(types) == 1 and all(types)))):
            return values
        if "float" in families:  # without ANSI mode, an integer that meets a 32-bit float becomes one
            return values if added else list(map(self.to_double, values))
        # Spark drops decimal places to stay within 38 digits, and each addition takes one more.
        shared = f"decimal({_MAX_DIGITS - added * len(values)}, {max(6, *(_size(each)[1] for each in columns))})"
        refusal = f"raise_error('A number does not fit {shared}, in which dq must compare it. Cast it in a view.')"
        return [
            f"case when {each} is not null then coalesce(try_cast({each} as {shared}), {refusal}) end"
            for each in values
        ]

    def among(self, sql: str, literals: Sequence[str]) -> str:
        # One double in a list would have all of it compared as doubles.
        lists = ([each for each in literals if each.endswith("double)") == wanted] for wanted in (False, True))
        return f"({' or '.join(WarehouseDialect.among(self, sql, each) for each in lists if each)})"

    def column(self, name: str, type_name: str) -> Column:
        """Returns a column of a type as Spark's DDL writes it, with the names of a struct's fields in backticks."""
        found = [family for pattern, family in _FAMILIES.items() if re.fullmatch(pattern, type_name)]
        return Column(name, found[0] if found else "other", type_name, collated=type_name.startswith("string collate"))

    def struct_fields(self, column: Column) -> list[Column]:
        members = _members(column.type_name) if column.type_name.startswith("struct<`") else ()
        named = (re.findall(r"(?s)^`((?:[^`]|``)*)`:(.*)", each)[0] for each in members)
        return [
            replace(self.column(name.replace("``", "`"), kind), sql=f"({column.sql}).`{name}`") for name, kind in named
        ]

    def clean(self, sql: str, column: Column) -> str:
        return f"collate({sql}, 'UTF8_BINARY')" if column.collated else self.without_nan(sql, column)

    def without_nan(self, sql: str, column: Column) -> str:
        if column.family == "float":
            return f"nanvl({sql}, null)"
        if not re.search(r"[<:,](double|float)[,>]", column.type_name):
            return sql
        if fields := self.struct_fields(replace(column, sql=sql)):
            pairs = ", ".join(f"{self.string(each.name)}, {self.without_nan(str(each.sql), each)}" for each in fields)
            return f"case when {sql} is not null then named_struct({pairs}) end"
        item = self.without_nan("dq_item", self.column("", list(_members(column.type_name))[-1]))
        if column.type_name.startswith("map<"):
            return f"transform_values({sql}, (dq_key, dq_item) -> {item})"
        return f"transform({sql}, dq_item -> {item})"

    def verbatim(self, sql: str, column: Column, other: Column) -> str:
        return f"lower(hex({sql}))" if column.type_name == "binary" else sql

    def is_whole(self, sql: str, column: Column) -> str:
        # Its floor makes a 64-bit integer of a float.
        return f"{sql} = rint({sql})" if column.family == "float" else super().is_whole(sql, column)

    def flag(self, passes: str) -> str:
        return f"cast(not ({passes}) as int)"

    def search(self, sql: str, pattern: str) -> str:
        return f"regexp_like({sql}, {self.regex(pattern)})"

    def plus_seconds(self, moment: str, seconds: str) -> str:
        return f"({moment} + make_dt_interval(0, 0, 0, {seconds}))"

    def from_unix(self, seconds: str) -> str:
        # An interval would be added on the session's wall clock.
        return f"timestamp_micros(cast({seconds} * 1000000 as bigint))"

    def day(self, sql: str, column: Column, timezone: str) -> str:
        return f"cast({sql} as date)"  # each query is analysed in the dataset's time zone

    def in_utc(self, instant: str) -> str:
        return f"(timestamp_ntz '1970-01-01' + unix_micros({instant}) * interval '0.000001' second)"

    def truncate(self, sql: str, grain: Grain) -> str:
        # Its date_trunc makes an instant, and so moves an hour that the zone skips.
        fields = ", ".join(f"{field}({sql})" for field in ("year", "month", "day", "hour"))
        return f"make_timestamp_ntz({fields}, 0, 0)" if grain == "hour" else f"trunc({sql}, '{grain}')"

    # Without ANSI mode, integers wrap around in silence.
    def sum(self, sql: str, column: Column) -> Sum:
        return Sum(_widened(sql, column), "sum({x})")

    def magnitude(self, sql: str, column: Column) -> str:
        return f"abs({_widened(sql, column)})"

    def constants(self, rows: Sequence[Mapping[str, str]]) -> str:
        values = ",\n".join(f"({', '.join(row.values())})" for row in rows)
        return f"select * from values {values} as dq_constants({', '.join(rows[0])})"


def _size(column: Column) -> tuple[int, int]:
    """Returns the digits of an exact number's type before the point and after it. A declared column has all 38."""
    if size := re.fullmatch(r"decimal\((\d+),(\d+)\)", column.type_name):
        return int(size[1]) - int(size[2]), int(size[2])
    return (20, 0) if column.type_name else (38, 0) if column.family == "int" else (26, 12)


def _widened(sql: str, column: Column) -> str:
    return f"cast({sql} as decimal(38, 0))" if column.family == "int" else sql


def _members(type_name: str) -> Iterator[str]:
    """Yields what stands between the commas of array<…>, map<…> or struct<…>."""
    depth, start = 0, type_name.index("<") + 1
    for sign in re.finditer(r"`[^`]*`|[<>(),]", type_name):
        if depth == 1 and sign[0] in (",", ">"):
            yield type_name[start : sign.start()]
            start = sign.end()
        depth += (sign[0] in ("<", "(")) - (sign[0] in (">", ")"))


SPARK = SparkDialect()
