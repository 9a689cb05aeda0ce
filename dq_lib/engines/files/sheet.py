"""A spreadsheet's typed cells as a grid of text, for Excel and Google Sheets alike."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import Any

from dq_lib.engines.duckdb import DuckDB
from dq_lib.engines.files.grid import Grid, split_header, spool_table
from dq_lib.engines.files.header import name_columns
from dq_lib.engines.files.options import Options
from dq_lib.model.errors import resolve


def choose_sheet(names: Sequence[str], options: Options, dataset: str, label: str) -> str | None:
    """The sheet that was asked for, or else the one named like the dataset."""
    if options.sheet:
        return resolve(options.sheet, names, "sheet", label)
    return next((name for name in names if name.casefold() == dataset.casefold()), None)


def load_sheet(db: DuckDB, values: Sequence[Sequence[Any]], options: Options, label: str, sheet: str) -> Grid:
    """`values` start at A1."""
    width = max(map(len, values), default=0)
    rows = (
        (number, [cell if type(cell) is str else _text(cell) for cell in row] + [None] * (width - len(row)))
        for number, row in enumerate(values, 1)
        if row.count(None) < len(row)
    )
    header, body = split_header(rows, options, f"The sheet '{sheet}' of {label}")
    grid = spool_table(db, header, body, label)
    names = enumerate(name_columns(header[1]), options.range.first_column if options.range else 0)
    below = [row for row in values[header[0] :] if any(row)]
    pointed = frozenset(
        name for at, name in names if any(at < len(row) and type(row[at]) is float and row[at] % 1 for row in below)
    ).intersection(grid.names)
    return replace(grid, how=(f"sheet '{sheet}'", *grid.how), sheet=sheet, pointed=pointed, footer=body.footer)


def _text(cell: Any) -> str | None:
    if cell is None:
        return None
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e16 else repr(cell)
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, date):
        return cell.isoformat(" ").removesuffix(" 00:00:00") if isinstance(cell, datetime) else cell.isoformat()
    return str(getattr(cell, "value", cell))  # an error such as #DIV/0! has its text there
