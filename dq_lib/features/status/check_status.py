"""Each check's status on a day, compared with a week before, and the score of several checks."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from dq_lib.config.incidents import Incident, affecting, read_incidents
from dq_lib.config.settings import CADENCES, Settings
from dq_lib.features.status.current import current_results
from dq_lib.features.status.past import WEEK, Since, comparable, since, week_before
from dq_lib.model.result import Result
from dq_lib.store import Store
from dq_lib.workspace import Workspace

RED = ("error", "fail")
WORST_FIRST = ("error", "fail", "warn", "not_run", "no_data", "pass", "disabled")


@dataclass(frozen=True)
class CheckStatus:
    """A check's newest result up to some day. It is `stale` if older than its cadence allows, or than a week."""

    result: Result
    week_ago: Result | None = None
    history: tuple[Result, ...] = ()  # one a day, oldest first
    stale: bool = False
    incidents: tuple[Incident, ...] = ()  # windows in which its data was lost for good
    since: Since | None = None  # if it is red or amber
    recomputed: tuple[Result, ...] = ()  # back-fills of days that `history` has as they were run
    name_repeats: bool = False

    @property
    def title(self) -> str:
        name, id = self.result.name, self.result.id
        return f"{name} ({id})" if self.name_repeats else name or id

    @property
    def light(self) -> str:
        """The status to show. A stale result that was red stays red, and any other shows as not run."""
        light = self.result.light
        return "not_run" if self.stale and light not in (*RED, "disabled") else light

    def change(self, field: str) -> float | None:
        """Returns how far a number moved in a week, or None unless both results measure the same thing."""
        if self.stale or not comparable(self.result, self.week_ago):
            return None
        now, then = getattr(self.result, field), getattr(self.week_ago, field)
        return None if now is None or then is None else float(now - then)


@dataclass(frozen=True)
class Score:
    """Of the `scored` checks, `met` were green or amber. One that errored or did not run counts against."""

    met: int
    scored: int

    @property
    def percent(self) -> float | None:
        return 100 * self.met / self.scored if self.scored else None


def score(lights: Iterable[str]) -> Score:
    scored = [light for light in lights if light not in ("no_data", "disabled")]
    return Score(sum(light in ("pass", "warn") for light in scored), len(scored))


def worst_light(lights: Iterable[str]) -> str:
    return min(lights, key=WORST_FIRST.index, default="no_data")


def worst_first(found: Iterable[CheckStatus]) -> list[CheckStatus]:
    return sorted(found, key=lambda each: (WORST_FIRST.index(each.light), -(each.result.impact or 0)))


def check_statuses(
    project: Workspace,
    day: date,
    days: int | None,
    wanted: Callable[[Result], bool] = lambda result: True,
    detail: bool = False,
    with_history: Callable[[Result], bool] = lambda result: True,
) -> list[CheckStatus]:
    """Returns the `wanted` checks as of `day`, in file order. Those `with_history` get that many `days`, or all."""
    order = {check.id: place for place, check in enumerate(project.checks())}
    current, store = current_results(project, day), project.store
    latest, names = list(filter(wanted, current)), Counter(each.name for each in current if each.name)
    before = week_before(store, latest)
    # The details of a metric that is red or amber say what its value is of.
    detailed = [each.id for each in latest if detail or (each.light in (*RED, "warn") and each.value is not None)]
    whole = {
        (each.id, each.run_id): each for each in (store.results(detailed, until=day, latest=True) if detailed else ())
    }
    first = max((each.day for each in latest), default=day) - timedelta(days) if days else None
    history, recomputed = _histories(store, [each.id for each in latest if with_history(each)], first, day)
    troubled = [each for each in latest if each.light in (*RED, "warn")]
    # The checks of a file that cannot be read have been in error for as long as the file has.
    files = {(each.file, each.run_id): each for each in current if each.kind == "file"}
    dated_by = {each.id: files.get((each.file, each.run_id), each) for each in troubled}
    spells = since(store, list(dated_by.values()))
    incidents, _ = read_incidents(project.settings)
    found = []
    for result in sorted(latest, key=lambda result: order.get(result.id, len(order))):
        full = whole.get((result.id, result.run_id), result)
        found.append(
            CheckStatus(
                result=replace(result, segments=full.segments, details=full.details),
                week_ago=before.get(result.id),
                history=tuple(history[result.id]),
                stale=is_stale(result, project.settings, day),
                incidents=affecting(incidents, result.id, result.dataset),
                since=spells[dated_by[result.id].id] if result.id in dated_by else None,
                recomputed=tuple(recomputed[result.id]),
                name_repeats=names[result.name] > 1,
            )
        )
    return found


def _histories(
    store: Store, ids: Sequence[str], first: date | None, last: date
) -> tuple[Mapping[str, list[Result]], Mapping[str, list[Result]]]:
    """Returns each check's result of each day, and the back-fills that stand beside those."""
    history, beside = defaultdict(list), defaultdict(list)
    for result in store.results(ids, since=first, until=last, detail=False):
        history[result.id].append(result)
    shown = {(result.id, result.run_id) for results in history.values() for result in results}
    for result in store.results(ids, since=first, until=last, detail=False, backfill=True):
        if (result.id, result.run_id) not in shown:
            beside[result.id].append(result)
    return history, beside


def is_stale(result: Result, settings: Settings, day: date) -> bool:
    """Whether a result no longer counts on `day`: it is older than its scorecard's cadence or, with none, a week."""
    cadence = settings.scorecard(result.scorecard).cadence
    return day - result.day > (CADENCES[cadence] if cadence else WEEK)


def grouped(found: Iterable[CheckStatus], name: Callable[[Result], str]) -> Mapping[str, list[CheckStatus]]:
    groups = defaultdict(list)
    for each in found:
        groups[name(each.result)].append(each)
    return groups


def owner_of(result: Result, settings: Settings, default: str = "No owner") -> str:
    return result.owner or settings.scorecard(result.scorecard).owner or default


def last_day(project: Workspace, until: date | None) -> date | None:
    return max((each.day for each in project.store.results(until=until, latest=True, detail=False)), default=None)
