"""What each page's figures say of one untidy history, in Chromium. Order `n` is worth 100 × n.

Rule a is green 120 days ago and red from 100 days ago, but for one day in error. Its run of 13 days ago is recomputed as
green. Rule b has the same name, and changes its SQL. The last run is of rule a alone, and `stale` is a month old.
"""

import json

import pytest

from dq_lib.config.demo import demo_settings
from dq_lib.features.overview.figures import overview
from dq_lib.features.status.plain import finding
from tests.app.story import ago, rule, run, start
from tests.browser import app_test, chromium, downloaded, pick, serve, settle, visit, words
from tests.features.events.helpers import GOOD, PAGE, contracts, line, write_log
from tests.features.lineage import shop
from tests.support import Sandbox

DQ_YML = """
sources: {warehouse: data}
scorecards:
  sales: {title: Sales Data, cadence: weekly, owner: Sales Operations, currency: €}
pages:
  namespace: {check: b, labels: {money: ARR, total: SaaS ARR}}
"""
COVERAGE = """
dataset: pings
checks:
  - {id: metrics_coverage, kind: coverage, by: kind, dictionary_folder: metrics, mapping: {x: x, y: y, z: z}}
"""
NAME = "Self-managed subscriptions whose license starts after it expires"


def written(days_ago):
    return f"{ago(days_ago).day} {ago(days_ago):%b %Y}"


def rules(box, a=None, b=None):
    for id, passed in (("a", a), ("b", b)):
        rule(box, id, passed)
        path = box.root / f"queries/{id}.sql"
        path.write_text(path.read_text().replace(f"Rule {id}", NAME))


@pytest.fixture(scope="module")
def untidy(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("untidy"))
    box.write("dq.yml", DQ_YML)
    rules(box)
    rule(box, "stale", "true", scorecard=None)
    rule(box, "loose", "order_no > 1", scorecard=None)
    box.write("queries/count.yml", "{dataset: orders, checks: [{id: count, kind: row_count, expect: value >= 50}]}")
    box.write("governance/plans/p.yml", json.dumps({"standards": [{"name": id, "check": id} for id in ("stale", "b")]}))
    box.write("queries/coverage.yml", COVERAGE)
    box.table("pings", "from (values ('SaaS', 1, 1, 1), ('Self-Managed', 1, null, null)) t(kind, x, y, z)")
    for path, source in (("x", "database"), ("y", "redis"), ("z", "redis")):
        box.write(f"metrics/{path}.yml", f"key_path: {path}\ndata_source: {source}")
    run(box, 120, "sales")
    run(box, 100, "sales", a=6)
    run(box, 30, "sales", "stale", a=6)
    rules(box, a="no_such_column")
    run(box, 20, "sales")
    rules(box)
    run(box, 13, "sales", a=6, b=4)
    rules(box, b="order_no > 2")
    run(box, 6, "sales", "loose", "count", "metrics_coverage", a=7)
    run(box, 1, "a", a=8)
    run(box, 13, "a")
    run(box, 8, "a")
    box.project.events(write_log(box, GOOD, PAGE, b"oops", line("new")), contracts(box), as_of=ago(1))
    sheet = box.write("sheet.csv", "hours\n" + "".join(f"{n}\n" for n in range(13, 38)))
    checks = box.write("hours.yml", "{dataset: hours, checks: [{kind: between, column: hours, max: 12}]}")
    box.project.gate(sheet, checks, to=box.root / "out.parquet", as_of=ago(1))
    return box


@pytest.fixture(scope="module")
def show(untidy):
    """Opens an address in one tab."""
    with chromium() as browser, serve(untidy.root) as url:
        page = visit(browser, url)

        def go_to(address, width=1366):
            page.set_viewport_size({"width": width, "height": 900})
            page.goto(f"{url}/{address}")
            page.locator("h1").wait_for()
            return settle(page)

        yield go_to


def text(page):
    return " ".join(page.get_by_test_id("stMain").inner_text().replace("\u2060", "").split())


