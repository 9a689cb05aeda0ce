import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import duckdb
import pytest

from tests.docs.reader import Reader


@pytest.fixture(scope="session")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    with duckdb.connect() as connection:
        connection.execute(Path(__file__).with_name("tables.sql").read_text(encoding="utf-8"))
        for (name,) in connection.execute("show tables").fetchall():
            connection.execute(f"copy {name} to '{folder / name}.parquet'")
    return folder


@pytest.fixture
def reader(request, tables, tmp_path, monkeypatch):
    """In a project whose sources all hold the tables. `dq app` stops short of serving."""
    shutil.copytree(tables, tmp_path / "project/data")
    monkeypatch.chdir(tmp_path / "project")
    Path("dq.yml").write_text("sources: {warehouse: data, billing: data, prod: data}\n", encoding="utf-8")
    for name in [name for name in os.environ if name.startswith("DQ_") and name != "DQ_FORBID_SKIPS"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("DQ_WAREHOUSE", "data")
    monkeypatch.setattr("streamlit.web.cli.main", lambda *_, **__: None)
    with ExitStack() as stack:
        yield Reader(request, stack.enter_context)
