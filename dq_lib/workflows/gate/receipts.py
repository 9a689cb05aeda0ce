"""What a destination remembers of the files that it has had: a receipt for each, and a hash of every row."""

import json
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from dq_lib.engines.duckdb import DuckDB
from dq_lib.model.table import FILE, ROW, Family
from dq_lib.workflows.gate.targets import Target

MARKS = 500  # rows by which a file is known again: those with the lowest hashes
_PER_ROW = 50_000  # hashes in one row of the destination's table


class Receipt(NamedTuple):
    """One version of one file."""

    id: str
    line: str  # the id of the file's first version
    file: str
    shape: str  # JSON: how many values each of its columns has
    digest: str  # of its rows in any order, so that saving it again, or sorting it, does not make it new
    size: int
    rejected: int
    gone: int  # rows that earlier versions loaded, and that this one lacks
    marks: str  # hashes of rows that were loaded. Empty once a later version has taken the file's place.

    @property
    def name(self) -> str:
        return self.file or "a DataFrame"

    @property
    def filled(self) -> dict[str, int]:
        return dict(json.loads(self.shape))


def take_receipts(db: DuckDB, values: Mapping[str, str], where: str) -> list[Receipt]:
    """Also makes the table `hashed`. `values` are SQL for a row as it would be loaded, and `where` says which load."""
    db.fetch(
        f"create temp table hashed as select {FILE}, {ROW}, {where} as good, {row_hash(db, values)} as hash "
        "from everything"
    )
    counts = db.fetch(
        f"select {FILE}, {', '.join(f'count({sql})' for sql in values.values())} from everything group by 1"
    )
    shapes = {file: json.dumps(dict(zip(values, filled, strict=True))) for file, *filled in counts}
    marks = f"coalesce(array_to_string(min(hash, {MARKS}) filter (good), ' '), '')"
    outputs = f"{FILE}, cast(sum(hash) as varchar), count(*), count(*) filter (not good), 0, {marks}"
    rows = db.fetch(f"select {outputs} from hashed group by 1 order by 1")
    return [Receipt(name := os.urandom(8).hex(), name, file, shapes[file], *rest) for file, *rest in rows]


def row_hash(db: DuckDB, values: Mapping[str, str]) -> str:
    """A missing value adds nothing, so a row stays the same when the sheet gains a column that is empty there."""
    names = sorted(values, key=str.casefold)
    columns = db.describe(f"select {', '.join(values[name] for name in names)} from everything")
    cells = (
        f"'{zlib.crc32(name.casefold().encode()):x}' || {_settled(values[name], column.family)}"
        for name, column in zip(names, columns, strict=True)
    )
    return f"cast(md5_number_lower(concat({', '.join(cells)})) >> 16 as bigint)"


def _settled(value: str, family: Family) -> str:
    """Text that stays the same when a column's type is widened: whole numbers to fractions, or days to times."""
    text = f"cast({value} as varchar)"
    if family == "timestamptz":  # whose text is slow to make, and differs between time zones
        return f"coalesce(cast(epoch_us({value}) as varchar), {text})"
    if family == "timestamp":
        return f"replace({text}, ' 00:00:00', '')"
    if family == "decimal":
        return f"if(contains({text}, '.'), rtrim(rtrim({text}, '0'), '.'), {text})"
    return f"regexp_replace({text}, '\\.0$', '')" if family == "float" else text


def read_receipts(target: Target) -> list[Receipt]:
    listed = ", ".join(map(target.writer.name, Receipt._fields))
    return [Receipt(*row) for row in target.writer.fetch(f"select {listed} from {target.loads} {_where(target)}")]


def add_receipts(target: Target, receipts: Sequence[Receipt], outdated: Iterable[Receipt]) -> None:
    writer = target.writer
    for each in outdated:
        writer.execute(f"update {target.loads} set {writer.name('marks')} = '' {_where(target, id=each.id)}")
    for at in range(0, len(receipts), 10):  # which keeps a statement under Snowflake's 1 MB
        rows = (", ".join(map(writer.dialect.literal, (target.label, *each))) for each in receipts[at : at + 10])
        writer.execute(f"insert into {target.loads} values ({'), ('.join(rows)})")


def read_hashes(target: Target, line: str) -> list[str]:
    """Those of all rows that a file has loaded in any version, in lists with spaces between."""
    sql = f"select {target.writer.name('hashes')} from {target.hashes} {_where(target, line=line)}"
    return [hashes for (hashes,) in target.writer.fetch(sql)]


def add_hashes(db: DuckDB, target: Target, rows: str) -> None:
    """`rows` is a query for the columns `line`, `id`, `hash` and the row's number."""
    outputs = f"{db.dialect.string(target.label)} as target, line, id, string_agg(hash, ' ') as hashes"
    target.insert(db, target.hashes, f"select {outputs} from ({rows}) group by line, id, {ROW} // {_PER_ROW}")


def forget(target: Target) -> None:
    for table in (target.loads, target.hashes):
        target.writer.execute(f"delete from {table} {_where(target)}")


def _where(target: Target, /, **values: str) -> str:
    writer, values = target.writer, {"target": target.label, **values}
    tests = (f"{writer.name(name)} = {writer.dialect.literal(value)}" for name, value in values.items())
    return f"where {' and '.join(tests)}"
