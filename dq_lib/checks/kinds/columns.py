"""Checks on a table's columns and their types."""

import re
from collections import Counter
from collections.abc import Mapping

from dq_lib.checks.kind import COLUMN, Setting, kind
from dq_lib.checks.scope import Scope, one_verdict
from dq_lib.engines.objects import Adapter
from dq_lib.model.check import COLUMN_TYPES
from dq_lib.model.display import first_few
from dq_lib.model.errors import DqError
from dq_lib.model.measure import Computed, RowMeasure
from dq_lib.model.result import Measurement, Numbers, counts
from dq_lib.model.table import Column

# How pandas, SQL and Spark call the types of each family, in lower case, with no size and no Type or Dtype at the end.
_SPELLINGS = {
    "int": r"u?(tiny|small|medium|big|huge|byte)?int(eger)?\d*|long|short|byte|(big)?serial",
    "float": r"float\d*|double(precision)?|real",
    "decimal": r"decimal|(big)?numeric|number",
    "text": r"str(ing)?|unicode|(long|medium|n)?text|n?(var)?char2?|character(varying)?|clob|o|object|categor(y|ical)",
    "bool": r"bool(ean)?|bit",
    "date": r"date|o|object",
    "timestamp": r"(small)?datetime(2|64)?|timestamp(ntz|withouttimezone)?",
    "timestamptz": r"datetime(tz|offset)?|timestamp(l?tz|withtimezone)?",
    "duration": r"duration|timedelta(64)?|interval",
    "other": r"o|object",
}
# In a warehouse, where int8 has eight bytes.
_WIDTHS = {"smallint": 2, "int2": 2, "integer": 4, "int": 4, "int4": 4, "bigint": 8, "int8": 8}
_SIZES = {"int8": "TINYINT", "int16": "SMALLINT", "int32": "INTEGER", "int64": "BIGINT"}
_SIZES |= {f"u{name}": f"U{stored}" for name, stored in _SIZES.items()} | {"float32": "FLOAT", "float64": "DOUBLE"}


@kind("metric", "inaccurate", "consistency", filtered=False)
def column_count(scope: Scope) -> Computed:
    """The number of columns."""
    return Computed(lambda: Measurement(Numbers(value=len(scope.table.columns))))


@kind(
    "table",
    "missing",
    "consistency",
    filtered=False,
    columns=Setting("names", "The columns. In files and DataFrames, case matters.", required=True),
    only=Setting("bool", "Whether any other column fails too."),
    at=Setting("int", "The place of the first, from 0. The others must follow it in order."),
)
def has_columns(scope: Scope, columns: tuple[str, ...], only: bool = False, at: int | None = None) -> Computed:
    """Fails each listed column that is missing or out of place."""
    return Computed(lambda: _has_columns(scope, columns, only, at))


def _has_columns(scope: Scope, columns: tuple[str, ...], only: bool, at: int | None) -> Measurement:
    fold = str if scope.engine.holds_files else str.casefold
    found, wanted = list(map(fold, scope.table.columns)), list(map(fold, columns))
    found += [fold(name) for name in columns if scope.table.has_field(name)]
    placed = [] if at is None else enumerate(wanted, at)
    faults = {
        "Missing": [name for name in wanted if name not in found],
        "Unexpected": [name for name in found if only and name not in wanted],
        "Out of place": [name for place, name in placed if name in found and found.index(name) != place],
    }
    message = " ".join(f"{what}: {first_few(names)}." for what, names in faults.items() if names)
    numbers = counts(len(wanted) + len(faults["Unexpected"]), sum(map(len, faults.values())))
    return Measurement(numbers, message=message)


@kind(
    "table",
    "inaccurate",
    "consistency",
    filtered=False,
    column=COLUMN,
    types=Setting("names", "The allowed types, as pandas, SQL or Spark calls them.", required=True),
)
def column_type(scope: Scope, column: str, types: tuple[str, ...]) -> Computed:
    """Fails a column of another type. Size counts in NumPy's names, such as int32, and in a warehouse's INTEGER."""
    found = scope.column(column)
    if scope.by:
        raise DqError("`column_type` judges the whole table. Remove `by`.")
    return Computed(lambda: _has_type(scope, found, types))


def _has_type(scope: Scope, column: Column, types: tuple[str, ...]) -> Measurement:
    if column.family == "null":
        return Measurement(counts(0, 0, 1))
    if held := _objects(scope, column):
        # The engine gives such a column one type, which would hide the values of another.
        names = set(map(_plain, types))
        failed = sum(n for name, n in held.items() if not any(_is_object(name, each) for each in names))
        return Measurement(counts(held.total(), failed), message=f"It holds {first_few(list(held))}.")
    fits = any(_is_type(scope, column, name) for name in types)
    return one_verdict(fits, f"Its type is {column.type_name or column.family}.")


def _objects(scope: Scope, column: Column) -> Counter[str]:
    """Returns how many values of each Python type a DataFrame's column holds, if it mixes them."""
    sources = scope.context.sources
    source = sources.locations[sources.name(scope.check.dataset.source)]()
    frame = source.get(scope.table.stored.name) if isinstance(source, Mapping) else source
    values = frame.objects(column.name) if isinstance(frame, Adapter) and not column.raw else ()
    held = Counter(_plain(type(each).__name__) for each in values)
    return held if len(held) > 1 else Counter()


def _is_object(held: str, wanted: str) -> bool:
    family = next((each for each in _SPELLINGS.values() if re.fullmatch(each, held)), re.escape(held))
    return bool(re.fullmatch(f"{family}|o|object", wanted))


def _plain(name: str) -> str:
    return re.sub(r"\(.*\)|\[.+\]|^(np|numpy|pd|datetime)\.|[ _]|d?type(\(\))?$", "", name.lower())


def _is_type(scope: Scope, column: Column, typed: str) -> bool:
    name, local = _plain(typed), scope.engine.holds_files
    if local and name in _SIZES and column.type_name and not column.written:
        return column.type_name == _SIZES[name]
    if not local and typed.isupper() and name in _WIDTHS and (width := _WIDTHS.get(_plain(column.type_name))):
        return width == _WIDTHS[name]
    families = [column.family]
    if column.written and column.family in ("date", "timestamp", "timestamptz"):
        families.append("text")  # in a text file, a date is both
    return name == _plain(column.type_name) or any(re.fullmatch(_SPELLINGS[each], name) for each in families)


@kind(
    "row",
    "inaccurate",
    "validity",
    filtered=False,
    listed=False,
    column=COLUMN,
    type=Setting("text", "The declared type.", required=True, choices=COLUMN_TYPES),
    format=Setting("text", "How its dates are written."),
)
def type_(scope: Scope, column: str, **_declaration: str) -> RowMeasure:
    """Fails a cell that does not convert to its column's declared type."""
    found = scope.column(column)
    if found.type_error and not found.raw:
        raise DqError(found.type_error)
    return RowMeasure(f"{scope.sql(found)} is not null", f"{found.raw or scope.sql(found)} is not null")
