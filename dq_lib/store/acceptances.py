"""Stores and reads acceptances: someone's word that a changed column, a silent segment or an alarm is right."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from dq_lib.model.acceptance import Acceptance, Mark
from dq_lib.model.result import Result
from dq_lib.model.serialize import load
from dq_lib.store.history import MEASURED, Event, Store

_ACCEPTANCE, _EXPECTED = "acceptance", "expected"  # kinds of event


def previous_result(store: Store, day: date, check_id: str) -> Result | None:
    """Returns a check's latest result up to a day that was neither in error nor disabled."""
    return store.newest(check_id, day, MEASURED)


def add_acceptance(store: Store, result: Result, acceptance: Acceptance, reason: str, author: str) -> None:
    payload = {**vars(acceptance), "reason": reason, "author": author}
    store.add_events([Event(_ACCEPTANCE, payload, result.id, result.run_id)])


def read_acceptances(store: Store, result: Result) -> list[Acceptance]:
    """Returns those made while `result` was its check's latest, oldest first. Its details hold the earlier ones."""
    events = store.events(_ACCEPTANCE, result.id, store.among([result.run_id]))
    return [load(Acceptance, event.payload) for event in events]


def add_marks(store: Store, result: Result, marks: Sequence[Mark], revoke: bool, reason: str, author: str) -> None:
    payload = {"marks": list(map(vars, marks)), "revoke": revoke, "reason": reason, "author": author}
    store.add_events([Event(_EXPECTED, payload, result.id)])  # of no run, so that it outlives pruned ones


def read_marks(store: Store) -> dict[str, list[Mark]]:
    """Returns by check the alarms that are marked as expected."""
    marks = defaultdict[str, list[Mark]](list)
    for event in store.events(_EXPECTED):
        named, check_id = [Mark(**each) for each in event.payload["marks"]], event.check_id or ""
        others = [each for each in marks[check_id] if each not in named]
        marks[check_id] = others if event.payload["revoke"] else others + named
    return marks
