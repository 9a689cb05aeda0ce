"""Reads the history, in SQL that every backend runs."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from dq_lib.engines.duckdb import DuckDB
from dq_lib.model.clock import last_storable_day
from dq_lib.model.errors import DqError
from dq_lib.model.record import Record
from dq_lib.model.result import Result
from dq_lib.model.run import Run, new_run_id
from dq_lib.store.backend import Backend, Batch, Damaged
from dq_lib.store.records import StoredRecords
from dq_lib.store.renames import KIND as RENAME
from dq_lib.store.renames import Rename, flattened
from dq_lib.store.rows import Row, aware, naive, read_result, read_run, to_json, to_parquet
from dq_lib.store.schema import RESULTS, HistoryView, refuse_newer

MEASURED = "status not in ('error', 'disabled')"
_OLDEST_FIRST = "order by as_of_date, run_id, ordinal"
_RUN_ERROR = "run_error"  # a kind of event
_STAMP = "%Y%m%dT%H%M%S%f"  # how an id starts
_WINDOWS = (2, 16, 128)  # how many of the newest runs are searched before all are
_PAST = "check_id, as_of, kind, dataset, status, fingerprint, processed, pass_percent, value, segments, details"
_SEGMENT_REACH = 3  # how many times further back a check with segments is read


@dataclass(frozen=True)
class Event:
    """Something that happened outside a run's results, such as a waiver or an alert sent."""

    kind: str
    payload: Mapping[str, Any]
    check_id: str | None = None
    run_id: str | None = None
    happened_at: datetime | None = None
    channels: Sequence[str] | None = None


