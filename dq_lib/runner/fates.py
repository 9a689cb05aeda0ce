"""Asks the source what became of records that were open and no longer fail."""

import json
import re
import shutil
from pathlib import Path

from dq_lib.engines.duckdb import DuckDB
from dq_lib.plan.job import Job
from dq_lib.plan.keep import as_stored
from dq_lib.plan.rows import complete, select_rows
from dq_lib.runner.records import key_text

_KEYS_PER_QUERY = 5_000
_KEYS_PER_LIST = 1_000  # Oracle's limit
_ROWS_PER_QUERY = 2_000_000  # fetching the keys of this many rows is taken to cost as much as one more query


def fetch_flags(job: Job, local: DuckDB, wanted: str) -> list[Path]:
    """Parquet files of `record_key` and `flag` that hold every row in scope whose key is in the table `wanted`."""
    scope = job.scope
    keys = {f"dq_k{index}": as_stored(job, column) for index, column in enumerate(scope.key)}
    rows = select_rows([job], {**keys, "dq_flag": job.flag, "dq_in": job.masked("1")})
    files = []
    for narrowed in _filters(job, local, wanted):
        sql = complete([job], f"select {', '.join(keys)}, dq_flag from ({rows}) dq_rows where dq_in = 1{narrowed}")
        with scope.engine.workspace():
            near, table = scope.engine.localize(sql)
            found = {column.name.lower(): column for column in near.describe(f"select * from {table}")}
            key = key_text([(alias, found[alias]) for alias in keys])
            path, _ = near.export(f"select {key} as record_key, cast(dq_flag as integer) as flag from {table}")
            files.append(Path(shutil.move(path, local.scratch / f"{local.temporary_name()}.parquet")))
    return files


def _filters(job: Job, local: DuckDB, wanted: str) -> list[str]:
    """Conditions that spare fetching every key. Only text and whole numbers come back exactly from a key's text."""
    assert job.measurement
    numbers, scope = job.measurement.numbers, job.scope
    most = _KEYS_PER_QUERY * (1 + ((numbers.processed or 0) + (numbers.skipped or 0)) // _ROWS_PER_QUERY)
    keys = [key for (key,) in local.fetch(f"select record_key from {wanted} limit {most + 1}")]
    if len(keys) > most:
        return [""]
    parts = [json.loads(key) if len(scope.key) > 1 else [key] for key in keys]
    families = {column.name: column.family for column in scope.table.stored.columns}
    usable = []
    for index, column in enumerate(scope.key):
        values, family = {part[index] for part in parts}, families.get(column.name)
        if family == "text" and all(isinstance(value, str) and "\0" not in value for value in values):
            usable.append((len(values), index, sorted(map(scope.dialect.string, values))))
        elif family == "int" and all(re.fullmatch(r"-?[0-9]{1,38}", str(value)) for value in values):
            usable.append((len(values), index, sorted(map(str, values))))
    if not usable:
        return [""]
    _, index, literals = max(usable)
    lists = [f"dq_k{index} in ({', '.join(chunk)})" for chunk in _chunks(literals, _KEYS_PER_LIST)]
    return [f" and ({' or '.join(chunk)})" for chunk in _chunks(lists, _KEYS_PER_QUERY // _KEYS_PER_LIST)]


def _chunks(items: list[str], size: int) -> list[list[str]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
