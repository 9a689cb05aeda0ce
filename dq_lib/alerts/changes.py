"""Decides what in a run is news."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from dq_lib.alerts.alert import Alert, Change
from dq_lib.alerts.facts import describe
from dq_lib.alerts.settings import AlertSettings
from dq_lib.config.settings import Settings
from dq_lib.model.result import Result
from dq_lib.model.run import Run

# Schedulers drift, and a daily reminder must not slip a day because today's run began a minute earlier.
_DRIFT = timedelta(minutes=30)


def find_alerts(run: Run, last: Mapping[str, Alert], project: Settings, settings: AlertSettings) -> Iterator[Alert]:
    """Compares with the last alert raised and not with the last run, so a run that was killed before it spoke is
    made up for by the next.
    """
    for result in _subjects(run, last):
        before = last.get(result.id)
        if result.backfill or result.light in ("no_data", "disabled"):
            continue
        red = result.light in ("fail", "error")
        if not red and (before is None or before.change == "recovered"):
            continue
        card = project.scorecards.get(result.scorecard or "")
        file = result.file.removeprefix(f"{project.root}{os.sep}")  # a gate's is absolute
        owned = replace(result, owner=result.owner or (card.owner if card else None), file=file)
        alert = describe(owned, run, card, settings)
        # What cannot be read has no route to trust, and silence would pass for health.
        unreadable = result.status == "error" and not result.problem
        routed = [each.name for each in settings.channels if each.wants(owned)]
        routed = routed or [each.name for each in settings.channels if unreadable]
        if before and not red:
            alert = replace(alert, fault=before.fault)
        told = before.told if before and before.change != "recovered" else []
        change = _change(alert, before, run, settings.remind) if red else "recovered"
        channels = (
            told if change == "recovered" else routed if change else [each for each in routed if each not in told]
        )
        if change or channels:
            yield replace(alert, change=change or "reminder", channels=channels, told=sorted({*told, *channels}))


def _subjects(run: Run, last: Mapping[str, Alert]) -> Iterator[Result]:
    """The results, and the job itself when it failed outside them or has stopped doing so."""
    yield from run.results
    # Each gate is a job of its own, or one that works would announce the recovery of one that does not.
    gate = f" {run.summary.get('gate') or run.summary['dataset']}" if run.command == "gate" else ""
    job = f"dq {run.command}{gate}"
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
    if alert.new_records:
        return "new_records"
    if remind and run.as_of - datetime.fromisoformat(before.as_of) >= remind - _DRIFT:
        return "reminder"
    return None
