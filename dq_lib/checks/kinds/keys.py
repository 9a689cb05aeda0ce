"""Row checks that compare a row with others."""

from dataclasses import replace

from dq_lib.checks.kind import COLUMN, SKIP_IF, Setting, kind
from dq_lib.checks.scope import AS_TEXT, Scope, all_of, present
from dq_lib.model.errors import DqError
from dq_lib.model.measure import Lookup, RowMeasure
from dq_lib.model.table import Column, comparable


@kind(
    "row",
    "duplicate",
    "uniqueness",
    column=Setting("name", "The column."),
    columns=Setting("names", "Several columns that together must be unique."),
    skip_if=SKIP_IF,
)
def unique(
    scope: Scope, column: str | None = None, columns: tuple[str, ...] = (), skip_if: str = "all_missing"
) -> RowMeasure:
    """Fails every row of a group that shares a value. By default it skips only a wholly missing key."""
    if bool(column) == bool(columns):
        raise DqError("`unique` needs either `column` or `columns`.")
    found = tuple(scope.columns([column] if column else columns))
    keys = tuple(map(scope.identity, found))
    applies = all_of(present(keys, skip_if), *map(scope.readable, found))
    outputs = ", ".join(f"{key} as dq_k{index}" for index, key in enumerate(keys))
    repeated = f"select {outputs} from {scope.rows(applies)} group by {', '.join(keys)} having count(*) > 1"
    plain = keys == tuple(map(scope.sql, found)) and skip_if != "never"
    lookup = Lookup(repeated, keys, null_safe=len(keys) > 1 or skip_if == "never")
    return RowMeasure(f"not ({lookup.found})", applies, (lookup,), unique=found if plain else ())


@kind(
    "row",
    "inaccurate",
    "consistency",
    column=COLUMN,
    table=Setting("name", "The table or view that holds the valid values.", required=True),
    to=Setting("name", "Its column. Default: the same name."),
    group_below=0,
)
def references(scope: Scope, column: str, table: str, to: str | None = None) -> RowMeasure:
    """Fails a value that another table does not hold."""
    return _foreign_key(scope, (column,), table, (to or column,))


@kind(
    "row",
    "inaccurate",
    "consistency",
    columns=Setting("names", "The columns that make up the foreign key.", required=True),
    table=Setting("name", "The table or view that holds the valid combinations.", required=True),
    to=Setting("names", "Its columns, in the same order. Default: the same names."),
)
def references_key(scope: Scope, columns: tuple[str, ...], table: str, to: tuple[str, ...] = ()) -> RowMeasure:
    """Fails a row whose values another table does not hold together. It skips a row in which any is missing."""
    if to and len(to) != len(columns):
        raise DqError("`to` must name as many columns as `columns` does.")
    return _foreign_key(scope, columns, table, to or columns)


def _foreign_key(scope: Scope, columns: tuple[str, ...], table: str, to: tuple[str, ...]) -> RowMeasure:
    children, other = scope.columns(columns), scope.open_table(table)
    pairs = list(zip(children, map(other.column, to), strict=True))
    mine, theirs = zip(*(_comparable_values(scope, child, parent) for child, parent in pairs), strict=True)
    fits = all_of(*(_exact_as_float(scope, child, parent) for child, parent in pairs))
    usable = all_of(*(_exact_as_float(scope, parent, child) for child, parent in pairs))
    outputs = ", ".join(f"{key} as dq_k{index}" for index, key in enumerate(theirs))
    parents = f"{outputs} from {other.sql}{f' where {usable}' if usable else ''}"
    measure = referring(mine, parents, present(mine, "any_missing"))
    return replace(measure, passes=f"{measure.passes} and {fits}", parents=None) if fits else measure


def referring(keys: tuple[str, ...], parents: str, applies: str | None) -> RowMeasure:
    """Returns the measure that fails `keys` which the rows of `parents` lack. That is a query after its SELECT."""
    lookup = Lookup(f"select distinct {parents}", keys)
    return RowMeasure(lookup.found, applies, (lookup,), parents=f"select {parents}")


def _comparable_values(scope: Scope, *columns: Column) -> list[str]:
    """Returns SQL for the values of two columns, in forms that are equal only where the values are."""
    dialect = scope.dialect
    if comparable(*columns) and not any(each.respelled for each in columns):
        return list(dialect.operands([dialect.exact(scope.sql(each), each) for each in columns], columns))
    # The engine's own cast would let '007' match 7, or stop at the first word.
    return [dialect.exact(each.written or dialect.to_text(scope.sql(each)), AS_TEXT) for each in columns]


def _exact_as_float(scope: Scope, column: Column, other: Column) -> str | None:
    """Returns the predicate that an integer which meets floats is not merely the nearest to one."""
    if (column.family, other.family) != ("int", "float"):
        return None
    whole = scope.sql(column)
    return f"{whole} between -{2**53} and {2**53} or {scope.dialect.to_whole(scope.dialect.to_double(whole))} = {whole}"
