"""A run: what every command returns."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Self

from dq_lib.model.check import Check
from dq_lib.model.clock import iso
from dq_lib.model.display import first_few, plural
from dq_lib.model.errors import ChecksFailed, DqError, resolve
from dq_lib.model.result import HEADER, WORST_FIRST, Result, Status, worst
from dq_lib.model.rows import Part
from dq_lib.model.serialize import dump, jsonable, load, optional
from dq_lib.model.table import ReadNotes
from dq_lib.model.templates import render

if TYPE_CHECKING:
    import pandas as pd

_FRAME_COLUMNS = (
    *("id", "name", "kind", "dataset", "status", "processed", "passed", "failed", "skipped", "pass_percent", "value"),
    *("impact", "impact_percent", "expect", "owner", "severity", "scorecard", "as_of", "message"),
)


def new_run_id() -> str:
    """Returns a new id. Ids sort in the order in which their runs started."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{os.urandom(3).hex()}"


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Returns the cells of results as lines of text under `HEADER`, without the columns that are empty."""
    columns = [column for column in zip(HEADER, *rows, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in zip(*columns, strict=True)]


@dataclass(frozen=True)
class MessageSummary:
    """The sentence in the summary of a command that changes the history, such as `dq waive` or `dq prune`."""

    message: str


@dataclass(frozen=True)
class RunSummary:
    """The summary of `dq run`: the queries of a dry run, and the files that --report wrote."""

    sql: Sequence[str] | None = optional()
    reports: Sequence[str] | None = optional()


@dataclass(frozen=True)
class Scanned:
    """How many partitions a dataset has, and how many of them no earlier run had measured."""

    partitions: int
    changed: int


@dataclass(frozen=True)
class ScanSummary:
    """What `dq run` read, by dataset. `scanned_in_full` has the ids of checks that read unchanged partitions too."""

    scanned: Mapping[str, Scanned] = field(default_factory=dict)
    scanned_in_full: tuple[str, ...] = optional(())

    def lines(self, verb: str) -> list[str]:
        """Returns a sentence for each dataset of which there is something to say."""
        lines = [
            f"{verb} {each.changed:,} of {plural(each.partitions, 'partition')} of {name}."
            for name, each in self.scanned.items()
            if each.partitions > 1 or not each.changed
        ]
        return (
            [*lines, f"{verb} all partitions for {first_few(self.scanned_in_full, 5)}."]
            if self.scanned_in_full
            else lines
        )


@dataclass(frozen=True)
class PublishSummary:
    """The keys of a run's summary that say where its page was written. Alerts link to `page_url`."""

    page: str
    index: str
    page_url: str | None = optional()
    files: tuple[str, ...] = optional(())


