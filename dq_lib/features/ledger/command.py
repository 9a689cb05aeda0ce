"""`dq failures` lists a check's failing records across runs, and `dq waive` accepts some of them for a while."""

from __future__ import annotations

import getpass
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from math import fsum
from pathlib import Path
from typing import TYPE_CHECKING

from dq_lib.features.ledger.accept import accept, has_changes
from dq_lib.features.ledger.entries import Entry, Ledger
from dq_lib.features.ledger.history import KeySpace
from dq_lib.features.ledger.reader import read_ledger, reported_result
from dq_lib.features.ledger.waivers import WaivedRecord, Waiver, WaiveSummary
from dq_lib.model import display
from dq_lib.model.clock import AsOf, parse_as_of, parse_span
from dq_lib.model.errors import DqError, resolve
from dq_lib.model.ledger import STATES
from dq_lib.model.result import Status
from dq_lib.model.run import Run
from dq_lib.model.templates import render
from dq_lib.store.acceptances import previous_result
from dq_lib.ui.text import safe_csv
from dq_lib.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Answer(Run):
    """What a command says about one check. A red check makes it warn and not fail, and stays red in `results`."""

    answered: bool = field(default=True, kw_only=True)

    @property
    def status(self) -> Status:
        found = super().status
        return "warn" if found == "fail" or (found == "error" and self.answered) else found


@dataclass(frozen=True, repr=False)
class Failures(Answer):
    """The stored run that `ledger` speaks of, with that check's result. As a table it is the ledger's records."""

    ledger: Ledger = field(kw_only=True)
    currency: str = field(default="$", kw_only=True)

    def to_pandas(self) -> pd.DataFrame:
        return self.ledger.to_pandas()

    def __repr__(self) -> str:
        return f"<Ledger {self.ledger.result.id}: {self.ledger.describe()}>"

    def _repr_html_(self) -> str:
        table = replace(self.ledger, records=self.ledger.records[:50]).to_pandas().to_html(index=False, na_rep="")
        return render("features/ledger/ledger.html", sentence=self.ledger.describe(), table=table)


def failures(
    project: Workspace,
    check_id: str | int,
    *,
    as_of: AsOf = None,
    since: AsOf = None,
    states: Sequence[str] = (),
    limit: int | None = None,
    csv: str | Path | None = None,
) -> Failures:
    """Returns each record with its state, at the check's latest stored run or the last one up to `as_of`.

    That is against the run before, or the last one up to the day `since`. `limit` is for each of the `states`.
    """
    until, earlier = (parse_as_of(each).date() if each else None for each in (as_of, since))
    only = [resolve(state, STATES, "state") for state in ([states] if isinstance(states, str) else states)] or STATES
    if limit is not None and limit < 0:
        raise DqError(f"The limit is {limit}. Give 0 or more.")
    ledger = read_ledger(project.store, str(check_id), until, earlier, only, limit)
    result = ledger.result
    if earlier and earlier > result.day:
        raise DqError(f"{earlier} is after the run of {result.day}. Compare with an earlier date.")
    if csv:
        try:
            (file := Path(csv).expanduser()).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(safe_csv(*ledger.table()), encoding="utf-8-sig", newline="")
        except OSError as error:
            raise DqError(f"Cannot write {csv}: {error.strerror}. Choose another file.") from None
    currency = project.settings.currency(result)
    shown = reported_result(project.store, result, until)
    found = Failures(shown.run_id, shown.as_of, (shown,), ledger.summary(currency), "failures", ledger=ledger)
    return replace(found, warnings=ledger.notes, answered=result.status != "error", currency=currency)


