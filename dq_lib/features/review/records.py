"""Compares the records that fail a check in development with those that fail it in production."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dq_lib.checks.context import Context
from dq_lib.engines.duckdb import DuckDB
from dq_lib.engines.folder import read_parquet
from dq_lib.features.review.compare import Comparison
from dq_lib.model.check import Check
from dq_lib.model.errors import DqError
from dq_lib.model.measure import RowMeasure
from dq_lib.run.dbt import fit_to_query
from dq_lib.run.plan.job import Job
from dq_lib.run.plan.rows import as_stored, failing_rows
from dq_lib.run.prepare import open_dataset, prepare
from dq_lib.run.records import key_text


def count_new_records(new: Check, old: Check, sides: Comparison) -> int:
    """Returns how many rows fail `new` in development and do not fail `old` in production.

    A row is known by its key. If it has none, it is known by all the columns that both sides have.
    """
    with _job(old, sides.production) as job:
        before = set(_columns(job))
    with DuckDB() as local:
        with _job(new, sides.development) as job:
            key = [column.name.casefold() for column in job.scope.key]
            key = key if before.issuperset(key) else []
            comparable = before - {*key, *map(str.casefold, sides.ignore)}
            others = [name for name in _columns(job) if name in comparable]
            if not (key or others):
                raise DqError("They share no column.")
            after = _export(job, key, others, local.scratch / "development.parquet")
        with _job(old, sides.production) as job:
            earlier = _export(job, key, others, local.scratch / "production.parquet")
        return int(local.fetch(f"select count(*) from (from {after} except all from {earlier})")[0][0])


@contextmanager
def _job(check: Check, context: Context) -> Iterator[Job]:
    dataset = check.dataset
    engine = context.sources.engine(dataset.source, dataset.timezone)
    with engine.workspace(), ExitStack() as stack:
        if dataset.verbatim:
            stack.enter_context(engine.default_arithmetic())
        table = open_dataset(dataset, context)
        job = prepare(fit_to_query(check, table), table)
        if not isinstance(job.measure, RowMeasure):
            raise DqError("This kind of check does not list them.")
        yield job


def _columns(job: Job) -> dict[str, str]:
    """Returns the SQL of each column, by its name in lower case."""
    return {column.name.casefold(): as_stored(job, column) for column in job.scope.table.columns.values()}


def _export(job: Job, key: Sequence[str], others: Sequence[str], to: Path) -> str:
    """Writes what identifies each failing row to a file as text, and returns the SQL that reads it."""
    columns = _columns(job)
    keyless = " or ".join(f"{columns[name]} is null" for name in key) or "1 = 1"
    parts = [*(columns[name] for name in key), *(f"case when {keyless} then {columns[name]} end" for name in others)]
    cells = {f"dq_cell{at}": sql for at, sql in enumerate(parts)}
    local, rows = job.scope.engine.localize(failing_rows([job], cells))
    texts = (f"{key_text([part])} as {part[0]}" for part in zip(cells, local.describe(f"from {rows}"), strict=False))
    shutil.move(local.export(f"select {', '.join(texts)} from {rows}")[0], to)
    return read_parquet([to])
