"""Says which columns a check reads, and which its failure is about."""

from collections.abc import Iterable

from dq_lib.checks.kinds.schema import SchemaChanges
from dq_lib.features.lineage.columns import ColumnLineage
from dq_lib.features.lineage.graph import ANY, ROWS, Field
from dq_lib.model.check import Check
from dq_lib.model.result import Result
from dq_lib.model.serialize import load

# Their column only dates or matches the rows. What is wrong is which rows the table has.
_ABOUT_ROWS = ("freshness", "missing_days", "reconcile")


def judged_fields(check: Check, lineage: ColumnLineage) -> set[Field]:
    """Returns the fields whose values decide a check's verdict. The table of a `references` is left out."""
    place = lineage.graph.checks[check.id]
    if place.sql:
        from dq_lib.features.lineage.query import FILTERS

        query = lineage.read(place.sql, lineage.graph.nodes[place.node].source, place.reads)
        if check.kind in ("rule", "expression"):
            return query.sources("passed")
        # A query of bad rows returns them whole, and only its filters say what is bad.
        unknown = {Field(node, ANY) for node in place.reads.values()}
        return query.conditions(FILTERS) or set().union(*map(query.sources, query.columns)) or unknown
    return _fields(place.node, place.columns) or {Field(place.node, ROWS)}


def referenced_fields(check: Check, lineage: ColumnLineage) -> set[Field]:
    """Returns the fields in which a check looks its values up, if it does."""
    if not (table := lineage.graph.checks[check.id].references):
        return set()
    named = check.params.get("to") or check.params.get("column") or check.params["columns"]
    return _fields(table, [named] if isinstance(named, str) else named)


def failing_fields(check: Check, result: Result, lineage: ColumnLineage) -> set[Field]:
    """Returns the fields that a failing check has found fault with."""
    node = lineage.graph.checks[check.id].node
    if check.kind == "schema":  # a column that was only added harms nothing
        changes = load(SchemaChanges, result.details)
        return _fields(node, [*changes.missing, *(each.column for each in changes.retyped)])
    if result.empty or check.kind in _ABOUT_ROWS:
        return {Field(node, ROWS)}
    return judged_fields(check, lineage)


def _fields(node: str, columns: Iterable[str]) -> set[Field]:
    return {Field(node, str(column).strip('"`').lower()) for column in columns}
