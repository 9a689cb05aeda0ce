"""Keeps a failing check red when it stops seeing its data."""

from dataclasses import dataclass, replace
from datetime import date

from dq_lib.model.errors import DqError
from dq_lib.model.result import Result
from dq_lib.model.run import Run
from dq_lib.model.serialize import find
from dq_lib.store import Store

_JUDGED = "status in ('pass', 'warn', 'fail')"


@dataclass(frozen=True)
class _LastFailure:
    """The details of a result that is red only because an earlier one was."""

    last_judged: date
    lists_bad_rows: bool = False


def keep_failing(store: Store, run: Run) -> Run:
    """Returns the run with a failing status kept for each red check that has since lost its rows or its amounts."""
    return replace(run, results=tuple(_still_failing(store, result) for result in run))


def _still_failing(store: Store, result: Result) -> Result:
    unpriced = result.light == "warn" and result.unpriced and (result.expect or "").startswith("impact")
    if not (unpriced or (result.light == "no_data" and result.processed == 0)):
        return result
    try:
        last = store.newest(result.id, result.day, _JUDGED)
    except DqError as error:
        return replace(result, status="error", message=f"{result.message} Cannot tell whether it was failing. {error}")
    if last is None or last.status != "fail" or last.fingerprint != result.fingerprint:
        return result
    if unpriced:
        note = "It failed before, and stays red while a failing record has no amount."
        return replace(result, status="fail", message=f"{result.message} {note}")
    # A rule that returns only its bad rows is repaired when it returns none.
    only_bad_rows = last.kind == "rule" and bool(last.processed) and not last.passed
    failure = find(_LastFailure, last.details) or _LastFailure(last.day, only_bad_rows)
    if failure.lists_bad_rows and result.allow_empty and not result.skipped:
        return result
    note = f"It failed when it last judged a record, on {failure.last_judged}, and stays red until it passes."
    return replace(result.with_details(failure), status="fail", message=f"{result.message} {note}")
