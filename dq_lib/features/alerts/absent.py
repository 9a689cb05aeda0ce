"""Closes the open alerts of checks that have no result in a run: those repaired or deleted."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dq_lib.config.selectors import select
from dq_lib.features.alerts.alert import NOT_A_FIX, Alert, Change
from dq_lib.model.batch_details import BatchSource
from dq_lib.model.check import Check, Dataset
from dq_lib.model.clock import iso
from dq_lib.model.errors import DqError, Origin
from dq_lib.model.result import Result
from dq_lib.model.run import Run
from dq_lib.model.serialize import load
from dq_lib.store import Store
from dq_lib.store.rows import read_result

_COLUMNS = "run_id, check_id, as_of, kind, dataset, status, file, problem, scorecard, tags"


@dataclass(frozen=True)
class Selection:
    """All of a project's checks, and the selectors with which `dq run` chose among them."""

    checks: Sequence[Check]
    selectors: Sequence[str]
    root: Path

    def covers(self, gone: Result) -> bool:
        """Whether the run would have included this check, if it were still there."""
        origin, dataset = Origin(gone.file), Dataset(gone.dataset)
        check = Check(gone.id, gone.kind, dataset, scorecard=gone.scorecard, tags=gone.tags, origin=origin)
        with suppress(DqError):
            return check in select([*self.checks, check], self.selectors, self.root)
        return False


@dataclass(frozen=True)
class _Declared:
    """A check that exists now, whether or not it ran."""

    id: str
    kind: str
    file: str
    broken: bool


def closing_alerts(store: Store, run: Run, last: Mapping[str, Alert], selection: Selection | None) -> Iterator[Alert]:
    """Closes the alert of each check that no longer exists. A gate or `dq events` has no `selection`."""
    if selection:
        # The checks on a table that has disappeared still exist, behind the one that says so.
        checks = [each for check in selection.checks for each in (check, *check.params.get("sharing_id", ()))]
        declared = [_Declared(each.id, each.kind, each.origin.file, bool(each.error)) for each in checks]
    else:
        declared = [_Declared(each.id, each.kind, each.file, each.status == "error") for each in run]
    ids, files = {each.id for each in declared}, {each.file for each in declared}
    broken = [each for each in declared if each.broken]
    missing = [check for check, alert in last.items() if alert.is_open and check not in ids]
    for gone, command in _last_results(store, missing):
        selected = selection is not None and command == "run" and selection.covers(gone)
        if not (selected or _was_read_again(gone, command, run)) or _is_hidden(gone, broken, files):
            continue
        if _is_placeholder(gone) and (gone.file in files or gone.kind == "control"):
            yield _closing(last[gone.id], run, "recovered", f"{Path(gone.file).name} no longer has this error.")
        else:
            yield _closing(last[gone.id], run, "closed", f"The check was deleted. {NOT_A_FIX}")


def removed_gate_alerts(store: Store, run: Run, last: Mapping[str, Alert], gates: Mapping[str, Any]) -> Iterator[Alert]:
    """Closes the alerts of each gate that was run by a name which is no longer among the `gates` of dq.yml."""
    ran = {each.id for each in run}
    waiting = [alert for check, alert in last.items() if alert.is_open and check not in ran]
    if not waiting:
        return
    among = store.among(sorted({alert.run_id for alert in waiting}))
    rows = store.query_all(f"select run_id, summary from dq_runs where command = 'gate' and {among}")
    names = {row["run_id"]: load(BatchSource, json.loads(row["summary"])).gate for row in rows}
    orphans = {alert.current_id: alert for alert in waiting if names.get(alert.run_id) not in (None, *gates)}
    # A gate that was only renamed still has its checks file, and speaks for those checks itself.
    files = {Path(str(gate.get("checks"))).name for gate in gates.values() if isinstance(gate, Mapping)}
    for result, command in _last_results(store, list(orphans)):
        if command != "gate" or Path(result.file).name in files:
            del orphans[result.id]
    for alert in orphans.values():
        yield _closing(alert, run, "closed", f"The gate '{names[alert.run_id]}' was removed from dq.yml. {NOT_A_FIX}")


def _last_results(store: Store, checks: Sequence[str]) -> list[tuple[Result, str]]:
    """Returns each check's most recently stored result, with the command that stored it."""
    if not checks:
        return []
    among = store.one_of("check_id", checks)
    place = "row_number() over (partition by check_id order by run_id desc)"
    ranked = f"select {_COLUMNS}, {place} as place from dq_results where {among}"
    commands = "select run_id as stored_id, command from dq_runs"
    sql = f"select * from ({ranked}) ranked join ({commands}) runs on run_id = stored_id where place = 1"
    return [(read_result(row), row["command"]) for row in store.query_all(f"{sql} order by check_id")]


def _is_placeholder(gone: Result) -> bool:
    """Whether the result only reported something that could not be read, under an id made up for that."""
    return gone.status == "error" and (not gone.problem or gone.kind == "event_contract")


def _was_read_again(gone: Result, command: str, run: Run) -> bool:
    """Whether this run read the checks file or the contracts that the check came from."""
    if command == run.command == "run" and not _is_placeholder(gone):
        return False  # the selectors decide
    if gone.kind.startswith("event_"):  # several logs may share a contract's file
        return any(each.id.startswith(f"{gone.id}.") or each.dataset == gone.dataset for each in run)
    same_log = command != "events" or any(each.id.split(".")[:3] == gone.id.split(".")[:3] for each in run)
    return bool(gone.file) and same_log and any(each.file == gone.file for each in run)


def _is_hidden(gone: Result, broken: Sequence[_Declared], files: set[str]) -> bool:
    """Whether the check may still be there, in something that cannot be read."""
    return any(
        (each.file == gone.file and gone.kind != "file")
        or (each.kind in ("file", "event_contract") and gone.file not in files)  # it may be that file, renamed
        or (each.kind == "event_lines" and gone.id.startswith(f"{each.id}."))
        or (each.kind == "control" and gone.file.startswith("control/"))
        for each in broken
    )


def _closing(before: Alert, run: Run, change: Change, message: str) -> Alert:
    return Alert(
        check_id=before.current_id,
        change=change,
        status="pass" if change == "recovered" else "disabled",
        message=message,
        run_id=run.run_id,
        as_of=iso(run.as_of),
        name=before.name,
        suite=before.suite,
        dataset=before.dataset,
        severity=before.severity,
        owner=before.owner,
        was=before.opened_as,
        channels=before.told,
        told=before.told,
    )
