"""The examples that are not run, each with its reason, and how they are validated instead."""

import ast
import configparser
import importlib
import subprocess
import tomllib

import click

import dq_lib
from dq_lib.cli import dq
from dq_lib.config.settings import read_project
from dq_lib.features.app_server import read_sharing
from tests.docs.examples import words_of
from tests.support import ROOT

UNRUN = {
    "README.md": {
        "make ": "It builds the environment that the tests run in.",
        "pip install": "It changes the environment. .ci/packaging installs the wheel.",
    },
    "app.md": {"streamlit run": "It serves until it is stopped. tests/app opens the app in a browser."},
    "architecture.md": {"─►": "A diagram."},
    "benchmarks.md": {
        "DQ_BENCH": "It only prepares the next two.",
        "benchmark/setup": "It installs the peers.",
        "benchmarks/": "It takes many minutes.",
    },
    "engines.md": {"snowflake://": "It needs Snowflake.", "dq_lib.check(session": "It needs a Snowpark session."},
    "events.md": {"retentions": "It needs Carbon. tests/features/events/test_graphite.py gives it to a real one."},
    "profiling.md": {"--deep": "Its library takes long to load. tests/features/profile/test_full_report.py runs it."},
    "scheduling.md": {
        "─►": "A diagram.",
        "flock": "It needs a cron daemon. The script that it names is run.",
        "docker ": "It needs a container engine.",
    },
    "sharing.md": {
        "[auth]": "It needs an OpenID provider. tests/features/app_server signs in to a local one.",
        "proxy_pass": "It needs nginx. .ci/sign-in gives it to a real one.",
    },
    "spark.md": dict.fromkeys(("spark.table", "sc://"), "It needs Spark, which tests/engines starts only once."),
    "store.md": {"snowflake://active": "It needs Snowflake.", "st.connection": "It needs Streamlit in Snowflake."},
}


def validate(example, folder):
    text = example.text
    match example.language:
        case "sh":
            _shell(text)
        case "crontab":
            for job in (line for line in text.splitlines() if "=" not in line.split()[0]):
                _shell(job.split(maxsplit=5)[5])
        case "python":
            _python(text)
        case "yaml":
            (folder / "dq.yml").write_text(text, encoding="utf-8")
            read_project(folder), read_sharing(folder)
        case "ini":
            configparser.ConfigParser().read_string(text)
        case "toml":
            assert tomllib.loads(text)
        case other:
            assert other in ("text", "nginx")


def _shell(line):
    subprocess.run(["sh", "-n", "-c", line], check=True)
    words = words_of(line)
    if words[0] == "make":
        assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text(encoding="utf-8")
    elif words[0] == "dq" or words[:2] == ["docker", "run"]:
        command, words = dq, words[words.index("dq") + 1 :]
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        command.make_parser(click.Context(command)).parse_args(words)


def _python(code):
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom):
            assert all(hasattr(importlib.import_module(node.module), each.name) for each in node.names)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "dq_lib":
            assert node.attr in dq_lib.__all__
