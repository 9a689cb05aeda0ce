"""A file's cells as a DuckDB table of text, before any has a type."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field

from dq_lib.engines.duckdb import DuckDB
from dq_lib.engines.files.header import filled, name_columns
from dq_lib.engines.files.layout import Layout

MAX_ROW_BYTES = 16_000_000


@dataclass(frozen=True)
class Grid:
    """`sql` has dq_file, dq_row, and c0, c1 and so on for `names`."""

    sql: str
    names: tuple[str, ...]
    how: tuple[str, ...]  # phrases that say how it was read
    separator: str | None = None
    sheet: str | None = None
    pointed: frozenset[str] = frozenset()  # columns that hold real fractions, which dq wrote with a point
    worded: frozenset[str] = frozenset()  # columns that the format itself calls text
    ready: Mapping[int, str] = field(default_factory=dict)  # the types of columns that v0, v1 and so on hold whole
    mixed: bool = False  # of files with different separators, whose decimal marks may differ too
    footers: tuple[int | None, ...] = (None,)  # rows left out at the end of each file; None for JSON, which has none
    from_folders: int = 0  # how many of the last columns are given by folders, and not by the files
    repeated: frozenset[str] = frozenset()  # columns in which a merged cell's number stands in each of its rows

    def select(self, names: Sequence[str], ready: Container[int]) -> str:
        """Its rows with these columns, matched without regard to case. The `ready` ones come as values alone."""
        places = {name.casefold(): f"c{at}" for at, name in enumerate(self.names)}
        cells = [f"{places.get(name.casefold(), 'null::varchar')} as c{at}" for at, name in enumerate(names)]
        cells = [f"v{at}" if at in ready else cell for at, cell in enumerate(cells)]
        return f"select {', '.join(['dq_file', 'dq_row', *cells])} from {self.sql}"


def table_grid(db: DuckDB, rows: str, layout: Layout, label: str, ready: Mapping[int, str]) -> Grid:
    """Names the loaded columns, and leaves out those with neither a name nor a value."""
    string, names = db.dialect.string, name_columns(layout.names)
    unnamed = [at for at, cell in enumerate(layout.names) if not filled([cell])]
    tests = ", ".join(f"bool_or(trim(c{at}) <> '')" for at in unnamed)
    used = dict(zip(unnamed, db.fetch(f"select {tests} from {rows}")[0], strict=True)) if unnamed else {}
    places = [at for at in range(len(names)) if used.get(at, True)]
    ready = {at: ready[place] for at, place in enumerate(places) if place in ready}
    cells = [*(f"c{place} as c{at}" for at, place in enumerate(places)), *(f"v{places[at]} as v{at}" for at in ready)]
    sql = f"(select {', '.join([f'{string(label)} as dq_file', 'dq_row', *cells])} from {rows})"
    return Grid(sql, tuple(names[at] for at in places), layout.how, ready=ready, footers=(layout.footer,))


def union(db: DuckDB, grids: Sequence[Grid]) -> Grid:
    """Several files as one table. A file that lacks a column has missing values there."""
    if len(grids) == 1:
        return grids[0]
    spelled: dict[str, str] = {}
    for grid in grids:
        for name in grid.names:
            spelled.setdefault(name.casefold(), name)
    names, separators = tuple(spelled.values()), {grid.separator for grid in grids}
    ready = {
        at: kind
        for at, kind in grids[0].ready.items()
        if all(grid.ready.get(at) == kind and grid.names[at] == names[at] for grid in grids)
    }
    texts = "".join(f", cast(v{at} as varchar) as c{at}" for at in ready)
    table = db.temporary_name()  # which spares every later query the planning of a long union
    db.fetch(f"create temp table {table} as {' union all '.join(grid.select(names, ready) for grid in grids)}")
    return Grid(
        f"(select *{texts} from {table})",
        names,
        tuple(dict.fromkeys(phrase for grid in grids for phrase in grid.how)),
        ";" if len(separators) > 1 else grids[0].separator,  # of files that differ, nothing is assumed
        grids[0].sheet,
        frozenset(spelled[name.casefold()] for grid in grids for name in grid.pointed),
        frozenset.intersection(*(grid.worded for grid in grids)),
        ready,
        mixed=len(separators - {None}) > 1,
        footers=tuple(footer for grid in grids for footer in grid.footers),
        repeated=frozenset(spelled[name.casefold()] for grid in grids for name in grid.repeated),
    )
