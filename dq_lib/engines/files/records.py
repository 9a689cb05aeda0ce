"""Finds where the records of a CSV file begin and end, so that DuckDB gets one well-formed record on each line."""

import codecs
import io
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from dq_lib.engines.files.header import Cells, filled
from dq_lib.engines.files.text import chunks, line_at, mapped
from dq_lib.model.errors import SourceError

# Unicode reserves these for a program's own use. They stand in for the line breaks inside a cell while it is parsed.
LF, CR = "\ufdd0", "\ufdd1"
SPACE = "\ufdd3"  # and this for the first space inside quotes, where those after a separator are dropped
STAND_INS = {LF: "\n", CR: "\r", SPACE: " "}
ANNOUNCEMENT = r'"?sep=([!#-~\t ])"?(?:\r\n?|\n)'  # a first line by which Excel is told the separator
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))


@dataclass(frozen=True)
class CsvDialect:
    separator: str
    quote: str  # empty where nothing is quoted
    spaced: bool = False  # a space follows every separator

    @property
    def quoted(self) -> str:
        """The pattern of a quoted cell."""
        mark = re.escape(self.quote)
        return f"{mark}[^{mark}]*+(?:{mark}{mark}[^{mark}]*+)*+{mark}" if mark else "(?!)"


def index_records(path: Path, copy: Path, dialect: CsvDialect, label: str) -> "Records":
    """Indexes the file where it stands if it is tidy, and otherwise a tidy `copy` of it."""
    with mapped(path) as data:
        prefix = re.match(f"(?:\ufeff)?({ANNOUNCEMENT})?".encode(), data[:20])
        assert prefix
        end = len(data) - (data[-1:] == b"\x1a")  # DOS programs end with Ctrl-Z
        if not prefix[1] and end == len(data):
            with suppress(_UntidyError):
                return Records(path, data, dialect, verify=True)
        _tidy(data, prefix.end(), end, dialect, copy, label)
    with mapped(copy) as data:
        return Records(copy, data, dialect, verify=False)


def _tidy(data: bytes, start: int, end: int, dialect: CsvDialect, copy: Path, label: str) -> None:
    """Writes the text between two offsets to `copy`, with a record on each line."""
    with copy.open("wb") as file:
        for left, right, cell in chain(_untidy_cells(data, start, end, dialect, label), [(end, end, b"")]):
            for chunk in chunks(data, start, left):
                file.write(b"\n".join(chunk.splitlines()) + b"\n" * chunk.endswith((b"\r", b"\n")))
            if dialect.spaced and cell[1:2] == b" ":
                cell = cell.replace(b" ", SPACE.encode(), 1)
            file.write(cell.replace(b"\n", LF.encode()).replace(b"\r", CR.encode()))
            start = right


def _is_tidy(chunk: bytes, lines: Sequence[bytes], newline: bytes, dialect: CsvDialect) -> bool:
    """Returns whether each of a chunk's lines ends in `newline`, and is one record with no spaces around its quotes."""
    returns = len(chunk) - len(chunk.replace(b"\r", b""))  # in half the time of `count`
    if returns != newline.count(b"\r") * len(lines) or (returns and not all(each.endswith(newline) for each in lines)):
        return False
    if not dialect.quote or (mark := ord(dialect.quote)) not in chunk:
        return True
    quoted = b"".join([line for line in lines if mark in line])
    try:
        return not any(_untidy_cells(quoted, 0, len(quoted), dialect, ""))
    except SourceError:  # the cell may close in a later chunk
        return False


