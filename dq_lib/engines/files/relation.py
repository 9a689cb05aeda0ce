"""A grid as the typed table that checks see, with the cells as typed beside it."""

from dataclasses import replace

from dq_lib.engines.duckdb import DuckDB
from dq_lib.engines.files.cells import Cells
from dq_lib.engines.files.grid import Grid
from dq_lib.engines.files.options import Options
from dq_lib.engines.files.spelling import how_spelled, settle_types
from dq_lib.engines.files.totals import find_total, total_error
from dq_lib.model.check import Dataset
from dq_lib.model.display import plural
from dq_lib.model.errors import DqError
from dq_lib.model.table import NUMERIC, SUMMABLE, ReadNotes, Relation, declarations

_MERGED = (
    "In the column '{}', a number is merged over several rows. Count it once, as an amount, with "
    "`read: {{merged: once}}`, or in each row, as a year or an id, with `read: {{merged: repeated}}`."
)


def typed_relation(db: DuckDB, grid: Grid, dataset: Dataset, options: Options, notes: ReadNotes) -> Relation:
    """Returns the grid with its columns typed, and with how that was done added to `notes`."""
    if not grid.names:
        raise DqError(f"{notes.file} has no columns. Export it again.")
    types = settle_types(db, grid, options, declarations(dataset, grid.names))
    found = None if options.footer == 0 else find_total(db, grid, types[: len(types) - grid.from_folders])
    total_at, total = (found[:2], total_error(*found, grid.footers)) if found else (None, None)
    outputs, hidden, columns = ["dq_file", "dq_row"], ["dq_file", "dq_row"], []
    for at, (name, typed) in enumerate(zip(grid.names, types, strict=True)):
        quoted, cell = db.dialect.quote(name), f"dq_cell_{at}"
        column = typed.column(name)
        outputs.append(f"{typed.sql} as {quoted}")
        if typed.family not in ("text", "null"):
            outputs.append(f"{typed.raw or Cells(db, grid, at, options).sql} as {cell}")
            hidden.append(cell)
            written = f"case when {quoted} is not null then {cell} end" if typed.raw else cell
            column = replace(column, written=written, raw=cell if typed.raw else None)
        type_error = total or (typed.family in NUMERIC and name in grid.repeated and _MERGED.format(name))
        columns.append(replace(column, type_error=type_error) if type_error and typed.family in SUMMABLE else column)
    formats = {name: typed.format for name, typed in zip(grid.names, types, strict=True) if typed.format}
    footer = max(each or 0 for each in grid.footers)
    left_out = [f"{plural(footer, 'row')} at the end left out"] if footer else []
    how = [*grid.how, *left_out, *how_spelled(types)]
    how += ["a total kept as a row"] if total else []
    read = f"Read {notes.file}: {', '.join(how)}."
    notes = replace(
        notes, read=read, sheet=grid.sheet or "", formats=formats or None, total=total or "", total_at=total_at
    )
    return Relation(
        dataset.name, f"(select {', '.join(outputs)} from {grid.sql})", tuple(columns), notes, tuple(hidden)
    )
