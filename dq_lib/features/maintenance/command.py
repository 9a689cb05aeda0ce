"""Looks after the history: merges its files, and deletes old runs when asked to."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from dq_lib.features.ledger import EVALUATED, MOVED_LEDGER
from dq_lib.model.clock import AsOf, parse_as_of, parse_span
from dq_lib.model.display import plural
from dq_lib.model.errors import DqError
from dq_lib.model.run import Run
from dq_lib.store import Store
from dq_lib.store.history import MEASURED
from dq_lib.workspace import Workspace


@dataclass(frozen=True)
class CompactSummary:
    message: str
    files_fewer: int


@dataclass(frozen=True)
class PruneSummary:
    """`runs` are the ids of those deleted, with their numbers of `results` and `records`. `spared` ones are needed."""

    message: str
    before: date | None
    dry_run: bool
    runs: Sequence[str]
    spared: Sequence[str]
    results: int
    records: int


def compact(project: Workspace, *, drop_damaged: bool = False) -> Run:
    """Merges the history's small files, and clears what killed runs left. What the history says stays the same.

    It also rebuilds damaged commit markers and upgrades format 1. With `drop_damaged`, damaged files move to the folder
    `damaged`, and the history goes on without their rows.
    """
    backend = project.store.backend
    repairs = tuple(backend.repair(drop_damaged))
    project.store.check_format()
    fewer = backend.compact(thorough=True)
    message = f"Compacted {backend.place}: {plural(fewer, 'file')} fewer." if fewer else "There is nothing to compact."
    return Run(command="compact", warnings=repairs).with_summary(CompactSummary(message, fewer))


def prune(
    project: Workspace,
    *,
    before: AsOf = None,
    keep: str | None = None,
    run_id: str | None = None,
    dry_run: bool = False,
    as_of: AsOf = None,
) -> Run:
    """Deletes the runs dated `before` a day, or more than `keep` (such as 400d, 26w or 2y) before `as_of`, or one run.

    Waivers and alerts stay. So do the runs that hold a check's latest result or that its ledger goes on from, unless
    `run_id` names one.
    """
    store, now = project.store, parse_as_of(as_of)
    if sum(map(bool, (before, keep, run_id))) != 1:
        raise DqError("Say what to delete with either --before DATE, --keep SPAN (such as 400d) or --run ID.")
    if run_id:
        first, needed = None, set[str]()
        if not (rows := store.query_all(f"select * from dq_runs where {store.among([run_id])}")):
            raise DqError(f"There is no stored run '{run_id}'. Give its whole id, as `run_id` in its JSON or alerts.")
        dated = f"dated {rows[0]['as_of'].date()}"
    else:
        first = _first_day(before, keep, now.date())
        rows = store.query(f"select * from dq_runs where cast(as_of as date) < {store.literal(first)} order by run_id")
        needed, dated = _needed(store) if rows else set(), f"dated before {first}"
    deleted = [row for row in rows if row["run_id"] not in needed]
    results, records = (sum(row[name] or 0 for row in deleted) for name in ("result_count", "record_count"))
    runs, spared = [row["run_id"] for row in deleted], [row["run_id"] for row in rows if row["run_id"] in needed]
    in_use = store.records_needed(runs).intersection(runs)
    if not dry_run:
        store.remove(runs)
        if run_id:  # the cache holds the latest run's failing records, which pruning by date spares
            store.backend.cache.retain(())
    message = (
        f"{'Would delete' if dry_run else 'Deleted'} {plural(len(runs), 'run')} {dated}, "
        f"with {plural(results, 'result')} and {plural(records, 'record')}."
    )
    if in_use:
        message += f" The records of {plural(len(in_use), 'run')} stay stored, since later runs build on them."
    if spared:
        message += f" Sparing {plural(len(spared), 'older run')}, which some check still goes on from."
    summary = PruneSummary(message, first, dry_run, runs, spared, results, records)
    return Run(as_of=now, command="prune").with_summary(summary)


def misdated_warnings(store: Store) -> list[str]:
    return [
        f"The history holds a run that was dated in the future ({day}), and dq ignores it. "
        f"Delete it with `dq prune --run {run_id}`."
        for run_id, day in store.misdated.items()
    ]


def _first_day(before: AsOf, keep: str | None, today: date) -> date:
    if before:
        if (day := parse_as_of(before).date()) > today:
            raise DqError(f"--before {day} is in the future. Give {today} or an earlier day.")
        return day
    if not (span := parse_span(str(keep))) or not span.days:
        raise DqError(f"Cannot read --keep '{keep}'. Write days, weeks or years, such as 400d, 26w or 2y.")
    return today - timedelta(min(span.days, today.toordinal() - 1))


def _needed(store: Store) -> set[str]:
    """Returns the runs that hold a check's latest result, and the last two of each ledger."""
    needed = {row["run_id"] for where in ("1 = 1", MEASURED, EVALUATED) for row in store.last_rows("run_id", where)}
    for row in store.last_rows("run_id, ledger_before", MOVED_LEDGER):
        needed |= {row["run_id"], row["ledger_before"] or row["run_id"]}
    return needed
