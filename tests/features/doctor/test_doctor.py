import pytest

import dq_lib
from tests.docs import stages


@pytest.mark.parametrize(
    ("section", "typo"),
    [
        ("app: {viewer: [example.com]}", "viewer"),
        ("gates: {hours: {checks: a.yml, quarantaine: a.csv}}", "quarantaine"),
        ("gitlab: {url: a, project: b, token: c, label: d}", "label"),
        ("metrics: {graphite: a, prefixe: b}", "prefixe"),
        ("pages: {namespace: {chek: 7}}", "chek"),
        ("reports: {output: a}", "output"),
    ],
)
def test_a_typo_in_a_section_that_no_run_reads_is_found(box, section, typo):
    box.write("dq.yml", f"sources: {{warehouse: data}}\n{section}\n")
    (found,) = [each.message for each in box.project.doctor() if each.status == "error"]
    assert found.startswith("dq.yml") and typo in found


def test_the_demo_sets_own_checks_aside_unless_they_are_badly_written(reader):
    stages.shipped(reader)
    reader.write("queries/mine.sql", "select true as passed from my_table")
    reader.sh("dq doctor --demo")
    reader.text("the demo lacks their tables or columns: mine.")
    reader.write("queries/typo.yml", "dataset: my_table\nchecks: [{kind: not_nul, column: a}]")
    reader.sh("dq doctor --demo", status=2)
    reader.text("not_nul")


def test_of_checks_that_share_a_scan_only_the_broken_one_is_named(reader):
    checks = "[{kind: not_null, column: email}, {id: odd, kind: expression, sql: nonsense(amount)}]"
    reader.write("queries/orders.yml", f"dataset: orders\nchecks: {checks}")
    assert [each.id for each in dq_lib.Project().doctor() if each.status == "error"] == ["odd"]


def test_a_project_of_uploads_needs_no_warehouse_until_a_check_reads_it(box, monkeypatch):
    monkeypatch.delenv("DQ_WAREHOUSE", raising=False)
    box.write("dq.yml", "sources: {warehouse: '${DQ_WAREHOUSE}', uploads: uploads}\n")
    box.write("uploads/t.csv", "n\n1\n")
    box.write("queries/t.yml", "{dataset: t, source: uploads, checks: [{kind: not_null, column: n}]}")
    assert box.project.doctor().ok and not box.project.catalog().errors
    box.write("queries/rule.sql", "select true as passed from t")
    assert not box.project.doctor().ok and "DQ_WAREHOUSE" in box.project.catalog().errors[0]
