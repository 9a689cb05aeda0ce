"""In Chromium, a click does what it says or says why not. The tests share one server, and each has its own history."""

import shutil
from datetime import timedelta
from functools import partial

import pytest

from dq_lib.features.ledger.reader import read_ledger
from dq_lib.ui.words import day_text
from tests import browser
from tests.app import story
from tests.app.story import TODAY, ago, rule, run
from tests.browser import chromium, go, pick, serve, settle
from tests.servers import unique_name
from tests.support import Sandbox

CHECKS = """\
dataset: sales
where: id < 90
checks:
  - kind: in_set
    column: code
    values:
      # In use.
      - new   # since May
      - old
  - {kind: mean, column: amount, expect: value < 100}
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("clicks"))
    with serve(box.root) as url, chromium() as opened:
        yield box, opened.new_context(base_url=url, viewport={"width": 1366, "height": 900})


@pytest.fixture
def box(served):
    box = served[0]
    for folder in ("data", "queries"):
        shutil.rmtree(box.root / folder, ignore_errors=True)
        (box.root / folder).mkdir()
    box.write("dq.yml", f"{story.DQ_YML}store: history/{unique_name()}\n")
    return box


@pytest.fixture
def untidy(box):
    """Two rules of one name, with a day in error, a back-fill and a partial run. The newest run is two days old."""
    rule(box, "a")
    rule(box, "b")
    path = box.root / "queries/b.sql"
    path.write_text(path.read_text().replace("Rule b", "Rule a"))
    run(box, 6, a=2, b=2)
    (box.root / "data/orders.parquet").unlink()
    box.project.run(as_of=ago(5))
    run(box, 3, "a", a=6)
    run(box, 2, a=7, b=6)
    run(box, 4, a=1)
    return box


@pytest.fixture
def sales(box):
    box.write("data/sales.csv", "id,code,amount\n1,new,10\n2,odd,20\n")
    return box.write("queries/mine.yml", CHECKS)


@pytest.fixture
def open_tab(served):
    yield partial(browser.open_tab, served[1])
    for page in served[1].pages:
        page.evaluate("localStorage.clear()")  # where a closed menu is remembered
        page.close()


def click(page, label, expecting):
    """Not by role, which an open list takes from the rest of the page."""
    settle(page).locator("button:visible").filter(has=page.get_by_text(label, exact=True)).click()
    page.get_by_text(expecting).first.wait_for()
    return settle(page)


def fill(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.get_by_label(label, exact=True).blur()
    settle(page)


def shown(page, label):
    return page.get_by_role("combobox", name=label, exact=True).input_value()


def waivers(box, check):
    records = read_ledger(box.project.store, check).records
    return {each.key: (each.waiver["reason"], each.waiver["expires"]) for each in records if each.waiver}


def test_a_waiver_is_stored_as_typed_while_runs_land(untidy, open_tab):
    page, last_day = open_tab("/failures"), str(TODAY + timedelta(2))
    pick(page, "Check", "✗ Red · Rule a (b)").get_by_text("Waive records").click()
    fill(settle(page), "Reason", "Known")
    fill(page, "Last day", "2031-02-30")
    click(pick(page, "Records", "4"), "Waive", "is not a date")  # with the list of records still open
    assert waivers(untidy, "b") == {}

    fill(page, "Last day", last_day)
    run(untidy, 1, a=9, b=4)  # b turns green, and the page gains a notice above the form
    pick(page, "Compared with", "The run before").get_by_text("The newest is").wait_for()
    run(untidy, 0, a=9, b=5)
    click(page, "Waive", "Waived 1 record")
    assert (waivers(untidy, "a"), waivers(untidy, "b")) == ({}, {"4": ("Known", last_day)})

    click(page, "Waive", "Choose the records, and give a reason.")
    fill(page, "Reason", "Another")
    click(pick(page, "Records", "3"), "End the waiver", "has no waiver of 3 to end")
    click(page, "Waive", "Waived 1 record")
    assert {key: reason for key, (reason, _) in waivers(untidy, "b").items()} == {"4": "Known", "3": "Another"}


def test_on_a_phone_the_form_outlives_a_run_in_error(untidy, open_tab):
    page = open_tab("/failures?check=b")
    page.get_by_test_id("stSidebar").hover()
    page.get_by_test_id("stSidebarCollapseButton").get_by_role("button").click()
    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_text("Waive records").click()
    fill(settle(page), "Reason", "Known")
    pick(page, "Records", "4")
    (untidy.root / "data/orders.parquet").unlink()
    untidy.project.run(as_of=ago(2))
    click(page, "Waive", "Waived 1 record")
    assert list(waivers(untidy, "b")) == ["4"]


def test_a_copied_link_keeps_its_date_and_its_check(untidy, open_tab):
    page = open_tab("/overview")
    links = [page.url, go(page, "Failures").url]
    page.go_back()
    page.get_by_role("heading", level=1, name="Overview").wait_for()
    assert settle(page).url == links[0]
    run(untidy, 0, a=0, b=9)
    for link, stays in zip(links, ("2 red", "7 of 10"), strict=True):
        text = open_tab(link).inner_text("body")
        assert stays in text and f"shows {day_text(ago(2))}. The newest is {day_text(TODAY)}." in text
    page = click(open_tab(links[1]), "Show the newest", "All 10 pass")
    assert f"date={TODAY}" in page.url and "check=a" in page.url


def test_what_a_link_names_in_vain_is_said(untidy, open_tab):
    page = open_tab("/failures?check=c&date=2001-01-01&state=new&state=odd")
    for said in ("Check: 'c' is not", "Run date: '2001-01-01' is not", "State: 'odd' is not"):
        assert said in page.inner_text("body")
    pick(page, "Run date", day_text(ago(3)))
    assert "is not among" not in pick(page, "Check", "✗ Red · Rule a (b)").inner_text("body")  # b did not run that day
    assert shown(page, "Run date") == day_text(ago(2))
    assert "the check 'c', which has no result" in open_tab("/scorecard?rule=c").inner_text("body")


def test_two_batches_of_one_minute_open_as_themselves(box, open_tab):
    checks = box.write("hours.yml", "dataset: hours\nchecks: [{kind: not_null, column: n}]")
    for rows in (3, 5):
        batch = box.write("batch.csv", "n\n" + "1\n" * rows)
        box.project.gate(batch, checks, box.root / "hours.parquet", append=True, as_of=f"{ago(1)}T09:00")
    page = open_tab("/ingest")
    for place, rows in ((1, "3"), (0, "5")):
        page.get_by_role("combobox", name="Batch").click()
        page.get_by_role("option").nth(place).click()
        page.get_by_test_id("stMetricValue").first.get_by_text(rows, exact=True).wait_for()
        settle(page)


def test_catalog_saves_what_was_typed_or_says_why_not(box, sales, open_tab):
    page = open_tab("/catalog")
    assert "sees only the rows where id < 90" in page.inner_text("body")
    pick(pick(page, "Column", "code (text)"), "Metric", "Matches a pattern")
    fill(page, "Regular expression", "(a")
    box.write("data/accounts.csv", "n\n1\n")  # which sorts first
    click(page, "Save", "Nothing was saved")
    assert sales.read_text() == CHECKS and page.get_by_label("Regular expression").input_value() == "(a"

    page.get_by_text("Change a check").click()
    fill(settle(page), "Values, one a line", "new\nold\nodd")
    click(page, "Disable", "Saved queries/mine.yml")
    saved = CHECKS.replace("- old\n", "- old\n      - odd\n    disabled: true\n")
    assert sales.read_text() == saved

    page.get_by_text("Sample and column types").click()
    click(pick(page, "Type of amount", "text"), "Preview", "not numbers")
    click(page, "Save", "Nothing was saved")
    assert sales.read_text() == saved
    assert "dataset=accounts" in pick(page, "Dataset", "accounts").url


def test_no_check_is_added_beside_a_broken_file(box, sales, open_tab):
    sales.write_text(f"{CHECKS}  - {{kind: [\n")
    page = open_tab("/catalog?dataset=sales")
    fill(page, "Threshold", "1")
    click(page, "Save", "Mend queries/mine.yml first")
    assert list(sales.parent.iterdir()) == [sales]


def test_profile_stays_on_its_table(box, sales, open_tab):
    page = open_tab("/profile")
    box.write("data/accounts.csv", "n\n1\n")
    click(page, "Profile this table", "Exact, from every row")
    assert shown(page, "Table") == "sales" and "amount" in page.inner_text("body")
