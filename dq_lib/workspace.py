"""A project's settings, checks, sources and history: what every feature starts from."""

import copy
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Self

from dq_lib.checks.context import Context
from dq_lib.checks.kind import Kind
from dq_lib.config import environment
from dq_lib.config.calendar import read_calendar
from dq_lib.config.demo import demo_settings, is_on
from dq_lib.config.expand import expand
from dq_lib.config.incidents import affecting, read_incidents
from dq_lib.config.kinds import find_kinds
from dq_lib.config.queries import find_checks, find_views, refuse_repeated_ids, refuse_unclear_renames
from dq_lib.config.selectors import select
from dq_lib.config.settings import Settings, find_root, read_project
from dq_lib.engines.sources import Sources
from dq_lib.model.check import Check
from dq_lib.model.clock import parse_as_of
from dq_lib.model.errors import DqError, Origin
from dq_lib.model.imports import IMPORT_LOCK
from dq_lib.model.result import Result
from dq_lib.model.run import Run
from dq_lib.run.evaluate.usual import CYCLE_DAYS, PAST_DAYS
from dq_lib.store import Store, open_store
from dq_lib.store.acceptances import previous_result, read_acceptances, read_marks
from dq_lib.store.matches import read_matches

_READ_DETAILS = ("event", "freshness", "drift")  # kinds that need more of their stored results than the number


def open_sources(settings: Settings) -> Sources:
    return Sources({name: partial(settings.source, name) for name in settings.sources}, read=settings.read)


@contextmanager
def open_context(settings: Settings, as_of: datetime) -> Iterator[Context]:
    """Opens a project's sources with its views, kinds and calendar, for checks that see no history."""
    folders, root = settings.query_folders, settings.root
    views, calendar = find_views(folders, root), read_calendar(settings.sections.get("calendar"), Origin("dq.yml"))
    with open_sources(settings) as sources:
        yield Context(sources, as_of, views, find_kinds(folders, root), root=root, calendar=calendar)


