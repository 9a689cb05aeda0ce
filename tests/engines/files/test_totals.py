"""A row of totals is never counted as data, and an ordinary row is never taken for one."""

import pytest

import dq_lib
from tests.engines.files.reading import saved


def test_a_total_is_not_counted_as_a_row(tmp_path):
    path, checks = saved(tmp_path, "k,v\na,1\nb,2\nTotal,3\n"), [{"kind": "row_count"}]
    assert "footer: 1" in dq_lib.check(path, checks)[0].message
    assert dq_lib.check(path, checks, read={"footer": 1})[0].value == 2


@pytest.mark.parametrize(
    ("content", "advised"),
    [
        ("day,k,x,v\n2025-01-01,a,u,5\n2025-01-02,b,w,7\n,,Total,12\n", "footer: 1"),
        ("k,v\na,5\nb,7\n合計,12\n", "footer: 1"),
        ("k,v\na,5\nb,7\nИтого:,12\n", "footer: 1"),
        ("id,k,v\n1,a,5\n2,b,7\n,,12\n", "footer: 1"),
        ("id,v\n1,5\n2,7\n\n,12\n", "footer: 1"),
        ("k,v\na,1.00\nb,2.00\nc,3.00\nTotal,6.01\n", "footer: 1"),
        ("k,v,share\na,5,33.3%\nb,5,33.3%\nc,5,33.3%\n,15,100.0%\n", "footer: 1"),
        ("k,v,price\na,5,2.00\nb,7,4.00\nc,1,4.00\nd,1,\n,14,3.33\n", "footer: 1"),
        ("k,v,n\na,5,2\nTotal,5,2\n", "footer: 1"),
        ("k,v\ncash,0.10\nstock,0.20\nequity,-0.30\nTotal,0.00\n", "footer: 1"),
        ("k,v\nTotal,12\na,5\nb,7\n", "Delete"),
        ("k,v\na,5\nb,7\nSubtotal,12\nc,1\nd,2\nSubtotal,3\nGrand Total,15\n", "Delete"),
    ],
)
def test_totals_and_subtotals_are_not_added_twice(tmp_path, content, advised):
    (result,) = dq_lib.check(saved(tmp_path, content), [{"kind": "sum", "column": "v"}])
    assert result.status == "error" and advised in result.message


@pytest.mark.parametrize("rows", ["a,5\nb,7\n,11", "a,5\n,7\n,12", "a,5\nb,6\nc,11", "a,5\nb,7\n,6", "a,5\n,5"])
def test_a_row_that_is_no_total_is_added(tmp_path, rows):
    (result,) = dq_lib.check(saved(tmp_path, f"k,v\n{rows}\n"), [{"kind": "sum", "column": "v"}])
    assert result.value == sum(int(row.split(",")[1]) for row in rows.split())


@pytest.mark.parametrize(
    ("check", "value"),
    [
        ({"kind": "sum", "column": "took"}, 4 * 86400),
        ({"kind": "sql", "query": "select sum(v) from t"}, 12),
        ({"kind": "sql", "query": "select count(*) from t"}, 2),
        ({"kind": "sql", "query": "select count(*) from {batch}"}, 2),
        ({"kind": "distinct_count", "column": "k", "where": "v > 6"}, 1),
    ],
)
def test_a_total_reaches_no_query_and_no_sum_of_durations(tmp_path, check, value):
    path = saved(tmp_path, "k,v,took\na,5,1 days 00:00:00\nb,7,3 days 00:00:00\nTotal,12,4 days 00:00:00\n")
    (result,) = dq_lib.check(path, [check])
    assert result.status == "error" and "footer: 1" in result.message
    assert dq_lib.check(path, [check], read={"footer": 1})[0].value == value


@pytest.mark.parametrize("sql", ["abs(v) <= 0.5 * sum(abs(v)) over ()", "round(v, 2) <= median(v) over ()"])
def test_a_total_is_not_hidden_by_a_function_around_its_column(tmp_path, sql):
    path, checks = saved(tmp_path, "k,v\na,1\nb,2\nc,4\nTotal,7\n"), [{"kind": "expression", "sql": sql}]
    (result,) = dq_lib.check(path, checks)
    assert result.status == "error" and "footer: 1" in result.message
    assert dq_lib.check(path, checks, read={"footer": 1})[0].failed == 1


def test_a_profile_and_the_gate_tell_of_a_total_once(box):
    box.write("t.csv", "k,v,w\na,1,3\nb,2,4\nTotal,3,7\n")
    box.write("t.yml", "checks: [{kind: not_null, column: k}]")
    for command in (["profile", "t.csv"], ["gate", "t.csv", "t.yml", "--to", "out.parquet"]):
        done = box.dq(*command)
        assert (done.stdout + done.stderr).count("footer: 1") == 1


@pytest.mark.parametrize("rows", ["a,5,1\nb,7,0\n,9,1", "Shell,5,1\nTotal,9,1", "Shell,5,0\nBP,3,0\nTotal,9,0"])
def test_one_number_that_adds_up_by_chance_makes_no_total(tmp_path, rows):
    (result,) = dq_lib.check(saved(tmp_path, f"k,v,flag\n{rows}\n"), [{"kind": "row_count"}])
    assert result.value == len(rows.split())


ROWS, SUM = "k,v\na,5\nb,7\n", [{"kind": "sum", "column": "v"}]
NOTE = "\nSource: the office of national statistics\n"


@pytest.mark.parametrize(
    ("files", "read", "want"),
    [
        ({"a.csv": ROWS + "Total,12\n"}, {"range": "A1:B"}, 5 + 7),
        ({"a.csv": ROWS + "Total,12\n\nx,y\nq,1\n"}, {"range": "A1:5"}, 5 + 7),
        ({"a.csv": "k,v\na,26:00:00\nb,1:00:00\nTotal,27:00:00\n"}, {}, 27 * 3600),
        ({"a.csv": "k,v,took\na,5,26:00:00\nb,7,1:00:00\n,12,27:00:00\n"}, {}, 5 + 7),
        ({"d=1/a.csv": ROWS + ",12\n", "d=2/a.csv": ROWS + ",12\n"}, {}, 2 * (5 + 7)),
        ({"a.csv": ROWS + "Total,12\n", "b.csv": ROWS}, {}, None),
        ({"a.csv": ROWS + "Total,12\n" + NOTE, "b.csv": ROWS + "Total,12\n"}, {}, None),
        ({"a.jsonl": '{"k":"a","v":5}\n{"k":"b","v":7}\n{"k":"Total","v":12}\n'}, {}, None),
    ],
)
def test_footer_is_advised_only_where_it_leaves_out_just_the_totals(tmp_path, files, read, want):
    for name, content in files.items():
        saved(tmp_path, content, f"t/{name}")
    (result,) = dq_lib.check(tmp_path / "t", [{"kind": "row_count"}], read=read)
    assert result.status == "error" and ("Delete it" if want is None else "footer: 1") in result.message
    if want is not None:
        assert dq_lib.check(tmp_path / "t", SUM, read={**read, "footer": 1})[0].value == want


def test_only_an_empty_first_cell_of_a_row_stands_for_a_label(tmp_path):
    path = saved(tmp_path, '{"k":"a","v":1}\n{"k":"b","v":2}\n{"v":3}\n', "t.jsonl")
    assert dq_lib.check(path, SUM)[0].value == 1 + 2 + 3
    path = saved(tmp_path, "k,v\n1,1\n2,2\nx,3\n", "u.csv")
    assert dq_lib.check(path, {"columns": {"k": "int"}, "checks": SUM})[0].value == 1 + 2 + 3
