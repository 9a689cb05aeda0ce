"""Turns the files in a vault into tables, while others add, merge and delete them.

A batch may be in two parts for a while, and is then read from one.
"""

import sys
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import chain
from typing import Any, TypeVar

from dq_lib.engines.duckdb import DuckDB
from dq_lib.engines.folder import read_parquet
from dq_lib.model.errors import DqError, QueryError, SourceError
from dq_lib.store.backing import Damaged, damage
from dq_lib.store.rows import Row
from dq_lib.store.schema import no_rows, refuse_newer
from dq_lib.store.shelves import Vanished
from dq_lib.store.vault import TRIES, Part, Vault, unmet

T = TypeVar("T")

# A run may have more rows in dq_runs than its own. One with the status PRUNED hides it for good, one without a
# `record_count` says that its records are lost, and one with the status RECOVERED stands in for its own.
PRUNED, RECOVERED = "pruned", "recovered"
_PRECEDENCE = f"status = '{PRUNED}' desc, status = '{RECOVERED}', record_count nulls first"
_ANSWERS, _ANSWER_ROWS, _ANSWER_BYTES = 16, 2_000, 1 << 22  # how many are remembered, and of what size
_NO_LEDGER = '{"ledger":null,"faults":["The failing records of this run were lost with a damaged file."]}'


def _batch(table: str) -> str:
    return "left(event_id, -8)" if table == "dq_events" else "run_id"


