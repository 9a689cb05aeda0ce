"""One batch's way through the gate: check, archive, set aside and load."""

import hashlib
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dq_lib.checks.context import Context
from dq_lib.model.check import Check, Dataset
from dq_lib.model.display import plural
from dq_lib.model.errors import DqError
from dq_lib.model.run import Run
from dq_lib.plan.job import Job
from dq_lib.runner.prepare import by_dataset
from dq_lib.runner.run import FollowUp, run_checks
from dq_lib.workflows.gate.archive import archive
from dq_lib.workflows.gate.batch import Batch, rule_of, take_batch
from dq_lib.workflows.gate.load import good_rows, rejected_rows, run_load, try_load
from dq_lib.workflows.gate.settings import Destination, Route, read_destination


def pass_through(
    run: Run, data: Any, checks: Sequence[Check], context: Context, route: Route, remember: FollowUp | None = None
) -> Run:
    checks = [replace(check, dataset=replace(check.dataset, frozen=True)) for check in checks]
    dataset = _dataset(checks)
    to = read_destination(route.to, dataset.name)
    aside = route.quarantine and read_destination(route.quarantine, f"{dataset.name}_rejected", (".parquet", ".csv"))
    if to == aside:
        raise DqError("The quarantine is the destination itself. Send failing rows elsewhere.")
    batches: list[Batch] = []
    rules: dict[str, str] = {}
    with tempfile.TemporaryDirectory(prefix="dq-gate-") as folder:

        def follow_up(jobs: Sequence[Job]) -> None:
            try:
                batches.append(take_batch(jobs, Path(folder)))
            except OSError as error:
                raise DqError(f"Cannot keep a copy of the batch: {error}. Give TMPDIR more disk.") from None
            rules.update({job.scope.check.id: rule_of(job) for job in jobs})
            if remember:
                remember(jobs)

        results = run_checks(checks, context, run.run_id, follow_up)
        results = tuple(replace(each, details={**each.details, "rule": rules.get(each.id)}) for each in results)
        batch = batches[0] if batches else None
        summary = {**run.summary, **_summary(batch, data, dataset, to, route)}
        run = replace(run, results=results, summary=summary)
        if not batch or _is_stopped(run, batch, bool(aside)):
            return run
        warnings = [column.doubt for column in batch.columns if column.doubt]
        try:
            _deliver(batch, dataset, to, aside or None, route, summary, warnings, run.ok)
        except DqError as error:
            run = replace(run, errors=(str(error),))
        return replace(run, summary=summary, warnings=tuple(dict.fromkeys(warnings)))


def _dataset(checks: Sequence[Check]) -> Dataset:
    datasets = list(by_dataset(checks))
    if not datasets and not any(check.error for check in checks):
        raise DqError("Every check is disabled, and the gate loads nothing unchecked. Enable one.")
    if len(datasets) > 1 or any(each.sql for each in datasets):
        raise DqError("The gate needs a checks file whose checks all read one dataset in the same way.")
    return datasets[0] if datasets else checks[0].dataset


def _summary(batch: Batch | None, data: Any, dataset: Dataset, to: Destination, route: Route) -> dict[str, Any]:
    given = str(data) if isinstance(data, str | Path) else None
    summary = {"read": 0, "loaded": 0, "rejected": 0, "dataset": dataset.name, "to": str(to), "outcome": "stopped"}
    if not batch:
        return summary | {"batch": given or dataset.name, "link": route.link or given}
    digest = batch.hashes[0] if len(batch.hashes) == 1 else hashlib.sha256("".join(batch.hashes).encode()).hexdigest()
    return summary | {
        "read": batch.read,
        "rejected": batch.failing,
        "batch": f"{batch.notes.get('file', dataset.name)} sha256:{digest[:16]}",
        "sha256": digest,
        "link": route.link or batch.notes.get("address") or given,
        **batch.facts,
    }


def _is_stopped(run: Run, batch: Batch, quarantine: bool) -> bool:
    """A quarantine can take rows, and so can excuse nothing that is wrong with the whole."""
    if run.ok or not quarantine or run.status == "error":
        return not run.ok
    return any(each.empty or (each.status == "fail" and each.id not in batch.row_checks) for each in run.results)


def _deliver(
    batch: Batch,
    dataset: Dataset,
    to: Destination,
    aside: Destination | None,
    route: Route,
    summary: dict[str, Any],
    warnings: list[str],
    ok: bool,
) -> None:
    """Writes, and notes in `summary` how far it got. The load comes last, so that any fault leaves it undone."""
    good = batch.read - batch.failing if aside else batch.read
    if batch.unconverted and not aside:
        lost = plural(batch.unconverted, "row")
        raise DqError(f"Nothing was loaded: {lost} would lose a cell that does not convert. Use --quarantine.")
    if "total" in batch.notes and not (aside and batch.total_fails):
        raise DqError(f"Nothing was loaded: {batch.notes['total']}")
    for each in filter(None, (to, aside)):
        if not each.table and any(
            Path(file.address).resolve() == each.location for file in batch.inputs if file.address
        ):
            raise DqError(f"Nothing was loaded: {each} is the data being checked. Write elsewhere.")
    load = good_rows(batch, to, route, dataset.timezone)
    if absent := try_load(load):
        warnings.append(f"The batch has no {', '.join(absent)}, so {to} fills in its defaults.")
    if route.archive and good:
        summary["archived"] = archive(batch, route.archive, dataset.name)
    if aside:
        run_load(rejected_rows(batch, aside, route.mode, dataset.timezone))
        summary["quarantine"] = str(aside)
    if good:
        added, doubts = run_load(load)
        warnings += doubts
        summary.update(loaded=added, already_loaded=good - added, rejected=batch.read - good, outcome="loaded")
    elif route.mode == "replace" and ok:
        raise DqError(f"There are no rows to load, and {to} is never replaced by nothing. It stays as it is.")
    elif ok:
        summary["outcome"] = "loaded"
