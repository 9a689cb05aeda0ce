"""The result of one check, and the numbers that it is judged by."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal

from dq_lib.model import display
from dq_lib.model.condition import Number
from dq_lib.model.errors import DqError
from dq_lib.model.lineage import LineageDetails, Trace
from dq_lib.model.rows import LiveRows
from dq_lib.model.serialize import dump, jsonable, load, optional
from dq_lib.model.templates import html_table

if TYPE_CHECKING:
    import pandas as pd

Status = Literal["pass", "warn", "fail", "no_data", "error", "disabled"]
WORST_FIRST: tuple[Status, ...] = ("error", "fail", "warn", "no_data", "pass", "disabled")
HEADER = ("Status", "Check", "Passed", "Failed", "Value", "Impact", "Expected", "Details")


def worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=WORST_FIRST.index, default="no_data")


@dataclass(frozen=True, kw_only=True)
class Numbers:
    """What a check measured: counts and money for a row check, or a `value` for a metric."""

    processed: int | None = None
    passed: int | None = None
    failed: int | None = None
    skipped: int | None = None
    pass_percent: float | None = None
    value: Number | None = None
    impact: Number | None = None
    impact_percent: float | None = None
    impact_total: Number | None = None  # over processed records
    unpriced: int | None = None  # failing records with no amount; with any, `impact` is a lower bound
    unwaived: int | None = None
    expected_low: float | None = None
    expected_high: float | None = None

    @property
    def failed_percent(self) -> float | None:
        """The failing rows as a percentage of all rows in scope, skipped ones included."""
        return 100 * (self.failed or 0) / (self.processed + (self.skipped or 0)) if self.processed else None

    @property
    def undefined(self) -> bool:
        """Whether this is a metric with no value."""
        return self.processed is None and (self.value is None or self.value != self.value)

    def describe(self) -> str:
        """Returns the clause that starts a result's message, as in "2 of 10 failed (80.0% passed)"."""
        if self.processed is None:
            return "The value is " + ("undefined" if self.undefined else display.number(self.value))
        if not self.failed:
            return f"All {self.processed:,} passed"
        found = f"{self.failed:,} of {self.processed:,} failed ({display.percent(self.pass_percent)} passed)"
        if self.unpriced:
            worth = "of unknown worth" if self.impact is None else f"worth {self.impact_text()}"
            found += f", {worth} ({self.unpriced:,} with no amount)"
        elif self.impact:
            found += f", worth {display.number(self.impact)} ({display.percent(self.impact_percent)} of the total)"
        return found

    def describe_miss(self, condition: str) -> str:
        """Returns the sentence that says that these numbers do not meet a condition."""
        return f"{self.describe()}; expected {condition}."

    def usual_text(self) -> str:
        """Returns the usual range, as in "32.13 to 39.54", or nothing if there is none."""
        if self.expected_low is None or self.expected_high is None:
            return ""
        shown = display.number if self.processed is None else display.percent
        bounds = (self.expected_low, self.expected_high)
        low, high = (shown(round(bound) if abs(bound) >= 1000 else float(f"{bound:.4g}")) for bound in bounds)
        return low if low == high else f"{low} to {high}"

    def impact_text(self, shown: Callable[[Number], str] = display.number) -> str:
        """Returns `impact` as `shown` writes it, marked where some or all of the failing amounts are missing."""
        if self.impact is None:
            return "unknown" if self.unpriced else ""
        return f"{'at least ' if self.unpriced else ''}{shown(self.impact)}"

    def money(self, currency: str = "$") -> str:
        """Returns the money at risk, as in "$1.9M", "at least $40" or "unknown"."""
        return self.impact_text(lambda amount: display.money(amount, currency))

    def numbers(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _NUMBERS}

    def to_dict(self) -> dict[str, Any]:
        names = [each.name for each in fields(self) if each.compare and each.name not in _NUMBERS]
        return {name: jsonable(getattr(self, name)) for name in (*names, *_NUMBERS)}


_NUMBERS = tuple(each.name for each in fields(Numbers))


def counts(
    processed: int,
    failed: int,
    skipped: int = 0,
    impact: Number | None = None,
    impact_total: Number | None = None,
    unpriced: int | None = None,
) -> Numbers:
    """Returns the numbers of a row check. Its `impact` is unknown when no failing record has an amount."""
    if failed and unpriced == failed:
        impact = None
    share = None
    if impact is not None and processed:
        share = _share(impact, impact_total) if impact and impact_total else None if impact else 0.0
    return Numbers(
        processed=processed,
        passed=processed - failed,
        failed=failed,
        skipped=skipped,
        pass_percent=100 * (processed - failed) / processed if processed else None,
        impact=impact,
        impact_percent=share,
        impact_total=impact_total,
        unpriced=unpriced,
        unwaived=failed,
    )


def _share(part: Number, whole: Number) -> float | None:
    if not (math.isfinite(part) and math.isfinite(whole)):
        return None
    return float(100 * Decimal(str(part)) / Decimal(str(whole)))


@dataclass(frozen=True, kw_only=True)
class Segment(Numbers):
    """The numbers and status of the rows that have the values in `by`."""

    by: Mapping[str, Any]
    status: Status = "no_data"


@dataclass(frozen=True)
class Emptiness:
    """The details that say which rows a check lacked, and whether its dataset was allowed to have none."""

    allow_empty: bool = optional(False)
    vanished: tuple[str, ...] = optional(())  # the segments of a metric that failed, and then lost their rows


