"""Reads JSON records, whose keys are the columns: an object on each line, or one array of objects."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson

from dq_lib.engines.duckdb import DuckDB
from dq_lib.engines.files.bulk import LARGE, SAMPLE_ROWS, load_bulk
from dq_lib.engines.files.grid import MAX_ROW_BYTES, Grid
from dq_lib.engines.files.header import name_columns
from dq_lib.engines.files.layout import limit_width
from dq_lib.engines.files.options import Options
from dq_lib.engines.files.place import exactly
from dq_lib.engines.files.text import MAX_BYTES, as_utf8, scratch_file
from dq_lib.model.errors import SourceError

Record = tuple[int, Any]  # its line, or its place in an array, and its value

# A number stays as it was written, since a float would round a long one. As bytes it differs from a string.
_DECODER = json.JSONDecoder(parse_int=str.encode, parse_float=str.encode, parse_constant=str.encode)
_FIX = "Write one JSON object on each line, or one array of objects."


def read_json_lines(db: DuckDB, path: Path, label: str, options: Options, whole: bool) -> Grid:
    """Returns the file's records. With `whole`, its name says that it may be one document around the records."""
    types: dict[str, set[type]] = {}  # of each key's values
    with scratch_file(db.scratch) as copy, scratch_file(db.scratch) as spool:
        path, encoding = as_utf8(path, copy, options.encoding, label)
        with path.open(encoding="utf-8-sig") as file:
            is_array = re.match(r"\s*\[", file.read(4096))
        records = _array(path, label) if is_array else _lines(path, label, whole)
        with spool.open("wb") as target:
            count = sum(1 for _ in map(target.write, _rows(records, types, label)))
        if not types:
            raise SourceError(f"{label} is empty: it has no records. Export it again.")
        cells = ", ".join(f"c[{at + 1}] as c{at}" for at in range(len(types)))
        form = "format = 'nd', hive_partitioning = false, columns = {n: 'bigint', c: 'varchar[]'}"
        source = f"(select n as dq_row, {cells} from read_json({db.dialect.string(exactly(spool))}, {form}))"
        large = spool.stat().st_size >= LARGE
        top = db.fetch(f"select * exclude (dq_row) from {source} limit {SAMPLE_ROWS}") if large else []
        rows, ready = load_bulk(db, source, len(types), count, top)
    names = tuple(name_columns([key.encode(errors="replace").decode() for key in types]))
    pointed = frozenset(name for name, seen in zip(names, types.values(), strict=True) if seen & {bytes, bool})
    how = f"{encoding} JSON {'array' if is_array else 'Lines'}"
    sql = f"(select {db.dialect.string(label)} as dq_file, * from {rows})"
    return Grid(sql, names, (how,), pointed=pointed, worded=frozenset(names) - pointed, ready=ready)


def _array(path: Path, label: str) -> Iterator[Record]:
    if path.stat().st_size > MAX_BYTES:
        raise SourceError(
            f"{label} is over the limit of {MAX_BYTES:,} bytes for a JSON array. Write one object on each line."
        )
    for number, record in enumerate(_parse(path.read_text("utf-8-sig"), 1, label), 1):
        if not isinstance(record, dict):
            raise SourceError(f"{label}: item {number} of the array is not an object. {_FIX}")
        yield number, record


def _lines(path: Path, label: str, whole: bool) -> Iterator[Record]:
    count, record = 0, {}
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if line := line.strip():
                if line == "{":
                    raise SourceError(
                        f"{label}, line {number}: an object spans several lines. {_FIX} `jq -c .` does that, and "
                        "`jq .data` takes out an array that stands under the key `data`."
                    )
                if not isinstance(record := _parse(line, number, label), dict):
                    raise SourceError(f"{label}, line {number}: it is not an object. {_FIX}")
                count += 1
                yield number, record
    if whole and count == 1 and (keys := [key for key, value in record.items() if isinstance(value, list | dict)]):
        raise SourceError(
            f"{label} is one object, and its records could be under {keys[0]!r}. {_FIX} If the object itself is the "
            "only record, set `read: {format: jsonl}`."
        )


def _parse(text: str, line: int, label: str) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        line, reason = line + error.lineno - 1, error.msg.removesuffix(" at").removesuffix(" starting")
    except RecursionError:
        reason = "it nests too deep"
    raise SourceError(f"{label}, line {line}: {reason}. {_FIX}")


def _rows(records: Iterator[Record], types: dict[str, set[type]], label: str) -> Iterator[bytes]:
    """Yields lines for DuckDB to load, each with a record's number and its cells as text. Fills `types` as it goes."""

    @lru_cache(4096)
    def note(keys: tuple[str, ...], kinds: tuple[type, ...]) -> bool:
        for key, kind in zip(keys, kinds, strict=True):
            types.setdefault(key, set()).add(kind)
        limit_width(len(types), label)
        return dict in kinds or list in kinds

    for number, record in records:
        nested = note(tuple(record), tuple(map(type, record.values())))
        cells = list(map(record.get, types))
        try:
            if nested:
                cells = [orjson.dumps(each, orjson.Fragment) if type(each) in (dict, list) else each for each in cells]
            line = orjson.dumps({"n": number, "c": cells}, bytes.decode, orjson.OPT_APPEND_NEWLINE)
        except orjson.JSONEncodeError as error:
            cause = "nests too deep. Flatten" if "Recursion" in str(error) else "holds half a Unicode character. Retype"
            raise SourceError(f"{label}, row {number}: a cell {cause} it.") from None
        if len(line) > MAX_ROW_BYTES:
            raise SourceError(f"{label}, row {number} is over the limit of {MAX_ROW_BYTES:,} bytes. Shorten it.")
        yield line
