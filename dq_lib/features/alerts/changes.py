"""Decides which alerts a run raises, by comparing each result with its check's last alert."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from math import isfinite
from urllib.parse import urlencode

from dq_lib.config.environment import expand
from dq_lib.config.settings import Scorecard, Settings
from dq_lib.features.alerts.alert import NOT_A_FIX, Alert, Change
from dq_lib.features.alerts.settings import AlertSettings
from dq_lib.features.ledger import departures
from dq_lib.model.batch_details import BatchSource, FailingCells
from dq_lib.model.clock import iso
from dq_lib.model.ledger import ledger_summary
from dq_lib.model.result import Result
from dq_lib.model.run import PublishSummary, Run
from dq_lib.model.serialize import find, load
from dq_lib.model.slices import stored_causes
from dq_lib.store import Store

# Schedulers drift, and a daily reminder must not slip a day because today's run began a minute earlier.
_DRIFT = timedelta(minutes=30)
MAX_CELLS = 10


def find_alerts(
    run: Run, last: Mapping[str, Alert], newly_idle: Collection[str], project: Settings, settings: AlertSettings
) -> Iterator[Alert]:
    """Yields the alerts that a run's results raise. `newly_idle` is what `find_newly_idle` returned.

    It compares with each check's `last` alert and not with the last run, so that the next run makes up for one that
    was killed before it sent its alerts.
    """
    for result in _results_and_job(run, last):
        before = last[result.id] if result.id in last and last[result.id].is_open else None
        red, idle = not result.ok, result.id in newly_idle
        if result.backfill or not (red or idle or (before and _closes(result, before))):
            continue
        card = project.scorecard(result.scorecard)
        file = result.file.removeprefix(f"{project.root}{os.sep}")  # a gate's is absolute
        owned = replace(result, owner=result.owner or card.owner, file=file)
        alert = replace(_describe(owned, run, card, settings), was=before.opened_as if before else None)
        told = before.told if before else []
        if before and not (red or idle):
            if result.status == "disabled":
                alert = replace(alert, change="closed", message=f"The check was disabled. {NOT_A_FIX}")
            else:
                alert = replace(alert, change="recovered", message=_recovery_message(result), fault=before.fault)
            yield replace(alert, channels=told, told=told, caused_by=before.caused_by)
            continue
        # A check that cannot be parsed has no owner or severity to route by, so it falls back to every channel.
        unreadable = result.status == "error" and not result.problem
        routed = [each.name for each in settings.channels if each.wants(owned)]
        routed = routed or [each.name for each in settings.channels if unreadable]
        change = "no_data" if idle else _change(alert, before, run, settings.remind)
        channels = routed if change else [each for each in routed if each not in told]
        if change or channels:
            yield replace(alert, change=change or "reminder", channels=channels, told=sorted({*told, *channels}))


def find_newly_idle(store: Store, run: Run, last: Mapping[str, Alert]) -> set[str]:
    """Returns the checks that judged nothing, have not said so yet, and before either never judged a row or always did.

    One that has done both, such as a check on a rare kind of record, raises no alert.
    """
    said = {check for check, alert in last.items() if alert.change == "no_data"}
    idle = {each.id for each in run if each.judged_nothing and each.kind != "schema"} - said
    if not idle:
        return idle
    unexcused = "status = 'no_data' and processed = 0 and not is_empty and not allow_empty"
    earlier = f"run_id <> {store.literal(run.run_id)} and not backfill"
    both = store.query(
        f"select check_id from dq_results where {store.one_of('check_id', sorted(idle))} and {earlier} "
        f"group by check_id having max(processed) > 0 and max(case when {unexcused} then 1 end) = 1"
    )
    return idle - {row["check_id"] for row in both}


def _closes(result: Result, before: Alert) -> bool:
    """Whether a result that is not red ends an alert. Seeing no records ends an error, but proves no fix."""
    if result.light != "no_data" or result.processed != 0 or before.status == "error" or before.empty:
        return True
    return before.change == "no_data" and not result.judged_nothing


def _results_and_job(run: Run, last: Mapping[str, Alert]) -> Iterator[Result]:
    """Yields the run's results, and one for the job itself if it has errors or once had an alert."""
    yield from run.results
    # Each gate is a job of its own, or one that works would announce the recovery of one that does not.
    source = load(BatchSource, run.summary)
    job = f"dq gate {source.gate or source.dataset}" if run.command == "gate" else f"dq {run.command}"
    if run.errors or job in last:
        yield Result(
            id=job,
            kind="job",
            dataset="",
            status="error" if run.errors else "pass",
            message=" ".join(run.errors) or "It runs again.",
            severity="critical",
            backfill=bool(run.results) and all(result.backfill for result in run.results),
        )


