"""Waivers: failing records that someone has accepted, at their present size, until a date."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import NamedTuple

from dq_lib.engines.duckdb import DuckDB
from dq_lib.engines.files.parquet import read_parquet
from dq_lib.features.ledger.history import MOVED_LEDGER, KeySpace, load_records
from dq_lib.model import display
from dq_lib.model.result import Result
from dq_lib.model.run import Run
from dq_lib.model.serialize import optional
from dq_lib.store import Event, Store
from dq_lib.store.records import StoredRecords
from dq_lib.store.rows import Row, naive, read_result, to_parquet

_NAMED = 3  # outgrown records that a message names


class WaivedRecord(NamedTuple):
    """A record's key, and its size when it was waived. `impact` is None if the check had no money."""

    record_key: str
    failing_rows: int | None = None
    impact: float | None = None


@dataclass(frozen=True)
class Waiver:
    """Covers failures that had begun by `granted`, the `as_of` of the run waived, through the day `expires`.

    With no `expires` it ends the earlier waivers of its records: someone revoked them, or a run found that the records
    had `outgrown` them.
    """

    check_id: str
    run_id: str
    keys: KeySpace
    records: Sequence[WaivedRecord]
    reason: str
    author: str
    granted: datetime
    expires: date | None = None
    outgrown: bool = False

    def rows(self) -> list[Row]:
        """Returns its rows for dq_waivers."""
        terms = {
            name: getattr(self, name) for name in ("check_id", "run_id", "reason", "author", "expires", "outgrown")
        }
        terms |= {"source": self.keys.source, "key_columns": json.dumps(self.keys.key), "granted": naive(self.granted)}
        return [terms | record._asdict() for record in self.records]


@dataclass(frozen=True)
class WaiveSummary:
    """The summary of `dq waive`, which also counts the `keys` as `waived` or `revoked`."""

    check: str
    message: str
    keys: Sequence[str]
    reason: str
    author: str
    expires: date | None
    impact: float | None = None
    waived: int | None = optional()
    revoked: int | None = optional()

    def as_run(self, result: Result, revoke: bool) -> Run:
        summary = replace(self, revoked=len(self.keys)) if revoke else replace(self, waived=len(self.keys))
        return Run(result.run_id, result.as_of, command="waive").with_summary(summary)


