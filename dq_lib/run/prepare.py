"""Turns the checks of one dataset into jobs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from dq_lib.checks.context import Context
from dq_lib.checks.dataset import open_table
from dq_lib.checks.kinds.dbt import dbt
from dq_lib.checks.probe import ANSWERS, Probe
from dq_lib.checks.scope import Scope
from dq_lib.checks.statement import Statement
from dq_lib.checks.table import Table
from dq_lib.model.check import Check, Dataset
from dq_lib.model.errors import DqError
from dq_lib.model.match import PRESENCE
from dq_lib.run.dbt import fit_to_query
from dq_lib.run.plan.job import Job
from dq_lib.run.plan.rows import as_stored, failing_rows
from dq_lib.run.streams import stream_of

if TYPE_CHECKING:
    import pandas as pd


def by_dataset(checks: Iterable[Check]) -> dict[Dataset, list[Check]]:
    """Groups the checks that can run on a source."""
    groups = defaultdict(list)
    for check in checks:
        if not check.error and not check.disabled and not stream_of(check) and check.kind != PRESENCE:
            groups[check.dataset].append(check)
    return groups


def open_dataset(dataset: Dataset, context: Context, stage: bool = False) -> Table:
    engine = context.sources.engine(dataset.source, dataset.timezone)
    return open_table(dataset, Statement(context, engine, dataset.timezone), stage)


def prepare(check: Check, table: Table) -> Job:
    """Builds the check's measure, and sends the probes that its kind asks for on the way."""
    answers: dict[Hashable, object] = {}
    while isinstance(built := _build(check, table, answers), Probe):
        try:
            answers[built.key] = built.send()
        except DqError as error:
            answers[built.key] = error
    return built


def _build(check: Check, table: Table, answers: dict[Hashable, object]) -> Job | Probe:
    """Returns the check's job, or else the first of its probes that has no answer yet."""
    token = ANSWERS.set(answers)
    try:
        scope = Scope(check, table)
        return Job(scope, dbt(scope) if check.dbt else scope.kind.measure(scope, **check.params))
    except Probe as probe:
        return probe
    finally:
        ANSWERS.reset(token)


def prepare_all(checks: Iterable[Check], table: Table) -> tuple[list[Job], dict[Check, str]]:
    """Returns the jobs, and the error of each check that has none."""
    jobs, errors, staged = [], {}, dict[str, str]()
    for check in checks:
        try:
            jobs.append(replace(prepare(fit_to_query(check, table), table), staged=staged))
        except DqError as error:
            errors[check] = error.at(check.origin)
    return jobs, errors


def read_failing_rows(check: Check, context: Context, limit: int | None) -> pd.DataFrame:
    job = prepare(check, open_dataset(check.dataset, context))
    columns = job.scope.table.columns.values()
    sql = failing_rows([job], {job.scope.sql(column): as_stored(job, column) for column in columns})
    return job.scope.engine.frame(sql if limit is None else job.scope.dialect.limit(sql, int(limit)))
