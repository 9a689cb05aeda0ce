"""Queries that return rows with each check's flag."""

from collections.abc import Container, Mapping, Sequence

from dq_lib.model.measure import Lookup
from dq_lib.model.table import Column
from dq_lib.run.plan.job import Job


def as_stored(job: Job, column: Column) -> str:
    """Returns SQL for a cell as the source has it, so that one which did not convert can still be shown."""
    return column.raw or job.scope.sql(column)


def shown_columns(job: Job) -> tuple[Column, ...]:
    return job.scope.show or (() if job.scope.key else tuple(job.scope.table.columns.values()))


def record_cells(job: Job) -> list[str]:
    """Returns the SQL of each cell that a job's failing records are made from."""
    scope = job.scope
    cells = [as_stored(job, column) for column in (*scope.key, *shown_columns(job))]
    return [*cells, scope.sql(scope.impact)] if scope.impact else cells


def lookup_sql(lookup: Lookup) -> str:
    keys = ", ".join(f"dq_k{index}" for index in range(len(lookup.keys)))
    return f"select {keys}, 1 as dq_hit from ({lookup.sql}) dq_keys"


def select_rows(
    jobs: Sequence[Job], outputs: Mapping[str, str], source: str | None = None, unflagged: Container[Job] = ()
) -> str:
    """Returns a SELECT of `outputs` (alias to SQL, which may use any job's `flag`) for jobs that share a filter.

    `source` stands in for their table, and is filtered already. The `unflagged` jobs' lookups are not joined.
    """
    first = jobs[0]
    lookups = {lookup.alias: lookup for job in jobs if job not in unflagged for lookup in job.lookups}
    dialect, joins = first.scope.dialect, []
    for alias, lookup in lookups.items():
        pairs = [(key, f"{alias}.dq_k{index}") for index, key in enumerate(lookup.keys)]
        on = " and ".join(dialect.same(*pair) if lookup.null_safe else " = ".join(pair) for pair in pairs)
        joins.append(f"\nleft join {first.staged.get(alias) or f'({lookup_sql(lookup)})'} {alias} on {on}")
    columns = ",\n  ".join(f"{sql} as {alias}" for alias, sql in outputs.items())
    where = f"\nwhere {first.filter}" if first.filter and not source else ""
    return f"select\n  {columns}\nfrom {source or first.scope.table.sql}{''.join(joins)}{where}"


def with_views(jobs: Sequence[Job], body: str) -> str:
    """Returns the query `body` after the views that the jobs need."""
    return jobs[0].scope.statement.query(body, (job.scope.statement for job in jobs[1:]))


def failing_rows(jobs: Sequence[Job], outputs: Mapping[str, str], flags: bool = False) -> str:
    """Returns a query for `outputs` of the rows that fail any job. With `flags`, dq_f0, dq_f1 and so on say which."""
    flagged = {f"dq_f{index}": job.flag for index, job in enumerate(jobs)}
    inner = select_rows(jobs, {**outputs, **flagged})
    columns = ", ".join([*outputs, *(flagged if flags else ())])
    failed = " or ".join(f"{flag} = 1" for flag in flagged)
    return with_views(jobs, f"select {columns} from ({inner}) dq_rows where {failed}")
