"""Runs checks, dataset by dataset, and gives each a result."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial

from dq_lib.checks.context import Context
from dq_lib.checks.labels import labels_behind
from dq_lib.checks.scope import Scope
from dq_lib.checks.table import Table
from dq_lib.engines.base import Engine
from dq_lib.engines.sources import Sources
from dq_lib.model.check import Check, Dataset
from dq_lib.model.errors import DqError
from dq_lib.model.match import PRESENCE
from dq_lib.model.measure import Histogram, RowMeasure
from dq_lib.model.result import Emptiness, Measurement, Numbers, Result
from dq_lib.model.serialize import dump
from dq_lib.run.dbt import apply_dbt_verdict, fallback_check
from dq_lib.run.evaluate.verdict import Verdict, judge, unmeasured_result
from dq_lib.run.execute import execute, isolate_errors, statements
from dq_lib.run.plan.job import Job
from dq_lib.run.prepare import by_dataset, open_dataset, prepare_all
from dq_lib.run.presence import presence_result
from dq_lib.run.source_rows import SourceRows
from dq_lib.run.steps import Step, StepFaults
from dq_lib.run.streams import Stream, StreamDataset, stream_of
from dq_lib.run.tasks import Lock, Task, run_tasks, synchronized

Progress = Callable[[int, int, str], None]  # steps done, steps in all, and what is under way
# Stands in for `execute`: it measures a dataset's jobs, and returns the rows in its scope if it counted them.
Executor = Callable[[Sequence[Job]], int | None]


def run_checks(
    checks: Sequence[Check],
    context: Context,
    run_id: str,
    steps: Sequence[Step] = (),
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> tuple[Result, ...]:
    """Returns one result for each check, in their order."""
    results = {
        check: unmeasured_result(check, "error" if check.error else "disabled", check.error or _why_disabled(check))
        for check in checks
        if check.error or check.disabled
    }
    results |= {check: presence_result(check) for check in checks if check.kind == PRESENCE and not check.error}
    groups = by_dataset(checks)
    lock = threading.RLock()  # only the queries overlap: the store and the steps see one thread at a time
    context = replace(
        context,
        past=synchronized(context.past, lock),
        incidents=synchronized(context.incidents, lock),
        previous=synchronized(context.previous, lock),
        acceptances=synchronized(context.acceptances, lock),
    )
    tasks = [
        Task(
            group[0].name if dataset.sql and group[0].name else dataset.name,
            partial(_shared_engine, dataset, group, context),
            partial(_run_dataset, dataset, group, context, steps, lock, executor),
        )
        for dataset, group in groups.items()
    ]
    tasks += [
        Task(stream.name, lambda: None, partial(_run_stream, stream, group, context, steps, lock))
        for stream, group in _by_stream(checks).items()
    ]
    for found in run_tasks(tasks, progress):
        results.update(found)
    return tuple(replace(results[check], run_id=run_id, as_of=context.as_of) for check in checks)


def plan_checks(
    checks: Sequence[Check], context: Context, planned: Callable[[Sequence[Job]], None] | None = None
) -> tuple[list[str], list[str]]:
    """Returns the SQL that the checks would send, and the errors of those that cannot be planned.

    `planned` is called with the jobs of each dataset.
    """
    queries, errors = [], [check.error for check in checks if check.error]
    for dataset, group in by_dataset(checks).items():
        try:
            jobs, failed = prepare_all(group, open_dataset(dataset, context))
        except DqError as error:
            errors.append(error.at(group[0].origin))
        else:
            queries += [f"-- {group[0].origin.file or dataset.name}\n{sql};" for sql in statements(jobs)]
            errors += failed.values()
            if planned:
                planned(jobs)
    return queries, errors


def _why_disabled(check: Check) -> str:
    return f"Not checked. {check.params['reason']}" if check.kind == "unfinished" else "Disabled."


def _shared_engine(dataset: Dataset, checks: list[Check], context: Context) -> Engine | None:
    """Returns the dataset's engine, or None if a check may use another source, which may serve only one thread."""
    if any(context.kinds[check.kind].family == "table" for check in checks):
        return None
    try:
        return context.sources.engine(dataset.source, dataset.timezone)
    except DqError:
        return None


def _run_dataset(
    dataset: Dataset,
    checks: list[Check],
    context: Context,
    steps: Sequence[Step],
    lock: Lock,
    executor: Executor | None = None,
) -> dict[Check, Result]:
    results = _measure_dataset(dataset, checks, context, steps, lock, executor)
    for check in checks if dataset.verbatim else ():
        # A dbt test must not fail to run for a reason that dbt would not have.
        if (first := results[check]).status == "error" and (other := fallback_check(check)):
            second = _run_dataset(other.dataset, [other], context, steps, lock)[other]
            if second.status != "error":
                fault = StepFaults((f"It ran as dbt compiled it, after this error. {first.message}",))
                results[check] = second.with_details(fault)
    return results


