"""Reads a file as checks see it."""

import re

import openpyxl
import pytest
import yaml

import dq_lib
from dq_lib.engines import open_engine
from dq_lib.model.check import ColumnSpec, Dataset

TABLE, WANT = "id,name\n1,a\n2,b\n", {"id": [1, 2], "name": ["a", "b"]}


def table(source, columns=None, name="t", **read):
    """Each column's values by its name. `columns` maps a name to its type, or to its type and format."""
    specs = tuple(
        ColumnSpec(each, *([kind] if isinstance(kind, str) else kind)) for each, kind in (columns or {}).items()
    )
    with open_engine(source, dataset=name) as engine:
        relation = engine.table(Dataset(name, columns=specs, read=read))
        names = [column.name for column in relation.columns]
        zoned = {column.name for column in relation.columns if column.family == "timestamptz"}
        outputs = [engine.dialect.quote(each) + "::timestamp" * (each in zoned) for each in names]
        rows = engine.fetch(f"select {', '.join(outputs)} from {relation.sql}")
    return {each: [row[at] for row in rows] for at, each in enumerate(names)}


def saved(folder, content, name="t.csv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def advice(path, **read):
    """The `read` settings that the error offers, in its order."""
    with pytest.raises(dq_lib.DqError) as error:
        table(path, **read)
    return [yaml.safe_load(each) for each in re.findall(r"`read: (\{.*?\})`", str(error.value))]


def workbook(folder, rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(folder / "t.xlsx")
    return folder / "t.xlsx"
