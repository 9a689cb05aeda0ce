import json

import jsonschema
import pandas as pd
import pytest
import yaml

import dq_lib
from dq_lib.config.reference import generated_files, json_schema
from tests.support import ROOT

TABLE = "select * from (values (1, 'a', 10), (2, 'a', 15), (3, 'it''s', null), (4, 'b', 20)) t(id, \"the name\", n)"


def run(box, template, *checks):
    box.table("t", TABLE)
    box.write("queries/kinds/mine.sql", template)
    box.write(
        "queries/t.yml",
        "dataset: t\nkey: id\nchecks:\n" + "".join(f"- {{id: c{at}, {check}}}\n" for at, check in enumerate(checks)),
    )
    return box.project.run()


def test_a_row_template(box):
    template = "/*\nparameters: {column: column, of: {type: number, default: 10}}\n*/\n(:column -:of) % :of = 0 and ':of' like ':%' -- :of"
    results = run(box, template, "kind: mine, column: n", "kind: mine, column: N, of: -5")
    assert [(each.passed, each.failed, each.skipped) for each in results] == [(2, 1, 1), (3, 0, 1)]
    assert dq_lib.check(box.root / "data", box.root / "queries/t.yml")[0].failed == 1


def test_values_and_names_are_never_pasted(box):
    template = (
        "/*\nparameters: {column: column, word: text, others: values}\n*/\n:column = :word or :column in (:others)"
    )
    quoted, name = run(
        box,
        template,
        "kind: mine, column: the name, word: \"x' or 'a'='a\", others: [\"it's\"]",
        "kind: mine, column: 1 or id, word: a, others: [a]",
    )
    assert (quoted.passed, quoted.failed) == (1, 3)
    assert "No column '1 or id'" in name.message


def test_a_template_that_reads_another_table(box):
    box.table("u", "select 2 as id")
    template = (
        "/*\nparameters: {column: column, other: table}\n*/\nexists (select 1 from :other o where o.id = :column)"
    )
    assert run(box, template, "kind: mine, column: id, other: u")[0].failed == 3


def test_a_metric_template_takes_where_and_by(box):
    template = "/*\nfamily: metric\nparameters: {column: column}\n*/\nmax(:column) - min(:column)"
    result = run(box, template, "kind: mine, column: n, where: id <> 3, by: the name, expect: value < 5")[0]
    assert (result.value, [(each.value, each.status) for each in result.segments]) == (10, [(5, "fail"), (0, "pass")])


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("/*\nparameters: {column: colum}\n*/\n:column > 0", "mine.sql:2: `type` cannot be 'colum'"),
        ("/*\nparameters: {column: column}\n*/\nn > 0", "never uses :column"),
        ("/*\nparameters: {column: column}\n*/\n:column > 0; select 1", "several statements"),
        ("/*\nparameters: {column: column}\n*/\n:column + 1", "not true or false"),
    ],
)
def test_a_broken_template_errors_alone(box, template, words):
    broken, good = run(box, template, "kind: mine, column: n", "kind: unique, column: id")
    assert words in broken.message and good.status == "pass"


def test_python_functions():
    frame = pd.DataFrame({"id": [1, 2, 3], "low": [1, 5, None], "high": [2, 2, 2]})
    checks = (
        dq_lib.Checks().python(lambda row: row.low < row["high"]).python(lambda a, b: a < b, columns=["low", "high"])
    )
    whole, named, raising, vague = dq_lib.check(frame, checks.python(lambda row: 1 / 0).python(lambda row: "yes"))
    assert [(each.passed, each.failed, each.skipped) for each in (whole, named)] == [(1, 1, 1)] * 2
    assert list(whole.failing_rows()["id"]) == [2]
    assert "ZeroDivisionError" in raising.message and "Return True or False" in vague.message
    assert dq_lib.check(frame, [lambda row: row.id < 3])[0].failed == 1


DEFAULTS = "sources: {warehouse: data}\ndefaults:\n  keyed: [{kind: unique, column: $id}, {kind: not_null, column: $id}]\n  loaded: [{id: rows, kind: row_count, expect: value > 3}]\n"


def test_default_lists_attach_to_many_datasets(box):
    box.write("dq.yml", DEFAULTS)
    box.table("t", TABLE)
    box.table("u", "select 1 as k")
    box.write(
        "queries/t.yml",
        "{dataset: t, defaults: {keyed: {id: n}, loaded: }, checks: [{kind: not_null, column: n, expect: failed <= 1}]}",
    )
    box.write("queries/u.yml", "{dataset: u, owner: ops, defaults: loaded}")
    found = box.project.run()
    assert [(each.id, each.status) for each in found] == [
        ("t.n.not_null", "pass"),
        ("t.n.unique", "pass"),
        ("t.rows", "pass"),
        ("u.rows", "fail"),
    ]
    assert found["u.rows"].owner == "ops"
    assert dq_lib.check(box.root / "data", box.root / "queries/u.yml")[0].status == "fail"


@pytest.mark.parametrize(
    ("wanted", "words"),
    [("loded", "Did you mean 'loaded'"), ("[keyed]", "need $id"), ("{loaded: {x: 1}}", "have no $x")],
)
def test_bad_defaults(box, wanted, words):
    box.write("dq.yml", DEFAULTS)
    box.write("queries/t.yml", f"dataset: t\ndefaults: {wanted}")
    error = box.project.checks()[0].error
    assert error.startswith("queries/t.yml:2") and words in error


def test_the_generated_files_are_current():
    for name, text in generated_files().items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == text, "Run: python -m dq_lib.config.reference docs"


def test_the_json_schema_takes_good_files_and_refuses_typos(box):
    box.write("queries/kinds/mine.sql", "/*\nparameters: {column: column}\n*/\n:column > 0")
    validator = jsonschema.Draft7Validator(json.loads(json.dumps(json_schema(box.project.kinds()))))
    for path in (ROOT / "docs/examples/load/queries").iterdir():
        validator.validate(yaml.safe_load(path.read_text()))
    checks = [
        {"kind": "mine", "column": "a"},
        {"kind": "mine"},
        {"kind": "row_count", "colum": "a"},
        {"kind": "nope"},
        {"kind": "row_count", "severity": "dire"},
    ]
    assert [validator.is_valid({"checks": [check]}) for check in checks] == [True, False, False, False, False]
