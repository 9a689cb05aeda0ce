"""A kind learns from an engine only through probes, which `prepare` sends between its calls."""

import sys
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pytest

from dq_lib.checks import built_in_kinds
from dq_lib.checks.context import Context
from dq_lib.checks.kind import Kind
from dq_lib.checks.template import Template
from dq_lib.checks.views import OptionalView
from dq_lib.engines.folder import Files
from dq_lib.engines.sources import Sources
from dq_lib.model.check import Check, Dataset, View
from dq_lib.model.dbt import DbtTest, Freshness, Predicate, Reference, Repeats, ReturnedRows
from dq_lib.run import prepare
from tests.run.plan.cases import ON_CATALOGUE, ON_COLUMNS, TABLE
from tests.run.plan.support import watched

NESTED = f"""
    select *, {{'a': {{'b': id}}}} as box, map {{'k': x}} as pairs, '{{"n": ' || id || '}}' as doc,
      day::timestamp as moment
    from ({TABLE})
"""
VIEWS = [
    View("ratios", "select id, x / (id + 1) as ratio from other"),
    OptionalView("maybe", "select id from absent"),
    *(View(f"v{at}", f"select id, x + 1 as x from {f'v{at - 1}' if at else 'other'}") for at in range(30)),
]
TEMPLATE = Template(":column in (select id from :other o)", False, {"column": "column", "other": "table"}, {})
MORE = [
    *({"kind": "mean", "column": name} for name in ("box.a.b", "pairs.k", "doc.n")),
    {"kind": "has_columns", "columns": ["doc.n", "doc.none"]},
    {"kind": "expression", "sql": "doc.n in (select id from ratios union select 1 from maybe)"},
    {"kind": "sql", "query": "select max(col('box.a.b') / x) from {batch}"},
    {"kind": "references", "column": "id", "table": "other", "to": "doc.n"},
    {"kind": "same_rows", "query": "from {batch}", "other_query": "from other", "other_source": "second"},
    {"kind": "reconcile", "table": "other", "table_source": "second", "table_where": "x > 0", "map": {"id": "doc.n"}},
    {"kind": "drift", "column": "x"},
    {"kind": "drift", "column": "x", "table": "ratios", "to": "ratio"},
    {"kind": "freshness", "column": "nothing"},
    {"kind": "in_set", "column": "nothing", "values": ["2027-01-01"]},
    {"kind": "between", "column": "took", "max": "5 hours"},
    {"kind": "missing_hours", "column": "moment"},
    {"kind": "python", "function": bool, "column": "doc.n"},
    {"kind": "type", "column": "id"},
    {"kind": "template", "column": "id", "other": "ratios"},
]
IN_ERROR = [
    {"kind": "presence"},
    {"kind": "unfinished", "reason": "Later."},
    {"kind": "mean", "column": "w"},
    {"kind": "mean", "column": "doc.none"},
    {"kind": "expression", "sql": "none > 0"},
    {"kind": "references", "column": "id", "table": "absent"},
]
SHAPES = [
    Predicate("abs(x) > 1"),
    Repeats(("id",), True),
    Reference("id", "(select 1 as id)", "id", "id > 0"),
    Freshness("moment"),
    ReturnedRows(),
]


def check(case, dataset=Dataset("t"), **settings):  # noqa: B008
    params = {name: value for name, value in case.items() if name not in ("kind", "where")}
    return Check(case["kind"], case["kind"], dataset, params, where=case.get("where"), **settings)


@contextmanager
def context_on(folder, **tables):
    with duckdb.connect() as db:
        for name, query in {"t": NESTED, "other": NESTED, "parent": TABLE, **tables}.items():
            db.execute(f"copy ({query}) to '{folder}/{name}.parquet'")
    kinds = {**built_in_kinds(), "template": Kind("template", "row", TEMPLATE)}
    with Sources({"first": lambda: folder, "second": lambda: folder}) as sources:
        yield Context(sources, datetime(2027, 1, 9, tzinfo=UTC), {view.name: view for view in VIEWS}, kinds)


def refusing(method):
    """Returns a method that fails the test if it is called from inside a kind's function."""
    kinds = {kind.measure.__code__ for kind in built_in_kinds().values()} | {Template.__call__.__code__}

    def guarded(*arguments, **keywords):
        frame = sys._getframe()
        while frame := frame.f_back:
            if frame.f_code in kinds:
                pytest.fail(f"{frame.f_code.co_name} called {method.__name__}{arguments[1:]}")
        return method(*arguments, **keywords)

    return guarded


@pytest.mark.parametrize("calls_python", [True, False])
def test_no_kind_reaches_an_engine_while_it_builds_its_measure(tmp_path, monkeypatch, calls_python):
    for name in ("fetch", "peek", "describe", "stage", "tables", "table", "as_read", "prepare", "snapshot"):
        monkeypatch.setattr(Files, name, refusing(getattr(Files, name)))
    monkeypatch.setattr(Sources, "engine", refusing(Sources.engine))
    monkeypatch.setattr(Files, "calls_python", calls_python)
    dictionary = "select 'p' metrics_path, '' data_source, '' description, '' metrics_status, "
    dictionary += "true is_umau, true is_smau, true is_gmau, true is_paid_gmau"
    broken = list(map(check, IN_ERROR))
    checks = [
        *(check(case, key=("id",)) for case in (*ON_COLUMNS, *ON_CATALOGUE, *MORE)),
        check({"kind": "coverage", "dictionary": "metrics", "mapping": {"p": "doc.n"}}, by=("s",)),
        check({"kind": "rule"}, Dataset("rule", sql="select id, ratio > 0 as passed from ratios"), key=("id",)),
        *(
            check({"kind": "dbt", "column": "id"}, Dataset("t", verbatim=True), dbt=DbtTest(Path(), "test", shape))
            for shape in SHAPES
        ),
        *broken,
    ]
    with context_on(tmp_path, metrics=dictionary) as context:
        assert {each.kind for each in checks} == set(context.kinds)
        context = replace(context, previous=refusing(context.previous))
        for each in checks:
            _, errors = prepare.prepare_all([each], prepare.open_dataset(each.dataset, context))
            assert bool(errors) == (each in broken), errors


FIELDS = [f"box.f{at}" for at in range(30)]


@pytest.mark.parametrize(
    ("case", "calls"),
    [
        ({"kind": "not_null", "column": "id"}, 1),
        ({"kind": "unique", "columns": FIELDS}, 2),
        ({"kind": "expression", "sql": f"{' + '.join(FIELDS)} > 0"}, 3),
        ({"kind": "sql", "query": "select max(x) from v29"}, 2),
        ({"kind": "reconcile", "table": "t", "totals": FIELDS}, 2),
    ],
    ids=lambda case: case["kind"] if isinstance(case, dict) else None,
)
def test_many_fields_or_views_are_one_probe(tmp_path, case, calls):
    wide = f"select 1 as id, struct_pack({', '.join(f'f{at} := 1' for at in range(30))}) as box"
    scopes, scope = [], prepare.Scope
    with context_on(tmp_path, t=wide) as context:
        table = prepare.open_dataset(Dataset("t"), context)
        with watched((prepare, "Scope", lambda *arguments: scopes.append(arguments) or scope(*arguments))):
            prepare.prepare(check(case), table)
    assert len(scopes) == calls
