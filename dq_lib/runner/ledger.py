"""Moves the ledgers of a dataset's checks on by one run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from dq_lib.analytics.ledger import states
from dq_lib.analytics.ledger.chain import MOVED
from dq_lib.analytics.ledger.states import CLOSED, OPEN, Tally, one_of
from dq_lib.analytics.ledger.waivers import Waiver, in_force, stage_waivers
from dq_lib.engines.duckdb import DuckDB
from dq_lib.engines.folder import read_parquet
from dq_lib.model.clock import iso
from dq_lib.model.errors import DqError
from dq_lib.model.result import Measurement, Result
from dq_lib.plan.job import Job
from dq_lib.runner.fates import fetch_flags
from dq_lib.runner.memory import Memory
from dq_lib.sql.dialects.duckdb import DUCKDB
from dq_lib.store.rows import naive
from dq_lib.store.schema import no_rows

_NO_ROWS = no_rows("dq_records")


@dataclass(frozen=True)
class _Step:
    """One check's move: from `before`, in place of `replaced` if this run repeats an `as_of`.

    A back-fill moves nothing. It reads `before` only to tell which failures its waivers were given for.
    """

    job: Job
    measurement: Measurement
    before: Result | None
    replaced: Result | None
    backfill: bool
    waivers: Mapping[str, Waiver]

    @property
    def id(self) -> str:
        return self.job.scope.check.id

    @property
    def idle(self) -> bool:
        """Whether there is no record to speak of."""
        return not self.measurement.numbers.failed and not (self.before and self.before.details["ledger"]["carried"])


def advance(
    jobs: Sequence[Job], failing: Sequence[Path], run_id: str, memory: Memory
) -> tuple[Path | None, dict[Job, Measurement]]:
    """The records to store in place of the files `failing`, and the jobs' measurements with their ledgers."""
    steps = [_step(job, memory) for job in jobs]
    busy = [step for step in steps if not step.idle]
    stored, counted, faults = None, dict[str, dict[str, Any]](), dict[str, str]()
    if busy or failing:
        with memory.local.workspace():
            stored, counted = _move(busy, failing, jobs[0], run_id, memory, faults)
    return stored, {step.job: _measured(step, counted.get(step.id, {}), faults.get(step.id)) for step in steps}


def _step(job: Job, memory: Memory) -> _Step:
    assert job.measurement
    check, fingerprint, day = job.scope.check, job.scope.fingerprint(), job.scope.context.as_of.date()
    position = memory.chain.position(check.id)
    backfill = bool(position.latest_day and day < position.latest_day)
    before, newest = (
        each if each and each.fingerprint == fingerprint and not backfill else None
        for each in (position.before, position.newest)
    )
    waivers = in_force(memory.waivers.get(check.id, ()) if job.measurement.numbers.failed else (), fingerprint, day)
    if backfill and waivers:
        then = memory.store.newest(check.id, day, MOVED)
        before = then if then and then.fingerprint == fingerprint else None
    return _Step(job, job.measurement, before, None if newest is before else newest, backfill, waivers)


def _move(
    steps: Sequence[_Step], failing: Sequence[Path], job: Job, run_id: str, memory: Memory, faults: dict[str, str]
) -> tuple[Path, dict[str, dict[str, Any]]]:
    local, as_of = memory.local, job.scope.context.as_of
    instant, forgotten = (DUCKDB.literal(naive(each)) for each in (as_of, as_of - states.FIXES_KEPT))

    def checks(chosen: Iterable[_Step]) -> str:
        return one_of("check_id", (step.id for step in chosen))

    identity = states.identity(checks(step for step in steps if len(step.job.scope.key) > 1))
    raw = read_parquet(failing) if failing else f"({_NO_ROWS})"
    was = local.stage(states.per_record(_rows(memory, [step.before for step in steps], identity)))
    fails = local.stage(f"""
        select check_id, ident, 'failing' as state, f.record_key, f.impact, f.shown, w.closed_at,
            case when w.state in {OPEN} then w.first_seen else {instant} end as first_seen
        from (select *, case when {checks(steps)} then {identity} end as ident from {raw}) f
        left join {was} w using (check_id, ident)""")
    moving = checks(step for step in steps if not step.backfill)
    absent = local.stage(f"from {was} anti join {fails} using (check_id, ident) where {moving}")
    fates = _fates(steps, local, absent, identity, faults)
    # What a fixed record showed is kept only by the run that closed it.
    others = local.stage(f"""
        select check_id, ident, coalesce(fate, a.state) as state, record_key, impact,
            case when a.state in {OPEN} then shown end as shown, first_seen,
            case when fate in {CLOSED} then {instant} else closed_at end as closed_at, 1 as copies
        from {absent} a left join ({fates}) using (check_id, ident)
        where a.state in {OPEN} or closed_at >= {forgotten}""")
    now = f"({states.per_record(fails)} union all by name from {others})"
    waivers = stage_waivers(local, [step.waivers for step in steps], identity)
    now_cut = checks(step for step in steps if step.measurement.records_cut)
    was_cut = checks(step for step in steps if step.before and step.before.records_cut)
    ledger, seen = f"({states.compared(now, was, waivers, f'({now_cut})', was_cut)})", "false"
    if any(step.replaced for step in steps):
        replaced = _rows(memory, [step.replaced for step in steps], identity)
        told = f"select distinct check_id, ident, 1 as seen from {replaced} where state in {OPEN}"
        ledger, seen = f"{ledger} left join ({told}) using (check_id, ident)", "seen is not null"
    counted = states.tallies(local, ledger, seen)
    kept = f"(from {fails} union all by name from {others})"
    sizes = "count(*), count(*) filter (state = 'failing'), count(*) filter (ident is null)"
    for check_id, carried, listed, keyless in local.fetch(f"select check_id, {sizes} from {kept} group by check_id"):
        counted[check_id].update(carried=carried, listed=listed, keyless=keyless)
    stored = f"""
        select {DUCKDB.string(run_id)} as run_id, check_id, state, record_key, impact, shown,
            case when {moving} then first_seen end as first_seen, closed_at
        from {kept}"""
    return local.export(stored)[0], counted


