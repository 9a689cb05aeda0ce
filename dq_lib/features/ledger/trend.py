"""The burn-down of a check's open records and money."""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from dq_lib.features.ledger.history import MOVED_LEDGER
from dq_lib.model.result import Result
from dq_lib.store import Store
from dq_lib.store.rows import naive


@dataclass(frozen=True)
class Day:
    """What failed at the day's last run, and what that day's runs found new, passing, gone or out of scope."""

    day: date
    failing: int
    impact: float | None
    new: int
    fixed: int
    gone: int = 0
    out_of_scope: int = 0


def burn_down(store: Store, result: Result, days: int = 90) -> list[Day]:
    """Returns the days up to `result`, since its ledger started. Back-fills and runs that judged nothing leave gaps."""
    first = store.literal(naive(result.as_of) - timedelta(days=days))
    last = f"cast(as_of as date) <= {store.literal(result.day)}"
    runs = [row["run_id"] for row in store.query(f"select run_id from dq_runs where as_of >= {first} and {last}")]
    sql = (
        "select run_id, as_of, as_of_date, failed, impact, ledger_before, ledger_new, ledger_fixed, ledger_gone, "
        f"ledger_out_of_scope from dq_results where check_id = {store.literal(result.id)} "
        f"and as_of >= {first} and {last} and {MOVED_LEDGER}"
    )
    rows = {row["run_id"]: row for row in store.query(sql, runs)}
    # Format 1 did not count the records that were gone apart from those that were fixed.
    uncounted = [run for run, row in rows.items() if row["ledger_fixed"] and row["ledger_gone"] is None]
    gone_in = _count_gone(store, result.id, uncounted) if uncounted else {}
    found: dict[date, Day] = {}
    # Going back from run to run leaves out those that a rerun replaced.
    row = rows.get(result.run_id)
    while row:
        day, gone = row["as_of_date"], int(row["ledger_gone"] or gone_in.get((row["run_id"], row["as_of"]), 0))
        later = found.get(day) or Day(day, int(row["failed"]), row["impact"], 0, 0)
        found[day] = replace(
            later,
            new=later.new + (int(row["ledger_new"]) if row["ledger_before"] else 0),
            fixed=later.fixed + int(row["ledger_fixed"]) - gone,
            gone=later.gone + gone,
            out_of_scope=later.out_of_scope + int(row["ledger_out_of_scope"] or 0),
        )
        row = rows.get(row["ledger_before"])
    return list(reversed(found.values()))


def _count_gone(store: Store, check_id: str, runs: list[str]) -> dict[tuple[str, datetime], int]:
    """Counts the records that these runs hold as gone, by run and by when they went."""
    ids = store.one_of("check_id", [check_id, *store.former_ids(check_id)])
    sql = (
        "select run_id, closed_at, count(*) as records from dq_records "
        f"where {ids} and state = 'gone' and {store.among(runs)} group by run_id, closed_at"
    )
    return {(row["run_id"], row["closed_at"]): int(row["records"]) for row in store.query(sql, runs)}
