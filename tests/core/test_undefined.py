"""Undefined arithmetic on DuckDB never passes."""

ROWS = "select 0.0::double as zero, -8.0::double as low"


def expressions(box, *tests):
    return box.check(
        ROWS, "".join(f"- {{kind: expression, id: e{at}, sql: '{sql}'}}\n" for at, sql in enumerate(tests))
    )


def test_each_way_to_make_a_nan_is_skipped(box):
    calls = ["low ** 0.5", "low ^ 0.5", "mod(low, zero)", "fmod(low, zero)", "fdiv(zero, zero)", "acosh(zero)"]
    run = expressions(box, *(f"{call} > 1" for call in [*calls, "atanh(low)", "gamma(low)"]))
    assert [(each.processed, each.skipped) for each in run] == [(0, 1)] * 8


def test_a_test_for_nan_that_could_not_see_one_is_refused(box):
    run = expressions(box, "isfinite(zero / zero)", "not isnan(abs(sqrt(low)))", "isfinite(low) and low / 2 = -4")
    assert [each.status for each in run] == ["error", "error", "pass"]
    assert "isfinite() cannot see it" in run[0].message


def test_infinities_that_cancel_are_skipped_and_the_others_are_judged(box):
    run = expressions(
        box, "1/zero - 2/zero > 1", "1/zero + low/zero > 1", "low/zero*zero >= 0", "1/zero - 1 < 9", "-low/4 * 3 = 6"
    )
    assert [(each.passed, each.failed, each.skipped) for each in run] == [(0, 0, 1)] * 3 + [(0, 1, 0), (1, 0, 0)]


def test_a_division_in_a_view_counts_and_one_in_another_rule_does_not(box):
    box.table("t", f"{ROWS}, 'nan'::double as odd")
    box.write("queries/views/rates.sql", "select 1 / zero as before, 2 / zero as after from t")
    box.write("queries/a.sql", "/*\nid: a\n*/\nselect after - before > 0 as passed from rates")
    box.write("queries/b.sql", "/*\nid: b\n*/\nselect odd * 2 < 9 as passed from t")
    together, (alone,) = box.project.run(), box.project.run("b")
    assert (together[0].processed, together[0].skipped) == (0, 1)
    assert together[1].failed == alone.failed == 1


def test_a_sum_too_long_for_the_macros_says_how_to_write_it(box):
    group = "+".join(["low"] * 100)
    run = expressions(box, f"({group}+{group}) / 200 = -8", f"(({group})+({group})) / 200 = -8")
    assert [each.status for each in run] == ["error", "pass"] and "groups of at most 100" in run[0].message


def test_stored_infinities_that_cancel_are_skipped(box):
    checks = "- {kind: expression, sql: '\"Big\" - big > 0'}\n- {kind: expression, sql: big // big > 0}"
    run = box.check("from (values ('inf'::double), (2)) t(\"Big\")", checks)
    assert [(each.passed, each.failed, each.skipped) for each in run] == [(0, 1, 1), (1, 0, 1)]
    assert run[0].failing_rows()["Big"].tolist() == [2]
