"""A grid as the typed table that checks see, with the cells as typed beside it."""

from collections.abc import Sequence
from dataclasses import replace

from dq_lib.engines.duckdb import DuckDB
from dq_lib.engines.files.cells import Cells, Typed
from dq_lib.engines.files.grid import Grid
from dq_lib.engines.files.options import Options
from dq_lib.engines.files.spelling import how_spelled, settle_types
from dq_lib.model.check import Dataset
from dq_lib.model.display import plural
from dq_lib.model.errors import DqError
from dq_lib.model.table import NUMERIC, ReadNotes, Relation, declarations

_TOTAL = r"(?i)\b((sub)?totals?|sum|(gesamt|zwischen)?summe|gesamt|totaal|total[et])\b|итого|всего|[合小总總][計计]"
_ROUNDING = 0.01  # the share by which a total may be off, since exports round each cell on its own
_ADDED = (*NUMERIC, "duration")
_MERGED = (
    "In the column '{}', a number is merged over several rows. Count it once, as an amount, with "
    "`read: {{merged: once}}`, or in each row, as a year or an id, with `read: {{merged: repeated}}`."
)


def typed_relation(db: DuckDB, grid: Grid, dataset: Dataset, options: Options, notes: ReadNotes) -> Relation:
    """Returns the grid with its columns typed, and with how that was done added to `notes`."""
    if not grid.names:
        raise DqError(f"{notes.file} has no columns. Export it again.")
    types = settle_types(db, grid, options, declarations(dataset, grid.names))
    found = None if options.footer == 0 else _total_row(db, grid, types[: len(types) - grid.from_folders])
    total_at, total = (found[:2], _counts_twice(*found, grid.footers)) if found else (None, None)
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
        columns.append(replace(column, type_error=type_error) if type_error and typed.family in _ADDED else column)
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


def _total_row(db: DuckDB, grid: Grid, types: Sequence[Typed]) -> tuple[str, int | None, int] | None:
    """Returns the file and number of a row that looks like a total and adds up as one, and a count.

    That is how many files end in a total, or 0 if this row is not the last of its file.

    The label is in one of the first two columns, or further right where the first is empty. A row needs no label
    if it alone lacks its first cell, and holds nothing but the sums or means of its columns. JSON has no first cell.
    """
    numbers = [
        f"epoch({typed.sql})" if typed.family == "duration" else f"cast({typed.sql} as double)"
        for typed in types
        if typed.family in _ADDED
    ]
    labels = [at for at, typed in enumerate(types[:10]) if typed.family == "text" or typed.raw]
    first, further = (
        " or ".join(f"regexp_matches(c{at}, '{_TOTAL}')" for at in labels if (at < 2) == near) or "false"
        for near in (True, False)
    )
    named = f"{first} or (({types[0].sql}) is null and ({further}))"
    cells = [each.raw or each.sql for at, each in enumerate(types) if not at or each.family not in _ADDED]
    bare = " and ".join(f"({cell}) is null" for cell in cells) if set(grid.footers) != {None} else "false"
    suspects = f"where {named} or ({bare}) group by dq_file having bool_or({named}) or count(*) = 1"
    if not (numbers and db.fetch(f"select 1 from {grid.sql} {suspects} limit 1")):
        return None
    # A subtotal adds up its section, which begins after the labelled row before it.
    rows = f"select *, row_number() over () as n, coalesce({named}, false) as named from {grid.sql}"
    rows = f"select *, sum(named::int) over (order by n desc) as section from ({rows})"
    total, subtotal = (" or ".join(_adds_up(each, over) for each in numbers) for over in ("file", "part"))
    every = " and ".join(
        f"coalesce({each} = 0 or {_adds_up(each, 'file')} or {_averages(each)}, true)" for each in numbers
    )
    # Two rows often share a number by chance, so the total of one row needs a label and must repeat them all.
    total = f"({total}) and (count(*) over file > 2 or (named and {every}))"
    subtotal = f"({subtotal}) and count(*) over part > 2"
    unlabelled = f"{bare} and count({cells[0]}) over file = count(*) over file - 1 and {every}"
    labelled = (
        f"select dq_file, dq_row, n, named, n = max(n) over file as is_last, {total} as total, "
        f"named and ({subtotal}) as subtotal from ({rows}) window file as (partition by dq_file), "
        f"part as (partition by dq_file, section) qualify named or ({unlabelled})"
    )
    # Among many rows of a firm called Total, a few will add up by chance.
    found = db.fetch(
        f"select dq_file, dq_row, is_last::int * count(*) filter (is_last and (total or subtotal)) over () "
        f"from ({labelled}) "
        "qualify total or (subtotal and 2 * count_if(subtotal) over () >= count_if(named) over ()) order by n limit 1"
    )
    return found[0] if found else None


def _adds_up(number: str, window: str) -> str:
    """Returns SQL for whether a number is the sum of the others in its window. A column of zeros shows nothing."""
    others = f"sum({number}) over {window} - {number}"
    balanced = f"abs({others}) < 1e-12 * sum(abs({number})) over {window}"  # floats seldom cancel exactly
    return f"(case when {number} = 0 then {balanced} else {_near(number, others)} end)"


def _averages(number: str) -> str:
    """Returns SQL for whether a number is the mean of the others in its file."""
    return _near(number, f"(sum({number}) over file - {number}) / nullif(count({number}) over file - 1, 0)")


def _near(number: str, exact: str) -> str:
    return f"abs({exact} - {number}) <= {_ROUNDING} * abs({number})"


def _counts_twice(file: str, row: int | None, endings: int, footers: Sequence[int | None]) -> str:
    fix = "Delete it and any like it"
    # `footer` holds for every file, and would cut data from one that ends otherwise.
    if footers[0] is not None and list(footers) == [footers[0]] * endings:
        fix = f"Leave it out with `read: {{footer: {footers[0] + 1}}}`"
    place = f"{file}, row {row}" if row else f"A row of {file}"
    return (
        f"{place} holds the total of the other rows, which would count twice. "
        f"{fix}, or keep it with `read: {{footer: 0}}`."
    )
