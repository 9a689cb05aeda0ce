"""`dq run`, from top to bottom: select the checks, run them, store the run, and announce it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from dq_lib.config.selectors import select
from dq_lib.features.alerts import Selection, notify, send_metrics
from dq_lib.features.causes import add_causes
from dq_lib.features.incremental import Incremental
from dq_lib.features.ledger import LedgerStep
from dq_lib.features.maintenance import misdated_warnings
from dq_lib.features.runs.locations import locate_sources, refuse_moves, store_locations, stored_locations
from dq_lib.features.runs.no_data import keep_failing
from dq_lib.features.runs.notices import backfill_warnings, restarted_ledgers
from dq_lib.features.runs.on_demo import fit_to_demo
from dq_lib.features.runs.renames import store_renames, suggest_renames
from dq_lib.model.clock import AsOf, parse_as_of, parse_stored_as_of
from dq_lib.model.errors import DqError
from dq_lib.model.run import Run, RunSummary, new_run_id
from dq_lib.model.serialize import load
from dq_lib.run.presence import is_missing, presence_result
from dq_lib.run.runner import Progress, plan_checks, run_checks
from dq_lib.run.steps import Step, StepFaults, note_versions
from dq_lib.store import RunWriter
from dq_lib.store.matches import store_matches
from dq_lib.workspace import Workspace


def run(
    project: Workspace,
    *selectors: str,
    exclude: Sequence[str] = (),
    as_of: AsOf = None,
    dry_run: bool = False,
    confirm_move: bool = False,
    full: bool = False,
    progress: Progress | None = None,
    quiet: bool = False,
) -> Run:
    """Runs all checks, or those that the selectors match, stores the run and, unless `quiet`, announces it."""
    store, instant = project.store, parse_as_of(as_of) if dry_run else parse_stored_as_of(as_of)
    run = Run(new_run_id() if dry_run else store.new_run_id(), instant)
    selection = Selection(project.checks(live=True), selectors, project.root)
    checks = select(selection.checks, (), project.root)
    if selectors or exclude:
        from dq_lib.features.lineage import select_checks

        checks = select_checks(project, checks, selectors, exclude)
    if project.settings.demo:
        with project.context(run.as_of) as demo:
            run, checks = fit_to_demo(
                project.root, run, checks, selectors, bool(as_of), lambda each: not plan_checks([each], demo)[1]
            )
    incremental = Incremental(store, selection.checks, checks, full)
    with project.context(run.as_of, checks) as context:
        if dry_run:
            queries, errors = plan_checks(checks, context, incremental.preview)
            run = run.with_errors(*errors).with_warnings(*incremental.warnings)
            run = run.with_warnings(*(presence_result(each).message for each in checks if is_missing(each)))
            return run.with_summary(RunSummary(queries)).with_summary(incremental.summary)
        locations = stored_locations(store)
        if not confirm_move:
            refuse_moves(locate_sources(project.settings, checks), locations)
        run = run.with_warnings(*store_renames(store, selection.checks))
        try:
            store_matches(store, checks)
        except DqError as error:
            run = run.with_errors(f"The tables and columns that patterns chose were not stored. {error}")
        with RunWriter(store, run.run_id) as writer:
            steps = history_steps(writer, run.as_of)
            run = replace(run, results=run_checks(checks, context, run.run_id, steps, progress, incremental))
            run = run.with_summary(incremental.summary).with_warnings(*incremental.warnings)
            incremental.remove_unused()
            run = run.with_warnings(*suggest_renames(store, run.results, {check.id for check in selection.checks}))
            for result in run:
                run = run.with_warnings(*(f"{result.id}: {fault}" for fault in load(StepFaults, result.details).faults))
            if run.needs_lineage(checks, bool(context.views)):
                from dq_lib.features.lineage import add_origins

                run = add_origins(run, checks, context, project.settings.currency)
            run = store_run(writer, run)
        if not run.errors and not project.settings.demo:  # the demo is built anew in other places
            # Only the sources that could be read are recorded, so that a mistyped one is not.
            read = {result.id for result in run if result.status != "error"}
            found = locate_sources(project.settings, (check for check in checks if check.id in read))
            run = run.with_warnings(*store_locations(store, found, locations))
        return run if quiet else announce(project, run, selection)


def history_steps(writer: RunWriter, as_of: datetime) -> list[Step]:
    """Returns what a stored run does with each measured dataset: update its ledgers, find causes and note versions."""
    return [LedgerStep(writer, as_of), add_causes, note_versions]


def store_run(writer: RunWriter, run: Run) -> Run:
    """Adds a run to the history, and returns it as stored. If that fails, the run has an error."""
    try:
        if run.command != "gate":  # each batch stands alone
            run = keep_failing(writer.store, run)
        run = writer.commit(run.with_warnings(*restarted_ledgers(writer.store, run)))
        run = run.with_warnings(*backfill_warnings(run))
    except DqError as error:
        run = run.with_errors(f"The run was not stored. {error}")
    with suppress(DqError):  # the commit has reported a history that cannot be read
        run = run.with_warnings(*misdated_warnings(writer.store))
    return run


def announce(project: Workspace, run: Run, selection: Selection | None = None) -> Run:
    """Publishes a run's page, sends its alerts and sends its metrics."""
    if "publish" in project.settings.sections:
        from dq_lib.features.publish import published

        run = published(project, run)
    run = notify(project, run, selection)
    return send_metrics(project.settings, run)
