"""NaN is missing in users' SQL, and undefined arithmetic never passes."""

import duckdb
import pytest

import dq_lib

ROWS = "select 0.0::double as zero, -8.0::double as low, 'inf'::double as \"Big\", 'nan' as word"
TABLES = """
create table t (id int primary key, amount float8, readings float8[]);
insert into t values (1, 'nan', array['nan'::float8]), (2, 2, array[2]), (3, -1, array[-1]);
create table limits (id int, most float8);
insert into limits values (1, 5), (2, 'nan'), (3, 5);
create table sound (id int primary key, amount float8);
insert into sound values (1, 'inf'), (2, -1);
"""


def expressions(box, *tests):
    return box.check(
        ROWS, "".join(f"- {{kind: expression, id: e{at}, sql: '{sql}'}}\n" for at, sql in enumerate(tests))
    )


def tally(result):
    assert result.status != "error", result.message
    return result.passed, result.failed, result.skipped


@pytest.fixture(params=["duckdb", "postgres"])
def source(request, box):
    """The address of a database with `TABLES`, and the name of its schema."""
    if request.param == "duckdb":
        with duckdb.connect(box.root / "w.duckdb") as connection:
            connection.execute(TABLES)
        return str(box.root / "w.duckdb"), "main"
    server = request.getfixturevalue("postgres_server")
    url = server.database()
    with server.connect(url.rsplit("/", 1)[1]) as connection:
        connection.execute(TABLES)
    return url, "public"


def rule(box, source, sql):
    return dq_lib.check(source[0], box.write("queries/r.sql", f"/*\nid: r\n*/\n{sql}"))[0]


def test_nan_is_missing_however_a_rule_reaches_its_table(box, source):
    box.write("queries/views/everything.sql", "select * from t")
    for sql in (
        "select amount > 0 as passed from t",
        f'select t.amount > 0 as passed from {source[1]}."t"',
        "select x.amount > 0 as passed from T as x where id > 0",
        "select amount > 0 as passed from everything",
        "with t as (select id, amount as a from t), u as (select * from t) select a > 0 as passed from u",
        "select b > 0 as passed from t x(a, b, c)",
        "select (select amount from t where t.id = l.id) > 0 as passed from limits l",
        "select max(amount) > 0 as passed from limits join t using (id) group by id",
        "select amount * 2 + 1 > 0 as passed from t group by amount * 2",
        "select readings[1] > 0 as passed from t",
        "select cast(to_json(t) ->> 'amount' as float8) > 0 as passed from t",
        "select t['amount'] > 0 as passed from t" if source[1] == "main" else "select (t).amount > 0 as passed from t",
    ):
        assert tally(rule(box, source, sql)) == (1, 1, 1), sql


def test_nan_is_missing_in_metrics_subqueries_and_referenced_tables(box, source):
    checks = [
        {"kind": "sql", "query": "select sum(amount) from t"},
        {"kind": "query_rows", "query": "select 1 as one from limits where most is null"},
        {"kind": "expression", "sql": "id < (select most from limits where limits.id = t.id)"},
        {"kind": "references", "column": "amount", "table": "limits", "to": "most"},
        {"id": "nested", "kind": "expression", "sql": "readings[1] > 0"},
    ]
    total, missing, below, listed, nested = dq_lib.check(source[0], {"dataset": "t", "checks": checks})
    assert (total.value, missing.value) == (1, 1)
    assert (tally(below), tally(listed), tally(nested)) == ((2, 0, 1), (0, 2, 1), (1, 1, 1))


def test_sql_that_needs_the_table_itself_runs_unless_it_would_meet_nan(box, source):
    own = "rowid >= 0" if source[1] == "main" else "ctid is not null"
    assert tally(rule(box, source, f"select amount > 0 as passed from sound where {own}")) == (1, 1, 0)
    refused = rule(box, source, f"select amount > 0 as passed from t where {own}")
    assert refused.status == "error" and "holds NaN" in refused.message


