"""Says where a check's failures concentrate, and why its score moved."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING

from dq_lib.features.causes.ranking import find_causes
from dq_lib.features.ledger import Answer, compare, latest_evaluated, reported_result, why_moved
from dq_lib.model.clock import AsOf, parse_as_of
from dq_lib.model.errors import DqError, resolve
from dq_lib.model.lineage import LineageDetails
from dq_lib.model.measure import RowMeasure
from dq_lib.model.result import Result
from dq_lib.model.run import new_run_id
from dq_lib.model.serialize import dump
from dq_lib.model.slices import Causes, Slice, stored_causes
from dq_lib.model.templates import render
from dq_lib.run.plan.job import Job
from dq_lib.run.runner import run_checks
from dq_lib.run.steps import add_details
from dq_lib.run.streams import StreamDataset
from dq_lib.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class ExplainSummary:
    """`stored` says whether the slices are those of a stored run, and were not read from the source just now."""

    check: str
    upstream: Sequence[str]
    slices: Sequence[Slice]
    left_out: Mapping[str, str]
    moved: Sequence[str]
    stored: bool


@dataclass(frozen=True, repr=False)
class Explanation(Answer):
    """A check's result with its `causes`, and sentences on what lies `upstream` and on why its score `moved`.

    As a table it is the slices.
    """

    causes: Causes = field(kw_only=True)
    moved: Sequence[str] = field(default=(), kw_only=True)
    upstream: Sequence[str] = field(default=(), kw_only=True)

    @property
    def is_inherited(self) -> bool:
        return any(cause.explains_all for cause in self.results[0].lineage.causes)

    def lines(self) -> list[str]:
        """Returns the slices in words. There are none where all failing records fail upstream, which says more."""
        [result] = self.results
        if self.is_inherited:
            return [f"For the slices, see `dq explain {result.caused_by[0]}`."]
        return [each.describe(result.impact_column) for each in self.causes.slices] or [self.causes.nothing(result)]

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame([each.to_dict() for each in self.causes.slices])

    def __repr__(self) -> str:
        return "\n".join([*self.upstream, *self.lines(), *self.moved])

    def _repr_html_(self) -> str:
        return render("features/causes/explanation.html", upstream=self.upstream, lines=self.lines(), moved=self.moved)


def explain(
    project: Workspace, check_id: str | int, *, as_of: AsOf = None, since: AsOf = None, live: bool = False
) -> Explanation:
    """Returns the slices behind the failures of the check's latest stored run, or that of the day of `as_of`.

    The source is read, and nothing stored, where there is no such run or it kept no slices, and with `live`. The score
    is compared with the run before, or the last one up to the day `since`.
    """
    check_id, asked = str(check_id), parse_as_of(as_of) if as_of else None
    store, notes = project.store, tuple[str, ...]()
    stored = store.newest(check_id, asked and asked.date())
    if stored is not None and asked is not None:
        stored = stored if stored.day == asked.date() and stored.processed else None
    elif stored is not None:
        stored, notes = latest_evaluated(store, check_id)
    result = stored
    if live or result is None or not result.processed or (result.failed and stored_causes(result) is None):
        result = _measure(project, check_id, asked or (stored.as_of if stored is not None else parse_as_of(None)))
        if (
            stored is not None
            and stored.processed
            and (result.processed, result.failed) != (stored.processed, stored.failed)
        ):
            notes += (f"This is the source as it is now. The stored run found {stored.failed:,} failing.",)
    before, tally = (
        compare(store, stored, parse_as_of(since).date() if since else None) if stored is not None else (None, None)
    )
    causes = stored_causes(result) or Causes(())
    moved = why_moved(before, stored, tally) if before is not None and stored is not None else []
    from dq_lib.features.lineage import look_upstream  # every run imports this module

    # A stored run has traced the failure already, with the checks upstream as they were then.
    if live or stored is None:
        result, upstream = look_upstream(project, result, measure=True)
    else:
        upstream = look_upstream(project, stored)[1]
        result = result if result is stored else result.with_details(LineageDetails(stored.lineage))
    summary = dump(ExplainSummary(check_id, upstream, causes.slices, causes.left_out, moved, result is stored))
    shown = reported_result(store, result) if result is stored and not asked else result
    found = Explanation(
        shown.run_id, shown.as_of, (shown,), summary, "explain", causes=causes, moved=moved, upstream=upstream
    )
    return replace(found, warnings=notes, answered=result.status != "error")


def _measure(project: Workspace, check_id: str, as_of: datetime) -> Result:
    checks = {check.id: check for check in project.checks()}
    check = checks[resolve(check_id, checks, "check", "this project")]
    refusal = DqError(f"Check '{check.id}' judges no records one by one. Choose a row check or a SQL rule.")
    if isinstance(check.dataset, StreamDataset) and not check.dataset.is_table:
        raise refusal

    def find_all(jobs: Sequence[Job]) -> None:
        for job in jobs:
            if not isinstance(job.measure, RowMeasure) or not job.measurement:
                raise refusal
            add_details(job, find_causes(job))

    with project.context(as_of, [check]) as context:
        return run_checks([check], context, new_run_id(), [find_all])[0]
