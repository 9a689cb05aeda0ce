"""Takes one batch through the gate: runs its checks, loads it if they allow, and runs the commands under `then`."""

import hashlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dq_lib.checks.context import Context
from dq_lib.features.gate.batch import Batch, rule_of, take_batch
from dq_lib.features.gate.load import load_batch
from dq_lib.features.gate.settings import Destination, GateSettings, read_destination
from dq_lib.features.gate.summary import GateSummary
from dq_lib.model.batch_details import FailingCells
from dq_lib.model.check import Check, Dataset
from dq_lib.model.display import plural
from dq_lib.model.errors import DqError
from dq_lib.model.run import Run
from dq_lib.model.scratch import ScratchFolder
from dq_lib.model.secrets import redact
from dq_lib.model.serialize import load
from dq_lib.run.plan.job import Job
from dq_lib.run.prepare import by_dataset
from dq_lib.run.runner import run_checks
from dq_lib.run.steps import Step


def check_and_load(
    run: Run,
    data: Any,
    checks: Sequence[Check],
    context: Context,
    settings: GateSettings,
    steps: Sequence[Step] = (),
) -> Run:
    """Returns `run` with its results and summary. A load that stops is an error of the run."""
    checks = [replace(check, dataset=replace(check.dataset, frozen=True)) for check in checks]
    dataset = _dataset(checks)
    to, quarantine = read_destination(settings.to, dataset.name), None
    if settings.quarantine:
        quarantine = read_destination(settings.quarantine, f"{dataset.name}_rejected", (".parquet", ".csv"))
    if to == quarantine:
        raise DqError("The quarantine is the destination itself. Send failing rows elsewhere.")
    batches: list[Batch] = []
    rules: dict[str, str] = {}
    with ScratchFolder() as folder:

        def keep_batch(jobs: Sequence[Job]) -> None:
            try:
                batches.append(take_batch(jobs, folder))
            except OSError as error:
                raise DqError(f"Cannot keep a copy of the batch: {error}. Give TMPDIR more disk.") from None
            rules.update({job.scope.check.id: rule_of(job) for job in jobs})

        results = run_checks(checks, context, run.run_id, [keep_batch, *steps])
        results = tuple(each.with_details(FailingCells(rule=rules.get(each.id))) for each in results)
        batch = batches[0] if batches else None
        run, summary = replace(run, results=results), _summary(batch, data, dataset, to, settings)
        if batch and not _is_blocked(run, batch, bool(quarantine)):
            type_errors = filter(None, (each.column.type_error for each in batch.fields))
            run = replace(run, warnings=tuple(dict.fromkeys(type_errors)))
            try:
                run, summary = _load(run, summary, batch, settings, to, quarantine)
            except DqError as error:
                others = tuple(each for each in run.warnings if each not in str(error))
                run = replace(run, errors=(str(error),), warnings=others)
    return replace(run.with_summary(summary), outcome=summary.describe())


def _dataset(checks: Sequence[Check]) -> Dataset:
    datasets = list(by_dataset(checks))
    if not datasets and not any(check.error for check in checks):
        raise DqError("Every check is disabled, and the gate loads nothing unchecked. Enable one.")
    if len(datasets) > 1 or any(each.sql for each in datasets):
        raise DqError("The gate needs a checks file whose checks all read one dataset in the same way.")
    return datasets[0] if datasets else checks[0].dataset


def _summary(batch: Batch | None, data: Any, dataset: Dataset, to: Destination, settings: GateSettings) -> GateSummary:
    """Returns the summary of a run that has loaded nothing."""
    given = redact(str(data)) if isinstance(data, str | Path) else None
    if not batch:
        return GateSummary(dataset=dataset.name, to=str(to), batch=given or dataset.name, link=settings.link or given)
    digest = batch.hashes[0] if len(batch.hashes) == 1 else hashlib.sha256("".join(batch.hashes).encode()).hexdigest()
    return GateSummary(
        read=batch.read,
        rejected=batch.failing,
        dataset=dataset.name,
        to=str(to),
        batch=f"{batch.notes.file or dataset.name} sha256:{digest[:16]}",
        sha256=digest,
        link=settings.link or batch.notes.address or given,
        columns=batch.statistics,
        head=batch.head,
        tail=batch.tail,
    )


def _is_blocked(run: Run, batch: Batch, has_quarantine: bool) -> bool:
    """Returns whether the results stop the load. A quarantine excuses failing rows, but not a failing batch."""
    if run.ok or not has_quarantine or run.status == "error":
        return not run.ok
    return any(each.empty or (each.status == "fail" and each.id not in batch.row_checks) for each in run.results)


def _load(
    run: Run,
    summary: GateSummary,
    batch: Batch,
    settings: GateSettings,
    to: Destination,
    quarantine: Destination | None,
) -> tuple[Run, GateSummary]:
    accepted = batch.read - batch.failing if quarantine else batch.read
    if batch.unconverted and not quarantine:
        lost = plural(batch.unconverted, "row")
        raise DqError(f"Nothing was loaded: {lost} would lose a cell that does not convert. Use --quarantine.")
    if batch.notes.total and not (quarantine and batch.total_fails):
        raise DqError(f"Nothing was loaded: {batch.notes.total}")
    if not accepted and settings.mode == "replace" and run.ok:
        raise DqError(f"There are no rows to load, and {to} is never replaced by nothing. It stays as it is.")
    inputs = {Path(file.address).resolve() for file in batch.inputs if file.address}
    for each in filter(None, (to, quarantine)):
        if not each.table and each.location in inputs:
            raise DqError(f"Nothing was loaded: {each} is the data being checked. Write elsewhere.")

    result = load_batch(batch, settings, to, quarantine)
    summary = replace(summary, quarantine=str(quarantine) if quarantine else None, archived=tuple(result.archived))
    if accepted or run.ok:
        summary = replace(summary, outcome="loaded", rejected=batch.read - accepted)
        summary = replace(summary, loaded=result.loaded, already_loaded=result.already_loaded)
    if result.defaulted:
        run = run.with_warnings(f"The batch has no {', '.join(result.defaulted)}, so {to} fills in its defaults.")
    return run, summary


def run_next_steps(settings: GateSettings, run: Run) -> Run:
    """Runs the `then` commands of a run that passed, in order and with no shell. Their output goes to standard error.

    The first that fails stops the others, and becomes the error of the run that is returned.
    """
    if not run.ok:
        return run
    summary = load(GateSummary, run.summary)
    variables = {"DQ_RUN_ID": run.run_id, "DQ_LOADED": str(summary.loaded), "DQ_BATCH": summary.batch}
    variables |= {"DQ_TARGET": settings.target} if settings.target else {}
    for number, step in enumerate(settings.then, 1):
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                done = subprocess.run(
                    step,
                    cwd=settings.folder,
                    env=os.environ | variables,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    timeout=settings.timeout or None,
                )
                problem = f"ended with status {done.returncode}" if done.returncode else None
            except subprocess.TimeoutExpired:
                problem = f"took over {settings.timeout:,} seconds"
            except (OSError, ValueError) as error:
                problem = f"could not start ({error})"
            log.seek(0)
            sys.stderr.writelines(map(redact, log))
        if problem:
            fix = "run that step by hand" if settings.new_batch else "run the gate again: no row is added twice"
            error_text = f"The rows are loaded, but step {number} ({step[0]}) {problem}. Correct it, and {fix}."
            return replace(run, errors=(error_text,))
    return run
