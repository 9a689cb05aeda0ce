"""The command that checks event logs."""

import json
import sys
from pathlib import Path
from typing import Any

import click

import dq_lib
from dq_lib.cli.options import as_of_option, json_option, project_if_any, project_or_demo_option
from dq_lib.cli.output import finish, say, table_lines
from dq_lib.model.run import Run
from dq_lib.model.serialize import find

_ROWS = 60  # printed of each table


def _pairs(context: click.Context, option: click.Parameter, typed: tuple[str, ...]) -> dict[str, list[str]]:
    pairs: dict[str, list[str]] = {}
    for each in typed:
        name, equals, value = each.partition("=")
        if not name or not equals:
            raise click.BadParameter(f"Write it as {option.metavar}, not '{each}'.")
        pairs.setdefault(name, []).append(value)
    return pairs


@click.command()
@click.argument("logs", nargs=-1, metavar="LOG...")
@click.option("--contracts", metavar="DIR", help="The folder of contracts.")
@click.option("--category", metavar="NAME", help="A category of dq.yml, or a name for DIR. Default: DIR's own.")
@click.option("--environment", default="production", metavar="NAME", help="Default: production.")
@click.option("--field", "fields", multiple=True, callback=_pairs, metavar="PART=FIELD", help="As in action=verb.")
@click.option(
    "--test-users", multiple=True, callback=_pairs, metavar="FIELD=VALUE", help="Count these apart. * is any text."
)
@click.option("--release", metavar="FIELD", help="The field that names the release which sent a line.")
@click.option("--checks", multiple=True, metavar="FILE", help="Your own checks on the tables `counts` and `lines`.")
@click.option("--draft", metavar="DIR", help="Write contracts for undocumented events and fields there.")
@click.option("--grafana", type=click.Path(path_type=Path), metavar="FILE", help="Write the dashboard. Needs no LOG.")
@click.option("--strict", is_flag=True, help="Exit with 1 when a check fails.")
@click.option("--no-project", is_flag=True, help="Store nothing, even inside a project.")
@project_or_demo_option
@as_of_option
@json_option
def events(
    logs: tuple[str, ...],
    fields: dict[str, list[str]],
    grafana: Path | None,
    no_project: bool,
    folder: Path | None,
    demo: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Check JSON log lines against their contracts.

    A LOG is a file, a gzip file, a folder, a glob, or - for standard input. Inside a project the run is stored.
    The exit status is 0 whatever the lines hold, unless --strict is given.
    """
    if no_project and (folder or demo):
        raise click.UsageError("--no-project cannot go with --project or --demo. Give one of them.")
    project = None if no_project else project_if_any(folder, demo)
    if grafana:
        from dq_lib.config.document import write_text
        from dq_lib.features.events.grafana import DashboardSummary

        board = dq_lib.events_dashboard(options["contracts"], project=project, category=options["category"])
        write_text(grafana, json.dumps(board, indent=2) + "\n")
        say(f"Wrote {grafana}.", err=True)
        if not logs:
            finish(Run(command="events").with_summary(DashboardSummary([str(grafana)])), as_json, lambda run: None)
    if not logs and not sys.stdin.isatty():
        logs = ("-",)
    names = {part: given[-1] for part, given in fields.items()}
    finish(dq_lib.events(logs, project=project, fields=names, **options), as_json, _print_events)


def _print_events(run: Run) -> None:
    from dq_lib.features.events.tables import NUMBERS, tables
    from dq_lib.model.events import LinesDetails

    details = find(LinesDetails, run[0].details)
    if details:
        say(f"{details.summary}\n")
    for title, rows in tables(run.results).items():
        if rows:
            cells = [[f"{cell:,}" if type(cell) is int else str(cell) for cell in row.values()] for row in rows[:_ROWS]]
            click.secho(title, bold=True)
            say("\n".join(f"  {line}" for line in table_lines(list(rows[0]), cells, right=NUMBERS)))
            say(f"  … and {len(rows) - _ROWS:,} more, which --json lists.\n" if len(rows) > _ROWS else "")
    for file in (details and details.drafts) or ():
        say(f"Drafted {file}")
    say(run.headline())
    if run.status == "fail" and run.observing:
        say("The exit status is 0, since this command only observes. With --strict it is 1.")
