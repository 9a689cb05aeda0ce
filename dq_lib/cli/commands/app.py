"""dq app"""

from pathlib import Path

import click

import dq_lib
from dq_lib.cli.options import demo_option, project_option


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="Default: 8501, or the next free one.")
@click.option("--host", metavar="ADDRESS", help="Default: 127.0.0.1. Any other needs `app:` in dq.yml.")
@project_option
@demo_option
def command(port: int | None, host: str | None, folder: Path | None, demo: bool) -> None:
    """Open the app. By default it listens on this machine only. It needs no warehouse credentials."""
    dq_lib.Project(folder, demo).app(host=host, port=port)