def _untidy_cells(
    data: bytes, start: int, end: int, dialect: CsvDialect, label: str
) -> Iterator[tuple[int, int, bytes]]:
    """Yields the offsets and text of each quoted cell that holds a line break or has spaces around its quotes.

    Where spaces after a separator are dropped, it also yields those whose text starts with one.
    """
    if not dialect.quote:
        return
    separator, mark = re.escape(dialect.separator), re.escape(dialect.quote)
    bounds, inner = f"{separator}\r\n", f"[^{mark}\r\n]*+"
    opening = mark + "(?! )" * dialect.spaced
    inner += f"(?:{mark}(?:{separator}{opening}|{mark}){inner})*+"  # with doubled quotes, and quoted cells that follow
    tidy_cells = f"(?<![^{bounds}]){opening}{inner}{mark}(?![^{bounds}])"
    plain = re.compile(f"(?:[^{mark}]*+{tidy_cells})*+[^{mark}]*+".encode())
    quoted = re.compile(f"({dialect.quoted}) *?(?![^{bounds}])".encode())
    boundaries, at = (dialect.separator.encode(), b"\n", b"\r"), start
    while (run := plain.match(data, at, end)) and (at := run.end()) < end:
        left = at
        while left > start and data[left - 1] == 32 and dialect.separator != " ":
            left -= 1
        if left > start and not data[max(left - 4, 0) : left].endswith(boundaries):
            at += 1  # a quote inside a cell, as in 5" pipe, is an ordinary character
        elif cell := quoted.match(data, at, end):
            yield left, (at := cell.end()), cell[1]
        else:
            raise SourceError(
                f"{label}, line {line_at(data, at)}: a quote opens a value that does not end at a closing quote, so "
                "the records cannot be told apart. Close it, or double a quote that is part of the value. If the file "
                "uses no quoting, set `read: {quote: none}`."
            )


class _UntidyError(Exception):
    """The text cannot be indexed as it stands."""


class Records:
    """An index of a tidy file, whose rows can be read while it is `opened`. They count from 1, as in a spreadsheet."""

    def __init__(self, path: Path, data: bytes, dialect: CsvDialect, verify: bool) -> None:
        self.path, self.data, self.dialect = path, data, dialect
        self.newline = b"\r\n" if data[: data.find(b"\n") + 1].endswith(b"\r\n") else b"\n"
        self.empty: list[int] = []  # the rows that hold no value
        self.comments: list[int] = []  # the rows that start with `# `
        self._starts = [(1, 3 * (data[:3] == codecs.BOM_UTF8))]  # the first row and the offset of each chunk
        self._cached = 0, list[bytes]()
        self._cell = re.compile("({0}|[^{1}]*){1}".format(dialect.quoted, re.escape(dialect.separator)))
        blanks = f"{_SPACES}{LF}{CR}{SPACE}{dialect.separator}{dialect.quote}".encode()
        for chunk in chunks(data, self._starts[0][1]):
            first, offset = self._starts[-1]
            ended = chunk if chunk.endswith(b"\n") else chunk + self.newline
            lines = io.BytesIO(ended).readlines()
            if verify and not _is_tidy(ended, lines, self.newline, dialect):
                raise _UntidyError
            self._starts.append((first + len(lines), offset + len(chunk)))
            bare = [line.lstrip(blanks) for line in lines]
            if b"#" in chunk:
                self.comments += [row for row, rest in enumerate(bare, first) if rest.startswith(b"# ")]
            if not all(bare):
                self.empty += [row for row, rest in enumerate(bare, first) if not rest and not filled(self.cells(row))]
        self.count = self._starts[-1][0] - 1

    @contextmanager
    def opened(self) -> Iterator[None]:
        with mapped(self.path) as self.data:
            yield

    def line(self, number: int) -> bytes:
        at = bisect_right(self._starts, (number + 1,))
        (first, start), (_, end) = self._starts[at - 1 : at + 1]
        if self._cached[0] != at:
            self._cached = at, self.data[start:end].splitlines()
        return self._cached[1][number - first]

    def offset(self, number: int) -> int:
        """Returns where a row starts, or the text's end for a row past the last."""
        first, start = self._starts[bisect_right(self._starts, (number + 1,)) - 1]
        return min(start + sum(len(self.line(row) + self.newline) for row in range(first, number)), len(self.data))

    def copies_of(self, number: int, rows: range) -> set[int]:
        """Returns the rows that repeat one, as the headers of files that were joined end to end do."""
        line = self.line(number)
        again = self.data.find(line, self.data.find(line) + 1) >= 0
        return {row for row in rows if self.line(row).removeprefix(codecs.BOM_UTF8) == line} if again else set()

    def cells(self, number: int) -> Cells:
        """Returns the cells of one row, for finding the header and the footer. DuckDB parses the data."""
        separator, mark, spaces = self.dialect.separator, self.dialect.quote, " " * self.dialect.spaced
        line = self.line(number).decode()
        if mark and mark in line:
            cells = self._cell.findall(line + separator)
            cells = [cell[1:-1].replace(mark * 2, mark) if cell[:1] == mark else cell for cell in cells]
            return [cell.lstrip(spaces).replace(LF, "\n").replace(CR, "\r").replace(SPACE, " ") for cell in cells]
        return [cell.lstrip(" ") for cell in line.split(separator)] if spaces else line.split(separator)
