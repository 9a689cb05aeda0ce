"""Computes the five figures of namespace mapping, and attributes the unmapped records to their known causes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from math import fsum
from typing import Any

from dq_lib.config.settings import Settings
from dq_lib.features.namespace_mapping.settings import KnownCause, is_blank, read_page
from dq_lib.features.status import comparable, fail_percent, has_result, is_stale, week_before
from dq_lib.model import display
from dq_lib.model.clock import AsOf, parse_as_of
from dq_lib.model.condition import Number
from dq_lib.model.display import Unit
from dq_lib.model.errors import DqError
from dq_lib.model.record import Record
from dq_lib.model.result import Numbers, Result, Segment, counts
from dq_lib.model.templates import html_table
from dq_lib.store import Store
from dq_lib.ui.words import sentence_case
from dq_lib.workspace import Workspace

Reader = Callable[[Numbers], Number | None]

# Each title is filled in with the project's labels.
_FIGURES: dict[str, tuple[str, Unit, Reader]] = {
    "missing_percent": ("Share of {record}s missing a namespace", "percent", fail_percent),
    "missing": ("{record}s missing a namespace", "count", lambda found: found.failed),
    "arr_percent": ("Share of {total} missing a namespace", "percent", lambda found: found.impact_percent),
    "arr": ("{total} missing a namespace", "money", lambda found: found.impact),
}
NO_TIER = "No tier"


@dataclass(frozen=True)
class Figure:
    """One figure over time. A value is None on a day when the rule could not run or found no records.

    `week_ago` is from the last run that is at least seven days older, and is None if the rule has changed since.
    A `stale` figure is older than its cadence allows, so it has no change in a week and meets no standard.
    """

    name: str
    title: str
    unit: Unit
    trend: tuple[tuple[date, float | None], ...]
    standard: float | None = None
    week_ago: float | None = None
    stale: bool = False

    @property
    def value(self) -> float | None:
        return self.trend[-1][1]

    @property
    def change(self) -> float | None:
        return None if self.value is None or self.week_ago is None else self.value - self.week_ago

    @property
    def met(self) -> bool | None:
        met = None if self.value is None or self.standard is None else self.value <= self.standard
        return None if met and self.stale else met

    def text(self, value: float | None) -> str:
        return "" if value is None else display.percent(value) if self.unit == "percent" else display.number(value)


@dataclass(frozen=True)
class Tier:
    name: str
    missing: Figure
    arr: Figure


@dataclass(frozen=True, repr=False)
class Namespace:
    """The figures of namespace mapping: four overall `figures`, and `tiers` with most unmapped ARR first."""

    result: Result
    figures: tuple[Figure, ...]
    tiers: tuple[Tier, ...]
    redefined: bool = False  # whether the rule measured something else a week ago
    stale: bool = False

    @property
    def all_figures(self) -> list[Figure]:
        return [*self.figures, *(figure for tier in self.tiers for figure in (tier.missing, tier.arr))]

    def _rows(self) -> list[tuple[str, ...]]:
        met = {True: "met", False: "not met", None: ""}
        return [
            (each.title, *map(each.text, (each.value, each.week_ago, each.standard)), met[each.met])
            for each in self.all_figures
        ]

    def __repr__(self) -> str:
        return "\n".join(f"{title}: {value or 'unknown'}" for title, value, *_ in self._rows())

    def _repr_html_(self) -> str:
        rows = self._rows()
        statuses = [{"met": "pass", "not met": "fail"}.get(row[-1], "no_data") for row in rows]
        return html_table(("Figure", "Now", "A week ago", "Standard", ""), rows, statuses)


def namespace(project: Workspace, as_of: AsOf = None) -> Namespace:
    """Returns the figures of namespace mapping in the latest stored run, or the latest up to `as_of`."""
    if found := read_namespace(project.store, project.settings, parse_as_of(as_of).date() if as_of else None):
        return found
    raise DqError("No namespace figures are stored. Run the rule that `pages: namespace: check:` names in dq.yml.")


def has_namespace(project: Workspace) -> bool:
    return has_result(project, read_page(project.settings).check)


def read_namespace(store: Store, settings: Settings, until: date | None = None) -> Namespace | None:
    """Returns the latest figures up to a day, or None if there are none."""
    page = read_page(settings)
    results = store.results([page.check], until=until) if page.check else []
    if not results or results[-1].status == "disabled":
        return None
    result = results[-1]
    today = max(each.day for each in store.results(until=until, latest=True, detail=False))
    stale = is_stale(result, settings, today)
    earlier = None if stale else week_before(store, [result], detail=True).get(result.id)
    before = earlier if comparable(result, earlier) else None

    def figure(name: str, part: Callable[[Result], Numbers | None], standards: Mapping[str, Any], tier: str) -> Figure:
        title, unit, read = _FIGURES[name]
        title = sentence_case(title.format(record=page.labels.record, total=page.labels.total))

        def value(each: Result | None) -> float | None:
            found = part(each) if each is not None and each.processed else None
            return None if found is None else _float(read(found))

        trend = tuple((each.day, value(each)) for each in results)
        title += f": {tier}" if tier else ""
        return Figure(name, title, unit, trend, _float(standards.get(name)), value(before), stale)

    def tier(name: str) -> Tier:
        part, standards = partial(_of_tier, name), page.tier_standards.get(name, {})
        return Tier(name, figure("missing", part, standards, name), figure("arr", part, standards, name))

    names = sorted({_tier_name(segment) for each in results for segment in each.segments})
    return Namespace(
        result,
        tuple(figure(name, lambda whole: whole, page.standards, "") for name in _FIGURES),
        tuple(sorted(map(tier, names), key=lambda each: -(each.arr.value or 0))),
        redefined=earlier is not None and before is None and bool(earlier.processed and result.processed),
        stale=stale,
    )


def _tier_name(segment: Segment) -> str:
    return ", ".join(str(part or NO_TIER) for part in segment.by.values())


def _of_tier(name: str, result: Result) -> Numbers | None:
    """Returns a tier's numbers, which are zero if only other tiers had records."""
    nothing = counts(0, 0, impact=0) if result.segments else None
    return next((each for each in result.segments if _tier_name(each) == name), nothing)


