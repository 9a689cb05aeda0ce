"""CSV and TSV. Python's parser is the reference, and DuckDB's takes large files that are regular."""

import csv
import itertools
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from dq_lib.engines.duckdb import DuckDB
from dq_lib.engines.files.bulk import blank, importing_ahead, load_bulk
from dq_lib.engines.files.footer import count_notes
from dq_lib.engines.files.grid import LARGE, MAX_ROW_BYTES, Grid, split_header, spool_table, with_header, within
from dq_lib.engines.files.header import LOOK_AHEAD, Cells, Row, filled
from dq_lib.engines.files.options import Options
from dq_lib.engines.files.place import exactly
from dq_lib.engines.files.quotes import escapes, tightened
from dq_lib.engines.files.text import lines_of, mapped, read_text, scratch_file
from dq_lib.model.errors import DqError, SourceError

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}


@dataclass(frozen=True)
class Layout:
    separator: str
    quote: str
    spaced: bool = False  # a space follows every separator
    announced: bool = False  # by a first line such as sep=;


class Records:
    """The rows of a text, numbered as a spreadsheet would show them. `lines` says where each starts."""

    def __init__(self, text: str, layout: Layout, label: str, strict: bool = True) -> None:
        self.label, self.lines = label, [0]
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
        self._announced = layout.announced
        self._reader = csv.reader(
            lines_of(tightened(text, layout.separator, layout.quote, layout.spaced)),
            delimiter=layout.separator,
            quotechar=layout.quote or None,
            quoting=csv.QUOTE_MINIMAL if layout.quote else csv.QUOTE_NONE,
            skipinitialspace=layout.spaced,
            strict=strict,
        )

    def __iter__(self) -> Iterator[Row]:
        reader, lines = self._reader, self.lines
        if self._announced:
            next(reader)
        start = reader.line_num + 1
        try:
            for number, cells in enumerate(reader, 1):
                lines.append(start)
                start = reader.line_num + 1
                yield number, cells
        except csv.Error as error:
            if "field limit" in str(error):
                raise SourceError(
                    f"{self.label}, line {start}: a value is over the limit of {MAX_ROW_BYTES:,} bytes in a row. "
                    "Shorten it, or close the quote that opens it."
                ) from None
            raise SourceError(
                f"{self.label}, line {start}: a quote opens a value that does not end at a closing quote, so the "
                "records cannot be told apart. Close it, or double a quote that is part of the value. If the file "
                "uses no quoting, set `read: {quote: none}`."
            ) from None

    def end_of(self, number: int) -> int:
        """Reads up to a row, and gives its last line."""
        list(itertools.islice(self, number))
        return self._reader.line_num


def read_delimited(db: DuckDB, path: Path, label: str, options: Options, numbered: bool) -> Grid:
    """Without `numbered`, the rows of a large file have no numbers."""
    large = path.stat().st_size >= LARGE and not (options.range or options.footer or options.header == 0)
    if large and options.encoding in (None, "utf-8") and (grid := _read_large(db, path, label, options, numbered)):
        return grid
    text, encoding = read_text(path, options.encoding, label)
    if large and encoding.upper() != "UTF-8":
        with scratch_file(db.scratch) as copy:
            copy.write_text(text, "utf-8", "surrogatepass", newline="")
            if grid := _read_large(db, copy, label, options, numbered, encoding):
                return grid
    layout = _layout(text[:LARGE], label, options)
    records = Records(text.removesuffix("\x1a"), layout, label)  # DOS programs end a file with Ctrl-Z
    del text  # as large as the file
    header, body = split_header(records, options, label)
    grid = spool_table(db, header, _fitted(body, header, records), label)
    return _described(replace(grid, footer=body.footer), layout, encoding)


def _fitted(rows: Iterable[Row], header: Row, records: Records) -> Iterator[Row]:
    width = len(header[1])
    for number, cells in rows:
        if len(cells) > width and filled(cells[width:]):
            count = max(at for at, cell in enumerate(cells, 1) if filled([cell]))
            raise SourceError(
                f"{records.label}, line {records.lines[number]}: the row has {count} values, and the header "
                f"(line {records.lines[header[0]]}) has {width}. Quote a value that holds the separator, or remove "
                "the extra one. If the header or the separator is another, set `header` or `separator` under `read`."
            )
        yield number, cells


def _may_skip_lines(path: Path) -> bool:
    """DuckDB does not count an empty line, which would shift the numbers of the rows below it."""
    with mapped(path) as data:
        return any(data.find(gap) >= 0 for gap in (b"\n\n", b"\n\r", b"\r\r"))


def _ends_oddly(path: Path) -> bool:
    """DuckDB keeps a final Ctrl-Z, and drops without a word a last row that is longer than its buffer."""
    with mapped(path) as data:
        end = len(data) - len(tail := data[-1000:]) + len(tail.rstrip())
        return tail.endswith(b"\x1a") or end - data.rfind(b"\n", 0, end) > MAX_ROW_BYTES


