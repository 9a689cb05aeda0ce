"""Reads CSV and TSV files. DuckDB parses the rows of every file, whatever its size."""

import re
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from dq_lib.engines.duckdb import DuckDB
from dq_lib.engines.files.bulk import LARGE, SAMPLE_ROWS, load_bulk
from dq_lib.engines.files.grid import MAX_ROW_BYTES, Grid, table_grid
from dq_lib.engines.files.layout import Groups, Layout, find_layout
from dq_lib.engines.files.options import Options
from dq_lib.engines.files.place import exactly
from dq_lib.engines.files.records import ANNOUNCEMENT, LF, STAND_INS, CsvDialect, Records, index_records
from dq_lib.engines.files.text import as_utf8, chunks, mapped, scratch_file
from dq_lib.model.errors import DqError, QueryError, SourceError

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}  # the first wins a tie
_QUOTED = "\ufdd2"  # stands for a quoted cell


def read_delimited(db: DuckDB, path: Path, label: str, options: Options, numbered: bool) -> Grid:
    """Returns the file's table. Without `numbered`, the rows of a large file have no numbers."""
    with scratch_file(db.scratch) as copy:
        path, encoding = as_utf8(path, copy, options.encoding, label)
        with mapped(path) as data:
            dialect = _dialect(data[:LARGE].decode("utf-8-sig", "ignore"), options, label)
        grid, _ = read_table(db, path, dialect, label, options, numbered)
    separator = _SEPARATORS.get(dialect.separator, repr(dialect.separator))
    return replace(grid, how=(f"{encoding} text separated by {separator}", *grid.how), separator=dialect.separator)


def read_table(
    db: DuckDB, path: Path, dialect: CsvDialect, label: str, options: Options, numbered: bool, groups: Groups = ()
) -> tuple[Grid, Layout]:
    """Finds the table in a UTF-8 file of a known dialect, and loads it."""
    with scratch_file(db.scratch) as tidied, scratch_file(db.scratch) as only_rows:
        records = index_records(path, tidied, dialect, label)
        path = records.path
        with records.opened():
            layout = find_layout(records, options, label, groups)
            stand_ins = [each for each in STAND_INS if path == tidied and records.data.find(each.encode()) >= 0]
            large, count = len(records.data) >= LARGE, len(layout.rows) - len(layout.skipped)
            unnumbered = large and not numbered
            row: str | None = "null::bigint" if unnumbered else f"row_number() over () + {layout.rows.start - 1}"
            if layout.skipped or any(each in layout.rows for each in records.empty):
                row = None
            if not row or layout.rows != range(2, records.count + 1):
                _copy_rows(records, layout, path := only_rows, with_numbers=not row)
            sampled = (each for each in layout.rows[: SAMPLE_ROWS if large else 0] if each not in layout.skipped)
            top = [records.cells(each)[layout.left :] for each in sampled]
        source = _source(
            db, path, dialect, layout, row, stand_ins, strict=not options.range or options.range.last_column is None
        )
        try:
            with db.unordered() if options.any_order and unnumbered else nullcontext():  # saves a fifth of the load
                rows, ready = load_bulk(db, source, len(layout.names), count, top)
        except QueryError as error:
            with records.opened():
                raise _bad_row(records, layout, label, str(error)) from None
    return table_grid(db, rows, layout, label, ready), layout


