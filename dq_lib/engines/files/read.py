"""Reads the text files and workbooks of a table into one grid, with the columns that their folders give."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dq_lib.engines.base import Input
from dq_lib.engines.duckdb import DuckDB
from dq_lib.engines.files.formats import FORMATS, suffix_of
from dq_lib.engines.files.grid import Grid, union
from dq_lib.engines.files.options import Options
from dq_lib.engines.files.parts import Part, unite_names
from dq_lib.engines.files.text import scratch_file, unpacked
from dq_lib.model.check import Dataset
from dq_lib.model.errors import SourceError
from dq_lib.model.table import PARTITION


def read_grids(
    db: DuckDB, inputs: Sequence[Input], formats: Sequence[str], options: Options, dataset: Dataset
) -> list[Grid]:
    """Returns the cells of each part. The error for a part that cannot be read also names one that can."""
    grids: dict[str, Grid] = {}
    error: SourceError | None = None
    for each, form in zip(inputs, formats, strict=True):
        try:
            grids[each.name] = _read_grid(db, each.local, each.name, form, options, dataset)
        except SourceError as own:
            error = error or own
        if error and grids:
            name, grid = next(iter(grids.items()))
            header = ", ".join(grid.names[:5]) + (" and more" if grid.names[5:] else "")
            raise SourceError(
                f"{error} A setting holds for every part, so correct the file if it should be like {name}, "
                f"which has the columns {header}."
            )
    if error:
        raise error
    return list(grids.values())


def _read_grid(db: DuckDB, path: Path, name: str, form: str, options: Options, dataset: Dataset) -> Grid:
    """Returns the cells of the file at `path`, which messages call `name`."""
    label = name.encode(errors="surrogateescape").decode(errors="replace")
    with scratch_file(db.scratch) as copy:
        path, member = (path, "") if form == "excel" else unpacked(path, copy, label)  # a workbook is a zip file too
        form = options.format or FORMATS.get(suffix_of(member), form)
        if form == "parquet":
            raise SourceError(f"{label} holds the Parquet file {member}. Unpack it first.")
        if form == "excel":
            from dq_lib.engines.files.excel import read_excel

            return read_excel(db, path, label, options, dataset.name)
        if form == "jsonl":
            from dq_lib.engines.files.json_lines import read_json_lines

            whole = not options.format and not suffix_of(member or name).startswith((".jsonl", ".ndjson"))
            return read_json_lines(db, path, label, options, whole)
        from dq_lib.engines.files.delimited import read_delimited

        return read_delimited(db, path, label, options, dataset.frozen)


def unite_grids(db: DuckDB, parts: Sequence[Part], grids: Sequence[Grid], options: Options) -> Grid:
    """`grids` are the cells of `parts`. A folder's value is a cell like any other, unless the file has that column."""
    pairs = list(zip(parts, grids, strict=True))
    unite_names(((part, grid.names) for part, grid in pairs), options)
    whole = union(db, grids)
    for key, name in {name.casefold(): name for part in parts for name in part.partition}.items():
        values = [None if key in map(str.casefold, grid.names) else part.value(name) for part, grid in pairs]
        cell, known = _value_by_file(db, parts, values), [each.casefold() for each in whole.names]
        if key not in known:
            sql = f"(select *, {cell} as c{len(known)} from {whole.sql})"
            whole = replace(whole, sql=sql, names=(*whole.names, name), from_folders=whole.from_folders + 1)
        elif any(values):
            column = f"c{known.index(key)}"
            whole = replace(whole, sql=f"(select * replace (coalesce({cell}, {column}) as {column}) from {whole.sql})")
    return whole


def rows_of_parts(db: DuckDB, rows: str, parts: Sequence[Part], chosen: Sequence[Part]) -> str:
    """Returns SQL for the `rows` of the `chosen` among all `parts`, with each one's value for PARTITION."""
    numbers = {part.item: part.value(PARTITION) for part in chosen}
    number = _value_by_file(db, parts, [numbers.get(part.item) for part in parts])
    return f"(from (select *, cast({number} as integer) as {PARTITION} from {rows}) where {PARTITION} is not null)"


def _value_by_file(db: DuckDB, parts: Sequence[Part], values: Sequence[str | None]) -> str:
    """Returns SQL for the value of each row's file. An enum finds the file by its hash, and a join would lose order."""
    labels = (part.item.path.encode(errors="surrogateescape").decode(errors="replace") for part in parts)
    place = f"enum_code(cast(dq_file as enum({', '.join(map(db.dialect.string, labels))})))::bigint + 1"
    listed = ", ".join(db.dialect.string(value) if value else "null" for value in values)
    return f"cast([{listed}] as varchar[])[{place}]"
