"""Fits a batch's columns to those of a destination that exists, whose own casts would round in silence."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from dq_lib.engines.duckdb import DuckDB, family_of
from dq_lib.model.errors import DqError, resolve
from dq_lib.model.table import NUMERIC, ROW, Column

_TYPES = {"int": "bigint", "float": "double", "bool": "boolean", "text": "varchar"}
_BY_NAME = {"float4": "float", "money": "decimal(38, 2)"}


class Misfit(DqError):
    """The destination cannot hold the batch as it is."""


@dataclass(frozen=True)
class Field:
    """A column to load, as SQL over the batch's rows."""

    column: Column
    value: str
    text: str


def fit(db: DuckDB, rows: str, fields: Sequence[Field], theirs: Sequence[Column], local: bool) -> dict[str, str]:
    """SQL for each value, by the destination's name for its column."""
    known, values = {column.name: column for column in theirs}, {}
    for field in fields:
        try:
            other = known[resolve(field.column.name, known, "column")]
        except DqError:
            raise Misfit(f"it has no column '{field.column.name}'. Add it there, or remove it here.") from None
        value = values[other.name] = _converted(
            db, rows, field, other, other.type_name if local else _local_type(other)
        )
        if other.digits is not None and other.digits < 6:
            _refuse(db, rows, field, other, f"microsecond({value}) % {10 ** (6 - other.digits)} <> 0")
    return values


def _local_type(column: Column) -> str | None:
    """The DuckDB type that holds what a warehouse's column does."""
    if column.family == "decimal":
        scale = re.search(r", ?(\d+)\)", column.type_name)
        return f"decimal(38, {scale[1]})" if scale else None
    if column.type_name in _BY_NAME:
        return _BY_NAME[column.type_name]
    return None if column.family in ("other", "null") else _TYPES.get(column.family, column.family)


def _converted(db: DuckDB, rows: str, field: Field, other: Column, kind: str | None) -> str:
    if kind is None or kind.lower() == field.column.type_name.lower():
        return field.value
    if other.family == "text":
        return field.text
    # The cast would take the point of 1.234 for the decimal mark, where the reader would not guess.
    either = rf"from {rows} where regexp_full_match({field.text}, '-?[1-9]\d?\d?\.\d\d\d') limit 1"
    if field.column.doubt and field.column.family == "text" and other.family in NUMERIC and db.fetch(either):
        raise Misfit(field.column.doubt)
    # Through text, so that the float 0.1 is the decimal 0.1.
    exact = {field.column.family, family_of(kind.upper())} in ({"float", "decimal"}, {"float"})
    there = f"try_cast({db.dialect.to_text(field.value) if exact else field.value} as {kind})"
    back = f"try_cast({db.dialect.to_text(there) if exact else there} as {field.column.type_name})"
    _refuse(db, rows, field, other, f"{back} is distinct from {field.value}")
    return there


def _refuse(db: DuckDB, rows: str, field: Field, other: Column, changed: str) -> None:
    for row, text in db.fetch(f"select {ROW}, {field.text} from {rows} where {changed} limit 1"):
        raise Misfit(
            f"its column '{other.name}' is {other.type_name}, which cannot hold {text[:60]!r} (row {row}) unchanged. "
            "Change the type there, or declare the column under `columns`."
        )