def _change(alert: Alert, before: Alert | None, run: Run, remind: timedelta | None) -> Change | None:
    if before is None or (before.status, before.empty) != (alert.status, alert.empty):
        return alert.change
    # Another file that fails is another problem, for whoever sent it.
    if run.command == "gate" and alert.batch != before.batch:
        return alert.change
    # It was told of under an origin, and no longer has one. A run that left the origin out does not show that.
    if before.caused_by and not alert.caused_by and {each.id for each in run}.issuperset(before.caused_by):
        return alert.change
    if alert.new_records:
        return "new_records"
    # The last alert may be from a run that was misdated in the future.
    if remind and abs(run.as_of - datetime.fromisoformat(before.as_of)) >= remind - _DRIFT:
        return "reminder"
    return None


def _describe(result: Result, run: Run, card: Scorecard, settings: AlertSettings) -> Alert:
    """Returns the alert that the result would raise if it had just started to fail."""
    ledger, causes = ledger_summary(result), stored_causes(result)
    failing, source = load(FailingCells, result.details), load(BatchSource, run.summary)
    return Alert(
        check_id=result.id,
        change="error" if result.status == "error" else "failing",
        status=result.light,
        message=result.message,
        run_id=run.run_id,
        as_of=iso(run.as_of),
        name=result.name,
        suite=card.title or result.file,
        dataset=result.dataset,
        batch=source.batch or _scope(result),
        severity=result.severity,
        owner=result.owner,
        measured=result.measured(result.condition),
        condition=result.condition,
        new_records=ledger.unseen if ledger else None,
        impact=float(result.impact) if result.impact is not None and isfinite(result.impact) else None,  # for JSON
        money=result.money(card.currency) if result.impact else None,
        cause=causes.slices[0].label if causes and causes.slices else None,
        caused_by=tuple(result.caused_by),
        downstream=result.lineage.downstream,
        lineage=result.lineage.text(),
        rule=failing.rule,
        cells=failing.cells[:MAX_CELLS],
        run_link=_run_link(result, run, settings),
        source_link=source.link,
        empty=result.empty,
        fault=_fault(result),
    )


def _recovery_message(result: Result) -> str:
    """Returns the message with what became of the failing records, which may have been deleted and not fixed."""
    clauses = departures(ledger) if (ledger := ledger_summary(result)) else []
    return f"{result.message} Of the records that failed, {', '.join(clauses)}." if clauses else result.message


def _fault(result: Result) -> str:
    place = rf"^(.*?[/\\])??{re.escape(result.file)}(:\d+)?: "
    return re.sub(place, "", result.message) if result.status == "error" else ""


def _scope(result: Result) -> str:
    table = ".".join(filter(None, (result.source, result.dataset)))
    return f"{table} where {result.where}" if result.where else table


def _run_link(result: Result, run: Run, settings: AlertSettings) -> str | None:
    if (published := find(PublishSummary, run.summary)) and published.page_url:
        return published.page_url
    if settings.app_url:
        query = urlencode({"run": run.run_id, "check": result.id})
        return f"{expand(settings.app_url, '`app_url` in dq.yml').rstrip('/')}/alerts?{query}"
    return None
