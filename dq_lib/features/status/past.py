"""Since when a check has had its status, and which result it is compared with."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from dq_lib.model.result import Result
from dq_lib.store import Store
from dq_lib.ui.words import STATUS_WORDS, day_text

WEEK = timedelta(days=7)
_LIGHT = "case when is_empty and status <> 'error' then 'fail' else status end"  # `Result.light`
_JUDGED = ("pass", "warn", "fail")


@dataclass(frozen=True)
class Since:
    """The `day` on which a check took its status, and the status `before`, which is None if it never had another."""

    light: str
    day: date
    before: str | None = None

    def __str__(self) -> str:
        return f"{STATUS_WORDS[self.light]} since {day_text(self.day)}{' or earlier' * (self.before is None)}"


def since(store: Store, results: Sequence[Result]) -> dict[str, Since]:
    """Returns since when each result's check has had that status, from the whole history up to the result's day.

    A run that judged nothing, as in an error, does not end a spell of red, amber or green. Back-fills do not count.
    """
    found = {}
    for day, group in _by_day(results).items():
        checks = store.one_of("check_id", (each.id for each in group))
        unjudged = store.one_of("check_id", (each.id for each in group if each.light not in _JUDGED))
        counted = f"({_LIGHT} in {_JUDGED} or {unjudged})"
        newest = "order by as_of_date desc, run_id desc"
        runs = (
            f"select check_id, as_of_date, {_LIGHT} as light, "
            f"row_number() over (partition by check_id {newest}) as place, "
            f"row_number() over (partition by check_id, {_LIGHT} {newest}) as own_place from dq_results "
            f"where {checks} and as_of_date <= {store.literal(day)} and not backfill and {counted}"
        )
        # The two places agree only until the first run of another status.
        spells = defaultdict(list)
        for row in store.query(
            "select check_id, light, min(case when place = own_place then as_of_date end) as began "
            f"from ({runs}) runs group by check_id, light order by min(place)"
        ):
            spells[row["check_id"]].append((row["light"], row["began"]))
        for each in group:
            (light, began), (before, _), *_ = *spells[each.id], (None, None), (None, None)
            found[each.id] = Since(light, began, before) if light == each.light else Since(each.light, day, light)
    return found


def week_before(store: Store, results: Iterable[Result], detail: bool = False) -> dict[str, Result]:
    """Returns, by id, each check's last result that is at least a week older than the one given and is no back-fill."""
    return {
        earlier.id: earlier
        for day, group in _by_day(results).items()
        for earlier in store.results(
            [each.id for each in group], until=day - WEEK, latest=True, detail=detail, backfill=False
        )
    }


def comparable(result: Result, earlier: Result | None) -> bool:
    """Whether both results measured the same thing, so that a difference between them is a change in the data."""
    if earlier is None:
        return False
    return (earlier.fingerprint, earlier.impact_column) == (result.fingerprint, result.impact_column)


def _by_day(results: Iterable[Result]) -> dict[date, list[Result]]:
    days = defaultdict(list)
    for result in results:
        days[result.day].append(result)
    return days
