"""The measures of dbt's tests. They hold dbt's own SQL, so NaN, NULL and collations mean what they do to dbt."""

import re
from datetime import UTC, datetime

from dq_lib.checks.kind import kind
from dq_lib.checks.kinds.keys import referring
from dq_lib.checks.scope import Scope
from dq_lib.model.aggregates import Maximum
from dq_lib.model.dbt import Freshness, Predicate, Reference, Repeats, ReturnedRows
from dq_lib.model.errors import DqError
from dq_lib.model.measure import Computed, Lookup, Measure, Metric, RowMeasure
from dq_lib.model.result import Measurement, Numbers
from dq_lib.model.table import Column

_CALL = re.compile(r"\b(?!(?:in|not|and|or|trim|cast)\b)\w+\s*\(", re.IGNORECASE)


@kind("row", "inaccurate", "accuracy", listed=False)
def dbt(scope: Scope) -> Measure:
    """A test of a dbt project. One that has the name of another kind is measured here too."""
    assert scope.check.dbt
    match scope.check.dbt.shape:
        case Predicate(fails):
            return _predicate(scope, fails)
        case Repeats() as repeats:
            return _repeats(scope, repeats)
        case Reference() as reference:
            return _reference(scope, reference)
        case Freshness(loaded_at):
            return _freshness(scope, loaded_at)
        case ReturnedRows():
            return RowMeasure("1 = 0")
    return Computed(lambda: Measurement(Numbers()))


def _predicate(scope: Scope, fails: str) -> RowMeasure:
    condition = scope.statement.condition(fails)
    if _CALL.search(fails):
        # WHERE refuses aggregates and UNNEST, which would change the rows that the whole scan counts.
        scope.statement.fetch(f"select 1 as dq_one from {scope.table.sql} where 1 = 0 and {condition}")
    return RowMeasure(f"not {condition}")


def _repeats(scope: Scope, repeats: Repeats) -> RowMeasure:
    keys, params = repeats.keys, scope.check.params
    columns = tuple(map(scope.column, params.get("columns") or [params["column"]]))
    applies = f"{keys[0]} is not null" if repeats.skips_null else None
    outputs = ", ".join(f"{key} as dq_k{index}" for index, key in enumerate(keys))
    repeated = f"select {outputs} from {scope.rows(applies)} group by {', '.join(keys)} having count(*) > 1"
    lookup = Lookup(repeated, keys, null_safe=not repeats.skips_null)
    # An engine's own search for repeats knows no collation, and no key that is wholly NULL.
    plain = repeats.skips_null and not any(column.collated for column in columns)
    return RowMeasure(f"not ({lookup.found})", applies, (lookup,), unique=columns if plain else ())


def _reference(scope: Scope, reference: Reference) -> RowMeasure:
    where = reference.parent_where and scope.statement.condition(reference.parent_where)
    parent = scope.statement.relation(reference.parent)
    rows = f"{reference.field} as dq_k0 from {parent} dq_parent{f' where {where}' if where else ''}"
    applies = f"{reference.column} is not null" if reference.skips_null else None
    known, asked = scope.context.described, (scope.engine, rows)
    if asked not in known:
        known[asked] = scope.statement.describe(f"select {rows}")
    if _joins_once(scope.column(scope.check.params["column"]), known[asked][0]):
        return referring((reference.column,), rows, applies)
    return RowMeasure(f"exists (select 1 from (select {rows}) dq_keys where {reference.column} = dq_k0)", applies)


def _joins_once(child: Column, parent: Column) -> bool:
    """Returns whether a value can equal only one distinct parent. The number 7 may equal both '7' and '07'."""
    alike = child.type_name == parent.type_name or child.family == parent.family == "int"
    return (alike or {child.type_name, parent.type_name} == {"text", "varchar"}) and not (
        child.collated or parent.collated
    )


def _freshness(scope: Scope, loaded_at: str | None) -> Metric:
    sql = scope.statement.condition(loaded_at) if loaded_at else scope.sql(next(iter(scope.table.columns.values())))
    context = scope.context
    if not context.is_present:
        sql = f"case when {sql} <= {scope.dialect.instant(context.as_of)} then {sql} end"

    def hours(newest: object) -> float | None:
        if newest is None:
            return None
        if not isinstance(newest, datetime):
            raise DqError(f"dbt needs a timestamp for freshness, and this is a {type(newest).__name__}. Cast it.")
        return (context.as_of - (newest if newest.tzinfo else newest.replace(tzinfo=UTC))).total_seconds() / 3600

    return Metric((Maximum(sql),), hours)
