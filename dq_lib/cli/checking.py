"""The commands that run checks: run, check and gate."""

import signal
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import dq_lib
from dq_lib.cli.options import (
    as_of_option,
    json_option,
    parameter_option,
    project_if_any,
    project_or_demo_option,
    read_option,
)
from dq_lib.cli.output import finish, print_files, print_results, print_run, progress_line, say, table_lines
from dq_lib.model.run import Run, RunSummary, ScanSummary
from dq_lib.model.serialize import load

_listing_option = click.option(
    "--failures-only/--all", default=None, help="Which checks to list. Default: failures only, past a screenful."
)


@click.command()
@click.argument("selectors", nargs=-1, metavar="[SELECTOR]...")
@click.option("--exclude", multiple=True, metavar="SELECTOR", help="Leave these checks out. May be repeated.")
@_listing_option
@click.option("--report", is_flag=True, help="Then write the reports, whatever the verdict.")
@click.option("--dry-run", is_flag=True, help="Only print the SQL, and how many partitions would be read.")
@click.option("--full", is_flag=True, help="Read every partition, and reuse nothing from earlier runs.")
@click.option("--from", "from_date", metavar="DATE", help="Back-fill: store a run for each day from this one on.")
@click.option("--to", "to_date", metavar="DATE", help="The last day to back-fill.")
@click.option("--confirm-move", is_flag=True, help="A source that now points elsewhere holds the same data.")
@project_or_demo_option
@as_of_option
@json_option
def run(
    selectors: tuple[str, ...],
    failures_only: bool | None,
    folder: Path | None,
    demo: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Run the project's checks and store the run.

    A SELECTOR is a check's id, a file, a folder, a tag or a scorecard, or one of dbt's, such as orders+,
    +orders, stg_* or tag:x. With none, all checks run.
    """
    project = dq_lib.Project(folder, demo)
    with progress_line() as progress:
        run = project.run(*selectors, progress=progress, **options)
    finish(run, as_json, _print_sql if options["dry_run"] else lambda run: _print_run(run, project, failures_only))


def _print_run(run: Run, project: "dq_lib.Project", failures_only: bool | None) -> None:
    from dq_lib.features.runs.backfill import BackfillSummary

    days = load(BackfillSummary, run.summary).days
    print_run(
        replace(run, results=tuple(each for each in run if each.run_id == run.run_id)), project.settings, failures_only
    )
    if days:
        say("\n".join(["", *table_lines(["Day", "Status"], [[str(each.day), each.status] for each in days])]))
    print_files(load(RunSummary, run.summary).reports or ())


def _print_sql(run: Run) -> None:
    notes = (f"-- {' '.join(line.split())}" for line in load(ScanSummary, run.summary).lines("Would scan"))
    say("\n\n".join([*(load(RunSummary, run.summary).sql or ()), *notes]))


@click.command()
@click.argument("data")
@click.argument("checks")
@click.option("--select", "-s", multiple=True, metavar="SELECTOR", help="Run only these checks. May be repeated.")
@click.option("--exclude", multiple=True, metavar="SELECTOR", help="Leave these checks out. May be repeated.")
@click.option("--failures", metavar="FILE", help="Write every failing record to a .csv, .parquet or .jsonl file.")
@_listing_option
@parameter_option
@read_option
@as_of_option
@json_option
def check(parameters: tuple[tuple[str, str], ...], failures_only: bool | None, as_json: bool, **options: Any) -> None:
    """Check data with no project, and store nothing.

    DATA is a file, a folder, a DuckDB database or a URL. CHECKS is a checks file, a SQL rule or a
    Great Expectations suite.
    """
    from dq_lib.config.gx.parameters import parse_parameters

    with progress_line() as progress:
        run = dq_lib.check(parameters=parse_parameters(parameters), progress=progress, **options)
    finish(run, as_json, lambda run: print_run(run, failures_only=failures_only))


@click.command()
@click.argument("data")
@click.argument("checks", required=False)
@click.option("--to", metavar="DEST", help="A Parquet file, or a table as DATABASE#TABLE.")
@click.option("--append", is_flag=True, help="Add to a destination that exists. Stops where a row may be a repeat.")
@click.option("--replace", is_flag=True, help="Overwrite a destination that exists.")
@click.option("--batch", metavar="ID", help="With --append: load every row, once for this id.")
@click.option("--new-batch", is_flag=True, help="With --append: load every row, since all are new.")
@click.option("--overlap", is_flag=True, help="With --append: add only the rows that the destination lacks.")
@click.option("--quarantine", metavar="DEST", help="Load the good rows, and put the others here. May be a CSV file.")
@click.option("--archive", metavar="DIR", help="Keep the input in this folder or s3:// prefix.")
@read_option
@project_or_demo_option
@as_of_option
@json_option
def gate(data: str, checks: str | None, folder: Path | None, demo: bool, as_json: bool, **options: Any) -> None:
    """Check a file, and only then load it.

    DATA is a file, a folder or a URL, and CHECKS its checks file. In a project the run is stored and alerts are
    sent, and DATA alone may name a gate of dq.yml.
    """
    # A scheduler's request to stop then acts as Ctrl-C does, which removes the private copies of the data.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if project := project_if_any(folder, demo):
        run = project.gate(data, checks, **options)
    elif not checks or not options["to"]:
        raise click.UsageError("Outside a project, give DATA, CHECKS and --to DEST.")
    else:
        run = dq_lib.gate(data, checks, **options)
    finish(run, as_json, _print_gate)


def _print_gate(run: Run) -> None:
    from dq_lib.features.gate.summary import GateSummary
    from dq_lib.model.batch_details import cell_rows

    header, *rows = load(GateSummary, run.summary).sample_rows()
    _print_table(header[:9], [[cell[:24] for cell in row[:9]] for row in rows])
    print_results(run)
    header, *rows = cell_rows(run.results)
    if rows:
        say("\nCells to correct", "red")
        _print_table(header, rows)
    say(run.headline())
    say(run.outcome, "green" if run.ok else "red")


def _print_table(header: list[str], rows: list[list[str]]) -> None:
    if rows:
        say("\n".join(table_lines(header, rows)) + "\n")
