"""PostgreSQL."""

from collections.abc import Sequence
from decimal import Decimal

from dq_lib.model.aggregates import Sum
from dq_lib.model.table import Column
from dq_lib.sql.dialect import Dialect
from dq_lib.sql.dialects.warehouse import WarehouseDialect
from dq_lib.sql.regex import Flavour

_MORE_THAN_ANY_TABLE = 10**18  # rows


class PostgresDialect(WarehouseDialect):
    name, title = "postgres", "PostgreSQL"
    text_type = "text"
    double_type = "double precision"
    single_type = "float4"
    narrow_integers = ("int2", "int4")
    row_store = True
    decimal_nan = True
    flavour = Flavour(end="$", looks_around=True, max_repeat=255)
    unquoted_case = staticmethod(str.lower)
    blank = Dialect.blank  # it needs no pattern

    def text(self, value: str) -> str:
        # On the literal, since on the column it would also stop a user's lower() at ASCII.
        return f'{self.string(value)} collate "C"'

    def exact(self, sql: str, column: Column) -> str:
        return self.to_text(sql) if column.type_name in ("json", "xml") else sql  # these have no equality

    def number(self, value: Decimal, column: Column) -> str:
        return f"cast('{value}' as real)" if column.type_name == self.single_type else self.literal(value)

    def clean(self, sql: str, column: Column) -> str:
        if column.family != "text":
            sql = self.without_nan(sql, column)
        if column.family == "text" and column.type_name not in ("text", "varchar"):
            sql = self.to_text(sql)
        return f'{sql} collate "default"' if column.collated else sql

    def without_nan(self, sql: str, column: Column) -> str:
        if column.type_name in ("_float4", "_float8", "_numeric"):
            return f"array_replace({sql}, 'NaN', null)"
        return f"nullif({sql}, 'NaN')" if column.family in ("float", "decimal") else sql

    def to_whole(self, sql: str) -> str:
        # Its own cast from a float to a decimal keeps 15 digits.
        long = f"cast({self.to_text(sql)} as numeric)"
        return f"case when abs({sql}) < 9e18 then cast(cast({sql} as bigint) as numeric) else {long} end"

    def verbatim(self, sql: str, column: Column, other: Column) -> str:
        if column.type_name == "bytea":
            return f"encode({sql}, 'hex')"
        # The driver would round JSON's numbers, take its null for NULL, and take a month for 30 days.
        return self.to_text(sql) if column.type_name in ("json", "jsonb", "interval") else sql

    def json_document(self, sql: str) -> str:
        return f"cast({sql} as jsonb)"

    def json_keys(self, document: str, path: Sequence[str]) -> str:
        is_object = f"{self.json_kind(document, path)} = 'object'"
        return f"jsonb_object_keys(case when {is_object} then {document} #> {self._path(path)} end)"

    def json_text(self, document: str, path: Sequence[str]) -> str:
        return f"({document} #>> {self._path(path)})"

    def json_kind(self, document: str, path: Sequence[str]) -> str:
        return f"jsonb_typeof({document} #> {self._path(path)})"

    def _path(self, path: Sequence[str]) -> str:
        return f"cast(array[{', '.join(map(self.string, path))}] as text[])"

    def flag(self, passes: str) -> str:
        return f"cast(not ({passes}) as integer)"

    def same(self, left: str, right: str) -> str:
        # IS NOT DISTINCT FROM joins by nested loops. Arrays hash, and their NULLs are equal.
        return f"array[{left}] = array[{right}]"

    def search(self, sql: str, pattern: str) -> str:
        return f'{sql} collate "C" ~ {self.regex(pattern)}'

    def from_unix(self, seconds: str) -> str:
        return f"to_timestamp({seconds})"

    def tally(self, flag: str) -> tuple[str, str]:
        # Each different aggregate would evaluate the predicate again, so one carries both numbers.
        both = f"coalesce(sum({flag} + {_MORE_THAN_ANY_TABLE}), 0)"
        return f"div({both}, {_MORE_THAN_ANY_TABLE})", f"mod({both}, {_MORE_THAN_ANY_TABLE})"

    def sum_of_times(self, sql: str) -> str:
        return f"sum(cast(extract(epoch from {sql}) as numeric))"

    def sum(self, sql: str, column: Column) -> Sum:
        return Sum(self.to_double(sql) if column.family == "float" else sql, "sum({x})")


POSTGRES = PostgresDialect()
