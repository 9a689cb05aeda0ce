"""Which rows are data: a layout gives the right rows, or a message whose advice gives them."""

import bz2
import csv
import gzip
import io
import json
import lzma
import random
import re
import zipfile

import openpyxl
import pyarrow
import pytest
import yaml

import dq_lib
from dq_lib.engines.files import delimited, text
from tests.engines.files.reading import saved, table

TABLE, WANT = "id,name\n1,a\n2,b\n", {"id": [1, 2], "name": ["a", "b"]}
FIRST = {"Channel": ["Direct", "Search"], "Users": [10, 20]}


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


@pytest.mark.parametrize(
    ("content", "want"),
    [
        ('n\n1\n""\n2\n""\n\n', {"n": [1, None, 2, None]}),
        ("n\r\n\r\n1\r\n2\r\n\r\n3\r\n\r\n", {"n": [None, 1, 2, None, 3]}),
        ('n\n""\n', {"n": [None]}),
        ("n\r\r\n1\r\r\n2\r\r\n", {"n": [1, 2]}),
        ("```csv\nn\nx\ny\n```\n", {"n": ["x", "y"]}),
        ("# a note\n# id, and more\n" * 400 + TABLE, WANT),
        ("# a note\n#\n" * 50 + "n\nx\ny\n", {"n": ["x", "y"]}),
        ("# a,b\n# c\nname,team\nAnn,x\nBo,y\n", {"name": ["Ann", "Bo"], "team": ["x", "y"]}),
        ("# note\n# x,y\n1,2\n3,4\n", {"# x": [1, 3], "y": [2, 4]}),
        ("#,tag\n#1,a\n#2,b\n", {"#": ["#1", "#2"], "tag": ["a", "b"]}),
        ("// a note\n" * 90 + TABLE, WANT),
        ("First:,Second:\nyes,no\nno,no\n", {"First:": ["yes", "no"], "Second:": ["no", "no"]}),
        ("n\nabc\n5\n7\n", {"n": ["abc", "5", "7"]}),
        (TABLE + "\ufeffid,name\n", WANT),
        ("id,name\n--,----\n1,a\n2,b\n", WANT),
        ("id,name\n1,a\nid,name\n2,b\n", WANT),
        ("id,name\n1,a\n\n2,b\n", WANT),
        ("Country,1990,2000\nPeru,3,4\nChad,5,6\n", {"Country": ["Peru", "Chad"], "1990": [3, 5], "2000": [4, 6]}),
        ("who,2025-01-01\nAnn,3\nBo,4\n", {"who": ["Ann", "Bo"], "2025-01-01": [3, 4]}),
        ("a,b,c\nx,n/a,n/a\ny,1,2\n", {"a": ["x", "y"], "b": ["n/a", "1"], "c": ["n/a", "2"]}),
        ("Account;123\nOwner;Ops\n\nday;what;sum\n1;x;2\n", {"day": [1], "what": ["x"], "sum": [2]}),
    ],
)
def test_plain_layouts(tmp_path, content, want):
    assert table(saved(tmp_path, content)) == want


