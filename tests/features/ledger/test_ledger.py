"""The ledger, waivers and money at risk, case by case."""

import csv

import pytest

from dq_lib import DqError
from dq_lib.features.causes import ranking
from dq_lib.features.ledger import update
from dq_lib.features.ledger.trend import burn_down
from dq_lib.features.status.money import money_at_risk
from dq_lib.store import RunWriter, history
from tests.browser import app_test, words


def rule(box, name="r", header="key: k\nimpact: arr\nexpect: unwaived = 0\nowner: billing", passed="ok"):
    box.write(f"queries/{name}.sql", f"/*\nid: {name}\n{header}\n*/\nselect *, {passed} as passed from t")


def run(box, as_of, failing, passing="z"):
    rows = [f"('{key}', {ord(key[-1]) - 96}00, {key not in failing})" for key in [*failing, *passing]]
    box.table("t", f"from (values {', '.join(rows)}) t(k, arr, ok)")
    return box.project.run(as_of=as_of)


def states(box, **options):
    return {each.key: each.state for each in box.project.failures("r", **options).ledger.records}


def test_the_commands_tell_the_story(box):
    rule(box)
    run(box, "2021-01-04", "abc")
    run(box, "2021-01-06", ["a", "=d"], "bz")
    summary = box.dq("failures", "r", "--json", "--csv", "out.csv").json["summary"]
    assert [
        [each[name] for name in ("key", "state", "first_seen", "impact", "outcome")] for each in summary["records"]
    ] == [
        ["=d", "new", "2021-01-06T23:59:59.999999Z", 400, "failing"],
        ["a", "open", "2021-01-04T23:59:59.999999Z", 100, "failing"],
        ["c", "fixed", "2021-01-04T23:59:59.999999Z", 300, "gone"],
        ["b", "fixed", "2021-01-04T23:59:59.999999Z", 200, "passing"],
    ]
    told = "2 of 4 fail: 1 is new since Monday 4 January, 1 was fixed and 1 is no longer there."
    assert summary["story"] == f"{told} $500 is at risk. billing owns it."
    assert summary["days_to_fix"] == 2
    with (box.root / "out.csv").open(encoding="utf-8-sig") as file:
        assert [row["k"] for row in csv.DictReader(file)] == ["'=d", "a", "c", "b"]
    assert box.dq("waive", "r", "--all", "--reason", "old debt", "--expires", "2021-01-07").returncode == 0
    assert [box.project.run(as_of=day).status for day in ("2021-01-07", "2021-01-08")] == ["pass", "fail"]
    shown = words(app_test(box.root, "failures", since="4 weeks ago"))
    assert told in shown
    days = burn_down(box.project.store, box.project.failures("r").results[0])
    assert [(each.day.day, each.failing, each.impact, each.new, each.fixed) for each in days] == [
        (4, 3, 600, 0, 0), (6, 2, 500, 1, 1), (7, 2, 500, 0, 0), (8, 2, 500, 0, 0)
    ]  # fmt: skip


def test_a_rerun_replaces_its_run_and_a_later_one_follows_it(box):
    rule(box)
    run(box, "2021-01-04", "a")
    assert run(box, "2021-01-05T06:00", "ab")["r"].details["ledger"]["unseen"] == 1
    again = run(box, "2021-01-05T06:00", "abc")["r"].details["ledger"]
    assert (again["new"], again["unseen"]) == (2, 1)
    run(box, "2021-01-05T09:00", "bc")
    assert states(box) == {"a": "fixed", "b": "open", "c": "open"}
    assert states(box, since="2021-01-04") == {"a": "fixed", "b": "new", "c": "new"}


def test_a_distant_date_and_a_check_that_has_long_not_run(box, monkeypatch):
    monkeypatch.setattr(history, "_WINDOWS", (1, 2))
    rule(box)
    rule(box, "other", "")
    run(box, "2020-01-04", "ab")
    run(box, "2020-01-05", "b", "a")
    for day in range(6, 9):
        box.project.run("other", as_of=f"2020-01-0{day}")
    run(box, "2020-12-01", "b")
    run(box, "2020-12-02", "b")
    found = box.project.failures("r", since="2020-01-04").ledger.records
    assert [(each.key, each.state, each.age_days) for each in found] == [("b", "open", 333), ("a", "fixed", 1)]


def test_waivers_cover_only_what_was_named_and_until_it_is_fixed(box):
    rule(box)
    run(box, "2021-01-04", "ab")
    terms = {"reason": "old debt", "author": "billing", "expires": "2021-02-01"}
    for keys, changed, problem in [
        (["a", "x"], {}, "no open record x"),
        (["a"], {"expires": None}, "must end"),
        ([], {}, "--all"),
    ]:
        with pytest.raises(DqError, match=problem):
            box.project.waive("r", *keys, **terms | changed)
    box.project.waive("r", all_failing=True, **terms)
    assert [run(box, "2021-01-05", "abc")["r"].unwaived for _ in range(2)] == [1, 1]
    assert run(box, "2021-01-06", "b", "a")["r"].unwaived == 0
    assert run(box, "2021-01-07", "ab")["r"].unwaived == 1
    with pytest.raises(DqError, match="no waiver of a to end"):
        box.project.waive("r", "a", "b", reason="due now", revoke=True)
    assert "earlier waiver of b" in " ".join(box.project.waive("r", "b", **terms).warnings)
    assert box.project.waive("r", all_failing=True, reason="due now", revoke=True).summary["keys"] == ["b"]
    with pytest.raises(DqError, match="no waiver to end"):
        box.project.waive("r", all_failing=True, reason="due now", revoke=True)
    assert run(box, "2021-01-07", "ab")["r"].unwaived == 2


