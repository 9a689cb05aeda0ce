"""The check that two tables agree."""

from typing import Any

from dq_lib.checks.kind import Setting, kind
from dq_lib.checks.scope import Scope
from dq_lib.model.errors import DqError
from dq_lib.model.measure import Computed


@kind(
    "table",
    "inaccurate",
    "consistency",
    sees_order=True,
    table=Setting("name", "The table or view to compare with: the right side.", required=True),
    table_source=Setting("name", "Its source. Default: the dataset's."),
    table_where=Setting("sql", "The right side's filter. `where` filters only the left."),
    map=Setting("mapping", "The right side's name for each column that it calls differently."),
    ignore=Setting("names", "Columns to leave out."),
    totals=Setting("names", "Compare row counts and these columns' sums, not rows. `[]` compares counts alone."),
    tolerance=Setting("value", "How far numbers may be apart: an amount like 0.01, or a share like 0.5%."),
)
def reconcile(scope: Scope, **settings: Any) -> Computed:
    """With a `key`, fails each key whose rows differ between two tables. With `totals` or no key, fails each group
    of `by` whose row count or totals differ.
    """
    from dq_lib.checks.reconcile.measure import comparison  # its classes would slow every start

    if scope.check.grain:
        raise DqError(f"`reconcile` takes no `per_{scope.check.grain}`. Compare `totals` with `by` a date column.")
    # Any of the columns may be a field on the right side, so all are paired in the probe that opens it.
    return scope.statement.as_probe("right side", lambda: comparison(scope, **settings))