@pytest.mark.parametrize(
    ("content", "choice", "want"),
    [
        ("x;-3,80\ny;-5,50\n", 0, {"column_1": ["x", "y"], "column_2": [-3.8, -5.5]}),
        ("x,$3.00\ny,$5.00\n", 0, {"column_1": ["x", "y"], "column_2": [3, 5]}),
        ("x,3 EUR\ny,5 EUR\n", 0, {"column_1": ["x", "y"], "column_2": [3, 5]}),
        ("rent,2000\nfood,300\n", 0, {"column_1": ["rent", "food"], "column_2": [2000, 300]}),
        ("a@example.com\nb@example.com\n", 0, {"column_1": ["a@example.com", "b@example.com"]}),
        ("7\n", 0, {"column_1": [7]}),
        ("region,2024\nNorth,5\n", 1, {"region": ["North"], "2024": [5]}),
        ("Run 2,saved on Friday, 11 May\ncm,%T\n40,98\n39,97\n", 1, {"cm": [40, 39], "%T": [98, 97]}),
        ("who,mass\n,kg\nAnn,60\n", 2, {"who": ["Ann"], "mass kg": [60]}),
        ("time,mass\ns,kg\n1,60\n", 2, {"time s": [1], "mass kg": [60]}),
        ("Region,2023,,2024,\n,Units,Sales,Units,Sales\nNorth,1,2,3,4\n", 2, {"Region": ["North"], "2023 Units": [1], "2023 Sales": [2], "2024 Units": [3], "2024 Sales": [4]}),
        ("Region,Old,,New,\n,Units,Sales,Units,Sales\nNorth,1,2,3,4\n", 2, {"Region": ["North"], "Old Units": [1], "Old Sales": [2], "New Units": [3], "New Sales": [4]}),
        ("Channel,Users\nDirect,10\nSearch,20\n\nCountry,Visits\nPeru,3\n", 0, FIRST),
        ("Channel,Users\nDirect,10\nSearch,20\n\nChannel,Users\nMail,3\n", 0, FIRST),
        ("Channel,Users\nDirect,10\nSearch,20\n\n\nBy country\nCountry,Visits,Sales\nPeru,3,4\nChad,5,6\nMali,7,8\n", 0, FIRST),
        ("Channel,Users\nDirect,10\nSearch,20\n\nCountry,Visits,Sales\nPeru,3,4\nChad,5,6\nMali,7,8\n", 0, FIRST),
        ("Channel,Users\nDirect,10\nSearch,20\n\nCountry\nPeru\nChad\n", 0, FIRST),
        ("name,team\nAnn,x\nBo,y\n\nname,site\nAnn,Oslo\n", 0, {"name": ["Ann", "Bo"], "team": ["x", "y"]}),
        ("Channel,Users\nDirect,10\nSearch,20\n\nAs of,2025-01-01\nCountry,Visits\nPeru,3\n", 0, FIRST),
        ("Channel,Users\nDirect,10\nSearch,20\n# By country\nCountry,Visits\nPeru,3\n", 0, FIRST),
        ("Sales report,Q1\nChannel,Users\nDirect,10\nSearch,20\n", 1, FIRST),
        ("Bank statement\nx;-3,80\ny;-5,50\n", 0, {"column_1": ["x", "y"], "column_2": [-3.8, -5.5]}),
        ("Ann,open\nBo,paid\nCy,open\n", 0, {"column_1": ["Ann", "Bo", "Cy"], "column_2": ["open", "paid", "open"]}),
        ("Channel,Users,,Country,Users\nDirect,10,,Peru,3\nSearch,20,,Chad,5\n", 0, FIRST),
        ("Channel,Users,,Country,Visits\nDirect,10,,Peru,3\nSearch,20,,Chad,5\n,,,Mali,7\n", 0, FIRST),
        ("a,b,,c,d\n1,2,,3,4\n5,6,,,\n", 1, {"a": [1, 5], "b": [2, 6], "c": [3, None], "d": [4, None]}),
        ("x,true\ny,false\n", 0, {"column_1": ["x", "y"], "column_2": [True, False]}),
        ("id,name\n1,a\n\nGroup two\n2,b\n", 1, {"id": ["1", "Group two", "2"], "name": ["a", None, "b"]}),
    ],
)  # fmt: skip
def test_following_the_advice_gives_the_table(tmp_path, content, choice, want):
    path = saved(tmp_path, content)
    assert table(path, **advice(path)[choice]) == want


def test_a_comment_above_one_column_of_words_is_not_its_header(tmp_path):
    path = saved(tmp_path, "# exported today\nteam\nBilling\nSales\n")
    assert table(path, **advice(path)[1]) == {"team": ["Billing", "Sales"]}
    assert table(saved(tmp_path, "# of items\n1\n2\n")) == {"# of items": [1, 2]}
    assert table(saved(tmp_path, "# of items\nN/A\n2\n"), missing=["N/A"]) == {"# of items": [None, 2]}


