"""What a check found and what that costs, in words for someone who has never seen a check's file."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from dq_lib.features.status.check_status import CheckStatus, worst_first
from dq_lib.features.status.money import MoneyAtRisk
from dq_lib.features.status.series import fail_percent
from dq_lib.model import display
from dq_lib.model.condition import parse_condition
from dq_lib.model.histogram import DriftDetails
from dq_lib.model.result import PeriodDetails, Result
from dq_lib.model.serialize import load
from dq_lib.ui.parts import Tile
from dq_lib.ui.words import STATUS_WORDS, day_text

_BOUNDS = {"=": "", "!=": "other than ", "<": "under ", "<=": "at most ", ">": "over ", ">=": "at least "}
_UNITS = {"freshness": "hours old", "row_count": "rows", "event_volume": "events"}
_FAULTS = {
    "not_null": "have no value",
    "not_blank": "are blank",
    "unique": "are repeated",
    "in_set": "are not on the list",
    "between": "are out of range",
    "matches": "are not in the right form",
    "references": "are not in the other table",
    "type": "are of the wrong type",
}


def finding(result: Result) -> Tile:
    """Says what is wrong with a result that is red or amber."""
    if result.status == "error":
        return Tile("", "Could not be checked", note="The data may be right or wrong")
    if result.empty or result.processed == 0:
        return Tile("", "No data to check", note="Some was expected")
    if result.kind == "schema":
        return Tile("", "The columns changed")
    if result.processed:
        share = f"{display.percent(fail_percent(result))} of those checked {_FAULTS.get(result.kind, '')}".strip()
        return Tile("fail", f"{result.failed:,} of {result.processed:,}", note=share)
    if result.value is None:
        return Tile("", "No value could be worked out")
    if result.kind == "drift":
        drift = load(DriftDetails, result.details).drift
        note = f"The share with {drift.shift}" if drift and drift.shift else ""
        return Tile("", "The values have shifted", note=note)
    parts = [result.message] if result.kind == "event_volume" else [_subject(result), _expected(result)]
    note = ". ".join(filter(None, parts))
    return Tile(_UNITS.get(result.kind, "measured"), display.number(result.value), note=note)


def _subject(result: Result) -> str:
    """Names the period and the group that a metric's value is of, so that it is not taken for the whole table's."""
    label = load(PeriodDetails, result.details).value_of
    with suppress(ValueError):
        label = day_text(date.fromisoformat(label))
    return f"For {label}" if label else ""


def _expected(result: Result) -> str:
    if result.condition in ("", "usual"):
        return "" if result.expected_low is None else f"Usually {result.usual_text()}"
    condition = parse_condition(result.condition)
    bounds = " and ".join(f"{_BOUNDS[sign]}{display.number(bound)}" for sign, bound in condition.bounds)
    # A metric by segment can fail while its value on the whole is in range.
    return f"Should be {bounds}{' in every group' * condition.holds(result.value)}" if bounds else ""


def cost(result: Result, currency: str) -> Tile:
    if result.processed and (money := result.money(currency)):
        return Tile("at risk", money)
    return Tile("", "Cost unknown" if result.impact_column else "No price")


def money_scope(money: MoneyAtRisk, priced: Sequence[CheckStatus], scope: str) -> str:
    """Says which records and checks a sum of money is of. `scope` names them all, as in "This scorecard"."""
    lights = Counter(STATUS_WORDS[each.light].lower() for each in worst_first(priced) if each.result.impact)
    checks = " and ".join(f"{count:,} {light}" for light, count in lights.items())
    found = f"{scope}: {display.plural(money.records, 'record')}, each counted once"
    found += f", in {checks} check{'s' * (lights.total() > 1)}." if lights else "."
    return f"{found} {display.plural(len(money.unknown), 'check')} could not say." if money.unknown else found