def test_keys_of_several_columns_survive_a_change_of_type_and_missing_keys_are_never_waived(box):
    rule(box, header="key: [k, n]\nexpect: unwaived = 0")
    box.table("t", "from (values ('a', 1, false), ('b', 2, false), (null, null, false)) t(k, n, ok)")
    box.project.run(as_of="2021-01-04")
    box.project.waive("r", ("a", 1), reason="why", expires="2021-02-01")
    box.project.waive("r", all_failing=True, reason="why", expires="2021-02-01")
    box.table("t", "from (values ('a', '1', false), ('b', '2', true), (null, null, false)) t(k, n, ok)")
    assert box.project.run(as_of="2021-01-05")["r"].unwaived == 1
    found = [(each.key, each.state, each.outcome) for each in box.project.failures("r").ledger.records]
    assert found == [('["a","1"]', "open", "failing"), (None, "unknown", "failing"), ('["b",2]', "fixed", "passing")]


@pytest.mark.parametrize(
    ("module", "name"), [(update, "store_changes"), (update, "resolve_closed"), (ranking, "find_causes")]
)
def test_a_fault_in_an_extra_keeps_the_result_and_the_ledger(box, monkeypatch, module, name):
    def broken(*_):
        raise DqError("The source went away.")

    rule(box)
    run(box, "2021-01-04", "ab")
    with monkeypatch.context() as patch:
        patch.setattr(module, name, broken)
        faulty = run(box, "2021-01-05", "a")
    assert (faulty.status, faulty["r"].failed, len(box.project.store.records(faulty["r"]))) == ("fail", 1, 1)
    assert "went away" in faulty.warnings[0]
    assert ("fixed" in states(box).values()) == (name == "find_causes")
    run(box, "2021-01-06", "a")
    assert [each.age_days for each in box.project.failures("r", states=["open"]).ledger.records] == [2]


def test_a_run_that_loses_a_race_to_a_later_day_does_not_move_the_ledger(box):
    rule(box)
    run(box, "2021-01-04", "ab")
    slow, commit = box.project, RunWriter.commit

    def overtaken(writer, finished):
        patch.undo()
        run(box, "2021-01-06", "ab")
        return commit(writer, finished)

    box.table("t", "select 'a' as k, 1 as arr, true as ok")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(RunWriter, "commit", overtaken)
        assert slow.run(as_of="2021-01-05")["r"].backfill
    assert states(box, since="2021-01-05") == {"a": "open", "b": "open"}


def test_money_at_risk_counts_a_record_once(box):
    rule(box)
    rule(box, "big", passed="arr not between 200 and 300")
    rule(box, "capped", "key: k\nimpact: arr\nmax_keys: 1", passed="arr > 400")
    found = run(box, "2021-01-04", "ab", "cdz")
    once = money_at_risk(box.project.store, [found["r"], found["big"]])
    assert (once.amount, once.records, once.text()) == (600, 3, "$600")
    unsure = money_at_risk(box.project.store, found)
    assert (unsure.amount, unsure.at_most, unsure.text()) == (1000, 1600, "at least $1.0K")


def test_an_error_closes_nothing_and_is_not_shown_as_green(box):
    rule(box, header="key: k\nexpect: failed < 5")
    run(box, "2021-01-04", "a")
    box.table("t", "select 1 as other")
    box.project.run(as_of="2021-01-05")
    assert states(box) == {"a": "new"}
    for found in (box.project.failures("r"), box.project.explain("r")):
        assert (found.exit_code, found.status, found[0].status) == (0, "warn", "error")
        assert "judged no record" in found.warnings[0]
    assert box.project.explain("r", live=True).exit_code == 2


def test_listing_failures_is_no_failure_but_having_no_answer_is(box):
    rule(box)
    box.table("t", "select 1 as other")
    box.project.run(as_of="2021-01-03")
    assert box.project.failures("r").exit_code == 2
    run(box, "2021-01-04", "a")
    for found in (box.project.failures("r"), box.project.explain("r")):
        assert (found.exit_code, found.status, found[0].status) == (0, "warn", "fail")


def test_a_back_fill_does_not_revive_a_waiver_that_a_fix_ended(box):
    rule(box)
    run(box, "2021-01-04", "ab")
    box.project.waive("r", all_failing=True, reason="old debt", expires="2021-02-01")
    run(box, "2021-01-05", "b", "a")
    assert [run(box, f"2021-01-0{day}", "ab")["r"].unwaived for day in (6, 7, 6, 4)] == [1, 1, 1, 0]
    assert states(box) == {"a": "open", "b": "open"}


def test_money_counts_once_whatever_the_order_of_a_key_or_the_kind_of_check(box):
    rule(box, "one", "key: [k, id]\nimpact: arr")
    rule(box, "two", "key: [id, k]\nimpact: arr", "id = 1")
    rule(box, "vague", "key: id\nimpact: arr")
    box.write("queries/t.yml", "{dataset: t, key: id, impact: arr, checks: [{id: c, kind: expression, sql: id = 1}]}")
    box.table("t", "from (values ('a', 1, 10, false), ('a', 2, 200, false), ('b', 3, 3000, true)) t(k, id, arr, ok)")
    found = box.project.run()
    for pair in (("one", "two"), ("vague", "c")):
        once = money_at_risk(box.project.store, [found[name] for name in pair])
        assert (once.amount, once.records, once.exact) == (3210, 3, True)


def test_a_key_that_changes_type_names_the_same_record(box):
    rule(box, header="key: [d, n]")
    for day, moment, number in (("2021-01-04", "date", "int"), ("2021-01-05", "timestamp", "decimal(9, 2)")):
        box.table("t", f"select {moment} '2020-03-01' as d, 7::{number} as n, false as ok")
        box.project.run(as_of=day)
    assert list(states(box).values()) == ["open"]