@pytest.mark.parametrize("comment", ["# exported today", "#exported today", "## exported", "// exported"])
@pytest.mark.parametrize("cells", [[], ["Billing", "Sales"], ["A1", "B2", "12", "13", "14"]])
def test_a_comment_above_one_column_neither_adds_nor_drops_a_row(tmp_path, comment, cells):
    path = saved(tmp_path, "\n".join([comment, "team", *cells]))
    assert table(path, **advice(path)[1]) == {"team": cells}


def test_a_narrow_table_of_words_is_no_title(tmp_path):
    path = saved(tmp_path, "name,team\nAnn,x\nBo,y\n\nsite,city,land\nA,Oslo,NO\nB,Bonn,DE\n")
    first, second = advice(path)
    assert table(path, **second)["city"] == ["Oslo", "Bonn"]
    assert table(path, **advice(path, **first)[0]) == {"name": ["Ann", "Bo"], "team": ["x", "y"]}


def test_a_second_table_deep_in_a_large_file(tmp_path):
    rows = f"{'x' * 100},1\n" * (delimited.LARGE // 100)
    path = saved(tmp_path, f"a,b\n{rows}\nc,d\n{rows}")
    assert len(table(path, **advice(path)[0])["a"]) == delimited.LARGE // 100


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


def test_a_quote_needs_no_space_before_it_where_other_cells_have_one(tmp_path):
    assert table(saved(tmp_path, 'id, name, n\n1,"a, b", \n2, c, 3\n')) == {
        "id": [1, 2],
        "name": ["a, b", "c"],
        "n": [None, 3],
    }
    assert table(saved(tmp_path, '"id","name"\n1," a"\n2, \n'))["name"] == [" a", " "]


@pytest.mark.parametrize("gap", ["", " "])
def test_spaces_inside_quotes_are_kept_where_those_after_separators_are_not(tmp_path, gap):
    content = f'id, a, b\n1,{gap}" x",{gap}"  "\n2,{gap}"y",{gap}" z\n "\n3, u, v\n4, w, w\n'
    names, *rows = csv.reader(io.StringIO(content), skipinitialspace=True)
    assert table(saved(tmp_path, content), {"id": "text"}) == {
        name: [row[at] for row in rows] for at, name in enumerate(names)
    }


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


def test_merged_cells(tmp_path):
    header = [["Sales report"], ["Region", "Old", None, "New", None], [None, "Units", "Sum", "Units", "Sum"]]
    rows = [["North", 1, 2, 3, 4], [None, 5, None, 7, 8]]
    path = workbook(tmp_path, header + rows, "A1:E1", "A2:A3", "B2:C2", "D2:E2", "A4:A5", "B5:C5")
    want = {"Region": ["North"] * 2, "Old Units": [1, 5], "Old Sum": [2, None], "New Units": [3, 7], "New Sum": [4, 8]}
    assert table(path) == table(path, range="A2:E") == want
    path = workbook(tmp_path, [["Who", None, "Where"], ["first", "last", "city"], ["Ann", "Lee", "Oslo"]], "A1:B1")
    assert table(path) == {"first": ["Ann"], "last": ["Lee"], "city": ["Oslo"]}


def test_a_merged_number_is_not_added_once_for_each_row(tmp_path):
    path = workbook(tmp_path, [["item", "freight"], ["a", 10], ["b", None], ["c", 5]], "B2:B3")
    checks = [{"kind": kind, "column": "freight"} for kind in ("sum", "not_null")]
    total, filled = dq_lib.check(path, checks)
    assert "merged: once" in total.message and filled.status == "pass"
    assert [dq_lib.check(path, checks, read={"merged": how})[0].value for how in ("once", "repeated")] == [15, 25]


def test_a_header_of_three_rows(tmp_path):
    rows = [["Shop", 2023, None, None, None], [None, "Q1", None, "Q2", None], [None, *["n", "sum"] * 2], ["A", 1, 2, 3, 4]]  # fmt: skip
    path = workbook(tmp_path, rows, "A1:A3", "B1:E1", "B2:C2", "D2:E2")
    assert table(path) == {"Shop": ["A"], "2023 Q1 n": [1], "2023 Q1 sum": [2], "2023 Q2 n": [3], "2023 Q2 sum": [4]}


def test_merged_cells_of_an_ods_file(tmp_path):
    def cell(value, more=""):
        return f'<table:table-cell office:value-type="string"{more}><text:p>{value}</text:p></table:table-cell>'

    rows = [cell("a") + cell("b"), cell("N", ' table:number-rows-spanned="2"') + cell("x"), "<table:covered-table-cell/>" + cell("y")]  # fmt: skip
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="Week">{body}</table:table>')
    assert table(tmp_path / "t.ods") == {"a": ["N", "N"], "b": ["x", "y"]}


def test_the_empty_cell_of_a_sheet_with_one_column(tmp_path):
    assert table(workbook(tmp_path, [[None, "n"], [None, 1], [], [None, 2]])) == {"n": [1, None, 2]}


def zipped(*members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return data.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pyarrow.compress(data, "zstd", asbytes=True),
    "lz4": lambda data: pyarrow.compress(data, "lz4", asbytes=True),
    "zip": lambda data: zipped(("out/", ""), ("out/export", data), ("__MACOSX/out/._export", "x")),
}


@pytest.mark.parametrize("ending", PACKERS)
def test_compressed_files(tmp_path, ending):
    pack = PACKERS[ending]
    saved(tmp_path, pack(TABLE.encode("utf-16")), f"d/t.csv.{ending}")
    assert table(tmp_path / "d") == table(saved(tmp_path, pack(TABLE.encode()), "no-ending")) == WANT
    assert table(saved(tmp_path, pack(b'{"n": 1}\n'), f"t.jsonl.{ending}")) == {"n": [1]}
    whole = pack("".join(f"{n},x\n" for n in range(20_000)).encode())
    with pytest.raises(dq_lib.DqError, match=f"Cannot unpack cut.csv.{ending}"):
        table(saved(tmp_path, whole[: len(whole) // 2], f"cut.csv.{ending}"))


def test_a_zip_archive_names_the_format(tmp_path):
    book = workbook(tmp_path, [["n"], [1]]).read_bytes()
    for member in (("a.json", '[{"n": 1}]'), ("a.xlsx", book)):
        assert table(saved(tmp_path, zipped(member), "t.zip")) == {"n": [1]}
    with pytest.raises(dq_lib.DqError, match=r"2 files \(a.csv, b.csv\)"):
        table(saved(tmp_path, zipped(("a.csv", TABLE), ("b.csv", TABLE)), "t.zip"))
    path = saved(tmp_path, book, "t.csv")
    assert table(path, **advice(path)[0]) == {"n": [1]}


def test_json_documents(tmp_path):
    records = [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}]
    for content in (json.dumps(records), "\n " + json.dumps(records, indent=2)):
        assert table(saved(tmp_path, content.encode("utf-16"), "t.json")) == WANT
    for content, message in (("[]", "no records"), ("[[1]]", "item 1"), ('[{"a": 1},\n{"a"', "line 2"), ('{\n"data": []}', "spans several lines")):  # fmt: skip
        with pytest.raises(dq_lib.DqError, match=message):
            table(saved(tmp_path, content, "t.json"))
    path = saved(tmp_path, json.dumps({"count": 2, "data": records}), "t.json")
    assert table(path, **advice(path)[0])["count"] == [2]


@pytest.mark.parametrize(
    ("encoding", "cities"),
    [
        ("cp1250", "Łódź Kraków Gdańsk"),
        ("cp1251", "Москва Казань Пермь"),
        ("cp1252", "Zürich Genève Tromsø"),
        ("cp1252", "£5 ½ ¥500 ¼ 20°"),
        ("cp1253", "Αθήνα Πάτρα Λάρισα"),
        ("cp1254", "İstanbul Muğla Eskişehir"),
        ("cp932", "東京 さいたま 名古屋"),
        ("gbk", "北京 上海 广州"),
        ("cp949", "서울 부산 인천"),
        ("utf-32", "東京 Köln Αθήνα"),
    ],
)
def test_encodings(tmp_path, encoding, cities):
    content = "id;city\n" + "".join(f"1;{city}\n" for city in cities.split())
    assert table(saved(tmp_path, content.encode(encoding)))["city"] == cities.split()


@pytest.mark.parametrize("cells", [["m³"], ["µg"], ["Muñoz", "Peña"], ["città"]])
def test_a_few_signs_are_read_rightly_or_asked_about(tmp_path, cells):
    path = saved(tmp_path, ("id,v\n" + "".join(f"1,{cell}\n" for cell in cells)).encode("cp1252"))
    try:
        found = table(path, {"v": "text"})
    except dq_lib.DqError as error:
        assert "its encoding is in doubt" in str(error)
        found = table(path, {"v": "text"}, encoding="cp1252")
    assert found["v"] == cells


@pytest.mark.parametrize("line", [2, 4])
def test_a_stray_byte_in_utf8_is_named(tmp_path, line):
    lines = [b"city", "Köln".encode(), "Zürich".encode()]
    lines.insert(line - 1, b"caf\xe9")
    with pytest.raises(dq_lib.DqError, match=f"line {line} is not UTF-8"):
        table(saved(tmp_path, b"\n".join([*lines, b""])))


def test_a_checks_file_is_utf8(tmp_path):
    data, checks = saved(tmp_path, "a\nSüd\n"), "checks:\n  - {kind: in_set, column: a, values: [Süd]}"
    assert dq_lib.check(data, saved(tmp_path, checks.encode("utf-8-sig"), "c.yml")).status == "pass"
    run = dq_lib.check(data, saved(tmp_path, checks.encode("cp1252"), "c.yml"))
    assert run.exit_code == 2 and "c.yml:2: The file is not UTF-8" in run[0].message


@pytest.mark.parametrize("seed", range(20))
def test_the_cells_are_those_that_pythons_parser_finds(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(text, "CHUNK", chance.choice([1, 30]))
    separator, out = chance.choice(",;\t§"), io.StringIO()
    for _ in range(30):
        cells = ["".join(chance.choices('x ,;§"\r\n\\é', k=chance.randrange(4))) for _ in range(chance.randrange(4))]
        quoting = chance.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        csv.writer(out, delimiter=separator, quoting=quoting).writerow(cells)
        out.write(chance.choice(["", "", "\n", "\r"]))
    rows = csv.reader(io.StringIO(out.getvalue(), newline=""), delimiter=separator)
    want = [tuple(cell or None for cell in [*row, "", ""][:3]) for row in rows if "".join(row).strip()]
    path = saved(tmp_path, separator.join("abc") + "\n" + out.getvalue())
    found = table(path, dict.fromkeys("abc", "text"), separator=separator, header=1, footer=0, encoding="utf-8")
    assert list(zip(*found.values(), strict=True)) == want


@pytest.mark.parametrize("seed", range(20))
def test_one_odd_line_among_plain_ones_is_read_as_pythons_parser_does(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(text, "CHUNK", chance.choice([1, 30]))
    newline = chance.choice(["\n", "\r\n"])
    lines = [f'{n},"a,""{n}"{newline}' for n in range(12)]
    lines[chance.randrange(12)] = chance.choice(["x,y\r", "x,y\n", "x,y\r\n", "x\ry\n", 'x,"y\r\nz"\r\n', 'x,"y\nz"\n'])
    content = f'"a",b{newline}{"".join(lines)}'.removesuffix(chance.choice(["", newline]))
    want = [(*row, None)[:2] for row in csv.reader(io.StringIO(content, newline=""))]
    found = table(saved(tmp_path, chance.choice(["", "\ufeff"]) + content), {"a": "text"}, header=1, footer=0)
    assert [tuple(found), *zip(*found.values(), strict=True)] == want
