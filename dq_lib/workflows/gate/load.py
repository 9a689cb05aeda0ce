"""Loads a batch: all or nothing, and no row twice."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from dq_lib.engines.duckdb import DuckDB
from dq_lib.engines.folder import read_parquet
from dq_lib.model.errors import DqError, SourceError
from dq_lib.model.table import FILE, ROW, Column
from dq_lib.report.text import spreadsheet_cell
from dq_lib.workflows.gate.batch import Batch
from dq_lib.workflows.gate.fit import Field, Misfit, fit
from dq_lib.workflows.gate.receipts import forget, take_receipts
from dq_lib.workflows.gate.repeats import note_files
from dq_lib.workflows.gate.settings import Destination, Mode, Route
from dq_lib.workflows.gate.targets import LocalWriter, Target, open_target

REASONS = "dq_reasons"
# PostgreSQL's types that cannot be grouped, and so are compared as text.
_INCOMPARABLE = ("json", "_json", "jsonpath", "xml", "point", "line", "lseg", "box", "path", "polygon", "circle")


@dataclass(frozen=True)
class Load:
    """Those rows of a batch that meet `where`, on their way to one destination."""

    batch: Batch
    destination: Destination
    mode: Mode
    fields: tuple[Field, ...]
    where: str
    timezone: str
    keyed: bool  # whether a row that the destination has already is the same record
    remembered: bool = True  # whether the destination notes which files it has had
    new_batch: bool = False


def good_rows(batch: Batch, destination: Destination, route: Route, timezone: str) -> Load:
    fields = tuple(Field(column, f"v{at}", batch.texts[at]) for at, column in enumerate(batch.columns))
    where = f"{REASONS} is null" if route.quarantine else "true"
    return Load(batch, destination, route.mode, fields, where, timezone, bool(batch.key), new_batch=route.new_batch)


def rejected_rows(batch: Batch, destination: Destination, mode: Mode, timezone: str) -> Load:
    cells = {column.name: batch.texts[at] for at, column in enumerate(batch.columns)} | {FILE: FILE, REASONS: REASONS}
    if str(destination.location).lower().endswith(".csv"):
        cells = {spreadsheet_cell(name): DuckDB.dialect.inert(sql) for name, sql in cells.items()}
    *fields, reasons = (Field(Column(name, "text", "VARCHAR"), sql, sql) for name, sql in cells.items())
    row = Field(Column(ROW, "int", "BIGINT"), ROW, f"cast({ROW} as varchar)")
    kept: Mode = "replace" if mode == "replace" else "append"
    return Load(batch, destination, kept, (*fields, row, reasons), f"{REASONS} is not null", timezone, True, False)


def try_load(load: Load) -> list[str]:
    """Raises what would stop the load, and changes nothing. Returns the destination's columns that it lacks."""
    with _opened(load, trial=True) as (db, target):
        values = _fitted(db, load, target)
        theirs = target.writer.engine.describe(f"select * from {target.table}") if values else ()
        return [column.name for column in theirs if column.name not in (values or ())]


def run_load(load: Load) -> tuple[int, list[str]]:
    """Returns the number of rows added, and warnings."""
    with _opened(load, trial=False) as (db, target):
        writer, values = target.writer, _fitted(db, load, target)
        scratch = writer.name(f"dq_batch_{os.urandom(4).hex()}")
        types = {field.column.name: field.column.type_name for field in load.fields}

        def prepare() -> None:
            target.create_memory()
            if values is None:
                if target.exists:
                    writer.execute(f"drop table {target.table}")
                writer.create_table(target.table, types)
            elif load.mode == "append":
                columns = ", ".join(map(writer.dialect.quote, values))
                writer.execute(f"create temporary table {scratch} as select {columns} from {target.table} where 1 = 0")

        if not writer.transactional_ddl:
            prepare()
        with writer.transaction():
            if writer.transactional_ddl:
                prepare()
            if writer.dialect.name == "postgres":
                writer.execute(f"lock table {target.loads} in exclusive mode")
            if not target.exists and not target.is_file and writer.fetch(f"select 1 from {target.table} limit 1"):
                raise DqError("another program created it meanwhile. Try again.")
            return _insert(db, load, target, values or _first_values(db, load, target), scratch)


@contextmanager
def _opened(load: Load, trial: bool) -> Iterator[tuple[DuckDB, Target]]:
    try:
        with DuckDB(load.timezone) as db, open_target(db, load.destination, load.mode, trial) as target:
            db.fetch(f"create temp view everything as from {read_parquet([load.batch.rows])}")
            db.fetch(f"create temp view chosen as from everything where {load.where}")
            yield db, target
    except (DqError, OSError) as error:
        raise SourceError(f"Nothing was loaded into {load.destination}: {error}") from None


