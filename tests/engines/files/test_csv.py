import csv
import gzip
import io
import json
import os
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dq_lib
from dq_lib.engines.files.delimited import LARGE
from tests.engines.files.reading import saved, table
from tests.support import shared

CLEAN = "day,team,hours\n2025-03-17,Süd,7.5\n2025-03-02,Nord,1204.25\n"
WANT = {"day": [date(2025, 3, 17), date(2025, 3, 2)], "team": ["Süd", "Nord"], "hours": [7.5, 1204.25]}
SAVED = {
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "old mac": CLEAN.replace("\n", "\r"),
    "bars": CLEAN.replace(",", "|"),
    "spaced": CLEAN.replace(",", ", "),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing in the rows only": CLEAN.replace("5\n", "5,\n"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n  \r\n"),
    "title": "Hours, week 12\n" + CLEAN.replace(",", ";").replace("7.5", "7,5").replace("1204.25", "1.204,25"),
    "bare title": "Hours\n" + CLEAN,
    "title with a comma": "Hours, week 12\n" + CLEAN,
    "details": "Exported,2025-03-19\nBy,Operations\n\n" + CLEAN,
    "announced": "sep=;\n" + CLEAN.replace(",", ";"),
    "american": ' day ,team,hours\n3/17/2025,Süd,7.5\n3/2/2025,Nord,"1,204.25"\n',
    "french": "day;team;hours\n17/03/2025;Süd;7,5\n02/03/2025;Nord;1\u202f204,25\n",
    "named months": 'day,team,hours\n17 Mar 2025,Süd,7.5\n"March 2, 2025",Nord,1204.25\n',
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, form):
    assert table(saved(tmp_path, SAVED[form])) == WANT


def test_csv_spectrum():
    for path in shared("data/csv_spectrum/csvs").iterdir():
        want = json.loads((path.parents[1] / "json" / f"{path.stem}.json").read_text(encoding="utf-8"))
        if b"\r" not in path.read_bytes():  # git has changed the line ends of these copies
            want = [{name: cell.replace("\r", "") for name, cell in row.items()} for row in want]
        got = table(path, dict.fromkeys(want[0], "text"))
        assert got == {name: [row[name] or None for row in want] for name in want[0]}, path.name


@pytest.mark.parametrize(
    ("text", "want"),
    [
        ("a,b,c\n1\n2,x\n", {"a": [1, 2], "b": [None, "x"], "c": [None, None]}),
        ("a;b;c\n1;x\n2\n", {"a": [1, 2], "b": ["x", None], "c": [None, None]}),
        ("a,A,,a_2,dq_row\n1,2,3,4,5\n", {"a": [1], "A_3": [2], "column_3": [3], "a_2": [4], "dq_row_2": [5]}),
        (",a\n0,x\n1,y\n", {"column_1": [0, 1], "a": ["x", "y"]}),
        ("Sales,,\nin,2023,2024\nEU,1,2\n", {"in": ["EU"], "2023": [1], "2024": [2]}),
        ("a,b\n#1,2\n", {"a": ["#1"], "b": [2]}),
        ("c1,c0\n1,2.5\n", {"c1": [1], "c0": [2.5]}),
        ("a\nx;y\nz\nw\n", {"a": ["x;y", "z", "w"]}),
        ('a,b\n5" pipe, x\n', {"a": ['5" pipe'], "b": [" x"]}),
    ],
)
def test_shapes(tmp_path, text, want):
    assert table(saved(tmp_path, text)) == want


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3,4,5\n", "t.csv, line 3: the row has 3 values"),
        ("a,b\n1,2,3\n4,5,6\n", "t.csv, line 2: the row has 3 values"),
        ("a,b\n1,2\n\nx,y,z\n1,2,3\n", "t.csv, row 4: 'x' could start notes"),
        ("a,b\nw,x,y,z\n", "t.csv, line 2: the row has 4 values"),
        ("name\nSmith,J\nDoe\nRoe\n", "row 1 could be the header"),
        ('a,b\n"x\ny",2\n\n3,4,5\n', "line 5"),
        ('a,b\n1,2\n3,"open\n4,5\n', "t.csv, line 3: a quote"),
        ('a,b\n1,"open\n4,"closed"\n', "t.csv, line 2: a quote"),
        ("", "is empty"),
        ("a,b\n1,2\n".encode("utf-16-le"), "name its `encoding`"),
    ],
)
def test_refusals_name_the_line(tmp_path, text, message):
    with pytest.raises(dq_lib.DqError, match=message):
        table(saved(tmp_path, text))