class StoredWaivers:
    """All waivers in the history, copied to a local DuckDB."""

    def __init__(self, store: Store, local: DuckDB) -> None:
        self._store, self._local = store, local
        files, older = [], store.events("waiver")
        self._fingerprints = {(each.check_id, each.run_id): each.payload["fingerprint"] for each in older}
        if older:
            files.append(to_parquet(local, "dq_waivers", _format_1_rows(older)))
        if store.query("select count(*) as dq_count from dq_waivers")[0]["dq_count"]:
            files.append(local.scratch / f"{local.temporary_name()}.parquet")
            store.export("select * from dq_waivers", [], files[-1])
        self._rows = f"({' union all by name '.join(f'from {read_parquet([file])}' for file in files)})"
        last_days = f"select check_id, max(expires) from {self._rows} where expires is not null group by check_id"
        self._last_day: dict[str, date] = dict(local.fetch(last_days)) if files else {}

    def may_apply(self, day: date, check_id: str) -> bool:
        """Returns whether any waiver of the check may be in force on that day."""
        return self._last_day.get(check_id, date.min) >= day

    def on(self, day: date, check_id: str, keys: KeySpace, money: bool, identity: str) -> str | None:
        """Returns a query of each record's latest waiver for `states.compared`, or None if none can be in force.

        `money` says whether the check has an `impact`, and `identity` is the SQL of its records' `ident`.
        """
        if not self.may_apply(day, check_id):
            return None
        literal = self._local.dialect.literal
        table = self._local.stage(f"""
            select *, {identity} as ident, coalesce(expires >= {literal(day)}, false) as live from {self._rows}
            where check_id = {literal(check_id)} and granted::date <= {literal(day)}""")
        # Waivers of format 1 hold no sizes or key columns, and a check may gain its `impact` after a waiver.
        for (run_id,) in self._local.fetch(f"select distinct run_id from {table} where live and key_columns is null"):
            unchanged = f"fingerprint = {self._store.literal(self._fingerprints[check_id, run_id])}"
            self._fill_in(table, check_id, run_id, unchanged, identity)
        unpriced = f"select distinct run_id from {table} where live and impact is null"
        for (run_id,) in self._local.fetch(unpriced) if money else ():
            self._fill_in(table, check_id, run_id, "impact_column is not null", identity)
        same = f"source is not distinct from {literal(keys.source)} and key_columns = {literal(json.dumps(keys.key))}"
        return f"""(
            select check_id, ident, granted, live, failing_rows as most_rows, 2 * impact as most_impact,
                json_object('reason', reason, 'author', author, 'expires', expires) as waiver,
                case when outgrown then 'on ' || granted::date || ': ' || reason end as ended
            from {table} where ({same}) or (key_columns is null and not live)
            qualify row_number() over (partition by ident order by event_id desc) = 1)"""

    def _fill_in(self, table: str, check_id: str, run_id: str, where: str, identity: str) -> None:
        """Fills the gaps in the waivers given on a run, from the first result since then that meets `where`."""
        store, literal = self._store, self._local.dialect.literal
        # A run that is misdated in the future cannot be read, so the result before it stands in.
        side, order = ("<", "desc") if run_id in store.misdated else (">=", "asc")
        near = f"check_id = {store.literal(check_id)} and run_id {side} {store.literal(run_id)}"
        sql = f"select * from dq_results where {near} and {MOVED_LEDGER} and {where} order by run_id {order}"
        for first in map(read_result, store.query(store.backend.dialect.limit(sql, 1))):
            keys, records = KeySpace.of(first.source, first.key), StoredRecords(store, [first])
            rows = f"from {load_records(self._local, records)} r where {identity} = w.ident"
            impact = f"coalesce((select sum(abs(r.impact)) {rows}), 0)" if first.impact_column else "null"
            self._local.fetch(f"""
                update {table} w set
                    source = if(key_columns is null, {literal(keys.source)}, source),
                    key_columns = coalesce(key_columns, {literal(json.dumps(keys.key))}),
                    failing_rows = coalesce(failing_rows, (select greatest(count(*), 1) {rows})),
                    impact = coalesce(impact, {impact})
                where live and run_id = {literal(run_id)}""")


def _format_1_rows(events: Sequence[Event]) -> Iterator[Row]:
    """Yields the waivers that format 1 kept as events, as rows of dq_waivers that sort before all others."""
    for place, event in enumerate(events):
        terms = {name: event.payload[name] for name in ("reason", "author", "expires")}
        granted = datetime.fromisoformat(event.payload["granted"])
        # A waiver that was given on a run misdated in the future holds from when it was given.
        if event.happened_at and (granted.date() - event.happened_at.date()).days > 1:
            granted = event.happened_at
        terms |= {"event_id": f"{place:012}", "check_id": event.check_id, "run_id": event.run_id}
        yield from (terms | {"granted": naive(granted), "record_key": key} for key in event.payload["keys"])


@dataclass(frozen=True)
class Outgrown:
    """A waived record that has more failing rows, or more than twice the money, than when it was waived."""

    key: str
    reason: str
    change: str


def find_outgrown(local: DuckDB, ledger: str) -> dict[str, list[Outgrown]]:
    """Returns each check's outgrown records in a `compared` ledger, those worth most first."""
    found = defaultdict(list)
    for check_id, key, reason, rows, most_rows, impact, most_impact in local.fetch(
        "select check_id, record_key, outgrown, copies, most_rows, abs(impact), most_impact "
        f"from {ledger} where outgrown is not null order by abs(impact) desc nulls last, record_key"
    ):
        was, now = (most_rows, rows) if rows > most_rows else (most_impact / 2, impact)
        found[check_id].append(Outgrown(key, reason, f"from {display.number(was)} to {display.number(now)}"))
    return found


def describe_outgrown(records: Sequence[Outgrown]) -> str:
    said = [f"The waiver of {each.key} has ended: {each.reason}, {each.change}." for each in records[:_NAMED]]
    if more := len(records[_NAMED:]):
        said.append(f"So {'has' if more == 1 else 'have'} {more:,} more, which `dq failures` lists.")
    return " ".join(said)
