"""A report, as notebooks see it."""

from dq_lib.analytics.standing import Standing
from dq_lib.model.result import Result
from dq_lib.report.notebook import Canvas
from dq_lib.report.sections import (
    events,
    failures,
    governance,
    metrics_coverage,
    namespace_mapping,
    overview,
    pipeline_health,
    scorecard,
)
from dq_lib.report.views.check import check_trend


class Report(Canvas):
    """A stored run, by default the latest, with a method for each of dq's reports and for the parts of your own."""

    overview = overview.show
    scorecard = scorecard.show
    namespace_mapping = namespace_mapping.show
    metrics_coverage = metrics_coverage.show
    pipeline_health = pipeline_health.show
    failures = failures.show
    events = events.show
    governance = governance.show

    def trend(self, result: Result) -> None:
        """A check's history up to this run, as the app draws it."""
        self.chart(check_trend(Standing(result, history=tuple(self.project.store.results([result.id])))))
