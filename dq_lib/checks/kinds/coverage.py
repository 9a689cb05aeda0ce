"""Which metrics of a dictionary arrive in usage pings."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

from dq_lib.checks.expected import apply_acceptances, previous_result
from dq_lib.checks.kind import Setting, kind
from dq_lib.checks.scope import Scope
from dq_lib.checks.values import as_number
from dq_lib.model.acceptance import AcceptedChange
from dq_lib.model.errors import DqError
from dq_lib.model.measure import Computed
from dq_lib.model.result import Measurement, Numbers, Segment
from dq_lib.model.serialize import dump, load
from dq_lib.model.table import NUMERIC, Column

PING_ID = "dim_ping_instance_id"
_UNKNOWN = "Unknown"  # the group of pings whose `by` column is missing
Counts = tuple[dict[str, int], dict[str, dict[str, int]]]  # pings by group, and usable values by group and path
CountQueries = tuple[list[str], Callable[[], Counts]]  # the SQL, and the function that sends it


@dataclass(frozen=True)
class CoverageDetails:
    """A coverage result's details, by group of pings. They are empty for a result in error."""

    pings: Mapping[str, int] = field(default_factory=dict)
    silent: Sequence[str] = ()
    expected: Sequence[str] = ()
    accepted: Mapping[str, AcceptedChange] = field(default_factory=dict)
    dictionary: Mapping[str, tuple[str, str, Any]] = field(default_factory=dict)  # source, description, flags
    usable: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # pings with a usable value, by path


@kind(
    "metric",
    "missing",
    "completeness",
    dictionary=Setting("text", "The table or view with one row per metric."),
    dictionary_folder=Setting("text", "In its place, a folder of GitLab's metric YAML files."),
    metrics=Setting("text", "The table or view with one row per ping and metric."),
    mapping=Setting("mapping", "In its place, each metric's column in the dataset itself."),
    fallbacks=Setting("values", "Numbers that are sent when there is no value."),
    expected=Setting("values", "The values of the `by` column that must have pings."),
)
def coverage(
    scope: Scope,
    dictionary: str | None = None,
    dictionary_folder: str | None = None,
    metrics: str | None = None,
    mapping: Mapping[str, Any] | None = None,
    fallbacks: Sequence[Any] = (),
    expected: Sequence[Any] = (),
) -> Computed:
    """The mean percentage of pings, which are the dataset's rows, that carry a usable value of a dictionary metric.

    The result keeps each metric's own count, for each value of one `by` column. A value with no pings is at 0% and
    fails, if it is `expected` or had pings in an earlier stored run.
    """
    from dq_lib.checks import metric_dictionary

    if bool(dictionary) == bool(dictionary_folder) or bool(metrics) == bool(mapping):
        raise DqError("Give either `dictionary` or `dictionary_folder`, and either `metrics` or `mapping`.")
    if len(scope.by) != 1 or scope.check.grain:
        raise DqError("A `coverage` check takes one `by` column, such as the delivery type, and no grain.")
    unusable = [number for each in fallbacks if (number := as_number(each)) is not None]
    if len(unusable) < len(fallbacks):
        raise DqError("`fallbacks` must be numbers, as in [-1, -2, -1000].")
    queries, count = _long(scope, metrics, unusable) if metrics else _wide(scope, mapping or {}, unusable)
    listing = None
    if dictionary:
        listing = scope.statement.query(metric_dictionary.dictionary_query(scope, scope.open_table(dictionary)))

    def compute() -> Measurement:
        if listing:
            entries = metric_dictionary.by_path(metric_dictionary.from_rows(scope.engine.fetch(listing)))
        else:
            folder = scope.context.root / Path(dictionary_folder or "").expanduser()
            entries = metric_dictionary.by_path(metric_dictionary.from_folder(folder))
        live = {path: entry for path, entry in entries.items() if not entry.removed}
        if not live:
            raise DqError("The dictionary has no metric that is not removed. Load it, or check its name.")
        pings, usable = count()
        wanted, accepted = _groups_seen(scope, pings)
        silent = sorted({*wanted, *map(str, expected)} - pings.keys())
        shares = {
            group: 100 * sum(usable[group].get(path, 0) for path in live) / (len(live) * total)
            for group, total in pings.items()
        }
        overall = sum(shares[group] * total for group, total in pings.items()) / sum(pings.values()) if pings else None
        usable |= {group: {} for group in silent}
        details = CoverageDetails(
            pings=pings | dict.fromkeys(silent, 0),
            silent=silent,
            expected=list(map(str, expected)),
            accepted=accepted,
            dictionary={path: (each.data_source, each.description, each.flags) for path, each in live.items()},
            usable={
                group: {path: n for path, n in sorted(found.items()) if path in live or path not in entries}
                for group, found in usable.items()
            },
        )
        (by,) = scope.by
        segments = tuple(
            Segment(by={by: group}, value=shares.get(group, 0.0), status="fail" if group in silent else "no_data")
            for group in sorted([*shares, *silent])
        )
        message = f"No {' or '.join(silent)} ping arrived." if silent else ""
        if retirable := [group for group in silent if group not in map(str, expected)]:
            command = shlex.join(["dq", "waive", scope.check.id, *retirable, "--reason", "TEXT"])
            message += f" If none is due any more, accept that: `{command}`."
        return Measurement(Numbers(value=overall), segments, message, dump(details))

    return Computed(compute, (*filter(None, [listing]), *queries))


