"""Loads a large CSV file's cells so that plain numbers and times are converted once, and no cell's text is lost."""

import re
from collections.abc import Sequence
from contextlib import nullcontext

from dq_lib.engines.duckdb import DuckDB

# Values as DuckDB itself prints them, so that a cell's text can be had back from its value.
_PRINTED = {
    "BIGINT": r"0|-?[1-9]\d{0,17}",
    "DOUBLE": r"-?([1-9]\d{0,8}\.(0|\d{0,5}[1-9])|0\.(0|\d{0,3}[1-9]))",
    "DATE": r"\d{4}-\d\d-\d\d",
    "TIMESTAMP": r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d",
    "BOOLEAN": "true|false",
}
_MOST_TYPED = 200  # columns; the time to plan their tests grows with the square


def load_bulk(
    db: DuckDB, source: str, samples: Sequence[Sequence[str]], header: int | None
) -> tuple[str, dict[int, str]]:
    """`source` has c0, c1 and so on, and `samples` their first cells. Empty rows are left out.

    Rows are numbered on from `header`. Without it they have no numbers and no order.
    Returns SQL with dq_row and those columns, and the type of each column that v0, v1 and so on hold whole.
    """
    kinds = {at: kind for at, sample in enumerate(samples[:_MOST_TYPED]) if (kind := _kind(sample))}
    table, plain = db.temporary_name(), [f"c{at}" for at in range(len(samples)) if at not in kinds]
    values = "".join(f", try_cast(c{at} as {kind}) as v{at}" for at, kind in kinds.items())
    # The typed cells of a row are kept as text only if one of them is not what its value prints as.
    misfits = {at: f"(c{at} is not null and ({_fits(at, kind)}) is not true)" for at, kind in kinds.items()}
    odd = f"case when {' or '.join(misfits.values()) or 'false'} then [{', '.join(f'c{at}' for at in kinds)}] end"
    stored = ["dq_row", *plain, *(f"v{at}" for at in kinds)]
    rows = (
        f"select {f'row_number() over () + {header}' if header else 'null::bigint'} as dq_row, *{values} from {source}"
    )
    # Keeping the order costs a third of the load.
    with nullcontext() if header else db.unordered():
        db.fetch(f"create temp table {table} as select {', '.join(stored)}, {odd} as odd from ({rows})")
    kept = {at: f"odd[{place}]" for place, at in enumerate(kinds, 1)}
    # Two cells rule out nearly every row, and the rest are then never read.
    empty = [
        *(f"v{at} is null" for at in kinds),
        *(f"({cell} is null or {cell} < '!' or {cell} > '~')" for cell in plain[:2]),
        db.dialect.blank(f"concat({', '.join([*plain, *kept.values()])})"),
    ]
    db.fetch(f"delete from {table} where {' and '.join(empty)}")
    whole = dict(kinds)
    if kinds:
        cells = ", ".join(f"{kept[at]} as c{at}, v{at}" for at in kinds)
        found = ", ".join(f"bool_or({misfit})" for misfit in misfits.values())
        broken = db.fetch(f"select {found} from (select {cells} from {table} where odd is not null)")[0]
        whole = {at: kinds[at] for at, is_broken in zip(kinds, broken, strict=True) if not is_broken}
    texts = [f"coalesce({'null' if at in whole else kept[at]}, cast(v{at} as varchar)) as c{at}" for at in kinds]
    return f"(select {', '.join([*stored, *texts])} from {table})", whole


def _kind(sample: Sequence[str]) -> str | None:
    fitting = (kind for kind, pattern in _PRINTED.items() if all(re.fullmatch(pattern, cell) for cell in sample))
    return next(fitting, None) if sample else None


def _fits(at: int, kind: str) -> str:
    if kind == "DOUBLE":  # printing a float costs more than a pattern
        return f"regexp_full_match(c{at}, '{_PRINTED[kind]}')"
    usual = {"BIGINT": f"strlen(c{at}) <= 18", "DATE": f"strlen(c{at}) = 10", "TIMESTAMP": f"strlen(c{at}) = 19"}
    return f"cast(v{at} as varchar) = c{at} and {usual.get(kind, 'true')}"
