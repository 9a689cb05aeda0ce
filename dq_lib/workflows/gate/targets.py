"""Opens a destination for writing. A file is a table in memory, which takes the file's place in one rename."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from dq_lib.engines.duckdb import DuckDB
from dq_lib.engines.files.place import exactly
from dq_lib.engines.folder import read_parquet
from dq_lib.engines.warehouse import open_writer
from dq_lib.model.errors import DqError
from dq_lib.model.files import replacing
from dq_lib.workflows.gate.settings import Destination, Mode

if TYPE_CHECKING:
    from dq_lib.engines.warehouse.writer import Writer

LOADS, HASHES = "dq_loads", "dq_load_rows"
_MEMORY = {
    LOADS: {
        **dict.fromkeys(("target", "id", "line", "file", "shape", "digest"), "VARCHAR"),
        **dict.fromkeys(("size", "rejected", "gone"), "BIGINT"),
        "marks": "VARCHAR",
    },
    HASHES: dict.fromkeys(("target", "line", "id", "hashes"), "VARCHAR"),
}
_FOOTER_BYTES = 250_000  # of hashes in a Parquet file's metadata, which its every reader parses


class LocalWriter:
    """DuckDB with the manners of a warehouse's `Writer`."""

    transactional_ddl = True

    def __init__(self, db: DuckDB) -> None:
        self.engine, self.dialect = db, db.dialect
        self.fetch = self.execute = db.fetch

    def name(self, *parts: str) -> str:
        return ".".join(map(self.dialect.quote, parts))

    def create_table(self, table: str, columns: Mapping[str, str], temporary: bool = False) -> None:
        listed = ", ".join(f"{self.name(name)} {kind}" for name, kind in columns.items())
        self.execute(f"create {'temporary ' * temporary}table if not exists {table} ({listed})")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.execute("begin")
        try:
            yield
            self.execute("commit")
        except BaseException:
            with suppress(DqError):
                self.execute("rollback")
            raise


@dataclass(frozen=True)
class Target:
    """`table`, `loads` and `hashes` are SQL. The last two list what the table has had, under `label`."""

    writer: "Writer | LocalWriter"
    table: str
    loads: str
    hashes: str
    label: str
    exists: bool
    memory: str = HASHES  # where users find the hashes
    is_file: bool = False

    def insert(self, db: DuckDB, table: str, rows: str) -> int:
        """`rows` is a query of `db`, which is also the engine of a local destination."""
        if isinstance(self.writer, LocalWriter):
            return int(db.fetch(f"insert into {table} by name {rows}")[0][0])
        return self.writer.insert_parquet(table, db.export(rows)[0])

    def create_memory(self) -> None:
        self.writer.create_table(self.loads, _MEMORY[LOADS])
        self.writer.create_table(self.hashes, _MEMORY[HASHES])


@contextmanager
def open_target(db: DuckDB, destination: Destination, mode: Mode, trial: bool) -> Iterator[Target]:
    """In a `trial` nothing is created."""
    location = destination.location
    if isinstance(location, str):
        with open_writer(location) as writer:
            yield _table(writer, destination, writer.engine.tables())
        return
    if not trial:
        location.parent.mkdir(parents=True, exist_ok=True)
    if destination.table:
        yield _database(db, destination, trial)
    elif trial:
        yield _file(db, location, mode, trial)
    else:
        with _locked(location.parent):
            yield _file(db, location, mode, trial)
            _save(db, location)


def _table(writer: "Writer | LocalWriter", destination: Destination, tables: Mapping[str, str], *within: str) -> Target:
    name = destination.table or ""
    *schema, _ = parts = [*within, *name.split(".")]
    found = tables.get(name) or next((sql for each, sql in tables.items() if each.casefold() == name.casefold()), None)
    loads, hashes = writer.name(*schema, LOADS), writer.name(*schema, HASHES)
    return Target(writer, found or writer.name(*parts), loads, hashes, parts[-1].casefold(), bool(found))


def _database(db: DuckDB, destination: Destination, trial: bool) -> Target:
    path, tables = Path(destination.location), dict[str, str]()
    if path.exists() or not trial:
        db.fetch(f"attach {db.dialect.string(str(path))} as dq_target (type duckdb); use dq_target")
        mine = "from information_schema.tables where table_catalog = 'dq_target'"
        for schema, table in db.fetch(f"select table_schema, table_name {mine}"):
            names = [f"{schema}.{table}", *[table] * (schema == "main")]
            tables |= dict.fromkeys(names, LocalWriter(db).name("dq_target", schema, table))
    # Without its catalogue, a name could mean one of the gate's own temporary tables.
    return _table(LocalWriter(db), destination, tables, "dq_target")


def _file(db: DuckDB, path: Path, mode: Mode, trial: bool) -> Target:
    exists, pattern, beside = path.exists(), db.dialect.string(exactly(path)), _beside(path)
    target = Target(LocalWriter(db), "dq_rows", LOADS, HASHES, "", exists and mode != "replace", beside.name, True)
    target.create_memory()
    if exists and mode == "append":
        text = f"read_csv({pattern}, header = true, all_varchar = true, delim = ',', quote = '\"', escape = '\"')"
        db.fetch(f"create table dq_rows as from {text if _is_csv(path) else read_parquet([path])}{' limit 0' * trial}")
        if not trial and not _is_csv(path):
            for table, columns in _MEMORY.items():
                listed = f"select unnest(from_json(decode(value), '{json.dumps([columns])}'), max_depth := 2)"
                db.fetch(f"insert into {table} {listed} from parquet_kv_metadata({pattern}) where key = '{table}'")
            if beside.exists() and not db.fetch(f"from {HASHES} limit 1"):
                # It is written first, so it may hold the hashes of a load that was then killed.
                db.fetch(f"insert into {HASHES} from {read_parquet([beside])} where id in (select id from {LOADS})")
    return target


def _is_csv(path: Path) -> bool:
    return path.suffix.lower() == ".csv"


def _beside(path: Path) -> Path:
    return path.with_name(f".{path.name[:200]}.hashes")


def _save(db: DuckDB, path: Path) -> None:
    def write(table: str, file: Path, form: str) -> None:
        with replacing(file, locked=True) as part:
            db.fetch(f"copy {table} to {db.dialect.string(str(part))} ({form}, use_tmp_file false)")

    if _is_csv(path):
        write("dq_rows", path, "format csv")
        return
    apart = (db.fetch(f"select sum(strlen(hashes)) from {HASHES}")[0][0] or 0) > _FOOTER_BYTES
    if apart:
        write(HASHES, _beside(path), "format parquet")
    listed = "select cast(to_json(coalesce(list(each), [])) as varchar) from {} each"
    kept = {table: db.fetch(listed.format(table))[0][0] for table in ([LOADS] if apart else _MEMORY)}
    metadata = ", ".join(f"{table}: {db.dialect.string(rows)}" for table, rows in kept.items())
    write("dq_rows", path, f"format parquet, kv_metadata {{{metadata}}}")
    if not apart:
        _beside(path).unlink(missing_ok=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Two gates take turns, or the later rename would undo the other's rows."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)