def test_the_overview_says_what_is_broken_in_plain_words(show):
    page = show("overview")
    shown = text(page)
    assert f"{NAME} (a) Red since {written(100)} · Owned by Sales Operations 8 of 10 fail" in shown
    assert "10 rows Should be at least 50 No price" in shown
    assert "€3.6K" in shown and "Whole project: 8 records, each counted once, in 1 red and 2 green checks." in shown
    assert "leaves out the 4 red with no price" in shown
    assert not [each for each in ("$", "`", "unless", ".jsonl", ".sql") if each in shown]
    assert page.locator("[class*=st-key-row_fail]").nth(2).bounding_box()["y"] < 800

    page = show(f"overview?date={ago(13)}")
    assert "6 of 10 fail" in text(page)
    assert "6 of 10 fail" not in text(pick(page, "Version", "Recomputed later"))


def test_the_scorecard_agrees_whatever_its_range_and_has_both_versions_of_a_day(show):
    page = show("scorecard?range=1 week")
    assert f"Red since {written(100)}" in text(page) and "threshold 1 of 2" in text(page)
    assert "20.0% pass -20.0 pts" in text(page)  # against the run of 13 days ago, and neither back-fill
    assert "This scorecard: 8 records" in text(page)
    assert "40.0% pass" in text(pick(page, "Run date", written(13)))
    shown = text(pick(page, "Version", "Recomputed later"))
    assert "100% pass" in shown and "Recomputed after the day" in shown

    page = show(f"failures?check=a&date={ago(13)}")
    assert "6 of 10 fail" in text(page)
    assert "All 10 pass" in text(pick(page, "Version", "Recomputed later"))


def test_a_month_old_result_meets_no_standard(show):
    shown = text(show("governance"))
    assert "1 of 2 standards met" in shown and f"Not run since {written(30)}, when it was green." in shown


def test_a_new_definition_is_no_change_in_unmapped_money(show):
    shown = text(show("namespace"))
    assert "Unmapped ARR €300" in shown and "definition changed since" in shown and "in a week" not in shown


def test_coverage_follows_its_filters_and_starts_with_what_is_missing(show):
    page = show("coverage")
    assert "33.3% of Self-Managed pings" in text(page) and "Never arrive 2 0 in SaaS, 2 in Self-Managed" in text(page)
    rows = downloaded(page, page.get_by_role("button", name="Download CSV"))
    assert [(each["Metric"], each["Delivery"]) for each in rows[:2]] == [("y", "Self-Managed"), ("z", "Self-Managed")]
    page = show("coverage?source=redis")
    assert "100% of SaaS pings and 0% of Self-Managed pings" in text(page)
    points = page.get_by_test_id("stVegaLiteChart").last.locator("[aria-roledescription=point]").all()
    assert sorted(each.get_attribute("aria-label").rpartition("Value: ")[2] for each in points) == ["0%", "100%"]


def test_events_and_ingest_say_at_the_top_why_they_are_red(show):
    banners = " ".join(show("events").get_by_test_id("stAlert").all_inner_texts())
    assert "some lines are not events" in banners and "some events are not documented" in banners
    page = show("ingest")
    assert "25 of 25 failed" in page.get_by_test_id("stAlert").first.inner_text() and "All 25 cells." in text(page)
    rows = downloaded(page, page.get_by_role("button", name="Download CSV"))
    assert [each["Value"] for each in rows] == [f"“{n}”" for n in range(13, 38)]


def test_on_a_phone_the_menu_closes_and_names_are_whole(show):
    page = show("overview", width=390)
    page.get_by_test_id("stExpandSidebarButton").click()
    page.get_by_test_id("stSidebarNav").get_by_role("link", name="Scorecard").click()
    page.get_by_role("heading", name="Sales Data").wait_for()
    page.get_by_test_id("stExpandSidebarButton").wait_for()
    chart = settle(page).get_by_test_id("stVegaLiteChart").last
    lines = chart.locator(".role-legend-label tspan").all_text_contents()
    assert " ".join(lines) == f"{NAME} (a) {NAME} (b)"
    chart.hover()
    assert not page.locator("[data-testid=stElementToolbar]:visible").count()


