"""Checks a batch, and only then loads it."""

import dataclasses
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from dq_lib.config.queries import refuse_unclear_renames
from dq_lib.features.check import ChecksLike, open_adhoc
from dq_lib.features.gate.settings import (
    REPEAT_CHOICES,
    GateSettings,
    in_source,
    locate,
    mode_of,
    read_gates,
    read_steps,
)
from dq_lib.features.gate.summary import GateRun, GateSummary
from dq_lib.model.batch_details import BatchSource
from dq_lib.model.check import Check
from dq_lib.model.clock import AsOf, parse_as_of, parse_stored_as_of
from dq_lib.model.errors import DqError, resolve
from dq_lib.model.run import Run, new_run_id
from dq_lib.model.serialize import dump, load
from dq_lib.store import RunWriter
from dq_lib.workspace import Workspace

Place = str | Path
Steps = Sequence[Sequence[str | Path]]


def gate(
    data: Any,
    checks: ChecksLike,
    to: Place,
    *,
    append: bool = False,
    replace: bool = False,
    batch: str | int | date | None = None,
    new_batch: bool = False,
    overlap: bool = False,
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

    `append` stops where it cannot tell a repeated row from a new one, unless one of three arguments says which it is.
    `batch` is an id, for which the data loads whole and once. `new_batch` loads it whole every time. `overlap` adds
    only the rows that the destination lacks.
    """
    from dq_lib.features.gate.pipeline import check_and_load, run_next_steps

    settings = GateSettings(
        to,
        mode_of(append, replace) or "create",
        quarantine,
        archive,
        read_steps(then),
        link=link,
        batch=None if batch is None else str(batch),
        new_batch=new_batch,
        overlap=overlap,
    )
    run: Run = GateRun(new_run_id(), parse_as_of(as_of), command="gate")
    with open_adhoc(data, checks, run.as_of, read=read) as (found, context):
        run = check_and_load(run, data, found, context, settings)
    return run_next_steps(settings, run)


def gate_project(
    project: Workspace,
    data: Any,
    checks: ChecksLike | None = None,
    to: Place | None = None,
    *,
    append: bool = False,
    replace: bool = False,
    batch: str | int | date | None = None,
    quarantine: Place | None = None,
    then: Steps | None = None,
    read: Mapping[str, Any] | None = None,
    as_of: AsOf = None,
    **others: Any,
) -> Run:
    """Runs `dq_lib.gate` in a project, so that the run is stored and alerts are sent.

    Without `checks`, `data` names a gate of dq.yml. With them, the gate that has the same checks file gives the
    settings that the arguments leave out. `others` are further fields of `GateSettings`.
    """
    from dq_lib.features.runs import announce, store_run

    given = {key: value for key, value in others.items() if value or key not in REPEAT_CHOICES}
    given |= {"mode": mode_of(append, replace), "batch": None if batch is None else str(batch)}
    given |= {key: in_source(project.settings, text) or text for key, text in (("to", to), ("quarantine", quarantine))}
    given |= {"then": None if then is None else read_steps(then)} | ({} if checks is None else {"data": data})
    name = _gate_name(project, data, checks)
    run = GateRun(
        project.store.new_run_id(), parse_stored_as_of(as_of), summary=dump(BatchSource(gate=name)), command="gate"
    )
    try:
        return _run_and_store(project, run, _merge_settings(project, name, given | {"checks": checks}), read)
    except DqError as error:
        if checks is None:  # a named gate usually runs on a schedule, so store the error and alert on it
            with RunWriter(project.store, run.run_id) as writer:
                announce(project, store_run(writer, dataclasses.replace(run, errors=(str(error),))))
        raise


def _run_and_store(project: Workspace, run: Run, values: dict[str, Any], read: Mapping[str, Any] | None) -> Run:
    from dq_lib.features.gate.pipeline import check_and_load, run_next_steps
    from dq_lib.features.runs import announce, history_steps, store_renames, store_run

    data, listed, named = values.pop("data"), values.pop("checks"), run.summary
    settings = GateSettings(**values, folder=project.root, target=project.settings.target)
    with (
        open_adhoc(data, listed, run.as_of, read=read, settings=project.settings) as (given_checks, adhoc),
        project.context(run.as_of, found := refuse_unclear_renames(_with_distinct_ids(project, given_checks))) as own,
        RunWriter(project.store, run.run_id) as writer,
    ):
        run = run.with_warnings(*store_renames(project.store, found))
        context = dataclasses.replace(own, sources=adhoc.sources, views=adhoc.views, kinds=adhoc.kinds)
        run = check_and_load(run, data, found, context, settings, history_steps(writer, run.as_of))
        without_sample = dataclasses.replace(load(GateSummary, run.summary), head=None, tail=None)
        kept = run if settings.sample else dataclasses.replace(run, summary=named).with_summary(without_sample)
        stored = store_run(writer, kept)
        ended = run_next_steps(settings, stored)
        try:
            project.store.add_errors(run.run_id, ended.errors[len(stored.errors) :])
        except DqError as error:
            ended = ended.with_warnings(f"The history does not show this error. {error}")
        ended = announce(project, ended)
    return dataclasses.replace(ended, summary={**run.summary, **ended.summary})  # the caller still gets the sample


def _with_distinct_ids(project: Workspace, checks: Sequence[Check]) -> list[Check]:
    """Prefixes ids that the project uses too, or its monitor of the loaded table would close the gate's alerts."""
    file, taken = Path(checks[0].origin.file).expanduser().resolve(), set[str]()
    with suppress(DqError):  # a fault elsewhere in the project stops no load
        taken = {each.id for each in project.checks() if (project.root / each.origin.file).resolve() != file}

    def distinct(check_id: str) -> str:
        return f"gate.{check_id}" if check_id in taken else check_id

    return [dataclasses.replace(each, id=distinct(each.id), was=tuple(map(distinct, each.was))) for each in checks]


def _gate_name(project: Workspace, data: Any, checks: ChecksLike | None) -> str | None:
    """Returns the name of the gate in dq.yml that the arguments mean, if any."""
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


def _merge_settings(project: Workspace, name: str | None, given: dict[str, Any]) -> dict[str, Any]:
    values = {key: value for key, value in given.items() if value is not None}
    if name:
        listed = read_gates(project.settings)[name]
        if values.keys() & REPEAT_CHOICES or values.get("mode") == "replace":
            listed = {key: value for key, value in listed.items() if key not in REPEAT_CHOICES}
        values |= {
            key: locate(project.settings, name, key, value) for key, value in listed.items() if key not in values
        }
    if name and "to" not in values and (target := project.settings.target):
        raise DqError(
            f"The gate '{name}' has no `to` in the target '{target}', which does not load where the project does. "
            f"Give --to DEST, or add `gates: {{{name}: {{to: DEST}}}}` to the target."
        )
    for key, fix in (("data", "Set `data` in its gate"), ("to", "Give --to DEST")):
        if key not in values:
            raise DqError(f"The gate has no `{key}`. {fix}.")
    return values
