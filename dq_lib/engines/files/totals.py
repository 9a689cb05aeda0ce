"""Finds a row that holds the totals of a file's other rows, which checks would count twice."""

from collections.abc import Sequence

from dq_lib.engines.duckdb import DuckDB
from dq_lib.engines.files.cells import Typed
from dq_lib.engines.files.grid import Grid
from dq_lib.model.table import SUMMABLE

_TOTAL = r"(?i)\b((sub)?totals?|sum|(gesamt|zwischen)?summe|gesamt|totaal|total[et])\b|итого|всего|[合小总總][計计]"
_ROUNDING = 0.01  # the share by which a total may be off, since exports round each cell on its own


def find_total(db: DuckDB, grid: Grid, types: Sequence[Typed]) -> tuple[str, int | None, int] | None:
    """Returns the file and number of a row that looks like a total and adds up as one, and a count.

    That is how many files end in a total, or 0 if this row is not the last of its file.

    The label is in one of the first two columns, or further right where the first is empty. A row needs no label
    if it alone lacks its first cell, and holds nothing but the sums or means of its columns. JSON has no first cell.
    """
    numbers = [
        f"epoch({typed.sql})" if typed.family == "duration" else f"cast({typed.sql} as double)"
        for typed in types
        if typed.family in SUMMABLE
    ]
    labels = [at for at, typed in enumerate(types[:10]) if typed.family == "text" or typed.raw]
    first, further = (
        " or ".join(f"regexp_matches(c{at}, '{_TOTAL}')" for at in labels if (at < 2) == near) or "false"
        for near in (True, False)
    )
    named = f"{first} or (({types[0].sql}) is null and ({further}))"
    cells = [each.raw or each.sql for at, each in enumerate(types) if not at or each.family not in SUMMABLE]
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


def total_error(file: str, row: int | None, endings: int, footers: Sequence[int | None]) -> str:
    fix = "Delete it and any like it"
    # `footer` holds for every file, and would cut data from one that ends otherwise.
    if footers[0] is not None and list(footers) == [footers[0]] * endings:
        fix = f"Leave it out with `read: {{footer: {footers[0] + 1}}}`"
    place = f"{file}, row {row}" if row else f"A row of {file}"
    return (
        f"{place} holds the total of the other rows, which would count twice. "
        f"{fix}, or keep it with `read: {{footer: 0}}`."
    )