def _groups_seen(scope: Scope, pings: Mapping[str, int]) -> tuple[list[str], dict[str, AcceptedChange]]:
    """Returns the groups of earlier runs that should still have pings, and the acceptances of the others."""
    last = previous_result(scope)
    named = [name.casefold() for name in scope.check.by]
    if last is None or any([name.casefold() for name in each.by] != named for each in last.segments):
        return [], {}
    stored = load(CoverageDetails, last.details)
    before = stored.pings
    # A group that is taken off `expected` is no longer asked for.
    unlisted = set(stored.expected) - set(map(str, scope.check.params.get("expected", ())))
    seen = [group for group in before if group != _UNKNOWN and group not in unlisted]
    arrived = [group for group in before if before[group]]
    wanted, accepted = apply_acceptances(
        scope, last, *(dict.fromkeys(each, "pings") for each in (seen, arrived, pings))
    )
    return list(wanted), accepted


def _usable(scope: Scope, sql: str, column: Column, fallbacks: Sequence[Decimal]) -> str:
    dialect, tests = scope.dialect, [f"{sql} is not null"]
    if column.family in NUMERIC and fallbacks:
        tests.append(f"{sql} not in ({', '.join(map(dialect.literal, fallbacks))})")
    elif column.family in ("text", "other"):
        text = sql if column.family == "text" else dialect.to_text(sql)
        spellings = dict.fromkeys(f"{each:f}{end}" for each in fallbacks for end in ("", ".0", ".00"))
        tests.append(f"trim({text}) not in ({', '.join(map(dialect.string, ['', *spellings]))})")
    return " and ".join(tests)


def _group(value: Any) -> str:
    return _UNKNOWN if value is None else str(value)


def _long(scope: Scope, name: str, fallbacks: Sequence[Decimal]) -> CountQueries:
    table, (by,) = scope.open_table(name), scope.by.values()
    ping, path, value, late = map(table.column, (PING_ID, "metrics_path", "metric_value", "has_timed_out"))
    usable = _usable(scope, scope.sql(value), value, fallbacks)
    if late.family != "null":
        if late.family not in ("bool", *NUMERIC):
            raise DqError(f"`has_timed_out` of '{name}' is {late.type_name}. Cast it to boolean in a view.")
        timed_out = scope.dialect.is_true(scope.sql(late)) if late.family == "bool" else f"{scope.sql(late)} <> 0"
        usable += f" and case when {timed_out} then 1 else 0 end = 0"
    pings = f"(select distinct {scope.sql(scope.column(PING_ID))} as dq_id, {by} as dq_by from {scope.rows()}) dq_pings"
    totals = scope.statement.query(f"select dq_by, count(*) as dq_n from {pings} group by dq_by")
    # A ping that repeats a metric counts once, and small numbers are cheaper to tell apart than ids.
    arrivals = scope.statement.query(
        "select dq_by, dq_path, count(distinct case when dq_usable = 1 then dq_number end) as dq_n\n"
        f"from (select {scope.sql(ping)} as dq_id, {scope.sql(path)} as dq_path, "
        f"case when {usable} then 1 end as dq_usable from {table.sql}) dq_values\n"
        f"join (select dq_id, dq_by, row_number() over (order by dq_id) as dq_number from {pings}) dq_week "
        "on dq_week.dq_id = dq_values.dq_id\nwhere dq_path is not null group by dq_by, dq_path"
    )

    def count() -> Counts:
        found = {_group(group): int(n) for group, n in scope.engine.fetch(totals)}
        by_path: dict[str, dict[str, int]] = {group: {} for group in found}
        for group, metric, n in scope.engine.fetch(arrivals):
            by_path.setdefault(_group(group), {})[str(metric)] = int(n)
        return found, by_path

    return [totals, arrivals], count


def _wide(scope: Scope, mapping: Mapping[str, Any], fallbacks: Sequence[Decimal]) -> CountQueries:
    (by,), paths, width = scope.by.values(), list(mapping), scope.dialect.max_outputs - 2
    queries = []
    for start in range(0, len(paths), width):
        part = tuple(paths[start : start + width])
        columns = scope.columns([str(mapping[path]) for path in part])
        counts = ", ".join(
            f"count(case when {_usable(scope, scope.sql(column), column, fallbacks)} then 1 end) as dq_n{index}"
            for index, column in enumerate(columns)
        )
        body = f"select {by} as dq_by, count(*) as dq_n, {counts} from {scope.rows()} group by {by}"
        queries.append((scope.statement.query(body), part))

    def count() -> Counts:
        found, by_path = {}, dict[str, dict[str, int]]()
        for sql, part in queries:
            for group, total, *usable in scope.engine.fetch(sql):
                found[_group(group)] = int(total)
                arrived = {str(path): int(n) for path, n in zip(part, usable, strict=True) if n}
                by_path.setdefault(_group(group), {}).update(arrived)
        return found, by_path

    return [sql for sql, _ in queries], count
