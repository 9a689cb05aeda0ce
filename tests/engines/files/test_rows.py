"""Which rows are data: a layout gives the right rows, or a message whose advice gives them."""

import zipfile

import pytest

import dq_lib
from dq_lib.engines.files import delimited
from tests.engines.files.reading import TABLE, WANT, advice, saved, table, workbook

FIRST = {"Channel": ["Direct", "Search"], "Users": [10, 20]}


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