def _fitted(db: DuckDB, load: Load, target: Target) -> dict[str, str] | None:
    """The values by the destination's own column names, or None where the table is to be made anew."""
    if not target.exists:
        return None
    if load.mode == "create":
        raise DqError("it exists already. Add to it with --append, or overwrite it with --replace.")
    if target.is_file:
        _widen(load, target)
    theirs = target.writer.engine.describe(f"select * from {target.table}")
    try:
        values = fit(db, "chosen", load.fields, theirs, isinstance(target.writer, LocalWriter))
    except Misfit:
        if load.mode == "replace" and target.writer.transactional_ddl:
            return None
        raise
    if target.is_file and (absent := [column.name for column in theirs if column.name not in values]):
        raise Misfit(f"it has the column '{absent[0]}', and this batch has not. Add the column, or use --replace.")
    return values


def _first_values(db: DuckDB, load: Load, target: Target) -> dict[str, str]:
    """A warehouse lacks some of DuckDB's types, so even its new table is fitted, just as the next batch will be."""
    if isinstance(target.writer, LocalWriter):
        return {field.column.name: field.value for field in load.fields}
    return fit(db, "chosen", load.fields, target.writer.engine.describe(f"select * from {target.table}"), False)


def _widen(load: Load, target: Target) -> None:
    """In a file, a first batch of whole hours does not fix the type for good."""
    mine = {field.column.name.casefold(): field.column for field in load.fields}
    for column in target.writer.engine.describe(f"select * from {target.table}"):
        new, name = mine.get(column.name.casefold()), target.writer.dialect.quote(column.name)
        if new and (column.family, new.family) in (("int", "float"), ("date", "timestamp")):
            lossy = f"try_cast(cast({name} as {new.type_name}) as {column.type_name}) is distinct from {name}"
            if not target.writer.fetch(f"select 1 from {target.table} where {lossy} limit 1"):
                target.writer.execute(f"alter table {target.table} alter column {name} type {new.type_name}")


def _insert(db: DuckDB, load: Load, target: Target, values: dict[str, str], scratch: str) -> tuple[int, list[str]]:
    writer, adding = target.writer, load.mode == "append" and target.exists
    if load.mode == "replace":
        writer.execute(f"delete from {target.table}")
    if not adding:
        forget(target)
    warnings = []
    if load.remembered:
        warnings = note_files(db, target, take_receipts(db, values, load.where), values, load.keyed, load.new_batch)
    outputs = ", ".join(f"{sql} as {db.dialect.quote(name)}" for name, sql in values.items())
    if adding and load.remembered and db.fetch(f"from known where {'spare' if load.keyed else 'true'} limit 1"):
        rows = f"select {outputs} from chosen left join known using ({FILE}, {ROW}) where"
        unknown = f"{rows} spare is {'not true' if load.keyed else 'null'} order by {FILE}, {ROW}"
        doubtful, fresh = (unknown, "") if load.keyed else (f"{rows} not spare", unknown)
    else:
        rows = f"select {outputs} from chosen"
        doubtful, fresh = (rows, "") if adding and load.keyed else ("", rows)
    added = 0
    if doubtful:
        target.insert(db, scratch, doubtful)
        added += _insert_absent(load, target, list(values), scratch)
    if fresh:
        added += target.insert(db, target.table, fresh)
    return added, warnings


def _insert_absent(load: Load, target: Target, names: Sequence[str], scratch: str) -> int:
    """Adds the rows that the table lacks. Of three equal rows, of which it has two, that is one."""
    writer = target.writer
    types = {column.name: column.type_name for column in writer.engine.describe(f"select * from {target.table}")}
    quoted, aliases = list(map(writer.dialect.quote, names)), [f"dq_c{at}" for at in range(len(names))]
    there, back = quoted.copy(), aliases.copy()
    for at, name in enumerate(names):
        if types.get(name) in _INCOMPARABLE:
            there[at], back[at] = f"cast({there[at]} as text)", f"cast({back[at]} as {types[name]})"
    columns, cells = ", ".join(aliases), ", ".join(map(" as ".join, zip(there, aliases, strict=True)))
    key = next((there[at] for at, field in enumerate(load.fields) if field.column.name in load.batch.key), there[0])
    mine = f"(select {cells} from {scratch}) dq_mine"
    theirs = (
        f"(select {cells} from {target.table} where {key} is null or {key} in (select {key} from {scratch})) dq_had"
    )
    # Counting needs no sort, and nearly always finds that the table has all of them or none.
    both = f"select {columns}, 1 as dq_side from {mine} union all select {columns}, -1 from {theirs}"
    surplus = f"select sum(dq_side) as dq_more from ({both}) dq_both group by {columns}"
    count = int(writer.fetch(f"select sum(dq_more) from ({surplus}) dq_surplus where dq_more > 0")[0][0] or 0)
    numbered = f"select {columns}, row_number() over (partition by {columns} order by dq_c0) as dq_copy from"
    absent = f"({numbered} {mine} except {numbered} {theirs}) dq_absent"
    if count == int(writer.fetch(f"select count(*) from {scratch}")[0][0]):
        absent = mine  # which keeps their order
    if count:
        writer.execute(f"insert into {target.table} ({', '.join(quoted)}) select {', '.join(back)} from {absent}")
    return count
