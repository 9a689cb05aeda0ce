"""An open dataset, and its columns by name. A dotted name such as `address.city` reaches a nested field."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from dq_lib.checks.probe import ask
from dq_lib.checks.statement import Statement
from dq_lib.checks.type_errors import ambiguous_names
from dq_lib.model.check import ColumnSpec, Dataset
from dq_lib.model.errors import DqError, resolve
from dq_lib.model.table import ROW, Column, DatasetId, Relation, declare_as
from dq_lib.sql.dialects.duckdb_convert import FLOAT_DIGITS, ISO


@dataclass(frozen=True)
class Table:
    """`sql` stands after FROM, alias included. `stored` is the relation before any conversion.

    `conversions` is the select list that makes the table's columns from those of `stored`, if any of them differs.
    """

    dataset: Dataset
    sql: str
    columns: dict[str, Column]
    stored: Relation
    statement: Statement
    conversions: tuple[str, ...] = ()
    _fields: dict[str, Column | None] = field(default_factory=dict, init=False)

    @property
    def id(self) -> DatasetId:
        return DatasetId.of(self.statement.context.sources.name(self.dataset.source), self.dataset.name)

    def over(self, rows: str, *hidden: str) -> "Table":
        """Returns the table with `rows` in the place of the stored ones. It keeps their further columns `hidden`."""
        if self.conversions:
            rows = f"(select {', '.join([*self.conversions, *self.stored.hidden, *hidden])} from {rows} dq_stored)"
        return replace(self, sql=f"{rows} {self.statement.engine.dialect.quote(self.stored.name.split('.')[-1])}")

    def column(self, name: str) -> Column:
        """Returns the column of that name, or else the field of one that a dotted name reaches."""
        if found := self.columns.get(name) or self._fields.get(name):
            return found
        if type_error := ambiguous_names(self.columns).get(name):
            raise DqError(type_error)
        place = "the rule's result" if self.dataset.sql else f"'{self.dataset.name}'"
        try:
            return self.columns[resolve(name, self.columns, "column", place)]
        except DqError as error:
            if "." in name and name not in self._fields:
                self._fields[name] = ask(lambda: _find_field(self, name), key=(id(self), name))
            if found := self._fields.get(name):
                return found
            # In a file, the cause is as often the wrong sheet or header.
            how = self.stored.notes.read
            hint = " If the names are in another row, set `read: {header: …}`." if "header" in how else ""
            if hint and (row := self._row_with(name)):
                hint = f" Row {row} holds '{name}', so a title may stand above it. Set `read: {{header: {row}}}`."
            raise DqError(f"{error} {how}{hint}".strip()) from None

    def has_field(self, name: str) -> bool:
        """Returns whether the name reaches a field inside one of the columns."""
        with suppress(DqError):
            return "." in name and bool(self.column(name).sql)
        return False

    def _row_with(self, name: str) -> int | None:
        """Returns the number of an early row that holds the name, and so may be the real header below a title."""
        if self.dataset.sql or ROW not in self.stored.hidden:
            return None
        engine, wanted = self.statement.engine, name.casefold().split()
        texts = [engine.dialect.quote(each.name) for each in self.stored.columns if each.family == "text"]
        top = ask(engine.fetch, f"select {', '.join([ROW, *texts])} from {self.stored.sql} limit 5")
        return next((row for row, *cells in top if wanted in (str(c or "").casefold().split() for c in cells)), None)


def is_struct(column: Column) -> bool:
    return column.type_name.startswith(("STRUCT(", "MAP(")) and column.type_name.endswith(")")


def may_hold_json(column: Column) -> bool:
    return column.family == "text" or column.type_name.lower() in ("json", "jsonb")


def _find_field(table: Table, name: str) -> Column | None:
    """Returns the field that a dotted name stands for, or None if the name starts with no column of the table."""
    parts = name.split(".")
    for size in range(len(parts) - 1, 0, -1):
        with suppress(DqError):
            root = table.columns[resolve(".".join(parts[:size]), table.columns, "column")]
            break
    else:
        return None
    field = _descend(table, replace(root, sql=table.statement.engine.dialect.quote(root.name)), parts[size:])
    declared = (spec for spec in table.dataset.columns if spec.name.casefold() == name.casefold())
    return _converted(table, field, spec, strict=False) if (spec := next(declared, None)) else field


def _descend(table: Table, column: Column, path: Sequence[str]) -> Column:
    dialect = table.statement.engine.dialect
    if not path:
        return replace(column, sql=dialect.clean(str(column.sql), column))
    if column.family == "null":
        return Column(".".join([column.name, *path]), "null", sql=column.sql)
    if known := {each.name: each for each in dialect.struct_fields(column)}:
        key, rest = _next_key(path, list(known), column)
        return _descend(table, replace(known[key], name=f"{column.name}.{key}"), rest)
    if is_struct(column) and dialect.nested_types:
        if column.type_name.startswith("MAP"):
            fields = [str(key) for (key,) in _fetch(table, f"distinct unnest(map_keys({column.sql}))")]
        else:
            fields = [each.name for each in table.statement.describe(f"select unnest({column.sql}) from {table.sql}")]
        key, rest = _next_key(path, fields, column)
        sql = f"({column.sql})[{dialect.string(key)}]"
        (child,) = table.statement.describe(f"select {sql} from {table.sql}")
        return _descend(table, replace(child, name=f"{column.name}.{key}", sql=sql), rest)
    if may_hold_json(column):
        return _json_field(table, column, path)
    raise DqError(
        f"Cannot reach the field '{path[0]}' of '{column.name}', which holds {column.type_name or column.family} "
        "values. Correct the name, or select the field as a column in a view."
    )


def _next_key(path: Sequence[str], keys: Sequence[str], parent: Column) -> tuple[str, Sequence[str]]:
    """Returns the key that the path starts with, which may hold dots itself, and the rest of the path."""
    for size in range(len(path), 1, -1):
        if (key := ".".join(path[:size])) in keys:
            return key, path[size:]
    return resolve(path[0], keys, "field", f"'{parent.name}'"), path[1:]


def _json_field(table: Table, column: Column, path: Sequence[str]) -> Column:
    dialect, keys = table.statement.engine.dialect, list[str]()
    document = dialect.json_document(str(column.sql))
    if bad := _fetch(table, f"min({dialect.to_text(str(column.sql))})", f"{document} is null")[0][0]:
        raise DqError(f"'{column.name}' has no field '{path[0]}': it holds {bad[:60]!r}, which is not JSON.")
    if not _fetch(table, f"count({column.sql})")[0][0]:
        return Column(".".join([column.name, *path]), "null", sql=column.sql)
    while path:
        found = _fetch(table, f"distinct {dialect.json_keys(document, keys)}")
        parent = replace(column, name=".".join([column.name, *keys]))
        key, path = _next_key(path, sorted(key for (key,) in found), parent)
        keys.append(key)
    field = Column(".".join([column.name, *keys]), "text", "VARCHAR", sql=dialect.json_text(document, keys))
    return _typed(table, field, dialect.json_kind(document, keys))


def _typed(table: Table, field: Column, kind: str) -> Column:
    """Returns the JSON field with a type, if all its values convert to one without loss."""
    dialect = table.statement.engine.dialect
    text = str(field.sql)
    present = f"{text} is not null and ({kind} <> 'number' or {text} <> 'NaN')"
    field = replace(field, sql=f"case when {present} then {text} end")

    def all_match(pattern: str) -> bool:
        return not _fetch(table, "count(*)", f"{present} and not {dialect.search(text, f'^({pattern})$')}")[0][0]

    kinds = dict(_fetch(table, f"{kind}, min({text})", f"{present} group by 1"))
    if not kinds:
        return Column(field.name, "null", sql=field.sql)
    if set(kinds) == {"boolean"}:
        return _converted(table, field, ColumnSpec(field.name, "bool"))
    if set(kinds) == {"number"}:
        if all_match(r"-?\d+"):
            return _converted(table, field, ColumnSpec(field.name, "int"))
        short = dialect.floats_as_decimals and all_match(r"-?\d{1,9}(\.\d{1,6})?")
        number = _converted(table, field, ColumnSpec(field.name, "float"))
        return replace(number, decimals=(9, FLOAT_DIGITS - 9) if short else None)
    if "number" in kinds:
        other = next(value for name, value in kinds.items() if name != "number")
        type_error = (
            f"The field '{field.name}' holds numbers and other values, such as {other[:60]!r}. Declare it, so that "
        )
        return replace(field, type_error=f"{type_error}those fail on their own: {declare_as(field.name, 'float')}.")
    if set(kinds) == {"string"} and all_match(ISO):
        timed = not all_match(r"[-\d]{10}")
        return _converted(table, field, ColumnSpec(field.name, "timestamp" if timed else "date"))
    return replace(field, json=set(kinds) <= {"object", "array"})


def _converted(table: Table, field: Column, spec: ColumnSpec, strict: bool = True) -> Column:
    """Returns the field as the type of `spec`. With `strict` it stays as it is if a value does not convert."""
    dialect, stored = table.statement.engine.dialect, field.written or str(field.sql)
    source = Column(field.name, "text") if field.written else field
    sql, family = dialect.convert(stored, source, spec)
    if sql == stored:
        return replace(field, sql=sql, family=family, type_error=None, decimals=None, written=None)
    if strict and _fetch(table, "count(*)", f"{stored} is not null and {sql} is null")[0][0]:
        return field
    if strict:
        return Column(field.name, family, sql=f"({sql})", written=stored)
    return Column(
        field.name, family, sql=f"({sql})", raw=stored, decimals=field.decimals if family == "float" else None
    )


def _fetch(table: Table, outputs: str, where: str = "") -> list[tuple[Any, ...]]:
    return table.statement.fetch(f"select {outputs} from {table.sql}{where and f' where {where}'}")
