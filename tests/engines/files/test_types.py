import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dq_lib
from dq_lib.features.catalog.declare import catalog
from tests.engines.files.reading import saved, table


def column(folder, cells, declared=None, separator=","):
    text = f"k{separator}v\n" + "".join(f'k{separator}"{cell}"\n' for cell in cells)
    return table(saved(folder, text), declared and {"v": declared})["v"]


@pytest.mark.parametrize(
    "cells",
    [["02134", "1"], ["+4915112345678"], ["12E3", "4"], ["0x1F", "1"], ["1_000"], ["1" * 20], ["1", " "], ["yes", "no"], ["2025-02-30"], ["01/02/2025"], ["13/02/2025", "02/13/2025"], ["7.5", "7,5"], ["2025-01-01 00:00:00.1234567"], ["1e999", "1.5"]],
    ids=str,
)  # fmt: skip
def test_what_would_lose_something_stays_text(tmp_path, cells):
    assert column(tmp_path, cells) == cells


@pytest.mark.parametrize(
    ("cells", "declared", "want"),
    [
        (["1.5", "NaN", " 2 ", "−3", "1e-05"], None, [1.5, None, 2, -3, 0.00001]),
        (["0.1234567890123456789", "1"], None, [Decimal("0.1234567890123456789"), 1]),
        (["9007199254740993", "1.0"], None, [9007199254740993, 1]),
        (["TRUE", "false"], None, [True, False]),
        (["2025-01-01T10:00+02:00", "2025-01-01 10:00:00Z"], None, [datetime(2025, 1, 1, 8), datetime(2025, 1, 1, 10)]),
        (["2025-01-01", "1/13/2025 1:05 PM"], None, [datetime(2025, 1, 1), datetime(2025, 1, 13, 13, 5)]),
        (["1", "1.6", "0x1F", "2.0", "1,000"], "int", [1, None, None, 2, 1000]),
        (["1.234", "7,5", "x"], ("float", "1.234,56"), [1234, 7.5, None]),
        (["0.1", "0.1234567890123"], "decimal", [Decimal("0.1"), None]),
        (["Yes", "0", "maybe"], "bool", [True, False, None]),
        (["2024/02/29-23:59:58.120", "2023/02/29-00:00:00.000"], ("timestamp", "yyyy/MM/dd-HH:mm:ss.SSS"), [datetime(2024, 2, 29, 23, 59, 58, 120000), None]),
        (["01/02/24 01:30 PM", "01/02/2024 01:30 PM"], ("timestamp", "dd/MM/yy hh:mm a"), [datetime(2024, 2, 1, 13, 30), None]),
        (["01/02/2024", "01/02/24", "infinity"], ("date", "%d/%m/%Y"), [date(2024, 2, 1), None, None]),
        (["20240201", "2024021"], ("date", "yyyyMMdd"), [date(2024, 2, 1), None]),
        (["2024-02-01T10:00+01:00", "2024-02-01T10:00Z"], ("timestamp", "yyyy-MM-dd'T'HH:mmXXX"), [datetime(2024, 2, 1, 9), datetime(2024, 2, 1, 10)]),
        (["2024-02-01", "2024-02-01 10:00:00", "soon"], "date", [date(2024, 2, 1), None, None]),
        (["1700000000", "1700000000.5", "1700000000000"], "unix_time", [datetime(2023, 11, 14, 22, 13, 20), datetime(2023, 11, 14, 22, 13, 20, 500000), None]),
        (["1700000000123"], ("unix_time", "ms"), [datetime(2023, 11, 14, 22, 13, 20, 123000)]),
        (["45733"], ("date", "excel"), [date(2025, 3, 17)]),
    ],
    ids=str,
)  # fmt: skip
def test_conversions(tmp_path, cells, declared, want):
    assert column(tmp_path, cells, declared) == want


@given(st.lists(st.decimals(-(10**9), 10**9, places=2), min_size=1, max_size=4))
def test_european_numbers(tmp_path_factory, numbers):
    cells = [f"{number:,}".translate(str.maketrans(",.", ".,")) for number in numbers]
    assert column(tmp_path_factory.mktemp("n"), cells, separator=";") == list(map(float, numbers))


def check(box, text, checks):
    return dq_lib.check(box.write("data/t.csv", text), box.write("checks.yml", checks))


def test_text_checks_judge_what_was_typed(box):
    run = check(
        box,
        "v,price,day\n1.1,1.50,17.03.2025\n1.10,2.00,18.03.2025\n",
        r"""
        checks:
          - {kind: unique, column: v}
          - {kind: in_set, column: v, values: [1.10]}
          - {kind: matches, column: price, pattern: '^\d\.\d\d$'}
          - {kind: length, column: price, min: 4}
          - {kind: in_set, column: price, values: [1.5, 2]}
          - {kind: matches, column: day, pattern: '^1.\.03'}
          - {kind: in_set, column: day, values: [2025-03-17, 2025-03-18]}
        """,
    )
    assert [each.failed for each in run] == [0, 1, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    "entry",
    ["kind: freshness, column: a", "kind: between, column: a, min: 2025-01-01", "kind: expression, sql: a <= b", "kind: max, column: a", "kind: row_count, where: \"a = '2025-02-01'\"", "kind: sql, query: select count(*) from t where a < b"],
)  # fmt: skip
def test_ambiguous_dates_are_never_guessed(box, entry):
    run = check(box, "a,b\n01/02/2025,02/01/2025\n", f"checks: [{{{entry}}}, {{kind: not_null, column: a}}]")
    assert [each.status for each in run] == ["error", "pass"]
    assert "`format`" in run[0].message and "'01/02/2025' in t.csv, row 2" in run[0].message