@pytest.mark.parametrize(
    ("last", "want"),
    [
        ("9,y\n , \n\n,\n", (9, "y")),
        ("-0.4,y\n", (-0.4, "y")),
        ("9\n", (9, None)),
        ("007,y\r\n", ("007", "y")),
        ("9,Süd\n".encode("cp1252"), (9, "Süd")),
        ("9,y,z\n", "the row has 3 values"),
        ('9,"y\n8,z\n', "a quote"),
    ],
)
def test_the_end_of_a_large_file_counts(tmp_path, last, want):
    count = LARGE // 40 + 10
    path = saved(
        tmp_path, b"a,b\n" + (b"1," + b"x" * 38 + b"\n") * count + (last if isinstance(last, bytes) else last.encode())
    )
    if isinstance(want, str):
        with pytest.raises(dq_lib.DqError, match=f"line {count + 2}: {want}"):
            table(path)
    else:
        rows = list(zip(*table(path).values(), strict=True))
        assert len(rows) == count + 1 and want in rows


@pytest.mark.parametrize(
    ("usual", "odd"),
    [("1", "0x1F"), ("1", "1.6"), ("1", "+1"), ("1.5", "1.50"), ("1.5", "0.00001"), ("0.0001", "1_0.5"), ("true", "t"), ("2025-01-01", "infinity"), ("2025-01-01", "2025-01-01 10:00:00"), ("2025-01-01 10:00:00", "2025-01-01 24:00:00")],
)  # fmt: skip
def test_a_large_file_reads_as_a_small_one_does(tmp_path, usual, odd):
    seen = []
    for count in (2, LARGE // 500 + 10):
        path = saved(tmp_path, "v,pad\n" + f"{usual},{'x' * 500}\n" * count + f"{odd},y\n")
        assert set(table(path, {"v": "text"})["v"]) == {usual, odd}
        seen.append(set(table(path)["v"]))
    assert seen[0] == seen[1]


def test_overrides(tmp_path):
    path = saved(tmp_path, 'x!y\na!b\n1.234!01/02/2025\nn/a!"\nsum!sum\n'.encode("cp500"))
    read = {"encoding": "cp500", "separator": "!", "quote": "none", "header": 2, "footer": 1, "decimal": "comma"}
    assert table(path, dates="month-first", missing=["n/a", '"'], **read) == {
        "a": [1234, None],
        "b": [date(2025, 1, 2), None],
    }
    assert table(saved(tmp_path, "1,2\n3,4\n"), header="none") == {"column_1": [1, 3], "column_2": [2, 4]}
    with pytest.raises(dq_lib.DqError, match="Did you mean 'separator'"):
        table(path, seperator=";")


def test_folders(tmp_path):
    saved(tmp_path, "id,day\n1,01/02/2025\n", "t/h_2.csv")
    old = saved(tmp_path, gzip.compress(b"DAY\tid\tnote\n13/02/2025\t2\tx\n"), "t/h_3.tsv.gz")
    saved(tmp_path, "junk", "t/~$h_4.xlsx")
    saved(tmp_path, "notes", "t/README.txt")
    os.utime(old, (1, 1))
    assert table(tmp_path) == {"id": [1, 2], "day": [date(2025, 2, 1), date(2025, 2, 13)], "note": [None, "x"]}
    assert table(tmp_path, pattern="h_*", files="newest")["id"] == [1]
    assert table(tmp_path / "t", name="other", pattern="*.gz")["id"] == [2]
    with pytest.raises(dq_lib.DqError, match=r"no file that matches 'x\*'"):
        table(tmp_path, pattern="x*")


def test_a_name_with_a_backslash_and_brackets(tmp_path):
    saved(tmp_path, "n\n2\n", "ab1.csv")
    assert table(saved(tmp_path, "n\n1\n", "a\\b[1].csv")) == {"n": [1]}
    saved(tmp_path, "n\n2\n", "a/b1.csv")
    with pytest.raises(dq_lib.DqError, match="Rename it"):
        table(tmp_path / "a\\b[1].csv")


def test_a_cut_gzip_file_is_an_error(tmp_path):
    whole = gzip.compress("".join(f"{n},x\n" for n in range(200_000)).encode())
    with pytest.raises(dq_lib.DqError, match=r"Cannot unpack t\.csv\.gz as gzip"):
        table(saved(tmp_path, whole[:-2000], "t.csv.gz"))


def test_rules_and_references_read_files(box):
    box.write("data/orders.csv", "id;Plan\n1;a\n2;z\n")
    box.write("data/plans.jsonl", '{"plan": "a"}\n')
    box.write("queries/r.sql", "/*\nid: r\nkey: id\n*/\nselect *, id > 1 as passed from orders")
    box.write("queries/o.yml", "dataset: orders\nchecks: [{kind: references, column: plan, table: plans}]")
    run = box.project.run()
    assert [(each.processed, each.failed) for each in run] == [(2, 1), (2, 1)]
    assert list(run["r"].failing_rows().columns) == ["id", "Plan", "passed"]
    assert run[0].details["read"] == "Read orders.csv: UTF-8 text separated by semicolons, header in row 1."


CELL = st.text(st.sampled_from([*'ab ,;\t|"\n\r#é€', "\\"]), max_size=6).map(lambda text: f"x{text}")


@settings(max_examples=int(os.environ.get("DQ_FUZZ", 20)))
@given(
    st.lists(st.lists(CELL, min_size=3, max_size=3), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_what_a_writer_wrote_comes_back(tmp_path_factory, rows, separator, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["one", "two", "three"], *rows])
    named = {"encoding": encoding} if encoding == "cp1252" else {}  # a few signs alone do not show an encoding
    got = table(saved(tmp_path_factory.mktemp("f"), text.getvalue().encode(encoding)), **named)
    assert [list(row) for row in zip(*got.values(), strict=True)] == rows


@settings(max_examples=int(os.environ.get("DQ_FUZZ", 20)))
@given(
    st.lists(
        st.sampled_from([*(c.encode() for c in '019.,;-/:"\n\n eE{}\0é'), b"\xff", b"2025-01-01", b"nan", b'{"a":']),
        max_size=25,
    ),
    st.sampled_from(["csv", "jsonl", "xlsx"]),
)
def test_any_bytes_give_a_table_or_a_message(tmp_path_factory, pieces, suffix):
    try:
        assert table(saved(tmp_path_factory.mktemp("f"), b"".join(pieces), f"t.{suffix}"))
    except dq_lib.DqError as error:
        assert f"t.{suffix}" in str(error)


@pytest.mark.parametrize("title", ["Report,2025-01-01", "Hours, week 3", "Hours, week 3, north", "Week,3\nSite,North"])
def test_a_title_as_wide_as_the_table(tmp_path, title):
    assert table(saved(tmp_path, f"{title}\n\nid,name\n1,a\n2,b\n")) == {"id": [1, 2], "name": ["a", "b"]}


def test_a_bad_first_row_after_an_empty_one_is_no_header(tmp_path):
    with pytest.raises(dq_lib.DqError, match="header: 1"):
        table(path := saved(tmp_path, "id,n\n\nx,y\n1,2\n"))
    assert table(path, header=1) == {"id": ["x", "1"], "n": ["y", "2"]}


def test_a_file_with_another_separator_settles_no_doubt(tmp_path):
    saved(tmp_path, "n;s\n1,234;x\n", "t/a.csv")
    saved(tmp_path, "n,s\n1.5,x\n", "t/b.csv")
    assert table(tmp_path)["n"] == ["1,234", "1.5"]


def test_a_name_that_differs_only_in_case_is_not_taken_for_its_twin(tmp_path):
    checks = [{"kind": "not_null", "column": name} for name in ("a", "A", "A_2")]
    run = dq_lib.check(saved(tmp_path, "a,A\n1,\n"), checks)
    assert [each.status for each in run] == ["pass", "error", "fail"] and "'A_2'" in run[1].message


def test_a_value_past_the_limit_names_the_limit(tmp_path):
    # Longer than DuckDB's buffer, too.
    run = dq_lib.check(saved(tmp_path, f"a,b\n1,{'x' * 33_000_000}\n"), [{"kind": "not_null", "column": "a"}])
    assert run[0].status == "error" and "16,000,000 bytes" in run[0].message


@pytest.mark.parametrize(
    "check",
    [
        {"kind": "increasing", "column": "id"},
        {"kind": "query_rows", "query": "select 1 from t qualify id < lag(id) over ()"},
    ],
)
def test_a_file_that_is_parsed_in_pieces_keeps_its_order(tmp_path, check):
    path = saved(tmp_path, "id,pad\n" + "".join(f"{n},{'x' * 1000}\n" for n in range(40_000)))
    assert [each.status for each in dq_lib.check(path, [{"kind": "not_null", "column": "id"}, check])] == ["pass"] * 2