def _measure_dataset(
    dataset: Dataset,
    checks: list[Check],
    context: Context,
    steps: Sequence[Step],
    lock: Lock,
    executor: Executor | None,
) -> dict[Check, Result]:
    try:
        engine = context.sources.engine(dataset.source, dataset.timezone)
        with engine.workspace(), engine.default_arithmetic() if dataset.verbatim else nullcontext():
            table = open_dataset(dataset, context, stage=dataset.sql is not None)
            jobs, errors = prepare_all(checks, table)
            rows = executor(jobs) if executor else execute(jobs, records=bool(steps))
            for job in jobs:
                with isolate_errors(job):
                    apply_dbt_verdict(job)
            measured = [job for job in jobs if not job.error]
            no_rows = bool(measured) and not dataset.verbatim and _is_empty(table, rows)
            for step in steps if measured else ():
                with lock:
                    step(measured)
    except DqError as error:
        return {check: unmeasured_result(check, "error", error.at(check.origin)) for check in checks}
    results = {check: unmeasured_result(check, "error", message) for check, message in errors.items()}
    prepared = (check for check in checks if check not in errors)
    with lock:
        return results | {check: _result(job, no_rows) for check, job in zip(prepared, jobs, strict=True)}


def _by_stream(checks: Sequence[Check]) -> dict[Stream, list[Check]]:
    groups = defaultdict(list)
    for check in checks:
        if not check.error and not check.disabled and (stream := stream_of(check)):
            groups[stream].append(check)
    return groups


def _run_stream(
    stream: Stream, checks: list[Check], context: Context, steps: Sequence[Step], lock: Lock
) -> dict[Check, Result]:
    """Reads a stream once. It measures its own checks, and the checks on its tables run as on any source."""
    results, on_tables = dict[Check, Result](), defaultdict(list)
    try:
        with stream.read(checks, context) as reading, Sources({stream.name: reading.tables}) as sources:
            for check in checks:
                if isinstance(check.dataset, StreamDataset) and check.dataset.is_table:
                    on_tables[check.dataset].append(check)
                else:
                    results[check] = reading.result(check)
            for dataset, group in on_tables.items():
                results |= _run_dataset(dataset, group, replace(context, sources=sources), steps, lock)
    except DqError as error:
        return {
            check: replace(unmeasured_result(check, "error", error.at(check.origin)), details=stream.labels(check))
            for check in checks
        }
    # The tables are gone by now, so failing rows cannot be fetched later.
    return {check: reading.qualify(replace(result, fetch_rows=None)) for check, result in results.items()}


def _is_empty(table: Table, rows: int | None) -> bool:
    if rows is not None:
        return rows == 0
    statement = table.statement.copy()
    where = f" where {statement.condition(table.dataset.where)}" if table.dataset.where else ""
    first_row = statement.engine.dialect.limit(f"select 1 as dq_one from {table.sql}{where}", 1)
    return not statement.engine.fetch(statement.query(first_row))


def _why_empty(check: Check, numbers: Numbers, no_rows: bool) -> str | None:
    """Returns why a result counts as empty, if it does."""
    if no_rows:
        return "The rule returned no rows" if check.dataset.sql else f"'{check.dataset.name}' has no rows in scope"
    if check.kind == "rule" and numbers.processed == 0 and numbers.skipped:
        return f"The rule judged none of its rows: `passed` is NULL in all {numbers.skipped:,}"
    return None


def _advice(scope: Scope) -> str:
    """Returns what to do about an empty dataset. A label that matches no row is the likelier cause."""
    found: list[str] = []
    if sql := scope.check.dataset.sql:
        with suppress(DqError):
            found += labels_behind(sql, scope.statement)
    return " ".join([*found, f"If {'having no rows' if found else 'that'} is healthy, set `allow_empty: true`."])


def _verdict(job: Job, measurement: Measurement, fingerprint: str) -> Verdict:
    if job.status:
        return Verdict(job.status, measurement.message, measurement.numbers)
    if isinstance(job.measure, Histogram):
        from dq_lib.run.evaluate.drift.verdict import judge_drift  # it imports numpy

        return judge_drift(job.scope, job.measure, measurement.cells, fingerprint)
    return judge(job.scope.check, measurement, job.scope.context, fingerprint, job.scope.timeline)


def _result(job: Job, no_rows: bool) -> Result:
    scope, measurement = job.scope, job.measurement
    check, fingerprint = scope.check, scope.fingerprint()
    if job.error or not measurement:
        return replace(unmeasured_result(check, "error", job.error or ""), fingerprint=fingerprint)
    try:
        verdict = _verdict(job, measurement, fingerprint)
    except DqError as error:
        return replace(unmeasured_result(check, "error", error.at(check.origin)), fingerprint=fingerprint)
    absence = _why_empty(check, verdict.numbers, no_rows)
    empty = bool(absence) and not check.dataset.allow_empty
    message = f"{absence}. {_advice(scope)}" if empty else verdict.message
    emptiness = Emptiness(allow_empty=bool(absence) and not empty, vanished=verdict.vanished)
    return replace(
        unmeasured_result(check, verdict.status, message),
        **verdict.numbers.numbers(),
        segments=verdict.segments,
        source=scope.context.sources.name(check.dataset.source),
        fingerprint=fingerprint,
        empty=empty,
        details={**dump(scope.notes()), **measurement.details, **verdict.details, **dump(emptiness)},
        records_kept=measurement.records_kept,
        records_cut=measurement.records_cut,
        fetch_rows=SourceRows(check, scope.context) if isinstance(job.measure, RowMeasure) else None,
    )