@pytest.mark.parametrize(
    ("text", "want"),
    [("k;v\na;1.234\n", "thousands"), ("k;v\n0,5;1.234\n", 1234), ("k,v\na,1.234\n", 1.234), ("k,v\na,1\nb,n/a\n", "'n/a' in t.csv, row 3"), ("k,v\na,1\nb,2\nTotal,3\n", "row 4 holds the total")],
)  # fmt: skip
def test_a_sum_is_right_or_says_why_not(box, text, want):
    result = check(box, text, "checks: [{kind: sum, column: v}]")[0]
    assert want in result.message if isinstance(want, str) else result.value == want


def test_a_bad_cell_fails_once(box):
    checks = "columns: {h: float}\nchecks: [{kind: not_null, column: h}, {kind: between, column: h, min: 0}, {kind: length, column: h, max: 1}]"
    run = check(box, "k, H \na,1\nb,eight\nc,NaN\n", checks)
    assert [(each.failed, each.skipped) for each in run] == [(1, 1), (0, 2), (0, 2), (1, 1)]


def test_declared_columns_of_a_frame():
    frame = pd.DataFrame({"n": [1.0, 1.6, None], "day": ["17/03/2025", "x", None], "at": [1700000000, 0, 5]})
    columns = {"n": "int", "day": {"type": "date", "format": "dd/MM/yyyy"}, "at": "unix_time"}
    assert [(each.passed, each.failed) for each in dq_lib.check(frame, {"columns": columns})] == [
        (1, 1),
        (1, 1),
        (3, 0),
    ]


def test_a_bad_format_is_explained(box):
    assert (
        "MM is the month" in check(box, "d\n2025-01-01\n", "columns: {d: {type: date, format: yyyy-mm-dd}}")[0].message
    )


def test_a_samples_declaration_passes_on_it(box):
    data = box.write("data/t.csv", "id;Day;a: b;zip;maybe\n1;17.03.2025;7,5;02134;01/02/2025\n")
    text = catalog(data).summary["declaration"]
    assert "  id: int\n  Day: {type: date, format: day-first}\n" in text and "could be day-first" in text
    assert [each.status for each in dq_lib.check(data, box.write("checks.yml", text))] == ["pass"] * 5


@pytest.mark.parametrize(
    "column",
    [
        *(pd.Series(["a", missing], dtype=object) for missing in (np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s"), Decimal("NaN"))),
        pd.Series([1 + 2j, complex("nan")]),
        pd.Series(pd.PeriodIndex(["2025-01", None], freq="M")),
        pd.Series(pd.cut([1, 9], [0, 2])),
        pd.Series(pd.arrays.SparseArray([1, np.nan])),
    ],
)  # fmt: skip
def test_what_pandas_calls_missing_is_missing(column):
    frame = column.to_frame("v")
    assert dq_lib.check(frame, [{"kind": "not_null", "column": "v"}])[0].failed == 1
    assert dq_lib.profile(frame).table.columns[0].distinct == 1
    assert frame["v"].dtype == column.dtype and frame["v"][1] is not None


@pytest.mark.parametrize(
    ("kind", "cell", "want"),
    [
        ("int", "-12", -12),
        ("int", "1.5", None),
        ("float", "7", 7.0),
        ("decimal", "123456789.000001", Decimal("123456789.000001")),
        ("date", "2024-02-29", date(2024, 2, 29)),
        ("date", "2025-02-29", None),
    ],
)
def test_a_declared_column_in_a_plain_form(tmp_path, kind, cell, want):
    (found,) = table(saved(tmp_path, f"v\n{cell}\n"), {"v": kind})["v"]
    assert found == want and type(found) is type(want)


@pytest.mark.parametrize("seed", range(5))
def test_times_with_offsets_are_the_instants_that_python_finds(tmp_path, seed):
    chance = random.Random(seed)
    days = [f"20{chance.randrange(100):02}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}" for _ in range(40)]
    clocks, zones = ("T00:00:00", " 23:59:59.5", "T12:30:01.123456"), ("Z", "+00", "-03:30", "+14:00", "-00:30", "-11")
    cells = [day + chance.choice(clocks) + chance.choice(zones) for day in days]
    want = [datetime.fromisoformat(cell).astimezone(UTC).replace(tzinfo=None) for cell in cells]
    assert table(saved(tmp_path, "\n".join(["at", *cells]))) == {"at": want}
    cells.append("2025-02-30T00:00:00Z")
    assert table(saved(tmp_path, "\n".join(["at", *cells]))) == {"at": cells}


@pytest.mark.parametrize("clock", ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"])
@pytest.mark.parametrize("day", ["%d.%m.%Y", "%m/%d/%Y", "%d-%m-%Y"])
def test_dates_in_one_layout_are_those_that_python_finds(tmp_path, day, clock):
    chance, layout = random.Random(day + clock), day + clock
    moments = [datetime(2024, 1, 2) + timedelta(seconds=chance.randrange(40_000_000)) for _ in range(60)]
    cells = [each.strftime(layout) for each in (datetime(2024, 1, 2), datetime(2024, 3, 4, 12), *moments)]
    want = [datetime.strptime(cell, layout) for cell in cells]
    assert table(saved(tmp_path, "\n".join(["at", *cells])))["at"] == [each if clock else each.date() for each in want]
    # The first two fit either order, and no day is the 31st of February.
    impossible = datetime(2024, 2, 28).strftime(layout).replace("28", "31")
    for unclear in (cells[:2], [*cells, impossible]):
        assert table(saved(tmp_path, "\n".join(["at", *unclear])))["at"] == unclear
