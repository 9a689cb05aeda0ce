import io

import openpyxl
import pytest

from dq_lib import DqError
from dq_lib.features.uploads.folder import add_tables, named_sheet
from dq_lib.features.uploads.names import Upload, data_files, one_table, table_each
from dq_lib.features.uploads.sheets import sheets_of
from tests.browser import app_test, widget


def files(*names, content=b"n\n1\n2\n"):
    return data_files([Upload(name, len(content), io.BytesIO(content)) for name in names], 1)


def tree(box):
    return {path: path.read_bytes() for path in box.root.rglob("*") if path.is_file()}


def test_each_file_is_a_table_with_a_plain_name(box):
    uploads = files("../dq.yml.csv", "x\\Größe 2027.txt", "a/_delta_log.csv", ".hidden", "';--.csv", "é" * 300 + ".csv")
    names = ["dq_yml", "Größe_2027", "delta_log", "data", "é" * 60]
    assert add_tables(box.project, table_each(uploads)) == dict.fromkeys(names, 2)
    assert {each.name for each in (box.root / "uploads").iterdir()} == {".gitignore", *(f"{n}.csv" for n in names)}
    assert list(box.project.settings.sources) == ["warehouse", "uploads"]


@pytest.mark.parametrize(
    ("names", "problem"),
    [
        (["t/a.csv", "t/../../b.csv"], "hidden folder"),
        (["t/a.csv", "t//etc/b.csv"], "cannot be the name"),
        (["t/a.csv", "t/b\0.csv"], "cannot be the name"),
        (["t/a.csv", f"t/{'b' * 300}.csv"], "too long"),
        (["t/a.csv", "t/A.csv"], "twice"),
        (["t/a.csv", "t/notes.txt"], "may be a note"),
        (["t/a.parquet", "t/_delta_log/0.json"], "table format"),
        (["t/a.parquet", "t/metadata/v1.metadata.json.csv"], "table format"),
        (["t.duckdb"], "not a data file"),
        (["t.parquet"], "'t' cannot be read"),
        (["t.xlsx"], "'t' cannot be read"),
        ([f"t/{n}.csv" for n in range(1001)], "up to 1,000 files"),
    ],
)
def test_a_refused_upload_leaves_the_table_that_it_would_replace(box, names, problem):
    add_tables(box.project, table_each(files("t.csv")))
    before = tree(box)
    with pytest.raises(DqError, match=problem) as refusal:
        add_tables(box.project, one_table(files(*names), "t"), ["t"])
    assert tree(box) == before and str(box.root) not in str(refusal.value)


def test_the_size_limit_is_for_all_files_together():
    with pytest.raises(DqError, match="1 MB in all"):
        files("a.csv", "b.csv", content=bytes(600_000))


def test_a_table_is_replaced_only_when_asked_whatever_its_case_or_form(box):
    add_tables(box.project, one_table(files("t/a.csv", "t/b.csv"), "t"))
    with pytest.raises(DqError, match="'T' already"):
        add_tables(box.project, table_each(files("new.csv", "T.tsv")))
    add_tables(box.project, table_each(files("T.tsv")), ["T"])
    assert [each.name for each in (box.root / "uploads").glob("[!.]*")] == ["T.tsv"]
    with pytest.raises(DqError, match="would both be"):
        table_each(files("a b.csv", "A-B.xlsx"))


@pytest.mark.parametrize(
    ("path", "text", "problem"),
    [
        ("uploads/salaries.csv", "n\n1\n", "is no source"),
        ("dq.yml", "sources: {uploads: 'postgresql://db.invalid/x'}", "not a local folder"),
        ("queries/views/t.sql", "select 1 as n", "would hide"),
    ],
)
def test_uploads_open_no_other_files_and_hide_behind_no_view(box, path, text, problem):
    box.write(path, text)
    before = tree(box)
    with pytest.raises(DqError, match=problem):
        add_tables(box.project, table_each(files("t.csv")))
    assert tree(box) == before


@pytest.mark.parametrize("settings", ["", "# Nothing yet.\n", "store: h", "sources:\nstore: h\n"])
def test_the_source_is_added_to_a_project_that_has_none(box, settings):
    box.write("dq.yml", settings)
    add_tables(box.project, table_each(files("t.csv")))
    assert box.project.profile("t").table.rows == 2


def workbook():
    """Returns a workbook that has notes first, and then sheets of three rows and of one."""
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Prepared by Finance"])
    for name, rows in (("Lines, all", 3), ("2027", 1), ("Hidden", 1)):
        sheet = book.create_sheet(name)
        for row in [("team", "amount"), *[("a", 5)] * rows]:
            sheet.append(row)
    book["Hidden"].sheet_state = "hidden"
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize("read", ["", "read:\n  dates: day-first\n  Budget: {missing: [a]}  # ours\n"])
def test_the_chosen_sheet_is_the_one_that_runs_read(box, read):
    box.write("dq.yml", f"sources: {{warehouse: data}}\n{read}")
    tables = table_each(files("budget.xlsx", content=workbook()))
    assert sheets_of(tables["budget"]["budget.xlsx"]) == ["Sheet", "Lines, all", "2027"]
    with pytest.raises(DqError, match=r"looks like notes.*Choose its sheet\.$"):
        add_tables(box.project, tables)
    box.write("queries/b.yml", "{dataset: budget, source: uploads, checks: [{kind: not_null, column: team}]}")
    for sheet, rows in (("Lines, all", 3), ("2027", 1)):
        assert add_tables(box.project, tables, ["budget"], {"budget": sheet}) == {"budget": rows}
        (result,) = box.project.run()
        assert (result.processed, result.failed) == (rows, rows * bool(read))
        assert named_sheet(box.project, "BUDGET") == sheet
    assert read in (box.root / "dq.yml").read_text()
    assert add_tables(box.project, table_each(files("budget.csv")), ["budget"]) == {"budget": 2}


def test_a_sheet_that_the_checks_would_not_read_is_refused(box):
    tables = table_each(files("budget.xlsx", content=workbook()))
    box.write("queries/b.yml", "{dataset: budget, source: uploads, read: {sheet: '2027'}, checks: [{kind: row_count}]}")
    add_tables(box.project, table_each(files("other.csv")))
    before = tree(box)
    with pytest.raises(DqError, match="from the sheet '2027'"):
        add_tables(box.project, tables, sheets={"budget": "Lines, all"})
    assert tree(box) == before


def test_the_form_offers_a_workbooks_sheets_and_starts_on_the_one_in_use(box):
    content = workbook()
    add_tables(box.project, table_each(files("budget.xlsx", content=content)), sheets={"budget": "2027"})
    app = app_test(box.root, "profile")
    app.file_uploader[0].set_value([("budget.xlsx", content, "application/octet-stream")]).run()
    offered = widget(app.selectbox, "Sheet of")
    assert (offered.options, offered.value) == (["Sheet", "Lines, all", "2027"], "2027")