def _read_large(
    db: DuckDB, path: Path, label: str, options: Options, numbered: bool, encoding: str = "UTF-8"
) -> Grid | None:
    """None where the file is irregular somewhere, and the reference parser will pad it or say where."""
    with suppress(DqError, UnicodeError), path.open("rb") as file, scratch_file(db.scratch) as untitled:
        head = b"".join(file.read(LARGE).rpartition(b"\n")[:2])
        text = head.decode("utf-8-sig")
        layout = _layout(text, label, options)
        header, body = split_header(Records(text, layout, label, strict=False), replace(options, footer=0), label)
        file.seek(max(0, path.stat().st_size - LARGE // 4))
        tail = Records(file.read().partition(b"\n")[2].decode(), replace(layout, announced=False), label, strict=False)
        if layout.spaced or " " in (layout.separator, layout.quote) or _ends_oddly(path):
            return None
        if options.footer is None and count_notes(list(within(tail, None))[-LOOK_AHEAD:], label):
            return None
        # DuckDB does not test the quotes of what it skips, and after an odd one it drops every row without a word.
        above = head.splitlines(keepends=True)[: Records(text, layout, label).end_of(header[0])]
        if len(above) > 1 or any(layout.quote and layout.quote in cell for cell in filled(header[1])):
            file.seek(sum(map(len, above)))
            with untitled.open("wb") as copy:
                copy.write(b"header\r\n" if above[-1].endswith(b"\r\n") else b"header\n")
                shutil.copyfileobj(file, copy)
            path = untitled
        if not (numbered and _may_skip_lines(path)):
            top = [cells for _, cells in itertools.islice(body, 200)]
            for escape in escapes(path, layout.separator, layout.quote):
                with suppress(DqError), importing_ahead(db, path.stat().st_size):
                    grid = _load_large(db, path, label, layout, escape, header, top, numbered, options.any_order)
                    return _described(grid, layout, encoding)
    return None


def _load_large(
    db: DuckDB,
    path: Path,
    label: str,
    layout: Layout,
    escape: str,
    header: Row,
    top: Sequence[Cells],
    numbered: bool,
    any_order: bool,
) -> Grid:
    string, every = db.dialect.string, range(len(header[1]))
    # By their codes, since escaping them as strings would load the SQL library.
    separator, quote, escape = (f"chr({ord(c)})" if c else "''" for c in (layout.separator, layout.quote, escape))
    source = (
        f"read_csv({string(exactly(path))}, auto_detect = false, header = true, strict_mode = true, "
        f"hive_partitioning = false, delim = {separator}, quote = {quote}, escape = {escape}, compression = 'none', "
        f"columns = {{{', '.join(f'c{at}: varchar' for at in every)}}})"
    )
    samples = [filled([row[at] for row in top if at < len(row)]) for at in every]
    rows, ready = load_bulk(db, source, samples, header[0] if numbered else None, any_order)
    grid, places = with_header(
        header, lambda at: bool(db.fetch(f"select 1 from {rows} where not ({blank(db, f'c{at}')}) limit 1"))
    )
    ready = {at: ready[place] for at, place in enumerate(places) if place in ready}
    cells = [*(f"c{place} as c{at}" for at, place in enumerate(places)), *(f"v{places[at]} as v{at}" for at in ready)]
    outputs = ", ".join([f"{string(label)} as dq_file", "dq_row", *cells])
    return replace(grid, sql=f"(select {outputs} from {rows})", ready=ready)


def _described(grid: Grid, layout: Layout, encoding: str) -> Grid:
    separator = _SEPARATORS.get(layout.separator, repr(layout.separator))
    return replace(grid, how=(f"{encoding} text separated by {separator}", *grid.how), separator=layout.separator)


def _layout(sample: str, label: str, options: Options) -> Layout:
    announced = re.match(r'"?sep=([^\r\n"])"?[\r\n]', sample)
    usual = "\t" if re.search(r"\.(tsv|tab)(\.gz)?$", label.lower()) else ","
    separator = options.separator or (announced[1] if announced else _separator(sample, options, usual))
    if separator == options.quote:
        raise DqError("Under `read`, `separator` and `quote` must differ.")
    bare = re.sub(r'"[^"]*("|$)', '"', sample)
    spaced = f"{separator} " in bare and not re.search(f'{re.escape(separator)}[^ \r\n"]', bare) and separator != " "
    return Layout(separator, options.quote, spaced, bool(announced))


def _separator(sample: str, options: Options, usual: str) -> str:
    """The one that splits the rows most evenly. Commas also turn up in titles and numbers, so they count least."""

    def score(separator: str) -> tuple[bool, float, int]:
        records = Records(sample, Layout(separator, options.quote, spaced=True), "", strict=False)
        rows = (cells for number, cells in records if filled(cells) and number >= (options.header or 0))
        widths = [len(cells) for cells in itertools.islice(rows, 200)]
        split = [width for width in widths if width > 1]
        if not split or (widths[0] == 1 and separator != usual and (len(split) < 2 or 3 * len(split) < len(widths))):
            return False, 0, 0
        common, count = Counter(split).most_common(1)[0]
        even = count == len(widths)
        weight = 1 if even or separator in ",|" else 1.5
        return even, weight * (count + len(split) + (widths[0] > 1)), common

    present = [each for each in dict.fromkeys((usual, *_SEPARATORS)) if each in sample and each != options.quote]
    scores = {each: score(each) for each in sorted(present, key=lambda each: each in ",|")}
    return max((each for each in scores if scores[each][1]), key=scores.__getitem__, default=usual)
