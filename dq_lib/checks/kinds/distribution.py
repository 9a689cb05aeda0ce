"""Table checks on which values a column holds, and where they lie."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from dq_lib.checks.functions import PARSE_DATES, read_as_dates
from dq_lib.checks.kind import COLUMN, Setting, kind
from dq_lib.checks.kinds.values import BOUNDS, VALUES, between, in_set, read_for_bounds
from dq_lib.checks.scope import Scope, one_verdict
from dq_lib.checks.values import as_number
from dq_lib.model.display import first_few
from dq_lib.model.errors import DqError
from dq_lib.model.measure import Computed
from dq_lib.model.result import Measurement, counts
from dq_lib.model.serialize import dump
from dq_lib.model.table import NUMERIC

_METHODS = ("linear", "nearest", "lower", "higher", "midpoint")


@dataclass(frozen=True)
class QuantileDetails:
    quantiles: Sequence[float]  # in the order of `ranges`


@kind(
    "table",
    "missing",
    "completeness",
    column=COLUMN,
    values=VALUES,
    only=Setting("bool", "Whether any other value fails too."),
    parse_dates=PARSE_DATES,
)
def has_values(scope: Scope, column: str, values: list[Any], only: bool = False, parse_dates: bool = False) -> Computed:
    """Fails each listed value that the column does not hold."""
    listed = in_set(scope, column, values, parse_dates).passes
    found = scope.column(column)
    numbers = found.family in NUMERIC and not found.respelled  # so 1 and 1.0 are one value
    wanted = list({n if numbers and (n := as_number(v)) is not None else v: v for v in values}.values())
    place = ""
    for index, value in enumerate(wanted):
        with suppress(DqError):  # a value that the column cannot hold is absent
            place += f" when {in_set(scope, column, [value]).passes} then {index}"
    places = f"select case{place} when not ({listed}) then -1 end as dq_place"

    def read(rows: list[tuple[Any, ...]]) -> Measurement:
        seen = {row[0] for row in rows}
        absent, others = [value for index, value in enumerate(wanted) if index not in seen], only and -1 in seen
        message = f"Absent: {first_few(absent)}. " * bool(absent) + "There are other values." * others
        return Measurement(counts(len(wanted) + only, len(absent) + others), message=message.strip())

    rows = scope.rows(f"{scope.sql(found)} is not null")
    return scope.from_query(f"select distinct dq_place from ({places} from {rows}) dq_places", read)


@kind(
    "table",
    "inaccurate",
    "accuracy",
    column=COLUMN,
    values=VALUES,
    allow_ties=Setting("bool", "Whether it is enough that one of several most common values is listed."),
)
def most_common(scope: Scope, column: str, values: list[Any], allow_ties: bool = False) -> Computed:
    """Fails unless the most common value is listed."""
    found, count, listed = scope.column(column), scope.dialect.count(), in_set(scope, column, values).passes
    groups = (
        f"select {count} as dq_n, max({count}) over () as dq_top, max(case when {listed} then 1 else 0 end) as dq_in "
        f"from {scope.rows(f'{scope.sql(found)} is not null')} group by {scope.identity(found)}"
    )

    def read(rows: list[tuple[Any, ...]]) -> Measurement:
        tied, listed = rows[0]
        if not listed:
            return one_verdict(False, "The most common value is not listed." if tied else "There are no values.")
        return one_verdict(allow_ties or tied == 1, f"{tied:,} values tie." if tied > 1 else "")

    return scope.from_query(
        f"select {count} as dq_tied, max(dq_in) as dq_in from ({groups}) dq_g where dq_n = dq_top", read
    )


def _extreme(scope: Scope, function: str, column: str, bounds: dict[str, Any]) -> Computed:
    if bounds.pop("parse_dates", False):
        read_as_dates(scope, column)
    found = scope.well_typed(column)
    stored, limits = scope.sql(found), read_for_bounds(scope, column, bounds.get("min"), bounds.get("max"))
    ordered = scope.column(column)
    value = f"{function}({scope.sql(ordered)})"
    # Categories, periods and durations are put in their own order, and are shown as they were written.
    shown = value if ordered is found else f"arg_{function}({stored}, {scope.sql(ordered)})"
    scope.derive(ordered, value)
    given = {name: limit for name, limit in zip(("min", "max"), limits, strict=True) if name in bounds}
    within = between(scope, column, **bounds | given).passes if given else f"{value} is not null"

    def read(rows: list[tuple[Any, ...]]) -> Measurement:
        return one_verdict(rows[0][1] == 1, f"The value is {'undefined' if rows[0][0] is None else rows[0][0]}.")

    outputs = f"{scope.dialect.to_text(shown)} as dq_value, case when {within} then 1 else 0 end as dq_within"
    return scope.from_query(f"select {outputs} from {scope.rows()}", read)


@kind("table", "inaccurate", "accuracy", BOUNDS)
def min_between(scope: Scope, column: str, **bounds: Any) -> Computed:
    """Fails unless the first value in order is within the bounds. Unlike `min`, it takes times and text too."""
    return _extreme(scope, "min", column, bounds)


@kind("table", "inaccurate", "accuracy", BOUNDS)
def max_between(scope: Scope, column: str, **bounds: Any) -> Computed:
    """Fails unless the last value in order is within the bounds. Unlike `max`, it takes times and text too."""
    return _extreme(scope, "max", column, bounds)


@kind(
    "table",
    "inaccurate",
    "accuracy",
    column=COLUMN,
    ranges=Setting("any", "Inclusive bounds, like [{q: 0.5, min: 10, max: 20}, {q: 0.99, max: 90}].", required=True),
    method=Setting("text", "What lies between two values, as in pandas. Default: linear.", choices=_METHODS),
)
def quantiles(scope: Scope, column: str, ranges: Any, method: str = "linear") -> Computed:
    """Fails each quantile that is outside its range."""
    wanted, sql = _ranges(ranges), scope.sql(scope.numeric(column))
    ranked = (
        f"select {scope.dialect.to_double(sql)} as dq_x, row_number() over (order by {sql}) - 1 as dq_at, "
        f"{scope.dialect.count()} over () - 1 as dq_last from {scope.rows(f'{sql} is not null')}"
    )
    near = " or ".join(f"abs(dq_at - dq_last * {q:.15f}) < 2" for q, _, _ in wanted)

    def read(rows: list[tuple[Any, ...]]) -> Measurement:
        if not rows:
            return Measurement(counts(len(wanted), len(wanted)), message="There are no values.")
        values = {int(at): value for value, at, _ in rows}
        found = [_quantile(values, int(rows[0][2]) * q, method) for q, _, _ in wanted]
        outside = [f"{q:g} is {x:g}" for (q, low, high), x in zip(wanted, found, strict=True) if not low <= x <= high]
        message = f"Outside their range: {first_few(outside)}." if outside else ""
        return Measurement(counts(len(wanted), len(outside)), message=message, details=dump(QuantileDetails(found)))

    return scope.from_query(f"select dq_x, dq_at, dq_last from ({ranked}) dq_ranked where {near}", read)


def _ranges(ranges: Any) -> list[tuple[float, float, float]]:
    found = []
    for each in ranges if isinstance(ranges, list | tuple) and ranges else [None]:
        given = {key: as_number(v) for key, v in each.items() if v is not None} if isinstance(each, Mapping) else {}
        numbers = {key: float(v) for key, v in given.items() if v is not None and key in ("q", "min", "max")}
        if len(numbers) < len(given) or not 0 <= numbers.get("q", -1) <= 1:
            raise DqError("Write `ranges` as a list like [{q: 0.5, min: 10, max: 20}], with each q from 0 to 1.")
        found.append((numbers["q"], numbers.get("min", -math.inf), numbers.get("max", math.inf)))
    return found


def _quantile(values: Mapping[int, float], place: float, method: str) -> float:
    low, high = values[math.floor(place)], values[math.ceil(place)]
    linear = low if low == high else low + (high - low) * (place % 1)
    return dict(zip(_METHODS, (linear, values[round(place)], low, high, (low + high) / 2), strict=True))[method]