def test_sql_that_cannot_be_parsed_is_refused_however_it_names_a_nan(box):
    data = box.table("t", "select unnest(['nan', '2'])::double as x")
    for value in ("x", "t['x']", "columns('^x')", "#1"):
        refused = rule(box, [data], f"select {value} > 0 as passed from t where national character 'a' = 'a'")
        assert refused.status == "error" and "holds NaN" in refused.message, value


def test_a_filter_still_reaches_its_index(box, postgres_server):
    url = postgres_server.database()
    box.write("dq.yml", f"sources: {{w: '{url}'}}")
    box.write("queries/r.sql", "/*\nid: r\n*/\nselect amount > 0 as passed from t where id = 7")
    with postgres_server.connect(url.rsplit("/", 1)[1]) as connection:
        connection.execute(f"{TABLES} insert into t select n, n from generate_series(4, 5000) n; analyze t")
        (sql,) = box.project.run(dry_run=True).summary["sql"]
        plan = str(connection.execute(f"explain {sql}").fetchall())
    assert "nullif" in sql and "Index Cond: (id = 7)" in plan


def test_infinities_that_cancel_are_skipped(box, source):
    assert tally(rule(box, source, "select amount - amount >= 0 as passed from sound")) == (1, 0, 1)
    assert tally(rule(box, source, "select z >= 0 as passed from (select amount * 0 as z from sound) s")) == (1, 0, 1)


def test_nan_is_missing_under_an_alias_and_when_it_is_cast_from_text(box, source):
    assert tally(rule(box, source, "select z - z >= 0 as passed from (select amount z from sound) s")) == (1, 0, 1)
    words = "(values ('NaN'), ('2'), ('-1')) v(word)"
    for kind in ("float8", "numeric") if source[1] == "public" else ("float8",):
        assert tally(rule(box, source, f"select cast(word as {kind}) > 0 as passed from {words}")) == (1, 1, 1)


def test_a_rule_written_to_catch_nan_catches_it_or_says_how(box, source):
    assert "amount is not null" in rule(box, source, "select amount <> 'NaN' as passed from t").message
    if source[1] == "main":
        assert tally(rule(box, source, "select not isnan(amount) as passed from t")) == (2, 1, 0)


def test_nan_is_missing_at_any_depth_of_a_parquet_file(box):
    nested = "{'a b': x, 'l': [{'y': x}]} as s, map {'k': x} as m"
    path = box.table("t", f"select {nested} from unnest(['nan', '2']::double[]) v(x) union all select null, null")
    for value in ('s."a b"', "s.l[1].y", "m['k']"):
        for table in ("t", f"'{path}'", f"read_parquet('{path}')"):
            assert tally(rule(box, [box.root / "data"], f"select {value} > 0 as passed from {table}")) == (1, 0, 2)
    assert tally(rule(box, [box.root / "data"], "select s is not null as passed from t")) == (2, 1, 0)


def test_dividing_by_zero_is_an_error_that_says_how_to_skip(box):
    *refused, skipped = expressions(
        box, "zero / zero > 1", "1 / zero > 1", "mod(low, zero) > 1", "sqrt(low) > 1", "1 / nullif(zero, 0) > 1"
    )
    assert [(each.status, "nullif" in each.message) for each in refused] == [("error", True)] * 4
    assert tally(skipped) == (0, 0, 1)


def test_each_other_way_to_make_a_nan_is_skipped(box):
    calls = ["low ** 0.5", "low ^ 0.5", "pow(low, 0.5)", "acosh(zero)", "gamma(low)", "word::double", "big // big"]
    run = expressions(box, *(f"{call} > 1" for call in [*calls, "abs(big - big)", "corr(low, zero) over ()"]))
    assert [tally(each) for each in run] == [(0, 0, 1)] * 9


def test_defined_arithmetic_keeps_its_value_and_its_type(box):
    tests = ["-low / 4 * 3 = 6", "big - 1 > 9", "typeof(length(word) + 1) = typeof(length(word))"]
    assert [tally(each) for each in expressions(box, *tests, "+".join(["low"] * 200) + " = -1600")] == [(1, 0, 0)] * 4
    assert tally(expressions(box, "isfinite(big - big)")[0]) == (0, 1, 0)
