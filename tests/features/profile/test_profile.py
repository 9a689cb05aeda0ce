import json
import random
import statistics
from collections import Counter
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import dq_lib
from dq_lib import DqError
from tests.support import dq


def rows(seed):
    r = random.Random(seed)
    made = [
        (r.choice([None, -1, *range(5, 400)]), r.randrange(30) / 10, r.choice([None, "N/A", "a", "A", "a ", f"X-{r.randrange(900)}", f"X-{r.randrange(900)}"]), date(2026, 1, 1) + timedelta(r.randrange(300)), r.random() < 0.3)
        for _ in range(1500)
    ]  # fmt: skip
    return [*made, *made[:7], (-1, 0.3, "N/A", date(1900, 1, 1), True)]


NAMES = ["n", "x", "word", "day", "flag"]


@pytest.fixture(params=["frame", "csv", "postgres", "mariadb"])
def data_of(request, tmp_path):
    return lambda made: load(request, tmp_path, made)


@pytest.fixture
def data(data_of):
    return data_of(rows(1))


def load(request, tmp_path, made):
    if request.param in ("frame", "csv"):
        frame = pd.DataFrame(made, columns=NAMES).astype({"n": "Int64"})
        frame.to_csv(tmp_path / "t.csv", index=False)
        return frame if request.param == "frame" else tmp_path / "t.csv"
    server = request.getfixturevalue(f"{request.param}_server")
    url = server.database()
    with server.connect(url.rsplit("/", 1)[1]) as connection:
        cursor = connection.cursor()
        cursor.execute("create table t (n int, x double precision, word varchar(9), day date, flag boolean)")
        cursor.executemany("insert into t values (%s, %s, %s, %s, %s)", made)
    return f"{url}#t"


def test_every_figure_is_exact_on_every_source(data, tmp_path):
    found, made = dq_lib.profile(data, suggest=tmp_path / "t.yml"), rows(1)
    assert not found.warnings
    assert (found.table.rows, found.table.duplicate_rows, found.table.candidate_keys) == (
        1508,
        1508 - len(set(made)),
        (),
    )
    for column, cells in zip(found.table.columns, zip(*made, strict=True), strict=True):
        values = [each for each in cells if each is not None]
        counts = Counter(values)
        assert (column.missing, column.distinct) == (cells.count(None), len(counts))
        assert [(each.value, each.count) for each in column.top[:5]] == sorted(
            counts.items(), key=lambda each: (-each[1], each[0])
        )[:5]
        if column.name in ("n", "x", "day"):
            assert (column.min, column.max) == (min(values), max(values))
            edge = float if column.name != "day" else lambda each: each
            assert [each.count for each in column.histogram] == [
                sum(edge(each.low) <= v < edge(each.high) for v in values) for each in column.histogram
            ]
            assert sum(each.count for each in column.histogram) == len(values)
        if column.name in ("n", "x"):
            assert (column.mean, column.stddev) == pytest.approx((statistics.fmean(values), statistics.pstdev(values)))
            assert list(column.quantiles.values()) == pytest.approx(np.percentile(values, [5, 25, 50, 75, 95]))
        hidden = {"n": [-1], "word": ["N/A"], "day": [date(1900, 1, 1)]}.get(column.name, [])
        assert [(each.value, each.count) for each in column.disguised_nulls] == [
            (each, counts[each]) for each in hidden
        ]
        if column.name == "word":
            assert (column.min_length, column.max_length) == (1, 5)
            assert (column.patterns[0].shape, column.patterns[0].count) == (
                "A-9…",
                sum(each.startswith("X-") for each in values),
            )
    run = dq_lib.check(data.removesuffix("#t") if isinstance(data, str) else data, tmp_path / "t.yml")
    assert run.ok and {"between", "matches", "not_null"} & {each.kind for each in run} >= {"between", "not_null"}


def test_a_seed_decides_the_sample_on_every_source(data):
    from dq_lib.features.profile.command import _opened
    from dq_lib.features.profile.deep import take_sample

    with _opened(data, "data", None, datetime.now().astimezone()) as table:
        first, again, other = (take_sample(table, 200, seed) for seed in (1, 1, 2))
    assert first.frame.equals(again.frame) and not first.frame.equals(other.frame)
    assert "a sample of 200 of 1,508 rows" in first.label and first.frame["x"].mean() == pytest.approx(1.45, abs=0.25)


ODD = """select i, case when i = 0 then 'inf'::double when i = 1 then 'nan'::double else i end as "in f", [i] as list, {'a': i % 2} as struct,
    null as nothing, 'a'::blob as bytes, to_days(i::int) as span, time '10:00' as clock, uuid() as "u""id", 1e308 * (i % 2 * 2 - 1) as vast,
    case when i = 0 then date 'infinity' else date '2020-01-01' end as forever, now() - to_hours(i) as seen, 'a' || chr(0) || i % 2 as nul,
    1.5 as constant, (i * 1e30)::decimal(38, 2) as big, repeat('x', 5000) || i as long, 9223372036854775807 - i as edge, (i / 10)::float as single from range(60) t(i)"""


