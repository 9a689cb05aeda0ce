"""Checks JSON logs against their contracts."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dq_lib.checks import built_in_kinds
from dq_lib.checks.context import Context
from dq_lib.config.document import origin_of
from dq_lib.config.queries import number_repeated_ids, refuse_repeated_ids, refuse_unclear_renames
from dq_lib.engines.sources import Sources
from dq_lib.features.events.category import Category, read_category
from dq_lib.features.events.checks import log_checks
from dq_lib.features.events.log import Log
from dq_lib.features.events.logs.pieces import find_logs
from dq_lib.features.events.logs.values import as_text
from dq_lib.model.clock import AsOf, parse_as_of, parse_stored_as_of
from dq_lib.model.errors import DqError, Origin, resolve
from dq_lib.model.events import LinesDetails
from dq_lib.model.run import Run
from dq_lib.model.serialize import find
from dq_lib.run.runner import run_checks

if TYPE_CHECKING:
    from dq_lib.workspace import Workspace

Paths = str | Path | Iterable[str | Path]


def events(
    logs: Paths,
    contracts: str | Path | None = None,
    *,
    project: Workspace | None = None,
    category: str | None = None,
    environment: str = "production",
    fields: Mapping[str, str] | None = None,
    test_users: Mapping[str, Any] | None = None,
    release: str | None = None,
    checks: Paths = (),
    draft: str | Path | None = None,
    strict: bool = False,
    as_of: AsOf = None,
) -> Run:
    """Counts and validates the lines of `logs`: files, folders, globs, gzip, or "-" for standard input.

    With a `project` the run is stored and judged against its history, and a category in dq.yml that has these
    `contracts`, or the name `category`, supplies the settings that are not given here. `draft` names a folder to
    receive contracts for undocumented events and fields. Unless `strict`, failed checks leave `exit_code` at 0.
    """
    instant = parse_stored_as_of(as_of) if project else parse_as_of(as_of)
    run = Run(as_of=instant, command="events", observing=not strict)
    given = {
        "fields": fields,
        "test_users": test_users and {name: _as_texts(values) for name, values in test_users.items()},
        "release": release,
        "checks": [str(Path(file).expanduser().absolute()) for file in _paths(checks)],
    }
    chosen = _category(project, contracts, category, {name: value for name, value in given.items() if value})
    if draft is None:
        chosen.require_contracts()
    log = Log(chosen, environment, _paths(logs), Path.cwd(), drafts=Path(draft).expanduser() if draft else None)
    if not find_logs(log.patterns, log.root):
        raise DqError("No log is named. Give a file, a glob, or - for standard input.")
    return _run_stored(project, log, run) if project else _run_alone(log, run)


def events_dashboard(
    contracts: str | Path | None = None, *, project: Workspace | None = None, category: str | None = None
) -> dict[str, Any]:
    """Returns a category's Grafana dashboard, to be saved as JSON."""
    from dq_lib.features.events.grafana import dashboard

    chosen = _category(project, contracts, category, {})
    chosen.require_contracts()
    if errors := chosen.files[1]:
        raise DqError(" ".join(errors.values()))
    return dashboard(chosen, project.settings if project else None)


def _paths(paths: Paths) -> tuple[str, ...]:
    return tuple(map(str, [paths] if isinstance(paths, str | Path) else paths))


def _as_texts(values: Any) -> list[str]:
    return [as_text(each) for each in (values if isinstance(values, list | tuple | set) else [values])]


def _category(
    project: Workspace | None, contracts: str | Path | None, name: str | None, given: Mapping[str, Any]
) -> Category:
    root, section = (project.root, project.settings.sections.get("events", {})) if project else (Path.cwd(), {})
    known = {each: read_category(each, section[each], root, origin_of(section, each)) for each in section}
    if contracts is None:
        if name is None or not known:
            raise DqError("Name the folder of contracts with --contracts DIR, or a category of dq.yml with --category.")
        name = resolve(name, known, "category of events", "dq.yml")
    else:
        folder = Path(os.path.normpath(Path(contracts).expanduser().absolute()))
        same = (each.name for each in known.values() if each.folder.resolve() == folder.resolve())
        name, given = name or next(same, folder.name), {**given, "contracts": str(folder)}
    return read_category(
        name, {**section.get(name, {}), **given}, root, known[name].origin if name in known else Origin()
    )


def _run_alone(log: Log, run: Run) -> Run:
    kinds = built_in_kinds() if "checks" in log.category.settings else {}  # they take a while to load
    checks = number_repeated_ids(log_checks(log, kinds))
    results = run_checks(checks, Context(Sources({}), run.as_of, kinds=kinds), run.run_id)
    return _with_totals(replace(run, results=results))


def _run_stored(project: Workspace, log: Log, run: Run) -> Run:
    from dq_lib.features.runs import announce, history_steps, store_renames, store_run
    from dq_lib.store import RunWriter

    run = replace(run, run_id=project.store.new_run_id())
    checks = refuse_repeated_ids(log_checks(log, project.kinds()))
    if any(check.was for check in checks):
        ids = {check.id for check in checks}
        others = [each for each in project.checks() if each.id not in ids]  # whose history `was` must not take
        checks = refuse_unclear_renames([*checks, *others])[: len(checks)]
        run = replace(run, warnings=tuple(store_renames(project.store, checks)))
    with project.context(run.as_of, checks) as context, RunWriter(project.store, run.run_id) as writer:
        results = run_checks(checks, context, run.run_id, history_steps(writer, run.as_of))
        return announce(project, store_run(writer, _with_totals(replace(run, results=results))))


def _with_totals(run: Run) -> Run:
    if not (details := find(LinesDetails, run[0].details)):
        return run
    kept = (f"{file} exists, so no draft was written there." for file in details.drafts_skipped or ())
    return run.with_summary(details.summary).with_warnings(*kept)
