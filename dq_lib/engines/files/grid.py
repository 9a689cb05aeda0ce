"""A file's cells as a DuckDB table of text, before any has a type."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import orjson

from dq_lib.engines.duckdb import DuckDB
from dq_lib.engines.files.footer import count_notes
from dq_lib.engines.files.header import LOOK_AHEAD, Row, filled, find_header, name_columns
from dq_lib.engines.files.options import Area, Options
from dq_lib.engines.files.place import exactly
from dq_lib.model.errors import SourceError

LARGE = 262_144  # bytes, from which DuckDB parses a regular file
MAX_COLUMNS = 5000
MAX_ROW_BYTES = 16_000_000


@dataclass(frozen=True)
class Spool:
    """Rows that wait in a file, so that those of many small files can be loaded by one query."""

    path: Path
    label: str
    places: tuple[int, ...]  # of the grid's columns among a row's cells
    empty: str = "''"  # SQL for the cell that means a missing value


@dataclass(frozen=True)
class Grid:
    """`sql` has dq_file, dq_row, and c0, c1 and so on for `names`. A reader may leave a `spool` for `union` to load."""

    sql: str
    names: tuple[str, ...]
    how: tuple[str, ...]  # phrases that say how it was read
    separator: str | None = None
    sheet: str | None = None
    pointed: frozenset[str] = frozenset()  # columns that hold real fractions, which dq wrote with a point
    worded: frozenset[str] = frozenset()  # columns that the format itself calls text
    ready: Mapping[int, str] = field(default_factory=dict)  # the types of columns that v0, v1 and so on hold whole
    mixed: bool = False  # of files with different separators, whose decimal marks may differ too
    footer: int = 0  # rows left out at the end
    spool: Spool | None = None

    def select(self, names: Sequence[str]) -> str:
        """Its rows with these columns, matched without regard to case."""
        places = {name.casefold(): f"c{at}" for at, name in enumerate(self.names)}
        cells = [f"{places.get(name.casefold(), 'null::varchar')} as c{at}" for at, name in enumerate(names)]
        return f"select {', '.join(['dq_file', 'dq_row', *cells])} from {self.sql}"


def within(rows: Iterable[Row], area: Area | None) -> Iterator[Row]:
    """The rows of the area that are not empty."""
    for number, cells in rows:
        if area:
            if area.last_row and number > area.last_row:
                return
            end = None if area.last_column is None else area.last_column + 1
            cells = cells[area.first_column : end] if number >= area.first_row else ()
        if any(map(str.strip, filter(None, cells))):
            yield number, cells


class Body:
    """The rows below a header, without the footer. Once they are read, `footer` says how long that was."""

    def __init__(self, rows: Iterator[Row], options: Options, label: str) -> None:
        self._rows, self._label = rows, label
        self._guess = options.footer is None and not (options.range and options.range.last_row)
        self.footer = options.footer or 0

    def __iter__(self) -> Iterator[Row]:
        last = deque(itertools.islice(self._rows, max(self.footer, LOOK_AHEAD)))
        for row in self._rows:
            last.append(row)
            yield last.popleft()
        if self._guess:
            self.footer = count_notes(list(last), self._label)
        yield from itertools.islice(last, max(len(last) - self.footer, 0))


def split_header(rows: Iterable[Row], options: Options, label: str) -> tuple[Row, Body]:
    """The header, which is row 0 where there is none, and the data below it."""
    rest = within(rows, options.range)
    if options.header:
        rest = itertools.dropwhile(lambda row: row[0] < (options.header or 0), rest)
    top = list(itertools.islice(rest, LOOK_AHEAD))
    if not top:
        part = " in the rows that `read` names" if options.range or options.header else ""
        raise SourceError(f"{label} is empty{part}: it has not even a header. Export it again.")
    if options.header == 0:
        top.insert(0, (0, [None] * max(len(cells) for _, cells in top)))
    at = 0 if options.header is not None or options.range else find_header(top, label)
    if any("\0" in cell for cell in filled(top[at][1])):
        raise SourceError(f"{label} is not a table. Save it as CSV, or name its `encoding` or `format` under `read`.")
    limit_width(len(top[at][1]), label)
    return top[at], Body(itertools.chain(top[at + 1 :], rest), options, label)


def limit_width(width: int, label: str) -> None:
    if width > MAX_COLUMNS:
        raise SourceError(f"{label} is over the limit of {MAX_COLUMNS:,} columns. Split it.")


def spool_table(db: DuckDB, header: Row, rows: Iterable[Row], label: str) -> Grid:
    unused = {at for at, cell in enumerate(header[1]) if not filled([cell])}

    def watched() -> Iterator[Row]:
        for row in rows:
            unused.difference_update([at for at in unused if filled(row[1][at : at + 1])])
            yield row

    path = spool(db, watched() if unused else rows, label)
    grid, places = with_header(header, lambda at: at not in unused)
    return replace(grid, spool=Spool(path, label, places))


def with_header(header: Row, has_values: Callable[[int], bool]) -> tuple[Grid, tuple[int, ...]]:
    """Names the columns, and gives the places of those that have a name or a value."""
    number, cells = header
    places = tuple(at for at, cell in enumerate(cells) if filled([cell]) or has_values(at))
    names = name_columns(cells)
    return Grid("", tuple(names[at] for at in places), (f"header in row {number}" if number else "no header",)), places


def spool(db: DuckDB, rows: Iterable[tuple[int, object]], label: str) -> Path:
    """Writes the rows where DuckDB can load them, in a form that has no dialect."""
    path = db.scratch / f"{db.temporary_name()}.jsonl"
    with path.open("wb") as file:
        for number, cells in rows:
            try:
                line = orjson.dumps({"n": number, "c": cells}, option=orjson.OPT_APPEND_NEWLINE)
            except orjson.JSONEncodeError:
                raise SourceError(f"{label}, row {number}: a cell holds half a Unicode character. Retype it.") from None
            if len(line) > MAX_ROW_BYTES:
                raise SourceError(f"{label}, row {number} is over the limit of {MAX_ROW_BYTES:,} bytes. Shorten it.")
            file.write(line)
    return path


def _loaded(db: DuckDB, grids: Sequence[Grid]) -> Iterator[Grid]:
    """A table for each run of files with the same columns."""
    for _, run in itertools.groupby(
        grids, lambda grid: grid.spool and (grid.names, grid.spool.places, grid.spool.empty)
    ):
        alike = list(run)
        if not (spools := [grid.spool for grid in alike if grid.spool]):
            yield from alike
            continue
        name, string = db.temporary_name(), db.dialect.string
        paths = ", ".join(string(exactly(each.path)) for each in spools)
        labels = ", ".join(string(each.label) for each in spools)
        cells = "".join(f", c[{place + 1}] as c{at}" for at, place in enumerate(spools[0].places))
        rows = (
            f"select [{labels}][file_index::bigint + 1] as dq_file, n, [nullif(x, {spools[0].empty}) for x in c] as c "
            f"from read_json([{paths}], format = 'nd', columns = {{n: 'bigint', c: 'varchar[]'}})"
        )
        db.fetch(f"create temp table {name} as select dq_file, n as dq_row{cells} from ({rows})")
        for each in spools:
            each.path.unlink()
        yield replace(alike[0], sql=name, spool=None)


def union(db: DuckDB, grids: Sequence[Grid]) -> Grid:
    """Several files as one table. A file that lacks a column has missing values there."""
    tables = list(_loaded(db, grids))
    if len(grids) == 1:
        return tables[0]
    spelled: dict[str, str] = {}
    for grid in grids:
        for name in grid.names:
            spelled.setdefault(name.casefold(), name)
    names, separators = tuple(spelled.values()), {grid.separator for grid in grids}
    return Grid(
        f"({' union all '.join(grid.select(names) for grid in tables)})",
        names,
        tuple(dict.fromkeys(phrase for grid in grids for phrase in grid.how)),
        ";" if len(separators) > 1 else grids[0].separator,  # of files that differ, nothing is assumed
        grids[0].sheet,
        frozenset(spelled[name.casefold()] for grid in grids for name in grid.pointed),
        frozenset.intersection(*(grid.worded for grid in grids)),
        mixed=len(separators - {None}) > 1,
        footer=max(grid.footer for grid in grids),
    )
