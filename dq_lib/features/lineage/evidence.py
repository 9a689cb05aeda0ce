"""Compares the failing records of checks on different datasets, by the key that is carried from one to the other."""

import shutil
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from math import fsum

from dq_lib.checks.context import Context
from dq_lib.engines.duckdb import DuckDB
from dq_lib.engines.folder import read_parquet
from dq_lib.features.lineage.columns import ColumnLineage
from dq_lib.features.lineage.graph import Field
from dq_lib.model.check import Check
from dq_lib.model.errors import DqError
from dq_lib.model.measure import RowMeasure
from dq_lib.model.result import Result
from dq_lib.run.plan.rows import failing_rows
from dq_lib.run.prepare import open_dataset, prepare
from dq_lib.run.records import key_text


@dataclass(frozen=True)
class Keys:
    """A check's failing rows, as a table of `record_key`, `copies` and `worth`, and the types of the key's parts."""

    table: str
    families: tuple[str, ...]


class Evidence(ExitStack):
    """Fetches the keys of a check's failing records when they are first needed, and keeps them until it is closed."""

    def __init__(self, lineage: ColumnLineage, context: Context) -> None:
        super().__init__()
        self._lineage, self._context = lineage, context
        self._keys: dict[tuple[str, tuple[str, ...]], Keys | None] = {}

    def shared(self, check: Check, origin: Check) -> tuple[int, int] | None:
        """Returns how many of a check's failing records fail at `origin` too, and of how many, if it is known."""
        columns = self._carried(check, origin)
        if not (columns and (mine := self._fetch(check, check.key)) and (theirs := self._fetch(origin, columns))):
            return None
        # Rows with no key cannot be told apart, so each one upstream accounts for only one.
        shared = "sum(if(a.record_key is null, least(a.copies, coalesce(b.copies, 0)), a.copies * sign(b.copies)))"
        joined = f"{mine.table} a left join {theirs.table} b on a.record_key is not distinct from b.record_key"
        [(found, total)] = self._local.fetch(f"select coalesce({shared}, 0), sum(a.copies) from {joined}")
        # A cast may have respelled the keys, and then their not meeting shows nothing.
        return (int(found), int(total)) if total and (found or mine.families == theirs.families) else None

    def at_risk(self, failures: Sequence[tuple[Check, Result]]) -> tuple[float, bool]:
        """Returns the money in these failures, each record once at its greatest worth, and whether it may be more."""
        if len(failures) == 1:
            return float(failures[0][1].impact or 0), bool(failures[0][1].unpriced)
        kinds: dict[Check, list[str]] = {}  # the tables of one kind of record, by the first check that has it
        unsure = False
        for check, result in failures:
            alike = ((first, key) for first in kinds if (key := self._same_key(check, first)))
            first, key = next(alike, (check, check.key))
            if keys := key and self._fetch(check, key):
                kinds.setdefault(first, []).append(f"from {keys.table}")
            unsure |= not keys or bool(result.unpriced)
        once = "select sum(worth) from (select max(worth) as worth from ({}) group by record_key)"
        sums = (self._local.fetch(once.format(" union all ".join(tables)))[0][0] or 0 for tables in kinds.values())
        return max(fsum(sums), *(float(result.impact or 0) for _, result in failures)), unsure

    def _copies(self, check: Check, column: str, within: Collection[str] | None = None) -> set[Field]:
        return self._lineage.copies(Field(self._lineage.graph.checks[check.id].node, column.lower()), within)

    def _carried(self, check: Check, origin: Check) -> tuple[str, ...]:
        """Returns the columns of the origin's rows that hold each part of a check's key, or none if one is lost."""
        graph, found = self._lineage.graph, []
        node = graph.checks[origin.id].node
        is_rule = graph.nodes[node].kind == "rule"
        below = set(graph.downstream(*(graph.parents(node) if is_rule else [node])))
        for copies in (self._copies(check, part, below) for part in check.key):
            if is_rule:
                columns = [each for each in self._lineage.columns(node) if self._copies(origin, each, below) & copies]
            else:
                columns = [each.column for each in copies if each.node == node]
            if len(columns) != 1:
                return ()
            found += columns
        return tuple(found)

    def _same_key(self, check: Check, other: Check) -> tuple[str, ...]:
        """Returns a check's key in the order of another's, or nothing if they name different kinds of record."""
        found = tuple(
            mine
            for theirs in other.key
            for mine in check.key
            if mine.lower() == theirs.lower() != "id" or self._copies(check, mine) & self._copies(other, theirs)
        )
        return found if len(found) == len(check.key) == len(other.key) else ()

    @cached_property
    def _local(self) -> DuckDB:
        return self.enter_context(DuckDB())

    def _fetch(self, check: Check, columns: tuple[str, ...]) -> Keys | None:
        if (check.id, columns) not in self._keys:
            try:
                self._keys[check.id, columns] = self._export(check, columns)
            except DqError:
                self._keys[check.id, columns] = None
        return self._keys[check.id, columns]

    def _export(self, check: Check, columns: tuple[str, ...]) -> Keys | None:
        if self._context.kinds[check.kind].family != "row":
            return None
        with self._context.sources.engine(check.dataset.source, check.dataset.timezone).workspace():
            job = prepare(check, open_dataset(check.dataset, self._context))
            if not isinstance(job.measure, RowMeasure):
                return None
            scope = job.scope
            cells = {f"dq_key{at}": scope.sql(scope.column(name)) for at, name in enumerate(columns)}
            worth = {"dq_worth": scope.sql(scope.impact)} if scope.impact else {}
            local, rows = scope.engine.localize(failing_rows([job], cells | worth))
            parts = list(zip(cells, local.describe(f"from {rows}"), strict=False))
            texts = [key_text([part]) for part in parts]
            key = f"json_array({', '.join(texts)})::varchar" if len(texts) > 1 else texts[0]
            sums = f"count(*) as copies, sum(abs({'dq_worth' if worth else 'null'}::double)) as worth"
            path, _ = local.export(f"select {key} as record_key, {sums} from {rows} group by 1")
            kept = self._local.scratch / f"keys_{len(self._keys)}.parquet"
            shutil.move(path, kept)
        return Keys(read_parquet([kept]), tuple(column.family for _, column in parts))
