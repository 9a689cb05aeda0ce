"""Adds a run to the history. Its results, records and waivers are stored together or not at all."""

import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Self

from dq_lib.engines.duckdb import DuckDB
from dq_lib.engines.files.parquet import read_parquet
from dq_lib.model.errors import DqError
from dq_lib.model.run import Run
from dq_lib.store.backend import Batch, Damaged
from dq_lib.store.history import Store
from dq_lib.store.rows import RecordParts, Row, result_row, run_row, to_parquet
from dq_lib.store.schema import no_rows


class RunWriter:
    """Collects a run in scratch space. Nothing reaches the store before `commit`. For one thread at a time."""

    def __init__(self, store: Store, run_id: str) -> None:
        self.store, self.run_id = store, run_id
        self.local = DuckDB()
        self._records: list[Path] = []
        self._parts: dict[str, RecordParts] = {}
        self._waivers: list[Row] = []

    def add_waivers(self, rows: Iterable[Row]) -> None:
        """Takes rows of dq_waivers. They are stored with the run, unless it is a back-fill of their check."""
        self._waivers += rows

    def add_records(self, parquet: Path, parts: Mapping[str, RecordParts] | None = None) -> None:
        """Takes over a file in the layout of dq_records. By default it holds all failing records of its checks."""
        target = self.local.scratch / f"records_{len(self._records)}.parquet"
        self._records.append(Path(shutil.move(parquet, target)))
        if parts is None:
            sizes = self.local.fetch(f"select check_id, count(*) from {read_parquet([target])} group by check_id")
            parts = {check_id: RecordParts(check_id, (self.run_id,), rows) for check_id, rows in sizes}
        self._parts |= parts

    def keep_records(self, parts: Mapping[str, RecordParts]) -> None:
        """Notes that these checks have the same records as in an earlier run, whose `parts` hold them."""
        self._parts |= parts

    def commit(self, run: Run) -> Run:
        """Stores the run with its records and waivers, and returns it with its back-fills marked."""
        try:
            latest = self.store.latest_days(after=run.as_of.date())
        except Damaged as error:
            latest, run = {}, _warned(run, str(error))
        results = tuple(replace(each, backfill=each.day < latest.get(each.id, each.day)) for each in run.results)
        run, local, records = replace(run, results=results), self.local, 0
        tables = {}
        if self._records:
            # A file may lack the ledger's columns.
            files = " union all by name ".join(f"from {read_parquet([path])}" for path in self._records)
            merged, records = local.export(f"{no_rows('dq_records')} union all by name {files}")
            if records:
                tables["dq_records"] = merged
        if results:
            rows = (result_row(result, ordinal, self._parts.get(result.id)) for ordinal, result in enumerate(results))
            tables["dq_results"] = to_parquet(local, "dq_results", rows)
        tables["dq_runs"] = to_parquet(local, "dq_runs", [run_row(run, records)])
        backfills = {each.id for each in results if each.backfill}
        batches = [Batch(table, self.run_id, path) for table, path in tables.items()]
        if waivers := [row for row in self._waivers if row["check_id"] not in backfills]:
            batches.append(self.store.event_batch(local, "dq_waivers", waivers))
        self.store.append(batches)
        return self._compact(run)

    def _compact(self, run: Run) -> Run:
        try:
            self.store.backend.compact(thorough=False)
        except DqError as error:
            return _warned(run, str(error))
        return run

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.local.close()


def _warned(run: Run, warning: str) -> Run:
    return run if any(warning in each for each in run.warnings) else run.with_warnings(warning)
