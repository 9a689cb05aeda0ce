"""DuckDB."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from dq_lib.model.aggregates import Quantile, Sum
from dq_lib.model.check import ColumnSpec
from dq_lib.model.table import Column, Family
from dq_lib.sql.dialect import Dialect
from dq_lib.sql.dialects.duckdb_convert import as_decimal, convert

# Text with nothing to escape needs no sqlglot, which takes a tenth of a second to load.
_PLAIN = re.compile(r"""[^'"\\\0]*""")


class DuckDBDialect(Dialect):
    name = "duckdb"
    narrow_integers = ("TINYINT", "SMALLINT", "INTEGER")
    separate_heavy = True
    loose_predicates = True
    cheap_nan_test = True
    compensated_sums = True
    nested_types = True
    converts_durations = True
    detects_units = True
    floats_as_decimals = True
    unions_round_decimals = True

    def quote(self, name: str) -> str:
        return f'"{name}"' if _PLAIN.fullmatch(name) else super().quote(name)

    def string(self, text: str) -> str:
        return f"'{text}'" if _PLAIN.fullmatch(text) else super().string(text)

    def number(self, value: Decimal, column: Column) -> str:
        # A long decimal literal does not always become the nearest float; its text does.
        if column.family == "float":
            return f"cast('{value}' as {'float' if column.type_name == 'FLOAT' else 'double'})"
        return self.literal(value)

    def clean(self, sql: str, column: Column) -> str:
        if column.family in ("float", "other"):
            return self.without_nan(sql, column)
        if column.type_name.startswith("ENUM"):
            return self.to_text(sql)
        return f'{sql} collate "binary"' if column.collated else sql

    def without_nan(self, sql: str, column: Column) -> str:
        if column.family == "other" and re.search(r"\b(DOUBLE|FLOAT)\b", column.type_name):
            import duckdb

            return self._nested_without_nan(sql, duckdb.sqltype(column.type_name), 0)
        return f"nullif({sql}, 'NaN')" if column.family == "float" else sql

    def _nested_without_nan(self, sql: str, kind: Any, depth: int) -> str:
        """Returns SQL for a struct, list, array or map with its type unchanged, and NULL for NaN at any depth."""
        if kind.id in ("double", "float"):
            return f"nullif({sql}, 'NaN')"
        if kind.id == "struct" and all(name for name, _ in kind.children):
            changed = []
            for name, child in kind.children:
                field = f"({sql}).{self.quote(name)}"
                if (cleaned := self._nested_without_nan(field, child, depth)) != field:
                    changed.append(f"{self.quote(name)} := {cleaned}")
            updated = f"case when {sql} is not null then struct_update({sql}, {', '.join(changed)}) end"
            return updated if changed else sql
        if kind.id not in ("list", "array", "map"):
            return sql
        item = f"dq_item_{depth}"
        if (each := self._nested_without_nan(item, kind.children[kind.id == "map"][1], depth + 1)) == item:
            return sql
        if kind.id == "map":
            return f"map(map_keys({sql}), list_transform(map_values({sql}), lambda {item}: {each}))"
        items = f"list_transform({sql}, lambda {item}: {each})"
        return items if kind.id == "list" else f"cast({items} as {kind})"

    def defined(self, sql: str) -> str:
        return f"case when isnan(try_cast({sql} as double)) then null else {sql} end"

    def cast_exactly(self, sql: str, column: Column, spec: ColumnSpec) -> tuple[str, Family]:
        return convert(self, sql, column, spec)

    def seconds(self, sql: str) -> str:
        return f"epoch({sql})"

    def json_document(self, sql: str) -> str:
        return f"try_cast({sql} as json)"

    def json_keys(self, document: str, path: Sequence[str]) -> str:
        return f"unnest(json_keys({document}, {self._pointer(path)}))"

    def json_text(self, document: str, path: Sequence[str]) -> str:
        return f"json_extract_string({document}, {self._pointer(path)})"

    def json_kind(self, document: str, path: Sequence[str]) -> str:
        kind = f"lower(json_type({document}, {self._pointer(path)}))"
        return f"regexp_replace(replace({kind}, 'varchar', 'string'), 'u?bigint|double', 'number')"

    def _pointer(self, path: Sequence[str]) -> str:
        return self.string("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path))

    def flag(self, passes: str) -> str:
        return f"cast(not ({passes}) as integer)"

    def draw(self, cells: Sequence[str]) -> str:
        return f"(hash(hash({', '.join(cells)})) / {2.0**64:e})"

    def search(self, sql: str, pattern: str) -> str:
        return f"regexp_matches({sql}, {self.string(pattern)})"

    def same_json(self, left: str, right: str) -> str:
        def canonical(json: str) -> str:
            # Sorting the keys may round long numbers, so those are compared as text too.
            return rf"(json_normalize({json}), list_sort(regexp_extract_all({json}, '[\d.]{{17,}}')))"

        return f"({left} = {right} or try({canonical(left)} = {canonical(right)}))"

    def sum(self, sql: str, column: Column) -> Sum:
        if column.decimals:
            # By way of text, which gives the float that is nearest to the exact total.
            return Sum(as_decimal(sql, column), "cast(cast(sum({x}) as varchar) as double)", ("sum({x})",), True)
        return Sum(sql, "fsum({x})" if column.family == "float" else "sum({x})")

    def quantile(self, sql: str, q: Decimal) -> Quantile:
        return Quantile(self.to_double(sql), f"quantile_cont({{x}}, {q:f})", q=q)

    def ranked_quantile(self, sql: str, q: Decimal) -> Quantile:
        """Uses the arithmetic of `quantile_cont`, so that the number does not depend on the plan."""
        place = f"cast({q:f} as double) * ({{n}} - 1)"
        low, high = (f"max(case when {{rank}} - 1 = {end}({place}) then {{x}} end)" for end in ("floor", "ceil"))
        part = f"max(case when {{x}} is not null then {place} - floor({place}) end)"
        template = f"case when {low} = {high} then {low} else {low} * (1 - {part}) + {high} * {part} end"
        return Quantile(self.to_double(sql), template, q=q, ranked=True)

    def collect(self, flags: Sequence[str], cells: Sequence[str]) -> str:
        fields = ", ".join(dict.fromkeys([*(f"{flag} := cast({flag} as tinyint)" for flag in flags), *cells]))
        return f"list(struct_pack({fields})) filter (where greatest({', '.join(flags)}) = 1) as dq_failing"

    def inert(self, sql: str) -> str:
        """Returns text that a spreadsheet will not run as a formula. Numbers stay as they are."""
        formula = f"regexp_matches({sql}, '^\\s*[=+@-]') and try_cast({sql} as double) is null"
        return f"case when {formula} then '''' || {sql} else {sql} end"


DUCKDB = DuckDBDialect()