def test_odd_columns_sink_nothing(box):
    path = box.table("t", ODD)
    found = dq_lib.profile(path, html=box.root / "t.html", suggest=box.root / "t.yml")
    columns = {each.name: each for each in found.table.columns}
    assert [columns[name].distinct for name in ("i", "in f", "list", "struct", "nothing", "nul")] == [
        60,
        59,
        60,
        2,
        0,
        2,
    ]
    assert {each.name for each in columns.values() if each.errors} <= {"in f", "vast"}, found.warnings
    assert sum(each.count for each in columns["in f"].histogram) == 58
    assert json.loads(found.to_json())["summary"]["rows"] == 60
    run = dq_lib.check(path, box.root / "t.yml")
    assert run.ok, run


def test_the_summary_keeps_python_values():
    frame = pd.DataFrame({"day": [date(2027, 1, 1), date(2027, 1, 2)], "x": [1.5, np.inf]})
    found = dq_lib.profile(frame)
    assert [each["max"] for each in found.summary["columns"]] == [date(2027, 1, 2), np.inf]
    assert [each["max"] for each in found.to_dict()["summary"]["columns"]] == ["2027-01-02", None]


def test_empty_and_wide_tables(box):
    empty = box.table("empty", "select 1 as a, 'x' as b limit 0")
    found = dq_lib.profile(empty, html=box.root / "e.html", suggest=box.root / "e.yml")
    assert [(each.missing, each.distinct) for each in found.table.columns] == [(0, 0), (0, 0)]
    assert "no rows" in found.errors[0] and (box.root / "e.html").exists() and not (box.root / "e.yml").exists()
    wide = box.write(
        "wide.csv", "\n".join(",".join(f"c{c}" if not r else str(r * c) for c in range(80)) for r in range(4))
    )
    assert [each.max for each in dq_lib.profile(wide).table.columns] == [3 * c for c in range(80)]


def test_copies_and_disguises_among_many_values(data_of):
    words = [*(f"w{n}" for n in range(400)), "w1", "w2", None, None, " n/A ", "\t", "nano"]
    made = [(n % 2, 0.5, word, None, None) for n, word in enumerate(words, 1)]
    found = dq_lib.profile(data_of([*made, (1, 0.5, None, None, None), (0, 0.5, "w1", None, None)]))
    assert not found.warnings and found.table.duplicate_rows == 2
    assert {each.value for each in found.table.columns[2].disguised_nulls} == {" n/A ", "\t"}


def test_a_pair_of_columns_is_a_key(box):
    found = dq_lib.profile(
        box.table("t", "select i // 20 as store, i % 20 as week, i % 3 as n from range(400) t(i)"), suggest=True
    )
    assert found.table.candidate_keys == (("store", "week"),)
    assert '{kind: unique, columns: ["store", "week"]}' in found.suggestions.text


def test_text_stays_text_in_html():
    found = dq_lib.profile(pd.DataFrame({"<b id=1>": ['"><script>x()</script>'] * 2}))
    for page in (found.to_html(), found._repr_html_()):
        assert "<script" not in page and "<b id" not in page and "&lt;script&gt;" in page and "http" not in page


def test_no_file_of_the_users_is_replaced(box):
    data, mine = box.write("t.csv", "a\n1\n2\n"), box.write("mine.txt", "mine")
    for options in (
        {"html": mine},
        {"suggest": mine},
        {"html": data, "force": True},
        {"html": box.root / "x", "suggest": box.root / "x"},
    ):
        with pytest.raises(DqError, match="Name another file"):
            dq_lib.profile(data, **options)
    assert (mine.read_text(), data.read_text()) == ("mine", "a\n1\n2\n")
    dq_lib.profile(data, html=mine, force=True)
    assert dq_lib.profile(data, html=mine).summary["files"] == [str(mine)]


def test_the_command_reads_a_projects_view(box):
    box.table("t", "select i from range(50) t(i)")
    box.write("queries/views/small.sql", "select i from t where i < 30")
    done = dq("profile", "warehouse.small", "--suggest", "queries/small.yml", "--json", cwd=box.root)
    assert (done.returncode, done.json["summary"]["rows"], done.json["summary"]["candidate_keys"]) == (0, 30, [["i"]])
    assert box.project.run()["small.i.unique"].processed == 30
    with pytest.raises(DqError, match="No table"):
        box.project.profile(str(box.root / "data" / "t.parquet"))