class Workspace(ABC):
    """A project as features see it. `Project` completes it with the checks that features declare."""

    def __init__(self, path: str | Path | None = None, demo: bool = False, target: str | None = None) -> None:
        """Opens the folder `path`, which holds dq.yml. The default is the nearest such folder upwards.

        `target` names one of its `targets`. The default is the one in DQ_TARGET, and "" is the project itself.
        The demo has no targets.
        """
        self.root = find_root(path)
        if is_on(demo, "demo"):
            self.settings = demo_settings(read_project(self.root, target=""))
        else:
            self.settings = read_project(self.root, target=target)

    @cached_property
    def store(self) -> Store:
        return open_store(self.settings)

    def up_to(self, run: Run) -> Self:
        """Returns this project with its history as it was after that run."""
        then = copy.copy(self)
        then.store = self.store.up_to(run)
        return then

    def with_backfill(self, day: date | None) -> Self:
        """Returns this project with a day of its history as a back-fill recomputed it, or with None as it is."""
        then = copy.copy(self)
        then.store = self.store.with_backfill(day) if day else self.store
        return then

    def kinds(self) -> Mapping[str, Kind]:
        return find_kinds(self.settings.query_folders, self.root)

    def checks(self, *selectors: str, live: bool = False) -> list[Check]:
        """Reads the checks from their files: all, or those with one of these ids, files, tags or scorecards.

        With `live`, control tables are read from their database, and not from the copy that the last run left, and
        patterns choose among the tables that the sources have now, and not among those that runs have found.
        """
        kinds = self.kinds()
        found = find_checks(self.settings.query_folders, self.root, kinds, self.settings.sections.get("defaults"))
        if project := self.settings.dbt_project():
            with IMPORT_LOCK:
                from dq_lib.config.dbt.checks import dbt_checks
            found += dbt_checks(project, self.root)
        found = self.expand([*found, *self.configured_checks(kinds, live)], live)
        found = refuse_unclear_renames(refuse_repeated_ids(found))
        return select(found, selectors, self.root) if selectors else found

    def expand(self, checks: list[Check], live: bool = True) -> list[Check]:
        """Replaces the checks files with patterns among `checks` by the checks that they stand for."""
        if not (templates := [check.params["template"] for check in checks if "template" in check.params]):
            return checks
        try:
            seen = read_matches(self.store)
        except DqError as error:
            unsure = DqError(f"Cannot tell whether a table or column has disappeared. {error}")
            seen, checks = {}, [*checks, *(each.broken(unsure) for each in templates)]
        with self.context(parse_as_of(None)) as context:
            return expand(checks, context, seen, live)

    @abstractmethod
    def configured_checks(self, kinds: Mapping[str, Kind], live: bool) -> list[Check]:
        """Returns the checks that come from sections of dq.yml, and not from files in queries/."""

    def unused_placeholder(self) -> str | None:
        """Returns the first source if its variable is not set and all checks name other sources.

        `dq init` writes such a source, and a project that only has uploads never fills it in.
        """
        first, used = next(iter(self.settings.sources), ""), {check.dataset.source for check in self.checks()}
        if not first or not used or any((name or first).casefold() == first.casefold() for name in used):
            return None
        try:
            environment.expand(self.settings.sources[first], first)
        except DqError:
            return first
        return None

    def sources(self) -> Sources:
        return open_sources(self.settings)

    @contextmanager
    def context(self, as_of: datetime, checks: Sequence[Check] = ()) -> Iterator[Context]:
        """Opens the sources for a run. The stored results of `checks` are read together, when first needed."""

        reading = [each for each in checks if each.needs_past]
        # These need only one stored number a day, which is quicker to read than whole results.
        plain = {each.id for each in reading if each.usual and not each.by and not each.kind.startswith(_READ_DETAILS)}

        @cache
        def history() -> dict[str, list[Result]]:
            by_id = defaultdict(list)
            for result in self.store.recent(
                [each.id for each in reading if each.id not in plain], as_of.date(), PAST_DAYS
            ):
                by_id[result.id].append(result)
            return by_id

        @cache
        def numbers() -> dict[str, tuple[str, dict[int, float | None]]]:
            by_id: dict[str, tuple[str, dict[int, float | None]]] = {}
            for row in self.store.numbers(sorted(plain), as_of.date(), CYCLE_DAYS):
                fingerprint, days = by_id.get(row["check_id"]) or (None, {})
                if fingerprint != row["fingerprint"]:  # a new definition starts afresh
                    _, days = by_id[row["check_id"]] = row["fingerprint"], {}
                days[row["as_of_date"].toordinal()] = row["dq_number"]
            return by_id

        def own_numbers(check_id: str, fingerprint: str) -> dict[int, float | None]:
            latest, days = numbers().get(check_id, ("", {})) if check_id in plain else ("", {})
            return days if latest == fingerprint else {}

        marks = cache(lambda: read_marks(self.store))
        known = cache(lambda: read_incidents(self.settings)[0])

        def incidents(check: Check) -> list[tuple[datetime, datetime]]:
            return [(each.start, each.end) for each in affecting(known(), check.id, check.dataset.name)]

        with open_context(self.settings, as_of) as context:
            yield replace(
                context,
                past=lambda check_id: [] if check_id in plain else history().get(check_id, []),
                numbers=own_numbers,
                marks=lambda check_id: marks().get(check_id, []),
                incidents=incidents,
                previous=lambda check_id: previous_result(self.store, as_of.date(), check_id),
                acceptances=lambda result: read_acceptances(self.store, result),
            )

    def __repr__(self) -> str:
        target = f", target={self.settings.target!r}" if self.settings.target else ""
        return f"{type(self).__name__}({str(self.root)!r}{', demo=True' if self.settings.demo else target})"
