"""Money at risk over several checks, counting a record once however many of them it fails."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import fsum
from typing import Any

from dq_lib.config.settings import Settings
from dq_lib.engines.duckdb import DuckDB
from dq_lib.features.status.check_status import CheckStatus, grouped
from dq_lib.model import display
from dq_lib.model.result import Result
from dq_lib.store import Store
from dq_lib.store.records import StoredRecords

# Such a name does not say what a record is, so two tables that both use it hold different records.
_VAGUE_KEYS = {"id", "key", "pk", "uuid", "guid", "name", "code", "number"}


@dataclass(frozen=True)
class MoneyAtRisk:
    """The money in failing records: at least `amount`, and up to `at_most` if some were not stored by key.

    `unknown` names the checks with money that could not be judged.
    """

    amount: float = 0
    at_most: float = 0
    records: int = 0
    unknown: tuple[str, ...] = ()

    @property
    def exact(self) -> bool:
        return self.at_most == self.amount and not self.unknown

    def text(self, currency: str = "$") -> str:
        if self.unknown and not self.amount:
            return "unknown"
        return f"{'' if self.exact else 'at least '}{display.money(self.amount, currency)}"


def money_at_risk(store: Store, results: Iterable[Result]) -> MoneyAtRisk:
    """Adds up the money, counting each record once at its greatest worth. Records match by key names and values."""
    priced = [result for result in results if result.impact_column]
    unknown = tuple(result.id for result in priced if _incomplete(result))
    kinds = defaultdict(list)
    for result in priced:
        if result.failed and result.impact is not None:
            kinds[_kind_of_record(result, priced)].append(result)
    parts = [_at_risk(store, group) for group in kinds.values()]
    amount, at_most = fsum(part.amount for part in parts), fsum(part.at_most for part in parts)
    return MoneyAtRisk(amount, at_most, sum(part.records for part in parts), unknown)


@dataclass(frozen=True)
class MoneyFigure:
    """The money at risk in the `checks` of one currency, and its `change` in a week if that is known exactly."""

    currency: str
    checks: Sequence[CheckStatus]
    now: MoneyAtRisk
    change: float | None


def money_figures(store: Store, found: Iterable[CheckStatus], settings: Settings) -> list[MoneyFigure]:
    priced = [each for each in found if each.result.impact_column and each.light != "disabled"]
    figures = []
    for currency, group in grouped(priced, settings.currency).items():
        now, change = money_at_risk(store, [each.result for each in group]), None
        if now.exact and all(each.change("impact") is not None for each in group):
            then = money_at_risk(store, [each.week_ago for each in group if each.week_ago is not None])
            change = now.amount - then.amount if then.exact else None
        figures.append(MoneyFigure(currency, group, now, change))
    return figures


def _incomplete(result: Result) -> bool:
    """Whether a check may have more money at risk than it measured."""
    unmeasured = not result.ok and not result.processed
    return unmeasured or bool(result.unpriced) or bool(result.failed and result.impact is None)


def _names(result: Result) -> tuple[str, ...]:
    return tuple(sorted(name.casefold() for name in result.key))


def _kind_of_record(result: Result, priced: Sequence[Result]) -> tuple[str, ...]:
    names, table = _names(result), result.dataset.casefold()
    if not _VAGUE_KEYS.issuperset(names):
        return names
    if result.kind == "rule" and names:
        # A rule does not say which table its records are from, so its money's name must do.
        money = str(result.impact_column).casefold()
        alike = (each for each in priced if (_names(each), str(each.impact_column).casefold()) == (names, money))
        table = min((each.dataset.casefold() for each in alike if each.kind != "rule"), default=money)
    return ("", table, *names)


def _at_risk(store: Store, group: list[Result]) -> MoneyAtRisk:
    impacts = [abs(float(result.impact or 0)) for result in group]
    summed = fsum(impacts)
    if len(group) == 1:
        return MoneyAtRisk(summed, summed, group[0].failed or 0)
    records, worth, listed, copies = _count_once(store, group)
    once = float(worth or 0)
    if (copies or 0) >= sum(each.failed or 0 for each in group):
        return MoneyAtRisk(once, once, int(records))
    least = max(once, *impacts)
    return MoneyAtRisk(least, max(least, once + summed - float(listed or 0)), int(records))


def _count_once(store: Store, group: Sequence[Result]) -> tuple[Any, ...]:
    """Returns the number of distinct stored records, their worth, their worth summed over checks, and their rows."""
    stored = StoredRecords(store, group)
    failing = "state = 'failing' and record_key is not null"
    rows = f"select check_id, record_key, impact from ({stored.sql}) dq_all_rows where {failing}"
    if len(group[0].key) < 2:
        [row] = stored.query(_sums(rows))
        return tuple(row.values())
    # Checks may list a key's columns in any order, and type them differently. Only DuckDB is sure to read JSON.
    with DuckDB() as local:
        path, text = local.scratch / "records.parquet", local.dialect.string
        stored.export(rows, path)
        cases = []
        for each in group:
            names = [name.casefold() for name in each.key]
            parts = [f"$[{names.index(name)}]" for name in _names(each)]
            cases.append(f"when {text(each.id)} then json_extract_string(record_key, {parts})")
        keyed = f"select check_id, case check_id {' '.join(cases)} end as record_key, impact from {text(str(path))}"
        return local.fetch(_sums(f"from ({keyed}) where list_count(record_key) > 0"))[0]


def _sums(rows: str) -> str:
    per_check = (
        f"select record_key, sum(abs(impact)) as worth, count(*) as copies from ({rows}) dq_rows "
        "group by check_id, record_key"
    )
    per_record = (
        "select max(worth) as worth, sum(worth) as listed, sum(copies) as copies "
        f"from ({per_check}) per_check group by record_key"
    )
    sums = "count(*) as records, sum(worth) as worth, sum(listed) as listed, sum(copies) as copies"
    return f"select {sums} from ({per_record}) per_record"
