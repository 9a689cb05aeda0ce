"""SQL typed into the app."""

import pytest

from dq_lib.features.catalog import changes, files
from dq_lib.model.errors import DqError
from dq_lib.sql.confine import confine
from dq_lib.sql.dialect import Dialect
from dq_lib.sql.dialects import duckdb, mysql, oracle, postgres, snowflake, sqlserver, trino
from dq_lib.sql.dialects.warehouse import WarehouseDialect

DIALECTS = {
    module.__name__.rpartition(".")[2]: next(
        each
        for each in (*Dialect.__subclasses__(), *WarehouseDialect.__subclasses__())
        if each.__module__ == module.__name__
    )()
    for module in (duckdb, mysql, oracle, postgres, snowflake, sqlserver, trino)
}
TABLES = ["orders", "sales.orders"]


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    "sql",
    [
        "select count(*) from orders o join sales.orders s on (o.id = s.id) where o.day <= :as_of /* all\n */ -- so far",
        "with a as (select id from Orders), b as (select * from a) select max(id) from b where id in (select id from a)",
        "select sum(case when lower(code) like 'read_csv(%' then cast(amount as decimal(9, 2)) else .5 end) from orders",
        "select max(n) from (select row_number() over (partition by (code) order by (id)) n from orders union all (select 1 from orders)) t",
        "select count(*) from orders where code <> 'it''s' and not (extract(year from day) > 2020) group by (code)",
    ],
)
def test_ordinary_queries_pass(dialect, sql):
    assert confine(sql, DIALECTS[dialect], True, TABLES) is None


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        *(("duckdb", sql) for sql in (
            "select * from read_text('dq.yml')", "select * from 'x.csv'", 'select * from "x.csv"', "select * from x.csv", "from glob('*')",
            "select * from orders, read_csv('.env')", "select * from \"read_text\"('x')", "select * from orders, lateral read_text('x')",
            "select * from query('select 1')", "select getenv('HOME')", "select 'HOME'.getenv()", "select * from (summarize 'x.csv')",
            "select * from (describe 'x.csv')", "select * from (pivot 'x.csv' on a)", "select (from 'x.csv')", "select * from duckdb_views",
            "select * from repeat('a', 3)", 'with "x.csv" as (select * from "x.csv") select 1', "select * from $$x.csv$$", "select 1 /* a /* b */ */ from orders",
            "select * from (with dq_1 as (select 1) select 1), dq_1", "select * from orders positional join 'x.csv'",
            "select * from orders union select * from ('x.csv' a cross join orders)", "with a as (from b), b as (select 1) from a",
            "select " + "(" * 3000 + "1" + ")" * 3000, "select 1" + " " * 20_000,
        )),
        *(("postgres", sql) for sql in (
            "select pg_read_file('x')", "select ('x'::text).pg_read_file", "select public.lower('x')", "select * from (table pg_shadow) t",
            'with "PG_SHADOW" as (select 1) select * from pg_shadow', "select query_to_xml('select 1', true, true, '')", 'select U&"f"(1)', "select E'\\''",
        )),
        *(("mysql", sql) for sql in ("select load_file('x')", "select 1 /*! + load_file('x') */ from orders", "select 1--load_file('x')", "select @@datadir", "select * from mysql.user")),
        *(("snowflake", sql) for sql in ("select $1 from @stage/x.csv", "select * from '@stage'", "select * from table('x')", "select * from identifier('x')", "select system$whitelist()")),
        ("sqlserver", "select * from openrowset(bulk 'x', single_clob) t"),
        ("oracle", "select bfilename('d', 'x') from orders"),
        ("oracle", "select * from orders@link"),
        ("trino", "select * from table(system.query(query => 'select 1'))"),
    ],
    ids=lambda each: each[:50],
)  # fmt: skip
def test_files_functions_and_other_tables_are_refused(dialect, sql):
    with pytest.raises(DqError):
        confine(sql, DIALECTS[dialect], True, TABLES)


@pytest.mark.parametrize("act", [changes.preview, changes.save])
@pytest.mark.parametrize("setting", ["query", "sql", "where"])
def test_a_file_beside_the_data_is_out_of_reach_now_and_in_later_runs(shop, act, setting):
    reading = f"select max(size) from read_text('{shop.write('data/.env', 'KEY=1')}')"
    entry = {
        "query": {"kind": "sql", "query": reading},
        "sql": {"kind": "expression", "sql": f"id < ({reading})"},
        "where": {"kind": "row_count", "where": f"id < ({reading})"},
    }[setting]
    file = files.open_file(shop.project, "queries/orders.yml")
    edit = changes.edit_check(shop.project, file, "orders.code.in_set", {"where": f"id < ({reading})"})
    for change in (changes.add_check(shop.project, file, entry), edit):
        with pytest.raises(DqError, match="only the source's own tables"):
            act(shop.project, change)
    assert not files.is_stale(shop.project, file)