class Reader:
    """For one thread at a time."""

    def __init__(self, vault: Vault) -> None:
        self.vault, self.place = vault, vault.shelf.place
        self.finished: set[str] = set()
        self.pruned: set[str] = set()
        self.expected: dict[str, set[str]] = {}  # the finished runs that have rows in a table
        self._bare: set[str] = set()  # those whose records are lost
        self._loaded: list[Part] | None = None
        self._batches: dict[tuple[str, str], frozenset[str]] = {}
        self._answers: dict[str, tuple[list[tuple[Any, ...]], list[str]]] = {}

    @cached_property
    def db(self) -> DuckDB:
        return DuckDB()

    def steadily(self, work: Callable[[], T]) -> T:
        """Does `work`, and again if it failed because files changed under it."""
        for _ in range(TRIES):
            try:
                return work()
            except (QueryError, SourceError, Damaged, Vanished) as error:
                if not (self.vault.changed() or isinstance(error, Vanished)):
                    raise
        raise DqError(f"The history in {self.place} keeps changing while it is read. Try again.")

    def rows(self, sql: str) -> list[Row]:
        """Small answers are remembered, since a page asks the same thing many times. The SQL names its files."""
        if not (answer := self._answers.pop(sql, None)):
            answer = self.db.fetch(sql), [column[0] for column in self.db.connection.description]
        found, names = answer
        if len(found) <= _ANSWER_ROWS and sum(map(sys.getsizeof, chain(*found))) <= _ANSWER_BYTES:
            self._answers[sql] = answer
            if len(self._answers) > _ANSWERS:
                del self._answers[next(iter(self._answers))]
        return [dict(zip(names, row, strict=True)) for row in found]

    def source(self, parts: Sequence[Part], by_name: bool = False) -> str:
        with ThreadPoolExecutor(8) as pool:
            paths = list((pool.map if self.vault.shelf.remote else map)(self.vault.local, parts))
        return read_parquet(paths).removesuffix(")") + f", union_by_name = {by_name})"

    def load_runs(self, without: Collection[Part] | None = None) -> None:
        """Brings the table `every_run` up to date. It is small, and every query depends on it.

        With `without`, the caller looks for lost runs itself.
        """
        parts = [part for part in self.vault.parts("dq_runs") if part not in (without or ())]
        if parts == self._loaded:
            return
        self._loaded, self._answers, witnessed = None, {}, self.vault.witnessed("dq_runs")
        rows = no_rows("dq_runs") + (f" union all by name from {self.source(parts, by_name=True)}" if parts else "")
        try:
            self.db.fetch(
                f"create or replace table every_run as select distinct on (run_id) * from ({rows}) "
                f"order by run_id, {_PRECEDENCE}"
            )
        except QueryError:
            # A later format may give the other columns types that do not mix with these.
            refuse_newer(self.db.fetch(f"select max(format) from ({rows})")[0][0])
            raise
        found = self.db.fetch("select run_id, status, format, result_count, record_count from every_run")
        refuse_newer(max((row[2] or 0 for row in found), default=0))
        self.pruned = {row[0] for row in found if row[1] == PRUNED}
        self.finished = {row[0] for row in found} - self.pruned
        self.expected = {
            "dq_results": {row[0] for row in found if row[3]},
            "dq_records": {row[0] for row in found if row[4]},
        }
        self._bare = {row[0] for row in found if row[4] is None} - self.pruned
        if without is None:
            self._refuse_lost_runs()
            self._refuse_unmet(witnessed, self.finished | self.pruned)
        self._loaded = parts

    def _refuse_lost_runs(self) -> None:
        """Only finished runs are merged. Without this, a history that lost its past would pass for a young one."""
        merged = {run for part in self.vault.parts("dq_results") if part.merged for run in (part.first, part.last)}
        if lost := sorted(merged - self.finished - self.pruned):
            raise damage(self.place, [f"dq_runs/{lost[0]}*"], "is missing")

    def _refuse_unmet(self, witnessed: Sequence[Part], batches: set[str]) -> None:
        """Or an older result, or a waiver that was ended, would come back."""
        if lost := unmet(witnessed, batches):
            raise damage(self.place, list(map(str, lost)), "is missing")

    def batches(self, part: Part) -> frozenset[str]:
        if not part.merged:
            return frozenset([part.first])
        if (key := (part.table, part.name)) not in self._batches:
            rows = self.db.fetch(f"select distinct {_batch(part.table)} from {self.source([part])}")
            self._batches[key] = frozenset(batch for (batch,) in rows)
        return self._batches[key]

    def among(self, table: str, batches: Collection[str]) -> str:
        return f"{_batch(table)} in ({', '.join(map(self.db.dialect.string, sorted(batches)))})"

    def select(self, table: str, parts: Sequence[Part], wanted: Callable[[str], bool]) -> tuple[str, set[str]]:
        """A query for the wanted batches in these parts, each once, and their ids."""
        whole, selects, found = [], [], set[str]()
        for part in sorted(parts, key=lambda part: not part.merged):
            held = self.batches(part)
            taken = list(filter(wanted, held - found))
            found.update(taken)
            if len(taken) == len(held):
                whole.append(part)
            elif taken:
                selects.append(f"from {self.source([part])} where {self.among(table, taken)}")
        if whole:
            selects.append(f"from {self.source(whole)}")
        return " union all ".join(selects) or no_rows(table), found

    def table(self, table: str, runs: Sequence[str] | None) -> str:
        """A query for a table's rows. Call `load_runs` first: whatever the runs announce was written before them."""
        if table == "dq_runs":
            return f"from every_run where status <> '{PRUNED}'"
        if table == "dq_events":
            witnessed = self.vault.witnessed(table)  # first, since they are written last
            sql, found = self.select(table, self.vault.parts(table), lambda batch: True)
            self._refuse_unmet(witnessed, found)
            return sql
        wanted = self.expected[table] if runs is None else self.expected[table].intersection(runs)
        if not wanted:
            return no_rows(table)
        first, last = min(wanted), max(wanted)
        # Records are never merged, and years of them are thousands of files.
        month = first[:6] if table == "dq_records" and first[:6] == last[:6] else ""
        listed = self.vault.parts(table, month)
        parts = [part for part in listed if part.first <= last and part.last >= first]
        sql, found = self.select(table, parts, wanted.__contains__)
        if missing := wanted - found:
            raise damage(self.place, [f"{table}/{run}.*" for run in sorted(missing)], "is missing")
        return self._without_records(sql) if table == "dq_results" and self._bare & wanted else sql

    def _without_records(self, results: str) -> str:
        """Results whose records are lost read as if none had been kept, so ledgers go on from the run before."""
        had = "records_kept > 0 or cast(json_extract(details, '$.ledger.carried') as bigint) > 0"
        lost = f"case when {self.among('dq_results', self._bare)} then {had} end"
        details = f"cast(json_merge_patch(details, '{_NO_LEDGER}') as varchar)"
        changes = {"records_kept": "0", "records_cut": "true", "details": details}
        replaced = (f"if({lost}, {new}, {name}) as {name}" for name, new in changes.items())
        return f"select * replace ({', '.join(replaced)}) from ({results})"