class Store:
    """Run ids sort in the order that runs started, so the latest run is the one with the greatest id."""

    def __init__(self, backend: Backend, hidden: str | None = None, recomputed: date | None = None) -> None:
        """`hidden` is a predicate on dq_runs. Queries see no rows of the runs that meet it.

        A day is read from the run made on it, if there was one. Only the day `recomputed` is read from its back-fill.
        """
        self.backend, self._hidden, self.recomputed = backend, hidden, recomputed
        self.literal = backend.dialect.literal
        self._checked = False

    def up_to(self, run: Run) -> "Store":
        """Returns the history as a report on `run` sees it: no later day, and no rerun of its checks that day."""
        day, run_id = self.literal(run.as_of.date()), self.literal(run.run_id)
        rows = self.query(f"select run_id from dq_runs where cast(as_of as date) = {day} and run_id > {run_id}")
        later = [row["run_id"] for row in rows]
        own = f"select check_id from dq_results where run_id = {run_id}"
        sql = f"select distinct run_id from dq_results where {self.among(later)} and check_id in ({own})"
        repeats = [row["run_id"] for row in self.query(sql, [run.run_id, *later])] if later else []
        newer = f"run_id > {self.literal(max([run.run_id, *later]))} or {self.among(repeats)}"
        hidden = f"cast(as_of as date) > {day} or (cast(as_of as date) = {day} and ({newer}))"
        return Store(self.backend, hidden, run.as_of.date() if any(each.backfill for each in run) else None)

    def with_backfill(self, day: date) -> "Store":
        """Returns the history with this day as a back-fill recomputed it."""
        return Store(self.backend, self._hidden, day)

    def check_format(self) -> None:
        refuse_newer(self.backend.query("select max(format) as newest from dq_runs")[0]["newest"])
        self._checked = True

    def query(self, sql: str, runs: Sequence[str] | None = None) -> list[Row]:
        """See `Backend.query`. Misdated runs are left out."""
        return self.backend.query(sql, runs, self._view(self._left_out()))

    def query_all(self, sql: str) -> list[Row]:
        """As `query`, with the misdated runs and their events."""
        if not self._checked:
            self.check_format()
        return self.backend.query(sql, None, self._view(self._hidden))

    @cached_property
    def misdated(self) -> dict[str, date]:
        """Returns the day of each run that is dated after tomorrow, or was so when it was stored.

        Such a run would pass for the latest, and make each real one a back-fill. dq refuses to store one, but an
        older release or a wrong clock may have.
        """
        day, last = "cast(as_of as date)", self.literal(last_storable_day())
        sql = f"select run_id, as_of from dq_runs where {day} > cast(started_at as date) + 1 or {day} > {last}"
        if not self._checked:
            self.check_format()
        return {row["run_id"]: row["as_of"].date() for row in self.backend.query(f"{sql} order by run_id")}

    @cached_property
    def _stored_renames(self) -> list[Rename]:
        sql = f"select payload from dq_events where kind = {self.literal(RENAME)} order by event_id"
        return [Rename(**json.loads(row["payload"])) for row in self.backend.query(sql)]

    @property
    def renames(self) -> list[Rename]:
        """Returns the renames of checks, oldest first, or none if the events are damaged."""
        with suppress(Damaged):
            return self._stored_renames
        return []

    def rename(self, old: str, new: str, until: str | None = None) -> None:
        """Gives `new` what `old` stored before the run `until`, or by default all that it has stored."""
        until = until or max(self.new_run_id(), self._next_event_id())
        self.add_events([Event(RENAME, asdict(Rename(old, new, until)))])
        self.refresh()

    def former_ids(self, check_id: str) -> list[str]:
        return sorted({each.old for each in flattened(self.renames) if each.new == check_id})

    def refresh(self) -> None:
        """Clears the cached misdated runs and renames, which another process may have changed."""
        for name in ("misdated", "_stored_renames"):
            vars(self).pop(name, None)

    def _view(self, hidden: str | None) -> HistoryView:
        return HistoryView(self.literal, hidden, self.renames)

    def _left_out(self) -> str | None:
        misdated = self.one_of("dq_later.run_id", self.misdated) if self.misdated else None
        return " or ".join(f"({each})" for each in (self._hidden, misdated) if each) or None

    def append(self, batches: Sequence[Batch]) -> None:
        """See `Backend.append`."""
        with suppress(Damaged):
            self.check_format()
        self.backend.append(batches)

    def records_needed(self, without: Sequence[str]) -> set[str]:
        """Returns the runs whose rows in dq_records are still needed once the runs `without` are gone."""
        others = f"not {self.among([*without, ''])}"
        rows = self.backend.query(f"select distinct records_runs from dq_results where {others}")
        return {run for row in rows if row["records_runs"] for run in row["records_runs"].split(",")}

    def remove(self, runs: Sequence[str]) -> None:
        """Deletes runs with their results. Their records stay for as long as those of another run build on them."""
        self.backend.remove(runs, self.records_needed(runs))
        self.refresh()

    def export(self, sql: str, runs: Sequence[str], target: Path) -> None:
        """As `query`, but to a local Parquet file, for more rows than Python should hold."""
        self.backend.export(sql, runs, target, self._view(self._left_out()))

    def among(self, runs: Sequence[str]) -> str:
        """Returns the predicate that a row belongs to one of these runs."""
        return self.one_of("run_id", runs)

    def one_of(self, column: str, values: Iterable[str | date]) -> str:
        """Returns the predicate that a column has one of these values. With none, no row meets it."""
        return f"{column} in ({', '.join(map(self.literal, values)) or 'null'})"

    def windows(self, until: date | None = None) -> Iterator[tuple[str, list[str] | None]]:
        """Yields growing sets of the newest runs, each as a predicate and as the `runs` of a query, and then all runs.

        A search for a latest result can stop at its first match, so years of history are seldom read.
        """
        early = f"cast(as_of as date) <= {self.literal(until)}" if until else "1 = 1"
        ordered = f"select run_id from dq_runs where {early} order by cast(as_of as date) desc, run_id desc"
        ids = [row["run_id"] for row in self.query(self.backend.dialect.limit(ordered, _WINDOWS[-1] + 1))]
        for size in _WINDOWS:
            if ids:
                yield self.among(ids[:size]), ids[:size]
            if len(ids) <= size:
                return
        yield early, None

    def newest(self, check_id: str, until: date | None = None, where: str = "1 = 1") -> Result | None:
        """Returns a check's latest result, up to a day, whose row meets `where`."""
        for window, runs in self.windows(until):
            sql = (
                f"select * from dq_results where check_id = {self.literal(check_id)} and {window} and {where} "
                "order by as_of_date desc, run_id desc"
            )
            for row in self.query(self.backend.dialect.limit(sql, 1), runs):
                return read_result(row)
        return None

    def new_run_id(self) -> str:
        """Returns an id that sorts after every stored run's, even where another machine's clock is ahead."""
        return self._next_id("select max(run_id) as newest from dq_runs")

    def _next_event_id(self) -> str:
        tables = ("dq_events", "dq_waivers")
        return max(self._next_id(f"select max(event_id) as newest from {table}") for table in tables)

    def _next_id(self, sql: str) -> str:
        fresh = new_run_id()
        # An unreachable store is reported by the write that follows. An id that dq did not make cannot be parsed.
        with suppress(DqError, ValueError):
            if (newest := self.query_all(sql)[0]["newest"] or "") >= fresh:
                after = datetime.strptime(newest.partition("-")[0], _STAMP) + timedelta(microseconds=1)
                return f"{after:{_STAMP}}-{fresh.partition('-')[2]}"
        return fresh

    def runs(self, command: str | None = None) -> list[Run]:
        """Returns every run without its results, oldest `as_of` first."""
        where = f"where command = {self.literal(command)}" if command else ""
        rows = self.query(f"select * from dq_runs {where} order by as_of, run_id")
        return self._with_later_errors([read_run(row, ()) for row in rows])

    def run(self, run_id: str | None = None) -> Run | None:
        """Returns a run with its results. The default is the latest `dq run`, or if there is none the latest run."""
        where = f"where run_id = {self.literal(run_id)}" if run_id else ""
        order = "case when command = 'run' then 0 else 1 end, cast(as_of as date) desc, run_id desc"
        for row in self.query(self.backend.dialect.limit(f"select * from dq_runs {where} order by {order}", 1)):
            sql = f"select * from dq_results where run_id = {self.literal(row['run_id'])} order by ordinal"
            results = tuple(map(read_result, self.query(sql, [row["run_id"]])))
            # Without its results, as when it was pruned just now, a run would pass.
            if len(results) < (row["result_count"] or 0):
                raise Damaged(f"The results of run {row['run_id']} are no longer in the history. Choose another run.")
            return self._with_later_errors([read_run(row, results)])[0]
        return None

    def add_errors(self, run_id: str, errors: Iterable[str]) -> None:
        """Records errors of the steps that ran after a gate's run was stored."""
        self.add_events(Event(_RUN_ERROR, {"message": error}, run_id=run_id) for error in errors)

    def _with_later_errors(self, runs: list[Run]) -> list[Run]:
        later = defaultdict(list)
        for event in self.events(_RUN_ERROR) if any(run.command == "gate" for run in runs) else ():
            later[event.run_id].append(event.payload["message"])
        return [run.with_errors(*later[run.run_id]) for run in runs]

    def results(
        self,
        checks: Iterable[str] | None = None,
        *,
        since: date | None = None,
        until: date | None = None,
        every_run: bool = False,
        latest: bool = False,
        detail: bool = True,
        backfill: bool | None = None,
    ) -> list[Result]:
        """Returns each check's latest result of each day, oldest first. A back-fill hides no run made on the day.

        `every_run` adds the other runs of a day, `latest` keeps only each check's last day, and without `detail`
        segments and details are left out. `backfill` keeps only the results that are back-fills, or that are not.
        """
        checks = None if checks is None else list(checks)
        only = {None: "", True: " and backfill", False: " and not backfill"}[backfill]
        where = self._where(checks, since, until)
        if latest:
            # Finding the days takes two columns of the history. Ranking all of it would take every column.
            if not (days := self._last_days(checks, since, until, only)):
                return []
            where = self._where(checks, days=days)
        unread = ("records_runs",) if detail else ("records_runs", "segments", "details")  # the long columns
        columns = ", ".join(name for name in RESULTS if name not in unread)
        group = "check_id" + ("" if latest else ", as_of_date, run_id" if every_run else ", as_of_date")
        sql = f"select {columns} from {_ranked(columns, where + only, group, self._shown_first)} where place = 1"
        return [read_result(row) for row in self.query(f"{sql} {_OLDEST_FIRST}")]

    @property
    def _shown_first(self) -> str:
        """The order of a day's results that puts those made on the day before its back-fills."""
        chosen = f" and as_of_date <> {self.literal(self.recomputed)}" if self.recomputed else ""
        return f"case when backfill{chosen} then 1 else 0 end, run_id desc"

    def _last_days(self, checks: Sequence[str] | None, since: date | None, until: date | None, only: str) -> list[date]:
        """Returns the days on which some check last ran."""

        def days(until: date | None) -> list[date]:
            last = f"select max(as_of_date) as latest from dq_results where {self._where(checks, since, until)}{only}"
            rows = self.query(f"select distinct latest from ({last} group by check_id) per_check order by latest")
            return [row["latest"] for row in rows]

        # A limit that cuts nothing is left out, so that a backend which remembers answers sees the same question.
        later = f"select run_id from dq_runs where cast(as_of as date) > {self.literal(until)}" if until else None
        if later and self.query(self.backend.dialect.limit(later, 1)):
            return days(until)
        found = days(None)
        return days(until) if until and found and found[-1] > until else found  # a run may have come just now

    def daily(
        self,
        columns: str,
        checks: Iterable[str] | None,
        since: date | None = None,
        until: date | None = None,
        days: Sequence[date] | None = None,
    ) -> list[Row]:
        """As `results`, but only `as_of_date` and some other columns, which is several times faster."""
        where = self._where(checks, since, until, days)
        rows = _ranked(f"as_of_date, {columns}", where, "check_id, as_of_date", self._shown_first)
        return self.query(f"select as_of_date, {columns} from {rows} where place = 1 order by as_of_date")

    def recent(self, checks: Iterable[str], until: date, days: int) -> list[Result]:
        """Returns each check's measured results of its last `days` days, with only the columns that a baseline needs.

        Days with the value 0, or on which a segment alarmed at 0, are returned but not counted, so that the baseline
        reaches back beyond an outage. Other days with segments count for less, since a segment may be on few of them.
        """
        return list(map(read_result, self._recent(_PAST, checks, until, days)))

    def numbers(self, checks: Iterable[str], until: date, days: int) -> list[Row]:
        """As `recent`, but only each day's number, which is many times quicker to read."""
        number = "case when processed is null then value else pass_percent end as dq_number"
        return self._recent(f"check_id, as_of_date, fingerprint, {number}", checks, until, days)

    def _recent(self, columns: str, checks: Iterable[str], until: date, days: int) -> list[Row]:
        weight = f"""case
            when segments <> '[]' then case when status <> 'pass' and segment_outage then 0 else 1 end
            when value <> 0 or processed > 0 then {_SEGMENT_REACH} else 0 end"""
        later = "partition by check_id order by as_of_date desc rows between unbounded preceding and current row"
        daily = _ranked(
            f"as_of_date, segment_outage, {_PAST}", self._where(checks, until=until), "check_id, as_of_date"
        )
        reach = f"sum({weight}) over ({later}) as reach"
        counted = f"select as_of_date, {_PAST}, {reach} from {daily} where place = 1 and {MEASURED}"
        sql = f"select {columns} from ({counted}) counted where reach <= {int(days) * _SEGMENT_REACH}"
        return self.query(f"{sql} order by as_of, check_id")

    def last_rows(self, columns: str, where: str = "1 = 1") -> list[Row]:
        """Returns some columns of each check's latest result that meets `where`."""
        return self.query(f"select {columns} from {_ranked(columns, where, 'check_id')} where place = 1")

    def _where(
        self,
        checks: Iterable[str] | None,
        since: date | None = None,
        until: date | None = None,
        days: Iterable[date] | None = None,
    ) -> str:
        tests = [
            None if checks is None else self.one_of("check_id", checks),
            None if days is None else self.one_of("as_of_date", days),
            f"as_of_date >= {self.literal(since)}" if since else None,
            f"as_of_date <= {self.literal(until)}" if until else None,
        ]
        return " and ".join(filter(None, tests)) or "1 = 1"

    def latest_days(self, after: date | None = None) -> dict[str, date]:
        """Returns each check's latest day. With `after`, it leaves out the checks that have no later day."""
        runs, where = None, ""
        if after:
            later = self.query(f"select run_id from dq_runs where cast(as_of as date) > {self.literal(after)}")
            runs, where = [row["run_id"] for row in later], f"where as_of_date > {self.literal(after)}"
            if not runs:
                return {}
        rows = self.query(f"select check_id, max(as_of_date) as latest from dq_results {where} group by check_id", runs)
        return {row["check_id"]: row["latest"] for row in rows}

    def records(self, result: Result, limit: int | None = None) -> list[Record]:
        """Returns a result's failing records, those worth most first."""
        return StoredRecords(self, [result]).failing(limit)

    def add_events(self, events: Iterable[Event]) -> None:
        """Adds all of the events, or none."""
        rows = [
            {
                "kind": event.kind,
                **({"happened_at": naive(event.happened_at)} if event.happened_at else {}),
                "run_id": event.run_id,
                "check_id": event.check_id,
                "payload": to_json(event.payload),
                "channels": None if event.channels is None else to_json(event.channels),
            }
            for event in events
        ]
        self.add_rows("dq_events", rows)

    def add_rows(self, table: str, rows: Sequence[Row]) -> None:
        """Adds all of these rows to dq_events or dq_waivers, or none."""
        if rows:
            with DuckDB() as local:
                self.append([self.event_batch(local, table, rows)])

    def event_batch(self, local: DuckDB, table: str, rows: Iterable[Row]) -> Batch:
        """Returns rows of dq_events or dq_waivers as a file of `local`, with ids after those of all stored ones."""
        batch, now = self._next_event_id(), naive(datetime.now(UTC))
        stamped = ({"event_id": f"{batch}-{index:07}", "happened_at": now, **row} for index, row in enumerate(rows))
        return Batch(table, batch, to_parquet(local, table, stamped))

    def events(self, kind: str, check_id: str | None = None, where: str = "1 = 1") -> list[Event]:
        """Returns the events of a kind whose rows meet `where`, in the order that they were added."""
        where = f"({where}) and kind = {self.literal(kind)}" + (
            f" and check_id = {self.literal(check_id)}" if check_id else ""
        )
        return [
            Event(kind, json.loads(row["payload"]), row["check_id"], row["run_id"], aware(row["happened_at"]))
            for row in self.query_all(f"select * from dq_events where {where} order by event_id")
        ]


def _ranked(columns: str, where: str, group: str, in_a_day: str = "run_id desc") -> str:
    """Returns a subquery in which `place` counts each group's results from the latest."""
    place = f"row_number() over (partition by {group} order by as_of_date desc, {in_a_day})"
    return f"(select {columns}, {place} as place from (select * from dq_results where {where}) chosen) ranked"