@dataclass(frozen=True)
class PeriodDetails:
    """The details that name the period, and the group, whose value a metric with periods reports."""

    value_of: str = optional("")


@dataclass(frozen=True)
class Measurement:
    """A check's numbers before its verdict. `message` adds to the result's own."""

    numbers: Numbers
    segments: tuple[Segment, ...] = ()
    message: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)
    records_kept: int = 0
    records_cut: bool = False
    cells: Sequence[Sequence[Any]] = ()  # in place of a histogram's many segments: the values of each, and its count

    def with_details(self, details: object) -> Measurement:
        """Returns a copy with the fields of a dataclass added to its `details`."""
        return replace(self, details={**self.details, **dump(details)})


@dataclass(frozen=True, kw_only=True, repr=False)
class Result(Numbers):
    """One check's outcome, with enough of its definition to be read without the project."""

    id: str
    kind: str
    dataset: str
    status: Status
    message: str = ""
    name: str = ""
    description: str = ""
    source: str | None = None
    file: str = ""
    sql: str | None = None
    where: str | None = None
    expect: str | None = None
    warn_unless: str | None = None
    owner: str | None = None
    severity: str = "medium"
    problem: str | None = None
    dimension: str | None = None
    scorecard: str | None = None
    tags: tuple[str, ...] = ()
    key: tuple[str, ...] = ()
    impact_column: str | None = None
    show: tuple[str, ...] = ()
    link: str | None = None
    fingerprint: str = ""
    empty: bool = False  # its dataset had no rows and may not be empty, which fails the run
    backfill: bool = False
    records_kept: int = 0
    records_cut: bool = False
    run_id: str = ""
    as_of: datetime = datetime.min
    segments: tuple[Segment, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    fetch_rows: LiveRows | None = field(default=None, compare=False)

    def with_details(self, details: object) -> Result:
        """Returns a copy with the fields of a dataclass added to its `details`."""
        return replace(self, details={**self.details, **dump(details)})

    @property
    def allow_empty(self) -> bool:
        """Whether it had nothing to judge, and `allow_empty: true` says that this is healthy."""
        return load(Emptiness, self.details).allow_empty

    @property
    def lineage(self) -> Trace:
        return load(LineageDetails, self.details).lineage

    @property
    def caused_by(self) -> list[str]:
        """The ids of the failing checks upstream at which its failure starts. An origin has none."""
        return [cause.id for cause in self.lineage.causes]

    @property
    def affects(self) -> list[str]:
        """The names of the datasets and exposures downstream of its failure."""
        return [each.name for each in self.lineage.affected]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"caused_by": self.caused_by, "affects": self.affects}

    @property
    def day(self) -> date:
        return self.as_of.date()

    @property
    def light(self) -> Status:
        """The status to show: a dataset that should not be empty is red, whatever its checks say."""
        return worst((self.status, "fail")) if self.empty else self.status

    @property
    def judged_nothing(self) -> bool:
        """Whether it had no record to judge and `allow_empty` does not excuse that. This makes its run warn.

        A `usual` check in its first days is `no_data` too, but it has something to judge.
        """
        return self.light == "no_data" and self.processed == 0 and not self.allow_empty

    @property
    def ok(self) -> bool:
        """Whether it lets its run succeed. This is also the result's truth value."""
        return self.light not in ("fail", "error")

    def __bool__(self) -> bool:
        return self.ok

    def failing_rows(self, limit: int | None = None) -> pd.DataFrame:
        """Reads the whole failing rows from the source, as it is now."""
        if self.fetch_rows is None:
            reason = self.message if self.status == "error" else "only a row check that has just run has them."
            raise DqError(f"Check '{self.id}' has no failing rows to fetch: {reason}")
        return self.fetch_rows(limit)

    def cells(self) -> tuple[str, ...]:
        """Returns the result as a row of a table whose columns are `HEADER`."""
        return (
            f"{display.SYMBOLS[self.light]} {'empty' if self.empty else self.status}",
            f"{self.id}  {self.name}" if self.name else self.id,
            "" if self.pass_percent is None else display.percent(self.pass_percent),
            "" if self.failed is None else f"{self.failed:,} of {self.processed:,}",
            "" if self.value is None else display.number(self.value),
            self.impact_text(),
            self.condition,
            self.remark,
        )

    @property
    def condition(self) -> str:
        """The condition that decided the status."""
        return (self.warn_unless if self.status == "warn" else None) or self.expect or ""

    def measured(self, condition: str) -> str:
        """Returns the number that a condition tests, as in "failed = 2"."""
        name = condition.partition(" ")[0]
        if name in ("", "usual"):
            name = "value" if self.processed is None else "failed"
        if (value := getattr(self, name, None)) is None:
            return ""
        return f"{name} = {display.percent(value, 2) if name.endswith('percent') else display.number(value)}"

    @property
    def remark(self) -> str:
        """What the message says beyond the numbers and the condition."""
        if self.light in ("pass", "disabled"):
            return self.message if self.kind == "unfinished" else ""
        if self.condition == "usual":
            return self.message
        return self.message.removeprefix(self.describe_miss(self.condition)).strip()

    def __repr__(self) -> str:
        return f"<Result {self.id}: {self.status}. {self.message}>"

    def _repr_html_(self) -> str:
        return html_table(HEADER, [self.cells()], [self.light])