def _dialect(sample: str, options: Options, label: str) -> CsvDialect:
    """Chooses the separator that splits the most rows into the same number of cells."""
    bare = re.sub(f"(?<!\\w){CsvDialect('', options.quote).quoted}", _QUOTED, sample)
    lines = [line for line in re.split("\r\n?|\n", bare)[(options.header or (1,))[0] - 1 :] if line.strip()]
    lines = [line for line in lines if not line.startswith(("# ", "##"))][:200] or lines

    def score(separator: str) -> int:
        counts = Counter(line.count(separator) for line in lines if separator in line)
        stray = counts and separator not in lines[0] and (counts.total() < 2 or 3 * counts.total() < len(lines))
        return 0 if stray else counts.total() + max(counts.values(), default=0)

    best = max(_SEPARATORS, key=score)
    usual = "\t" if re.search(r"\.(tsv|tab)(\.\w+)?$", label.lower()) else ","
    announced = re.match(ANNOUNCEMENT, sample)
    separator = options.separator or (announced[1] if announced else best if score(best) else usual)
    if separator == options.quote or not options.quote.isascii():
        raise DqError("Under `read`, `quote` must be an ASCII character that differs from `separator`.")
    after = Counter(re.findall(f"{re.escape(separator)}(.)", "\n".join(lines)))
    quotes = after.pop(_QUOTED, 0)  # a typist may leave the space out before one
    spaced = set(after) == {" "} and after[" "] > quotes and separator != " "
    return CsvDialect(separator, options.quote, spaced)


def _copy_rows(records: Records, layout: Layout, copy: Path, with_numbers: bool) -> None:
    """Writes only the table's rows. Where they have gaps, each must come after its number."""
    separator, kept = records.dialect.separator.encode(), (row for row in layout.rows if row not in layout.skipped)
    with copy.open("wb") as file:
        file.write(b"header" + (b"\n" if with_numbers else records.newline))
        if with_numbers:
            file.writelines(b"%d%b%b\n" % (row, separator, records.line(row)) for row in kept)
        else:
            file.writelines(chunks(records.data, records.offset(layout.rows.start), records.offset(layout.rows.stop)))


def _source(
    db: DuckDB, path: Path, dialect: CsvDialect, layout: Layout, row: str | None, stand_ins: list[str], strict: bool
) -> str:
    """Returns SQL for dq_row, which is `row` or else the file's first cell, and the table's cells as c0, c1 and so on.

    Without `strict`, cells to the table's right are ignored.
    """
    # By their codes, since escaping them as strings would load the SQL library.
    separator, quote = (f"chr({ord(each)})" if each else "''" for each in (dialect.separator, dialect.quote))
    columns = [f"f{at}" for at in range((not row) + layout.left + len(layout.names))]
    cell = "nullif(ltrim({}, ' '), '')" if dialect.spaced else "{}"
    for each in stand_ins:
        cell = f"replace({cell}, chr({ord(each)}), chr({ord(STAND_INS[each])}))"
    cells = ", ".join(f"{cell.format(name)} as c{at}" for at, name in enumerate(columns[-len(layout.names) :]))
    return (
        f"(select {row or 'f0::bigint'} as dq_row, {cells} "
        f"from read_csv({db.dialect.string(exactly(path))}, auto_detect = false, header = true, null_padding = true, "
        f"strict_mode = {strict}, delim = {separator}, quote = {quote}, escape = {quote}, compression = 'none', "
        f"max_line_size = {MAX_ROW_BYTES}, buffer_size = {2 * MAX_ROW_BYTES}, hive_partitioning = false, "
        f"columns = {{{', '.join(f'{name}: varchar' for name in columns)}}}))"
    )


def _bad_row(records: Records, layout: Layout, label: str, reason: str) -> DqError:
    """Returns an error that names the row which DuckDB refused."""
    found, width = re.search(r"CSV Error on Line: (\d+)", reason), len(layout.names)
    for number in layout.rows[max(int(found[1]) - 2, 0) :] if found else layout.rows:
        if len(records.line(number)) >= MAX_ROW_BYTES:
            return SourceError(f"{label}, row {number} is over the limit of {MAX_ROW_BYTES:,} bytes. Shorten it.")
        if found and number not in layout.skipped and any((cells := records.cells(number))[width:]):
            line = number + sum(records.line(each).count(LF.encode()) for each in range(1, number))
            return SourceError(
                f"{label}, line {line}: the row has {len(cells)} values, and the header has {width}. Quote a value "
                "that holds the separator, or remove the extra one. If the table is laid out otherwise, set "
                "`separator`, `header` or `footer` under `read`."
            )
    return SourceError(f"Cannot read {label}: {reason}")
