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
from dq_lib.workflows.gate.settings import Destination, Mode
from dq_lib.workflows.gate.targets import LocalWriter, Target, open_target

REASONS = "dq_reasons"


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


def good_rows(batch: Batch, destination: Destination, mode: Mode, sift: bool, timezone: str) -> Load:
    fields = tuple(Field(column, f"v{at}", batch.texts[at]) for at, column in enumerate(batch.columns))
    return Load(batch, destination, mode, fields, f"{REASONS} is null" if sift else "true", timezone, bool(batch.key))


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
        with DuckDB(load.timezone) as db, open_target(load.destination, load.mode, load.timezone, trial) as target:
            db.fetch(f"create view everything as from {read_parquet([load.batch.rows])}")
            db.fetch(f"create view chosen as from everything where {load.where}")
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
    warnings = note_files(db, target, take_receipts(db, values, load.where), load.keyed) if load.remembered else []
    outputs = ", ".join(f"{sql} as {db.dialect.quote(name)}" for name, sql in values.items())
    if adding and load.remembered and db.fetch("from known limit 1"):
        rows = f"select {outputs} from chosen left join known using ({FILE}, {ROW}) where"
        order = f"order by {FILE}, {ROW}"
        doubtful = f"{rows} {'spare is not true' if load.keyed else 'not spare'} {order}"
        fresh = "" if load.keyed else f"{rows} spare is null {order}"
    else:
        rows = f"select {outputs} from chosen"
        doubtful, fresh = (rows, "") if adding and load.keyed else ("", rows)
    added = 0
    if doubtful:
        writer.insert_parquet(scratch, db.export(doubtful)[0])
        added += _insert_absent(load, target, list(values), scratch)
    if fresh:
        added += writer.insert_parquet(target.table, db.export(fresh)[0])
    return added, warnings


def _insert_absent(load: Load, target: Target, names: Sequence[str], scratch: str) -> int:
    """Adds the rows that the table lacks. Of three equal rows, of which it has two, that is one."""
    writer = target.writer
    columns = ", ".join(map(writer.dialect.quote, names))
    keys = [name for name, field in zip(names, load.fields, strict=True) if field.column.name in load.batch.key]
    key = writer.dialect.quote((keys or names)[0])
    numbered = f"select {columns}, row_number() over (partition by {columns} order by {key}) as dq_copy from"
    near = f"{key} is null or {key} in (select {key} from {scratch})"
    absent = f"({numbered} {scratch} except {numbered} {target.table} where {near}) dq_absent"
    count = int(writer.fetch(f"select count(*) from {absent}")[0][0])
    if count == int(writer.fetch(f"select count(*) from {scratch}")[0][0]):
        absent = scratch  # which keeps their order
    if count:
        writer.execute(f"insert into {target.table} ({columns}) select {columns} from {absent}")
    return count
