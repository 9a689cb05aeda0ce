"""JSON Lines: an object on each line, whose keys are the columns.

Python's parser is the reference, and DuckDB's takes large files that are regular.
"""

import itertools
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from dq_lib.engines.duckdb import DuckDB
from dq_lib.engines.files.grid import LARGE, Grid, Spool, limit_width, spool
from dq_lib.engines.files.header import name_columns
from dq_lib.engines.files.options import Options
from dq_lib.engines.files.place import exactly
from dq_lib.engines.files.text import lines_of, read_text
from dq_lib.model.errors import DqError, SourceError

Types = dict[str, set[type]]  # of each key's values

_BATCH = 500  # lines that are parsed at once, and turned to text a column at a time
# A number stays as it was written, since a float would round a long one. As bytes it differs from a string.
_DECODER = json.JSONDecoder(parse_int=str.encode, parse_float=str.encode, parse_constant=str.encode)
_ENCODER = json.JSONEncoder(ensure_ascii=False)
_VALUES = {str: r'"([^"\\]|\\.)*"', bytes: r"-?\d[-+.\deE]*", bool: "true|false"}
_GAP = r"[ \t]*"  # a carriage return would end the line in a small file
_MOST_KEYS = 200  # past which the pattern is too slow
_WORDS = {True: "true", False: "false", None: None}


def read_json_lines(db: DuckDB, path: Path, label: str, options: Options, numbered: bool) -> Grid:
    """Without `numbered`, the rows of a large file may have no numbers."""
    if path.stat().st_size >= LARGE and not (numbered or options.encoding):
        with suppress(DqError, UnicodeError):  # it is irregular somewhere, and the reference parser will say where
            if grid := _read_large(db, path, label):
                return grid
    text, encoding = read_text(path, options.encoding, label)
    types: Types = {}
    rows = _rows(lines_of(text), types, label)
    del text  # as large as the file
    spooled = spool(db, rows, label)
    if not types:
        raise SourceError(f"{label} is empty: it has no records. Export it again.")
    return replace(_grid(types, encoding), spool=Spool(spooled, label, tuple(range(len(types))), empty="null"))


def _grid(types: Types, encoding: str) -> Grid:
    names = tuple(name_columns([key.encode(errors="replace").decode() for key in types]))
    pointed = frozenset(name for name, seen in zip(names, types.values(), strict=True) if seen & {bytes, bool})
    return Grid("", names, (f"{encoding} JSON Lines",), pointed=pointed, worded=frozenset(names) - pointed)


def _read_large(db: DuckDB, path: Path, label: str) -> Grid | None:
    """Flat records that all keep to the keys, order and types of the first ones, as one pattern makes sure."""
    with path.open("rb") as file:
        head = file.read(LARGE).rpartition(b"\n")[0].decode()
    types: Types = {}
    if not list(_rows(lines_of(head), types, label)) or not 0 < len(types) <= _MOST_KEYS:
        return None
    if not all(len(seen) < 2 and seen <= _VALUES.keys() for seen in types.values()):
        return None
    string, pairs, cells = db.dialect.string, [], []
    for at, (key, seen) in enumerate(types.items()):
        opening, cell = rf"{_GAP}\Q{_ENCODER.encode(key)}\E{_GAP}:{_GAP}", f"c[{at + 1}]"
        pairs.append(rf"({opening}(null|{_VALUES[next(iter(seen), str)]}){_GAP}[,}}])?")
        if bytes in seen:  # DuckDB rounds and respells a fraction, so that is taken from the line
            written = f"regexp_extract(json, {string(f'[{{,]{opening}([-+.0-9eE]+)')}, 1)"
            cell = f"case when regexp_matches({cell}, '[^-0-9]|^0$') then {written} else {cell} end"
        cells.append(f"{cell} as c{at}")
    shape = string(rf"\s*\{{{''.join(pairs)}\s*")
    pointers = ", ".join(string("/" + key.replace("~", "~0").replace("/", "~1")) for key in types)
    values = (
        f"case when regexp_full_match(json, {shape}) then json_extract_string(json, [{pointers}]) else error('') end"
    )
    source = f"read_ndjson_objects({string(exactly(path))}, hive_partitioning = false, compression = 'uncompressed')"
    table = db.temporary_name()
    db.fetch(f"create temp table {table} as select {', '.join(cells)} from (select json, {values} as c from {source})")
    sql = f"(select {string(label)} as dq_file, null::bigint as dq_row, * from {table})"
    return replace(_grid(types, "UTF-8"), sql=sql)


def _rows(lines: Iterator[str], types: Types, label: str) -> Iterator[tuple[int, object]]:
    """Fills `types` as it goes."""
    filled = (each for each in enumerate(lines, 1) if not each[1].isspace())
    while batch := list(itertools.islice(filled, _BATCH)):
        numbers, texts = zip(*batch, strict=True)
        records = _records(numbers, texts, label)
        if not types.keys() >= set().union(*records):
            types.update({key: set() for key in itertools.chain(*records) if key not in types})
            limit_width(len(types), label)
        try:
            columns = [_cells([record.get(key) for record in records], seen) for key, seen in types.items()]
        except RecursionError:
            raise SourceError(f"{label} has a value that nests too deep. Flatten it.") from None
        yield from itertools.zip_longest(numbers, zip(*columns, strict=True))


def _records(numbers: Sequence[int], lines: Sequence[str], label: str) -> list[dict[str, Any]]:
    with suppress(ValueError, RecursionError):
        records: list[dict[str, Any]] = _DECODER.decode(f"[{','.join(lines)}]")
        if len(records) == len(lines) and set(map(type, records)) == {dict}:
            return records
    return [_record(line, f"{label}, line {number}") for number, line in zip(numbers, lines, strict=True)]


def _record(line: str, place: str) -> dict[str, Any]:
    if line.lstrip().startswith("["):
        raise SourceError(f"{place} starts a JSON array. Write one JSON object on each line, as `jq -c '.[]'` does.")
    try:
        if isinstance(record := _DECODER.decode(line.strip()), dict):
            return record
        reason = "it is not an object"
    except json.JSONDecodeError as error:
        reason = error.msg.removesuffix(" at").removesuffix(" starting")
    except RecursionError:
        reason = "it nests too deep"
    raise SourceError(f"{place}: {reason}. Write one JSON object on each line.")


def _cells(values: list[Any], seen: set[type]) -> list[str | None]:
    """Adds the values' types to `seen`."""
    types = set(map(type, values)) - {type(None)}
    seen |= types
    if types <= {str}:
        return values
    if types == {bytes}:
        return [value and value.decode() for value in values]
    if types == {bool}:
        return [_WORDS[value] for value in values]
    return [value if value is None or isinstance(value, str) else _json(value) for value in values]


def _json(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_json(key)}:{_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(_json, value))}]"
    return value.decode() if isinstance(value, bytes) else _ENCODER.encode(value)