def waive(
    project: Workspace,
    check_id: str | int,
    *keys: object,
    all_failing: bool = False,
    reason: str = "",
    author: str | None = None,
    expires: AsOf = None,
    revoke: bool = False,
) -> Run:
    """Waives the named records, or all that fail in the check's latest run, from the next run on.

    A key of several columns is a tuple or a JSON array. `expires` is the last day, or a span such as "30d". `author` is
    by default the user's login name. With `revoke`, the records' waivers end instead.

    For a `schema` check the keys are changed columns, and for a metric the segments that have lost their rows.
    Without `expires` they are accepted for good.
    """
    if bool(keys) == all_failing:
        raise DqError("Name the records by their keys, or else take all that fail with --all.")
    if not reason.strip():
        raise DqError("A waiver needs a reason. Give one with --reason.")
    author = (author or "").strip() or getpass.getuser()
    last = previous_result(project.store, date.max, str(check_id))
    if last is not None and has_changes(last):
        last_day = _last_day(expires, last.day) if expires and not revoke else None
        return accept(project.store, last, keys, reason.strip(), author, last_day, revoke)
    ledger = read_ledger(project.store, str(check_id), only=("new", "open", "unknown", *["out_of_scope"] * revoke))
    result = ledger.result
    if ledger.tally is None:
        raise DqError(f"Check '{result.id}' has no records to waive. {' '.join(ledger.notes)}")
    keyed = [entry for entry in ledger.records if entry.key is not None]
    chosen = _named(ledger, keyed, keys) if keys else [e for e in keyed if revoke or e.outcome == "failing"]
    chosen = _with_waivers(result.id, chosen, named=bool(keys)) if revoke else chosen
    last_day = None if revoke else _last_day(expires, result.day)
    money, reason = bool(result.impact_column), reason.strip()
    records = [WaivedRecord(str(each.key), each.rows, abs(each.impact or 0.0) if money else None) for each in chosen]
    space = KeySpace.of(result.source, result.key)
    waiver = Waiver(result.id, result.run_id, space, records, reason, author, result.as_of, last_day)
    project.store.add_rows("dq_waivers", waiver.rows())
    warnings = list(ledger.notes)
    if not revoke and (again := [str(each.key) for each in chosen if each.waiver]):
        warnings.append(
            f"This replaces the reason and last day of the earlier waiver of {display.first_few(again, 5)}."
        )
    if last_day and last_day < datetime.now(UTC).date():
        warnings.append(f"{last_day} is past, so the waiver holds only for runs dated up to then.")
    if not revoke and "unwaived" not in f"{result.expect} {result.warn_unless}":
        warnings.append("The check's condition ignores waivers. To gate on the rest, set `expect: unwaived = 0`.")
    impact = fsum(abs(entry.impact or 0) for entry in chosen) if money else None
    worth = f", worth {display.money(impact, project.settings.currency(result))}," if impact else ""
    what = f"{display.plural(len(chosen), 'record')}{worth} of check {result.id}"
    message = f"Ended the waiver of {what}." if revoke else f"Waived {what} through {last_day}."
    summary = WaiveSummary(result.id, message, [each.record_key for each in records], reason, author, last_day, impact)
    return replace(summary.as_run(result, revoke), warnings=tuple(warnings))


def _with_waivers(check_id: str, entries: Sequence[Entry], named: bool) -> list[Entry]:
    """Returns the records that have a waiver to end."""
    without = {str(each.key): None for each in entries if not (each.waiver or each.keeps_waiver)}
    if len(without) == len(entries) or (named and without):
        which = f" of {display.first_few(list(without), 5)}" * named
        raise DqError(f"Check '{check_id}' has no waiver{which} to end, so nothing was changed.")
    return [each for each in entries if each.key not in without]


def _named(ledger: Ledger, entries: Sequence[Entry], keys: Sequence[object]) -> list[Entry]:
    several = len(ledger.result.key) > 1
    known = {_parts(entry.key, several): entry for entry in entries}
    wanted = {_parts(key, several): key for key in keys}
    if strangers := [str(key) for parts, key in wanted.items() if parts not in known]:
        example = f" Keys look like {entries[0].key}." if entries else ""
        raise DqError(
            f"Check '{ledger.result.id}' has no open record {display.first_few(strangers, 5)}, "
            f"so nothing was changed.{example} List them with `dq failures`."
        )
    return [known[parts] for parts in wanted]


def _parts(key: object, several: bool) -> tuple[str | None, ...]:
    if several and isinstance(key, str):
        try:
            key = json.loads(key, parse_float=str)
        except ValueError:
            return (key,)
    parts = key if isinstance(key, list | tuple) else [key]
    return tuple(None if part is None else json.dumps(part) if isinstance(part, bool) else str(part) for part in parts)


def _last_day(expires: AsOf, waived_day: date) -> date:
    if not expires:
        raise DqError("A waiver must end. Give --expires a date, or a span such as 30d.")
    if isinstance(expires, str) and (span := parse_span(expires)) is not None:
        start = max(waived_day, datetime.now(UTC).date())
        return start + min(span, date.max - start)
    day = parse_as_of(expires).date()
    if day < waived_day:
        raise DqError(f"The waiver would end on {day}, before the run of {waived_day}. Choose a later date.")
    return day