def test_the_overview_leads_with_origins_and_folds_what_follows(box):
    shop.build(box).project.run()
    whole = overview(box.project)
    assert [(each.result.id, len(whole.downstream.get(each.result.id, ()))) for each in whole.attention] == [
        ("raw_payments.amount.not_null", 2), ("raw_payments.method.in_set", 1), ("orders.status.in_set", 0)
    ]  # fmt: skip
    assert "(red, $60 at risk)" in words(app_test(box.root, "overview"))


def test_a_days_value_is_not_taken_for_the_tables_and_its_range_is_the_runs(box):
    days = f"select date '{ago(1)}' - cast(n as int) as day, 10500 + n % 3 * 100 as amount from range(1, 60) t(n)"
    box.table("sales", f"{days} union all select date '{ago(1)}', 7")
    box.write("queries/s.yml", "{dataset: sales, checks: [{kind: sum, column: amount, per_day: day, expect: usual}]}")
    (result,) = box.project.run()
    low, high = (f"{round(bound):,}" for bound in (result.expected_low, result.expected_high))
    assert f"usual is {low} to {high}" in result.message
    assert f"For {written(1)}. Usually {low} to {high}" in words(app_test(box.root, "overview"))


def test_the_greatest_shift_is_told(box):
    box.table("before", "select ['web', 'shop', 'app'][n % 3 + 1] as channel from range(3000) t(n)")
    now = "select ['shop', 'app'][n % 2 + 1] as channel from range(3000) t(n)"
    (result,) = box.check(now, "checks: [{kind: drift, column: channel, table: before}]")
    assert finding(result).note == "The share with channel = web fell from 33% to 0%"


def test_the_same_orders_are_never_in_two_currencies(box):
    box.write("dq.yml", "sources: {warehouse: data}\nscorecards: {sales: {currency: €}, other: {title: Other}}")
    rule(box, "a")
    rule(box, "loose", "a", scorecard=None)
    run(box, 0, a=6)
    shown = words(app_test(box.root, "overview"))
    assert "€2.1K" in shown and "name no currency" in shown and "$" not in shown
    assert "$" not in words(app_test(box.root, "failures", check="loose"))

    box.write("dq.yml", "sources: {warehouse: data}\ncurrency: €")
    box.write(".dq/demo/dq.yml", "sources: {warehouse: data}\nscorecards: {own: {title: Own}}")
    demo = demo_settings(box.project.settings)
    assert {demo.scorecard(name).currency for name in ("own", "sales", None)} == {"€"}


def test_a_month_old_green_is_green_on_no_page_and_has_no_week(box):
    start(box)
    box.write("dq.yml", DQ_YML.replace("labels:", "standards: {missing: 5}, labels:"))
    box.write("queries/s.yml", "{dataset: orders, checks: [{id: columns, kind: schema}]}")
    run(box, 40)
    run(box, 30)
    fresh = {page: words(app_test(box.root, page)) for page in ("scorecard", "namespace")}
    assert "2 of 2 No change" in fresh["scorecard"] and "Meets the standard" in fresh["namespace"]
    assert {node.status for node in box.project.lineage().part.nodes} == {"pass"}

    run(box, 0, "a")
    assert "1 of 2 \n" in words(app_test(box.root, "scorecard"))
    shown = words(app_test(box.root, "namespace"))
    assert f"Not run since {written(30)}" in shown and "Meets the" not in shown and "No change" not in shown
    statuses = {node.name: node.status for node in box.project.lineage().part.nodes}
    assert statuses == {"orders": None, "rule a": "pass", "rule b": None}
    assert "As expected" not in app_test(box.root, "pipeline").table[0].value.to_string()
