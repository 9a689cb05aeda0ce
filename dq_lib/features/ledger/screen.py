"""A check's failing records across runs, and why they fail."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

import pandas as pd

from dq_lib.features.ledger import charts, frames
from dq_lib.features.ledger.entries import Entry, Ledger
from dq_lib.features.ledger.reader import earlier_result, latest_evaluated, read_ledger
from dq_lib.features.ledger.score_change import why_moved
from dq_lib.features.ledger.trend import Day, burn_down
from dq_lib.features.status import WEEK, current_results, keyed_results
from dq_lib.features.status.screen import choose_backfill, draw_header, records_formats, records_table
from dq_lib.model import display
from dq_lib.model.errors import DqError
from dq_lib.model.ledger import STATES
from dq_lib.model.result import Result
from dq_lib.model.slices import Causes, stored_causes
from dq_lib.ui.canvas import Canvas
from dq_lib.ui.parts import Headline, Link, Tile
from dq_lib.ui.words import day_text, listed, status_text
from dq_lib.workspace import Workspace

_SINCE = {"A week ago": WEEK, "The run before": None, "4 weeks ago": timedelta(28), "12 weeks ago": timedelta(84)}


@dataclass(frozen=True)
class LedgerView:
    """A ledger, with its currency and the sentences that say why its score moved."""

    ledger: Ledger
    currency: str
    moved: tuple[str, ...]

    @property
    def description(self) -> str:
        return self.ledger.describe(self.currency)

    @property
    def causes(self) -> Causes | None:
        return stored_causes(self.ledger.result)


def read_view(
    project: Workspace,
    check_id: str,
    day: date | None = None,
    since: date | timedelta | None = WEEK,
    limit: int | None = 0,
    backfill: date | None = None,
) -> LedgerView:
    ledger = read_ledger(project.store, check_id, day, since, limit=limit, original=not backfill)
    owner = ledger.result.owner or project.settings.scorecard(ledger.result.scorecard).owner
    result = replace(ledger.result, owner=owner)
    before = earlier_result(project.store, result, since) if ledger.before is None else ledger.before
    moved = [] if before is None else why_moved(before, result, None if ledger.before is None else ledger.tally)
    return LedgerView(replace(ledger, result=result), project.settings.currency(result), tuple(moved))


def describe_check(canvas: Canvas, result: Result) -> tuple[str, Sequence[Link]]:
    """Returns one sentence that compares a check with a week ago, and a link to its ledger, if it has one."""
    if not (result.key and result.processed) or result.backfill:
        return "", ()
    link = Link("failures", "The records to fix, and why they fail", {"check": result.id, "date": str(result.day)})
    return canvas.load(read_view, canvas.project, result.id, result.day).description, [link]


def draw(
    canvas: Canvas,
    check: str | int | None = None,
    checks: int = 5,
    records: int = 500,
    waiver_form: Callable[[Ledger, bool], None] | None = None,
) -> None:
    """Draws one `check` or, on a static page, the failing `checks` that cost most, with so many `records` of a state.

    The app passes its `waiver_form`, which is given the ledger and whether it is the check's latest.
    """
    current = canvas.load(current_results, canvas.project)
    keyed = {each.id: each for each in keyed_results(current)}
    if check is not None and str(check) not in keyed:
        raise DqError(f"No check '{check}' with a `key` is stored up to this run.")
    top, (which, when, against) = canvas.slot(), canvas.selectors(2, 1, 1)
    with which:
        ids = list(keyed) if check is None else [str(check)]
        ids = list(
            canvas.choose_each(
                "Check", ids, "check", lambda id: f"{status_text(keyed[id].light)} · {keyed[id].name or id}"
            )
        )
    only_failing = check is None and canvas.run is not None
    chosen = [keyed[id] for id in ids if keyed[id].failed or not only_failing][:checks]
    with top:
        draw_header(canvas, "Failures", chosen or None)
    unread = [each.name or each.id for each in current if only_failing and _saw_nothing(each)]
    if unread:
        lead = f"{display.plural(len(unread), 'check')} could not be checked, so more may be failing."
        canvas.headline(Headline("error", lead, f"{listed(unread)}."))
    elif not chosen:
        canvas.say("No check with a key has failing records.")
    ledgers: list[tuple[Ledger, str]] = []
    burnt: dict[str, list[Day]] = {}
    for latest in chosen:
        title = latest.name or latest.id
        store = canvas.project.store
        days = canvas.load(burn_down, store, canvas.load(latest_evaluated, store, latest.id)[0])
        with when:
            day = canvas.choose_day("Run date", {latest.day, *(each.day for each in days)})
            backfill = choose_backfill(canvas, [latest.id], day)
        with against:
            since = _SINCE[canvas.choose("Compared with", list(_SINCE), "since")]
        view = canvas.load(read_view, canvas.project, latest.id, day, since, records, backfill)
        light = latest.light if day == latest.day else view.ledger.result.light
        ledgers.append((view.ledger, light))
        burnt[latest.id] = [each for each in days if each.day <= day]
        canvas.section("changes", title)
        if canvas.run is not None:  # the app names the check in its selector
            canvas.heading(title)
        for note in view.ledger.notes:
            canvas.headline(Headline("not_run", "Note.", note))
        canvas.headline(replace(headline(view), light=light))
        if figures := tiles(view):
            canvas.figures(figures)
        canvas.section("slices", title)
        _draw_causes(canvas, view)
        canvas.section("records", title)
        _draw_records(canvas, view, day, since)
        if waiver_form:
            waiver_form(view.ledger, day == latest.day)
        canvas.section("burn_down", title)
        _draw_burn_down(canvas, view, burnt[latest.id])
    canvas.data("checks", lambda: frames.ledgers_frame(ledgers, canvas.project.settings))
    canvas.data("records", lambda: frames.entries_frame(ledger for ledger, _ in ledgers))
    canvas.data("slices", lambda: frames.slices_frame(ledger.result for ledger, _ in ledgers))
    canvas.data("days", lambda: frames.days_frame(burnt))


def _saw_nothing(result: Result) -> bool:
    """Whether a check is red because it is in error or its dataset is empty."""
    return result.status == "error" or (result.empty and not result.ok)


def _draw_causes(canvas: Canvas, view: LedgerView) -> None:
    result = view.ledger.result
    if result.failed:
        if traced := result.lineage.text():
            canvas.say(traced, lead="Lineage.")
        canvas.heading("Where failures concentrate")
        if view.causes is None:
            canvas.say(f"This run kept no slices. `dq explain {result.id}` reads them from the source.")
        elif not view.causes.slices:
            canvas.say(Causes.nothing(result))
        else:
            words, picture = canvas.columns(2)
            with words:
                for rank, each in enumerate(view.causes.slices, 1):
                    canvas.say(each.describe(result.impact_column), lead=f"{rank}.")
            with picture:
                canvas.plot(charts.slice_bars, view.causes.slices, result.impact_column)
    canvas.say(" ".join(view.moved), lead="Why the score moved.")


def _draw_records(canvas: Canvas, view: LedgerView, day: date, since: timedelta | None) -> None:
    ledger, result, store = view.ledger, view.ledger.result, canvas.project.store
    if not ledger.records:
        return
    with canvas.heading_with_selector("Records"):
        states = canvas.choose_many("State", STATES, "state") or STATES
    shown = replace(ledger, records=tuple(each for each in ledger.records if each.state in states))
    if not shown.records:
        canvas.note("No record is in that state.")
        return
    table = ledger_table(shown)
    canvas.table(table, len(table), records_formats(result, table, view.currency))
    total = sum(getattr(ledger.tally, state) for state in states) if ledger.tally else result.records_kept
    part = f"{len(table):,} of " if len(table) < total else ""
    order = ", by state and then by money" if result.impact_column else ""
    canvas.note(f"{part}{display.plural(total, 'record')}{order}.")
    canvas.download(
        lambda: read_ledger(store, result.id, day, since, states, original=not result.backfill).to_pandas(),
        f"{result.id}_ledger_{result.day}",
    )


def _draw_burn_down(canvas: Canvas, view: LedgerView, days: Sequence[Day]) -> None:
    if len(days) < 2:
        return
    drawn: dict[str, tuple[Any, ...]] = {
        "Failing records": (charts.burn_down, days),
        "Arrivals and departures": (charts.flow, days),
    }
    if money := view.ledger.result.impact_column:
        drawn[f"Failing {money}"] = (charts.burn_down, days, view.currency)
    canvas.heading("Burn-down")
    for place, title in canvas.grid(list(drawn), len(drawn)):
        with place:
            canvas.heading(title, level=3)
            canvas.plot(*drawn[title])


def headline(view: LedgerView) -> Headline:
    lead, _, rest = view.description.partition(". ")
    return Headline(view.ledger.result.light, f"{lead}." if rest else lead, rest)


def tiles(view: LedgerView) -> list[Tile]:
    ledger, tally = view.ledger, view.ledger.tally
    if tally is None:
        return []

    def worth(amount: float, *more: str) -> str:
        money = display.money(amount, view.currency) if ledger.result.impact_column else ""
        return " · ".join(filter(None, (money, *more)))

    new = f"New since {day_text(ledger.since)}" if ledger.since else "New"
    found = [
        Tile(
            new,
            f"{tally.new:,}",
            note=worth(tally.new_impact, f"{tally.reopened:,} failed before" * bool(tally.reopened)),
            number=tally.new,
        ),
        Tile(
            "Still open",
            f"{tally.open:,}",
            note=worth(tally.open_impact, f"{tally.waived:,} waived in all" * bool(tally.waived)),
            number=tally.open,
        ),
        Tile("Fixed", f"{tally.passing:,}", note=worth(tally.fixed_impact - tally.gone_impact), number=tally.passing),
        Tile("Time to fix", ledger.time_to_fix, note="Median of the last 90 days", number=ledger.days_to_fix),
    ]
    others = (
        ("No longer there", tally.gone, worth(tally.gone_impact)),
        ("Out of scope", tally.out_of_scope, worth(tally.out_of_scope_impact, "Not fixed")),
        ("Unknown", tally.unknown, "See their notes"),
    )
    return found + [Tile(label, f"{count:,}", note=note, number=count) for label, count, note in others if count]


def ledger_table(ledger: Ledger) -> pd.DataFrame:
    """Returns the records, with the ledger's columns after the key and the money, and the check's others last."""
    result, records = ledger.result, ledger.records
    own = records_table(result, records)
    said = {
        "First seen": [each.first_seen and each.first_seen.date() for each in records],
        "Days": pd.array([each.age_days for each in records], dtype="Int64"),
        "Note": [each.note for each in records],
    }
    place = min(len(result.key) + bool(result.impact_column), len(own.columns))
    state = pd.DataFrame({"State": [_state(each) for each in records]})
    table = pd.concat([state, own.iloc[:, :place], pd.DataFrame(said), own.iloc[:, place:]], axis="columns")
    return table.set_axis(
        [f"{n} ({at + 1})" if n in table.columns[:at] else n for at, n in enumerate(table)], axis="columns"
    )


def _state(entry: Entry) -> str:
    marks = ["again"] * entry.reopened + ["waived"] * bool(entry.waiver)
    return ", ".join([entry.label, *marks])
