"""Trino, whose SQL Athena shares."""

import re
from datetime import UTC, datetime
from decimal import Decimal

from dq_lib.model.aggregates import Sum
from dq_lib.model.grain import Grain
from dq_lib.model.table import Column
from dq_lib.sql.dialects.warehouse import WarehouseDialect
from dq_lib.sql.regex import Flavour


class TrinoDialect(WarehouseDialect):
    name, title = "trino", "Trino and Athena"
    timestamp_type = "timestamp(6)"  # plain TIMESTAMP rounds a day's last microsecond into the next day
    lenient_cast = "try_cast"
    flavour = Flavour(looks_around=True, unicode_classes=True)
    group_sign = "$"
    has_quantile = False

    def instant(self, value: datetime) -> str:
        return f"timestamp '{value.astimezone(UTC).replace(tzinfo=None).isoformat(' ', 'microseconds')} UTC'"

    def in_utc(self, instant: str) -> str:
        return f"cast({instant} at time zone 'UTC' as timestamp(6))"  # a plain `timestamp` rounds to milliseconds

    def truncate(self, sql: str, grain: Grain) -> str:
        return f"date_trunc('{grain}', {sql})"

    def number(self, value: Decimal, column: Column) -> str:
        if column.family == "float":
            return f"cast('{value}' as {'real' if column.type_name == 'real' else 'double'})"
        return f"decimal '{value:f}'" if abs(value) >= 2**63 else self.literal(value)

    def clean(self, sql: str, column: Column) -> str:
        # Equal values must also print alike, for `same`: adding 0 turns -0 into 0.
        if column.family == "float":
            return f"case when not is_nan({sql}) then {sql} + 0 end"
        if column.family == "timestamptz":
            return f"({sql} at time zone 'UTC')"
        return f"rtrim({self.to_text(sql)})" if column.type_name.startswith("char") else sql

    def flag(self, passes: str) -> str:
        return f"cast(not ({passes}) as integer)"

    def same(self, left: str, right: str) -> str:
        hashed = " = ".join(f"coalesce({self.to_text(side)}, '')" for side in (left, right))
        return f"{hashed} and {left} is not distinct from {right}"

    def nanoseconds(self, sql: str, column: Column) -> str | None:
        fraction = f"regexp_extract({self.to_text(sql)}, '[.]([0-9]+)', 1)"
        return f"cast(rpad({fraction}, 9, '0') as bigint)" if re.search(r"\(([7-9]|1\d)\)", column.type_name) else None

    def search(self, sql: str, pattern: str) -> str:
        return f"regexp_like({sql}, {self.regex(pattern)})"

    def plus_seconds(self, moment: str, seconds: str) -> str:
        # DATE_ADD overflows at 32 bits.
        days = f"cast(floor({self.to_double(seconds)} / 86400) as bigint)"
        rest = f"cast(({seconds} - {days} * 86400) * 1000 as bigint)"
        return f"date_add('millisecond', {rest}, date_add('day', {days}, {moment}))"

    def sum(self, sql: str, column: Column) -> Sum:
        wider = {"int": f"cast({sql} as decimal(38, 0))", "float": self.to_double(sql)}
        return Sum(wider.get(column.family, sql), "sum({x})")


TRINO = TrinoDialect()