def _float(number: Number | None) -> float | None:
    return None if number is None else float(number)


@dataclass(frozen=True)
class Amount:
    records: int = 0
    impact: float = 0


@dataclass(frozen=True)
class Share:
    """The records that a cause touches: those with no other cause, and those that it shares."""

    cause: str
    alone: Amount
    shared: Amount

    @property
    def total(self) -> Amount:
        return Amount(self.alone.records + self.shared.records, self.alone.impact + self.shared.impact)


@dataclass(frozen=True)
class Attribution:
    """Each cause's `alone`, with `several`, `unexplained` and `unlisted`, adds up to the result's failures and money.

    `unlisted` were not stored. `unchecked` names the causes that are unknown, because the rule does not show their
    column or no failing record has a value in it. Any record may have one of those, the unexplained ones too.
    """

    shares: tuple[Share, ...]
    several: Amount
    unexplained: Amount
    unlisted: Amount
    unchecked: tuple[str, ...]
    copyable: dict[KnownCause, list[Record]]  # for each cause with `copy_from`, the records that have it


def attribute(store: Store, result: Result, known: Sequence[KnownCause]) -> Attribution:
    records = store.records(result)
    cells = [{name.casefold(): value for name, value in record.shown.items()} for record in records]
    filled = {name for values in cells for name, value in values.items() if not is_blank(value)}
    causes = {cause.name: cause for cause in known if cause.column.casefold() in filled}
    found = [
        (record, [name for name, cause in causes.items() if cause.holds(values.get(cause.column.casefold()))])
        for record, values in zip(records, cells, strict=True)
    ]

    def amount(chosen: Callable[[list[str]], bool]) -> Amount:
        return amount_of([record for record, names in found if chosen(names)])

    def share(cause: str) -> Share:
        shared = amount(lambda names: cause in names and len(names) > 1)
        return Share(cause, amount(lambda names: names == [cause]), shared)

    missed = (result.failed or 0) - len(found)
    return Attribution(
        shares=tuple(sorted(map(share, causes), key=lambda each: (-each.total.impact, -each.total.records))),
        several=amount(lambda names: len(names) > 1),
        unexplained=amount(lambda names: not names),
        unlisted=Amount(missed, float(result.impact or 0) - amount(lambda _: True).impact) if missed else Amount(),
        unchecked=tuple(cause.name for cause in known if cause.name not in causes),
        copyable={
            cause: [record for record, names in found if cause.name in names] for cause in known if cause.copy_from
        },
    )


def amount_of(records: Sequence[Record]) -> Amount:
    return Amount(len(records), fsum(abs(record.impact or 0) for record in records))