def _rows(memory: Memory, results: Iterable[Result | None], identity: str) -> str:
    """The stored records of some results, with their `ident`."""
    by_run = defaultdict(list)
    for result in results:
        if result and result.details["ledger"]["carried"]:
            by_run[result.run_id].append(result.id)
    selects = [
        f"from {read_parquet([memory.records(run_id)])} where {one_of('check_id', ids)}"
        for run_id, ids in by_run.items()
    ]
    return f"(select *, {identity} as ident from ({' union all '.join(selects) or _NO_ROWS}))"


def _fates(steps: Sequence[_Step], local: DuckDB, absent: str, identity: str, faults: dict[str, str]) -> str:
    """The `fate` of each open record that this run does not list. It is `unseen` unless the source says otherwise."""
    waiting = {check_id for (check_id,) in local.fetch(f"select distinct check_id from {absent} where state in {OPEN}")}
    selects = ["select '' as check_id, '' as ident, '' as fate where false"]
    for step in (step for step in steps if step.id in waiting):
        name = DUCKDB.string(step.id)
        wanted = f"(from {absent} where check_id = {name} and state in {OPEN})"
        files = []
        try:
            if not step.measurement.records_cut:
                files = fetch_flags(step.job, local, wanted)
        except DqError as error:
            faults[step.id] = f"Could not learn which records were fixed. {error}"
        if not files:
            selects.append(f"select check_id, ident, 'unseen' from {wanted}")
            continue
        found = (
            f"select {identity} as ident, flag, 1 as hit from (select *, {name} as check_id from {read_parquet(files)})"
        )
        # A record that fails here and was not listed has changed in the source since the scan.
        selects.append(f"""
            select check_id, ident, case
                when max(hit) is null then 'gone' when max(flag) = 0 then 'passing'
                when max(flag) is null then 'skipped' else 'unseen' end
            from {wanted} left join ({found}) using (ident) group by check_id, ident""")
    return " union all ".join(selects)


def _measured(step: _Step, counted: Mapping[str, Any], fault: str | None) -> Measurement:
    measurement, before = step.measurement, step.before
    # Should the source have changed between counting and listing, the larger of the two stands.
    unwaived = max(measurement.numbers.failed or 0, counted.get("listed", 0)) - int(counted.get("waived_rows", 0))
    measurement = replace(measurement, numbers=replace(measurement.numbers, unwaived=unwaived))
    if not unwaived:
        measurement = replace(measurement, segments=tuple(replace(each, unwaived=0) for each in measurement.segments))
    if step.backfill:
        return measurement
    counts = asdict(Tally()) | {"unseen": 0, "unseen_impact": 0, "carried": 0}
    counts |= {name: value for name, value in counted.items() if name in counts}
    counts["unknown"] += counted.get("keyless", 0)
    ledger = {
        # First, since `chain.MOVED` looks for it there.
        "before": before and {"run_id": before.run_id, "as_of": iso(before.as_of)},
        "started": before.details["ledger"]["started"] if before else iso(step.job.scope.context.as_of),
        **counts,
    }
    return replace(
        measurement, details={**measurement.details, "ledger": ledger, **({"faults": [fault]} if fault else {})}
    )
