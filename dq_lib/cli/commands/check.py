"""dq check"""

from typing import Any

import click

import dq_lib
from dq_lib.cli.options import as_of_option, json_option, parameter_option, read_option
from dq_lib.cli.output import finish, progress_line


@click.command()
@click.argument("data")
@click.argument("checks")
@click.option("--failures", metavar="FILE", help="Write every failing record to a .csv, .parquet or .jsonl file.")
@parameter_option
@read_option
@as_of_option
@json_option
def command(parameters: tuple[tuple[str, str], ...], as_json: bool, **options: Any) -> None:
    """Check data with no project, and store nothing.

    DATA is a file, a folder, a DuckDB database or a URL. CHECKS is a checks file, a SQL rule or a
    Great Expectations suite.
    """
    from dq_lib.config.gx.parameters import parse_parameters

    with progress_line() as progress:
        run = dq_lib.check(parameters=parse_parameters(parameters), progress=progress, **options)
    finish(run, as_json)
