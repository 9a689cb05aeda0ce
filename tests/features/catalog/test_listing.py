import dq_lib
from tests.checks.test_extending import TABLE


def test_the_catalog_says_what_covers_each_column(box):
    box.table("t", TABLE)
    box.table("u", "select 1 as k")
    box.write(
        "queries/t.yml",
        "{dataset: t, checks: [{kind: unique, column: ID}, {kind: not_null, column: the name, disabled: true}]}",
    )
    box.write("queries/views/v.sql", "select n as amount from t")
    box.write("queries/r.sql", "select amount > 0 as passed from v")
    t, u, v = box.dq("catalog", "--json").json["summary"]["datasets"]
    assert [(each["name"], each["type"], each["checks"]) for each in t["columns"]] == [
        ("id", "integer", ["t.ID.unique"]),
        ("the name", "varchar", []),
        ("n", "integer", ["r"]),
    ]
    assert (t["uncovered"], u["uncovered"], v["uncovered"], v["view"]) == (["the name"], ["k"], [], True)


def test_the_catalog_of_a_file_is_a_checks_file_that_runs(box):
    sample = box.write("sample.csv", "id,day\n1,2027-01-04\n")
    run = dq_lib.check(sample, box.write("sample.yml", box.dq("catalog", "sample.csv").stdout))
    assert [(each.id, each.status) for each in run] == [("sample.id.type", "pass"), ("sample.day.type", "pass")]
