"""DuckDB's quicker ways to find repeated keys and changed rows. Each gives the answer of the portable SQL."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import duckdb

from dq_lib.engines.base import Keys, LocalEngine, Statistics
from dq_lib.engines.interrupt import interruptible
from dq_lib.sql.dialects.duckdb import DUCKDB

MIN_ROWS_TO_SORT = 1_500_000  # below this, a GROUP BY ends before NumPy is imported
MAX_SURPLUS = 0.02  # of the rows; beyond it, handing the repeats back costs more than it saves
_BYTES_PER_SORTED_ROW = 24  # the result, its copy as an array, and the comparison
_GROUPED_AT_ONCE = 4_000_000  # rows; grouping takes four times the memory of their keys and hashes
_FITS_BIGINT = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER")


class DuplicateSearch:
    """Finds repeated keys. A sort of their hashes in NumPy costs a third of a large GROUP BY.

    The sort uses one core, so it runs on the connection `aside` while the engine's other queries go on.
    """

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, aside: duckdb.DuckDBPyConnection, statistics: Statistics
    ) -> None:
        self._connection, self._aside, self._statistics = connection, aside, statistics
        self._thread = ThreadPoolExecutor(1)
        self._sorts: dict[Keys, Future[str | None]] = {}

    def start(self, keys: Keys) -> None:
        rows, memory = self._statistics.rows, self._statistics.memory
        pays = rows >= MIN_ROWS_TO_SORT and rows * _BYTES_PER_SORTED_ROW <= memory / 2
        if pays and keys not in self._sorts and all(column.family != "other" for column in keys.columns):
            self._sorts[keys] = self._thread.submit(self._sort, self._aside, keys)

    def query(self, keys: Keys) -> str:
        """Returns a query for each repeated key, as dq_k0, dq_k1 and so on, and its number of rows, as dq_rows."""
        try:
            repeats = self._sorts[keys].result() if keys in self._sorts else None
        except duckdb.CatalogException:
            # Only the first connection sees DataFrames and staged tables.
            repeats = interruptible(lambda: self._sort(self._connection, keys), self._connection.interrupt)
        if repeats and _is_integer(keys):
            return repeats
        outputs = ", ".join(f"{part} as dq_k{index}" for index, part in enumerate(keys.parts))
        rows = f"select {outputs} from {keys.rows}"
        if repeats:  # different keys can share a hash, so those rows are still grouped
            hashed = f"select {outputs}, {_as_integer(keys)} as dq_hash from {keys.rows}"
            rows = f"select * exclude (dq_hash) from ({hashed}) semi join ({repeats}) s on dq_hash = s.dq_k0"
        return f"select *, count(*) as dq_rows from ({rows}) group by all having count(*) > 1"

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        self._aside.interrupt()
        self._thread.shutdown()

    def _sort(self, connection: duckdb.DuckDBPyConnection, keys: Keys) -> str | None:
        """Returns a query for the repeated integers and their numbers of rows, or None if there are too many."""
        sql = DUCKDB.with_views(keys.views, f"select {_as_integer(keys)} from {keys.rows}")
        (values,) = connection.execute(sql).fetchnumpy().values()
        values.sort()
        surplus = values[1:][values[1:] == values[:-1]]
        if len(surplus) > self._statistics.rows * MAX_SURPLUS:
            return None
        # As text, because handing DuckDB an array would import pandas.
        listed = f"unnest(string_split(nullif('{','.join(map(str, surplus.tolist()))}', ''), ','))"
        kind = "ubigint" if values.dtype.kind == "u" else "bigint"
        return f"select cast(dq_text as {kind}) as dq_k0, count(*) + 1 as dq_rows from {listed} t(dq_text) group by 1"


def _is_integer(keys: Keys) -> bool:
    return len(keys.columns) == 1 and keys.columns[0].type_name in _FITS_BIGINT


def _as_integer(keys: Keys) -> str:
    """Returns SQL for a 64-bit integer that is the same for equal keys."""
    parts = ", ".join(keys.parts)
    return f"cast({parts} as bigint)" if _is_integer(keys) else f"hash({parts})"


def drop_equal_hashes(
    engine: LocalEngine, hashes: str, sides: Sequence[str], keys: Sequence[str], with_views: Callable[[str], str]
) -> tuple[list[str], int]:
    """Implements `Engine.drop_equal_rows`. The table `hashes` has each row's key and a hash that ends in its side."""
    listed, keyless = ", ".join(keys), " and ".join(f"{key} is null" for key in keys)
    # One row from each side with the same hash leaves exactly 1.
    unequal = f"group by {listed} having count(*) <> 2 or bit_xor(dq_hash) <> 1 or ({keyless})"
    rows, left_rows = engine.fetch(f"select count(*), count(*) filter (dq_hash & 1 = 0) from {hashes}")[0]
    parts = 1 + rows // _GROUPED_AT_ONCE
    found = (
        engine.stage(f"select {listed} from {hashes} where hash({listed}) % {parts} = {part} {unequal}")
        for part in range(parts)
    )
    suspects = f"({' union all '.join(f'from {table}' for table in found)})"
    on = " and ".join(DUCKDB.same(f"dq_a.{key}", f"dq_b.{key}") for key in keys)
    rest = [engine.stage(with_views(f"select * from {side} dq_a semi join {suspects} dq_b on {on}")) for side in sides]
    return rest, int(left_rows - engine.fetch(f"select count(*) from {rest[0]}")[0][0])