@dataclass(frozen=True, repr=False)
class Run:
    """The results of one command, and its `summary`.

    `errors` are failures of the job outside any check. `warnings` do not change the verdict.
    """

    run_id: str = field(default_factory=new_run_id)
    as_of: datetime = field(default_factory=lambda: datetime.now(UTC))
    results: tuple[Result, ...] = ()
    summary: Mapping[str, Any] = field(default_factory=dict)
    command: str = "run"
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    errors: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    observing: bool = False  # failed checks do not change the exit status
    outcome: str = ""  # one sentence on what the command did besides checking, such as the rows that a gate loaded

    def with_summary(self, summary: object) -> Self:
        """Returns a copy with the fields of a dataclass added to its `summary`."""
        return replace(self, summary={**self.summary, **dump(summary)})

    def with_warnings(self, *warnings: str) -> Self:
        return replace(self, warnings=(*self.warnings, *warnings))

    def with_errors(self, *errors: str) -> Self:
        return replace(self, errors=(*self.errors, *errors))

    @property
    def status(self) -> Status:
        found = "error" if self.errors else worst("warn" if each.judged_nothing else each.light for each in self)
        return found if found in ("error", "fail", "warn") else "pass"

    @property
    def exit_code(self) -> int:
        return {"error": 2, "fail": 0 if self.observing else 1}.get(self.status, 0)

    @property
    def ok(self) -> bool:
        return self.status in ("pass", "warn")

    def __bool__(self) -> bool:
        return self.ok

    def __len__(self) -> int:
        return len(self.results)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __getitem__(self, check: str | int) -> Result:
        """Returns a result by its check's id or by its position."""
        if isinstance(check, int):
            return self.results[check]
        by_id = {result.id: result for result in self.results}
        return by_id[resolve(check, by_id, "check", "this run")]

    def failures_first(self) -> list[Result]:
        """Returns the results, worst first. Origins lead, and each is followed by the failures that start at it."""
        ordered = sorted(self.results, key=lambda result: WORST_FIRST.index(result.light))
        ids, groups = {result.id for result in ordered}, dict[str, list[Result]]()
        for result in ordered:
            groups.setdefault(next((each for each in result.caused_by if each in ids), result.id), []).append(result)
        ranked = sorted(groups.values(), key=lambda group: (WORST_FIRST.index(group[0].light), len(group) == 1))
        return [result for group in ranked for result in sorted(group, key=lambda each: bool(each.caused_by))]

    def needs_lineage(self, checks: Sequence[Check], has_views: bool) -> bool:
        """Returns whether a failing or warning check could be linked to a view, a dbt model or another failure."""
        red = [result for result in self.results if result.light in ("fail", "warn")]
        datasets = {check.id: (check.dataset.source, check.dataset.name, check.dataset.sql) for check in checks}
        failing = {datasets.get(result.id) for result in red}
        if len(red) > 1 and any(result.kind == "row_count" and result.value == 0 for result in red):
            return True
        return len(failing) > 1 or (bool(failing) and (has_views or any(check.dbt for check in checks)))

    def raise_for_status(self) -> Self:
        """Raises `ChecksFailed`, with a table of what failed or is in error, unless the run is OK."""
        __tracebackhide__ = True  # pytest then shows the caller's line
        if self.ok:
            return self
        rows = [each.cells() for each in self.failures_first() if not each.ok]
        error = ChecksFailed("\n".join([self.headline(), *self.errors, *_aligned(rows)]))
        error.run = self
        raise error

    def split(self, dataset: str | None = None) -> tuple[Any, Any]:
        """Returns the good rows, which failed no row check, and the bad ones, as the kind of object that was checked.

        A run of several datasets needs the name or the checks file of one. A check in error raises `DqError`.
        """
        good, bad = self._rows(dataset, "good", "bad")
        return good, bad

    def failing_rows(self, dataset: str | None = None) -> Any:
        """Returns the bad rows of `split`, with the ids of the checks that each failed in the column `dq_reasons`."""
        return self._rows(dataset, "reasons")[0]

    def _rows(self, dataset: str | None, *parts: Part) -> list[Any]:
        results = [each for each in self if each.status != "disabled"]
        if dataset is not None:
            known = dict.fromkeys(name for each in results for name in (each.dataset, each.file) if name)
            chosen = resolve(dataset, known, "dataset or checks file", "this run")
            # A file that could not be read may be about any dataset.
            results = [each for each in results if chosen in (each.dataset, each.file) or each.kind == "file"]
        if errors := [*self.errors, *(f"{each.id}: {each.message}" for each in results if each.status == "error")]:
            raise DqError("\n".join(["No row can be called good until these errors are fixed:", *errors]))
        for each in results:
            if each.fetch_rows:
                return each.fetch_rows.divide(results, parts)
        raise DqError(
            "This run has no rows to give: only row checks that have just run, such as `not_null`, have them."
        )

    def read_notes(self) -> list[str]:
        """Returns a sentence on how each file was read."""
        return list(dict.fromkeys(note for result in self if (note := load(ReadNotes, result.details).read)))

    def headline(self) -> str:
        tally = Counter("empty" if result.empty else result.status for result in self.failures_first())
        parts = ", ".join(f"{count:,} {status.replace('_', ' ')}" for status, count in tally.items()) or "no checks"
        return f"{'OK' if self.ok else 'Not OK'}: {parts} (as of {self.as_of:%Y-%m-%d %H:%M} UTC)"

    def to_dict(self) -> dict[str, Any]:
        return {
            "run_id": self.run_id,
            "as_of": iso(self.as_of),
            "status": self.status,
            "summary": jsonable(self.summary),
            "results": [result.to_dict() for result in self.results],
            "errors": list(self.errors),
            "warnings": list(self.warnings),
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False)

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        cells = [[getattr(result, name) for name in _FRAME_COLUMNS] for result in self.results]
        rows = [[float(cell) if isinstance(cell, Decimal) else cell for cell in row] for row in cells]
        whole = dict.fromkeys(("processed", "passed", "failed", "skipped"), "Int64")
        return pd.DataFrame(rows, columns=list(_FRAME_COLUMNS)).astype(whole)

    def __repr__(self) -> str:
        lines = [f"  {result.cells()[0]}  {result.id}: {result.message}" for result in self.failures_first()]
        return "\n".join(filter(None, [self.headline(), *self.errors, *lines, self.outcome]))

    def _repr_html_(self) -> str:
        results = self.failures_first()
        rows, statuses = [each.cells() for each in results], [each.light for each in results]
        return render("model/run.html", run=self, header=HEADER, rows=rows, statuses=statuses)
