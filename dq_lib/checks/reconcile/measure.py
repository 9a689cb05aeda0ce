"""The measure of a `reconcile` check, and its message."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from dq_lib.checks.dataset import open_table
from dq_lib.checks.reconcile.cells import Tolerance, parse_tolerance
from dq_lib.checks.reconcile.details import ChangedTotal, DiffExamples, DiffSummary, ReconcileDetails
from dq_lib.checks.reconcile.rows import EXAMPLES, RowComparison
from dq_lib.checks.reconcile.sides import (
    Pair,
    Side,
    in_one_engine,
    original_name,
    pair_columns,
    right_column,
    side_column,
)
from dq_lib.checks.reconcile.totals import compare_totals
from dq_lib.checks.scope import Scope
from dq_lib.model.check import Dataset
from dq_lib.model.errors import DqError
from dq_lib.model.measure import Computed
from dq_lib.model.result import Measurement, Segment, counts
from dq_lib.model.serialize import dump

_WORDS = {
    "left_only": "only on the left",
    "right_only": "only on the right",
    "changed": "changed",
    "repeated": "with a repeated key",
    "missing_keys": "with no key",
}


def comparison(
    scope: Scope,
    table: str,
    table_source: str | None = None,
    table_where: str | None = None,
    map: Mapping[str, str] | None = None,
    ignore: Sequence[str] = (),
    totals: Sequence[str] | None = None,
    tolerance: Any = None,
) -> Computed:
    """Opens the right side and pairs its columns with the left's. Returns the measure that compares them."""
    left, right = Side(scope.table, scope.rows(), scope.statement), _right(scope, table, table_source, table_where)
    renamed = {side_column(scope.table, str(name)).name: str(other) for name, other in (map or {}).items()}
    allowed = parse_tolerance(tolerance)

    def paired(names: Sequence[str]) -> list[Pair]:
        columns = (side_column(scope.table, name) for name in names)
        return [(column, right_column(column.name, scope.table, right.table, renamed)) for column in columns]

    if totals is not None or not scope.key:
        by, summed = paired(scope.check.by), paired(totals or ())
        return Computed(lambda: _by_totals(left, right, by, summed, allowed))
    if scope.by:
        raise DqError("`by` groups totals, not rows. Add `totals`, or remove `by`.")
    keys = paired(scope.check.key)
    pairs, *unmatched = pair_columns(scope.table, right.table, renamed, ignore)
    values = [pair for pair in pairs if pair not in keys]
    examples = EXAMPLES if scope.check.keep_keys else 0
    return Computed(lambda: _by_key(left, right, keys, values, unmatched, allowed, examples))


def _right(scope: Scope, name: str, source: str | None, where: str | None) -> Side:
    dataset = Dataset(name, source or scope.check.dataset.source, timezone=scope.check.dataset.timezone)
    statement = scope.statement.on_source(dataset.source)
    table = open_table(dataset, statement)
    rows = f"{table.sql} where {statement.condition(where)}" if where else table.sql
    return Side(table, rows, statement)


def _by_key(
    left: Side,
    right: Side,
    keys: list[Pair],
    values: list[Pair],
    unmatched: list[list[str]],
    tolerance: Tolerance,
    examples: int,
) -> Measurement:
    pairs = [*keys, *values]
    names = {column.name: original_name(column.name, left.table) for column, _ in values}
    with in_one_engine(left, right, pairs) as (statement, first, second):
        tally, changes, shown = RowComparison(statement, first, second, pairs, len(keys), tolerance).run(examples)
    by_column = {names[name]: count for name, count in changes.items()}
    shown = replace(shown, changed=shown.changed and {names[name]: cells for name, cells in shown.changed.items()})
    # A column that one side lacks was compared with nothing, so no row can be said to agree.
    failed = sum(tally.values()) - (0 if any(unmatched) else tally["same"])
    sentences = [_describe(tally, by_column)]
    for side, missing in zip(("left", "right"), unmatched, strict=True):
        sentences += [f"Only the {side} has {', '.join(missing)}: map or ignore these columns."] if missing else []
    diff = DiffSummary(
        **tally, by_column=by_column, examples=shown, left_only_columns=unmatched[0], right_only_columns=unmatched[1]
    )
    message = " ".join(filter(None, sentences))
    return Measurement(counts(sum(tally.values()), failed), message=message, details=dump(ReconcileDetails(diff)))


def _by_totals(left: Side, right: Side, by: list[Pair], totals: list[Pair], tolerance: Tolerance) -> Measurement:
    groups = compare_totals(left, right, by, totals, tolerance)
    states = Counter(state for state, _ in groups.values())
    tally: dict[str, Any] = {state: states[state] for state in ("left_only", "right_only", "changed", "same")}
    by_column = Counter(name for state, apart in groups.values() if state == "changed" for name in apart)
    segments, examples = [], []
    for group, (state, apart) in sorted(groups.items(), key=lambda item: str(item[0])):
        label = {column.name: value for (column, _), value in zip(by, group, strict=True)}
        segments.append(Segment(by=label, **counts(1, int(state != "same")).numbers()))
        examples += [ChangedTotal(label, name, a, b) for name, (a, b) in apart.items()]
    diff = DiffSummary(**tally, by_column=by_column, examples=DiffExamples(totals=examples[:50]))
    first = "; ".join(f"{each.figure} is {each.left} against {each.right}" for each in examples[:3])
    return Measurement(
        counts(len(groups), len(groups) - tally["same"]),
        segments=tuple(segments) if by else (),
        message=_describe(tally, by_column) if by else first and f"{first}.",
        details=dump(ReconcileDetails(diff)),
    )


def _describe(tally: Mapping[str, int], by_column: Mapping[str, int]) -> str:
    parts = [f"{tally[name]:,} {words}" for name, words in _WORDS.items() if tally.get(name)]
    columns = ", ".join(f"{name} {count:,}" for name, count in Counter(by_column).most_common(5))
    return f"{', '.join(parts)}{f' (changes: {columns})' if columns else ''}." if parts else ""
