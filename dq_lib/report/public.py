"""A report, as notebooks see it."""

from dq_lib.analytics.series import run_points
from dq_lib.model.result import Result
from dq_lib.report.charts.trend import trend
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
        """A check's history up to this run: its pass percentage, or else its value."""
        metric, history = result.processed is None, self.project.store.results([result.id])
        self.chart(trend(run_points(history, "value" if metric else "pass_percent"), "number" if metric else "percent"))
