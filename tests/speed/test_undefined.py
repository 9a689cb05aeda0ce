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
