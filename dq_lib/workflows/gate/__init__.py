"""Checks a batch, and only then loads it."""

import dataclasses
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from dq_lib.model.check import Check
from dq_lib.model.clock import AsOf, parse_as_of
from dq_lib.model.errors import DqError, resolve
from dq_lib.model.run import Run, new_run_id
from dq_lib.runner.workspace import Workspace
from dq_lib.workflows.adhoc import ChecksLike, open_adhoc
from dq_lib.workflows.gate.settings import Route, in_source, locate, mode_of, read_gates, read_steps
from dq_lib.workflows.gate.steps import go_on

Place = str | Path
Steps = Sequence[Sequence[str | Path]]


def gate(
    data: Any,
    checks: ChecksLike,
    to: Place,
    *,
    append: bool = False,
    replace: bool = False,
    new_batch: bool = False,
    quarantine: Place | None = None,
    archive: Place | None = None,
    then: Steps = (),
    link: str | None = None,
    read: Mapping[str, Any] | None = None,
    as_of: AsOf = None,
) -> Run:
    """Checks a file or a DataFrame, and loads its typed rows into `to` if it passes. Nothing is stored or sent.

    `to` is a Parquet file, or a table as DATABASE#TABLE. With `quarantine` the good rows load and the others go
    there. `archive` keeps the input, and `then` lists commands to run after the load, each as its arguments.
    `new_batch` appends the data whole where it would be taken for a version of an earlier file.
    """
    from dq_lib.workflows.gate.passage import pass_through

    mode = mode_of(append, replace) or "create"
    route = Route(to, mode, quarantine, archive, read_steps(then), link=link, new_batch=new_batch)
    run = Run(new_run_id(), parse_as_of(as_of), command="gate")
    with open_adhoc(data, checks, run.as_of, read=read) as (found, context):
        run = pass_through(run, data, found, context, route)
    return go_on(route, run)


def gate_project(
    project: Workspace,
    data: Any,
    checks: ChecksLike | None = None,
    to: Place | None = None,
    *,
    append: bool = False,
    replace: bool = False,
    new_batch: bool = False,
    quarantine: Place | None = None,
    archive: Place | None = None,
    then: Steps | None = None,
    link: str | None = None,
    read: Mapping[str, Any] | None = None,
    as_of: AsOf = None,
) -> Run:
    """As `dq_lib.gate`, and the run is stored and alerts are sent.

    Without `checks`, `data` names a gate of dq.yml. With them, the gate that has the same checks file gives the
    settings that the arguments leave out.
    """
    from dq_lib.workflows.run import conclude

    given: dict[str, Any] = {"mode": mode_of(append, replace), "archive": archive, "link": link}
    given |= {"new_batch": new_batch or None}
    given |= {key: in_source(project.settings, text) or text for key, text in (("to", to), ("quarantine", quarantine))}
    given |= {"then": None if then is None else read_steps(then)} | ({} if checks is None else {"data": data})
    name = _name(project, data, checks)
    run = Run(project.store.new_run_id(), parse_as_of(as_of), summary={"gate": name} if name else {}, command="gate")
    try:
        return _stored(project, run, _settings(project, name, given | {"checks": checks}), read)
    except DqError as error:
        if checks is None:  # a scheduler's gate that cannot start has nobody watching it
            with project.store.writer(run.run_id) as writer:
                conclude(project, writer, dataclasses.replace(run, errors=(str(error),)))
        raise


def _stored(project: Workspace, run: Run, values: dict[str, Any], read: Mapping[str, Any] | None) -> Run:
    from dq_lib.runner.remember import remember
    from dq_lib.workflows.gate.passage import pass_through
    from dq_lib.workflows.run import conclude

    data, listed = values.pop("data"), values.pop("checks")
    route = Route(**values, folder=project.root)
    with (
        open_adhoc(data, listed, run.as_of, read=read, settings=project.settings) as (given_checks, adhoc),
        project.context(run.as_of, found := _apart(project, given_checks)) as own,
        project.store.writer(run.run_id) as writer,
    ):
        context = dataclasses.replace(own, sources=adhoc.sources, views=adhoc.views, kinds=adhoc.kinds)
        run = pass_through(run, data, found, context, route, partial(remember, writer=writer))
        kept = {name: value for name, value in run.summary.items() if route.sample or name not in ("head", "tail")}
        stored = conclude(project, writer, dataclasses.replace(run, summary=kept), partial(go_on, route))
    return dataclasses.replace(stored, summary={**run.summary, **stored.summary})


def _apart(project: Workspace, checks: Sequence[Check]) -> list[Check]:
    """Under one id, the monitor of the loaded table would announce the recovery of a sheet that is stopped."""
    file, taken = Path(checks[0].origin.file).expanduser().resolve(), set[str]()
    with suppress(DqError):  # a fault elsewhere in the project stops no load
        taken = {each.id for each in project.checks() if (project.root / each.origin.file).resolve() != file}
    return [dataclasses.replace(each, id=f"gate.{each.id}") if each.id in taken else each for each in checks]


def _name(project: Workspace, data: Any, checks: ChecksLike | None) -> str | None:
    """The gate of dq.yml that is meant, if any."""
    gates = read_gates(project.settings)
    if checks is None:
        if not isinstance(data, str) or not gates:
            raise DqError("The gate needs a checks file, or the name of a gate under `gates:` in dq.yml.")
        return resolve(data, gates, "gate", "dq.yml")
    file = Path(checks).expanduser().resolve() if isinstance(checks, str | Path) else None
    names = [name for name, each in gates.items() if (project.root / each["checks"]).resolve() == file]
    if len(names) > 1:
        raise DqError(f"The gates {' and '.join(names)} share this checks file. Run one of them by its name.")
    return next(iter(names), None)


def _settings(project: Workspace, name: str | None, given: dict[str, Any]) -> dict[str, Any]:
    values = {key: value for key, value in given.items() if value is not None}
    if name:
        listed = read_gates(project.settings)[name].items()
        values |= {key: locate(project.settings, name, key, value) for key, value in listed if key not in values}
    for key, fix in (("data", "Set `data` in its gate"), ("to", "Give --to DEST")):
        if key not in values:
            raise DqError(f"The gate has no `{key}`. {fix}.")
    return values
