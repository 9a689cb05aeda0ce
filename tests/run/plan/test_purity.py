"""Kinds describe measures and the planner writes queries. Only the runner sends them."""

import ast
import json
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import pytest

import dq_lib
from dq_lib.checks import built_in_kinds
from dq_lib.checks.context import Context
from dq_lib.config.checks_file import read_checks
from dq_lib.engines.base import Statistics
from dq_lib.engines.sources import Sources
from dq_lib.model.errors import Origin
from dq_lib.model.measure import Computed
from dq_lib.model.table import DatasetId
from dq_lib.run.plan import rewrites
from dq_lib.run.plan.rows import failing_rows
from dq_lib.run.plan.scan import Scan, batches
from dq_lib.run.prepare import open_dataset, prepare
from tests.run.plan.cases import ON_CATALOGUE, ON_COLUMNS, document, write_tables
from tests.run.plan.support import watched

PACKAGE = Path(dq_lib.__file__).parent


@contextmanager
def opened(folder, listed):
    checks = read_checks(document(listed), Origin(), built_in_kinds(), None)
    assert not [check.error for check in checks if check.error]
    with Sources({"data": lambda: write_tables(folder)}) as sources:
        yield checks, open_dataset(checks[0].dataset, Context(sources, datetime(2027, 1, 9, tzinfo=UTC)))


def test_the_cases_cover_the_kinds():
    others = {"coverage", "dbt", "python", "rule", "type", "unfinished"}  # each needs a dataset or a setting of its own
    others |= {"missing_hours", "presence"}
    kinds = {name for name, kind in built_in_kinds().items() if kind.measure.__module__.startswith("dq_lib.checks")}
    assert {each["kind"] for each in ON_COLUMNS + ON_CATALOGUE} == kinds - others


def test_building_a_measure_of_columns_sends_nothing(tmp_path):
    with opened(tmp_path, ON_COLUMNS) as (checks, table), watched() as sent:
        for check in checks:
            prepare(check, table)
    assert sent == []


@pytest.mark.parametrize("statistics", [Statistics(), Statistics(10**7, 10**12, {'"s"': 0.0}), Statistics(10**7, 1)])
def test_the_planner_sends_nothing_and_repeats_itself(tmp_path, statistics):
    with opened(tmp_path, ON_COLUMNS + ON_CATALOGUE) as (checks, table):
        jobs = [job for check in checks if not isinstance((job := prepare(check, table)).measure, Computed)]

    def plan():
        planned = batches(jobs, statistics, rewrites.collecting(jobs[:2], statistics))
        assert {job for batch in planned for job in batch.jobs} == set(jobs)
        return [*(Scan(batch).sql for batch in planned), failing_rows(jobs[:2], {"id": "id"})]

    before = [dict(vars(job)) for job in jobs]
    assert plan() == plan()  # the engine is closed, so a query would raise
    assert [vars(job) for job in jobs] == before


def test_fingerprints_are_those_that_0_1_0_stored(tmp_path):
    stored = json.loads(Path(__file__).with_name("fingerprints_0_1_0.json").read_text())
    run = dq_lib.check(write_tables(tmp_path), document(ON_COLUMNS + ON_CATALOGUE), as_of="2027-01-09")
    assert {result.id: result.fingerprint for result in run.results if result.id in stored} == stored


def test_a_datasets_identity_ignores_case_and_tells_sources_and_schemas_apart():
    assert DatasetId.of("prod", "Billing.Orders") == DatasetId("prod", "billing", "orders")
    named = [("prod", "orders"), ("prod", "ORDERS"), ("dev", "orders"), ("prod", "billing.orders")]
    assert len({DatasetId.of(*each) for each in named}) == 3


def test_only_engines_ask_which_engine_or_dialect_they_have():
    trees = {path.relative_to(PACKAGE): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}
    classes = [node for tree in trees.values() for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
    engines = {"Engine", "Dialect"}
    while more := {each.name for each in classes if engines & set(map(ast.unparse, each.bases))} - engines:
        engines |= more
    assert {"DuckDB", "Folder", "Warehouse", "PostgresDialect"} <= engines
    dialects = {"DUCKDB", "POSTGRES", "SNOWFLAKE", "ORACLE", "TRINO"}

    def asks(node):
        if isinstance(node, ast.Compare):
            sides = [ast.unparse(each) for each in (node.left, *node.comparators)]
            return any(side in dialects or side.endswith(("dialect.name", "dialect.title")) for side in sides)
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "issubclass"):
            return any(getattr(each, "id", None) in engines for each in ast.walk(node.args[1]))
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("getattr", "hasattr", "type"):
            return ast.unparse(node.args[0]).rpartition(".")[2] in ("engine", "dialect", "db")
        return isinstance(node, ast.MatchClass) and ast.unparse(node.cls) in engines

    outside = {path: tree for path, tree in trees.items() if path.parts[0] != "engines"}
    assert [f"{path}:{node.lineno}" for path, tree in outside.items() for node in ast.walk(tree) if asks(node)] == []


@pytest.mark.parametrize(
    ("check", "any_order"),
    [
        ({"kind": "not_null", "column": "overdue"}, True),
        ({"kind": "in_set", "column": "note", "values": ["select", "over"]}, True),
        ({"kind": "expression", "sql": "overdue > 0 and note <> 'sent from over there'"}, True),
        ({"kind": "expression", "sql": "overdue >= lag(overdue) OVER ()"}, False),
        ({"kind": "not_null", "column": "note", "where": "overdue = (select first(overdue) from t)"}, False),
        ({"kind": "sql", "query": "from t select first(overdue)"}, False),
        ({"kind": "increasing", "column": "overdue"}, False),
    ],
)
def test_a_file_loads_in_any_order_unless_a_check_can_see_it(tmp_path, check, any_order):
    from dq_lib.features.check.inputs import open_adhoc

    (path := tmp_path / "t.csv").write_text("overdue,note\n1,a\n2,b\n")
    with open_adhoc(path, [check], datetime(2027, 1, 9, tzinfo=UTC)) as (_, context):
        assert context.sources.engine().any_order is any_order
