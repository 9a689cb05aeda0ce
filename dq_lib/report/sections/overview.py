"""The overview report."""

from dq_lib.analytics.overview import overview
from dq_lib.analytics.standing import worst_first
from dq_lib.report.charts.overview import score_bars, status_matrix
from dq_lib.report.notebook import Canvas
from dq_lib.report.sections import ledger
from dq_lib.report.views import check
from dq_lib.report.views import overview as view


def show(report: Canvas) -> None:
    """The state of every check: what needs attention, what changed, and who owns it."""
    settings = report.project.settings
    whole = overview(report.project, report.day)
    report.header("Overview")
    report.headline(check.headline(whole.checks, "check"))
    report.figures(view.tiles(report.project, whole))
    ledger.stories(report, [each.result for each in whole.checks])
    tables = {
        "Needs attention": check.checks_table(worst_first(whole.showing("error", "fail", "warn")), settings),
        "What changed this week": view.changes_table(whole),
        "Who owns it": view.owners_table(whole, settings),
    }
    for title, table in tables.items():
        if len(table):
            report.heading(title)
            report.table(table)
    matrix, caption = view.worst_datasets(whole)
    report.heading("Worst status by dataset and day")
    report.say(caption)
    report.chart(status_matrix(matrix))
    for attribute, title in view.GROUPINGS.items():
        report.heading(title)
        report.chart(score_bars(whole.scores(attribute)), width=520)
    report.say(view.SCORING)
