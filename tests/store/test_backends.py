"""One suite for every place that can hold the history."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from urllib.parse import quote

import duckdb
import pytest

from dq_lib.features.alerts.alert import read_recent
from dq_lib.features.ledger.reader import read_ledger
from dq_lib.features.ledger.trend import burn_down
from dq_lib.features.maintenance.command import compact, prune
from dq_lib.features.metrics_coverage import figures as coverage
from dq_lib.features.scorecards.figures import read_scorecard
from dq_lib.features.status import since, stored_run, week_before
from dq_lib.model.errors import DqError
from dq_lib.model.result import Segment
from dq_lib.store import Event, compaction, files, rows
from dq_lib.store.parts import PartFiles
from tests.features.alerts.servers import web_server
from tests.servers import unique_name
from tests.store.stores import add, configure, ledger, run, seen
from tests.support import ROOT


@pytest.fixture(params=["folder", "s3", "postgres", "snowflake"])
def place(request, monkeypatch):
    """The arguments of `configure` for an empty store."""
    monkeypatch.setattr(compaction, "MERGE_AT", 3)
    if request.param == "folder":
        return {"store": "it's [a] history"}
    if request.param == "s3":
        return {"store": request.getfixturevalue("s3_bucket") + "/team/dq"}
    monkeypatch.setenv("DATABASE", request.getfixturevalue(f"{request.param}_url"))
    if request.param == "postgres":
        return {"store": "db.Quality", "db": "${DATABASE}"}
    from dq_lib.engines.warehouse.snowflake import Snowflake

    # fakesnow gives a NULL timestamp as 1970.
    real, epoch = Snowflake.run, datetime(1970, 1, 1)
    monkeypatch.setattr(
        Snowflake, "run", lambda *a, **k: (tuple(None if v == epoch else v for v in row) for row in real(*a, **k))
    )
    return {"store": "${DATABASE}"}


def test_runs_ledger_waivers_and_alerts_are_shared_and_outlive_upkeep(box, place):
    with web_server() as hook:
        configure(box, hook=hook, **place)
        runner, reader = box.project, box.project
        assert reader.store.runs() == []
        first = run(box, 1, "ab", runner)
        assert not first.warnings
        runner.waive("r", "a", reason="known", expires="2099-01-01")
        run(box, 2, "ab", runner)
        run(box, 3, "ab", runner)
        last = run(box, 4, "ac", runner)
        assert (last.errors, last.warnings, last["r"].failed, last["r"].unwaived) == ((), (), 2, 1)

        assert reader.store.run().results == last.results
        assert ledger(reader) == {"a": ("open", 1), "b": ("fixed", 1), "c": ("new", 4)}
        assert [(each.key, each.impact) for each in reader.store.records(last["r"])] == [("c", 300), ("a", 100)]
        assert [each.impact for each in read_scorecard(reader, "money").rules[0].history] == [300, 300, 300, 400]
        assert [(each.new, each.fixed) for each in burn_down(reader.store, last["r"])][-1] == (1, 1)
        assert [each.change for each in read_recent(reader.store, 1).alerts] == ["new_records"]
        assert [each.change for each in read_recent(reader.store, 1, first.run_id).alerts] == ["failing", "new_records"]

        compact(runner)
        planned = prune(runner, before="2026-01-20", dry_run=True).summary
        assert (len(planned["runs"]), planned["records"], len(reader.store.runs())) == (
            2,
            2,
            4,
        )  # day 2 changed no record
        assert prune(runner, keep="2d", as_of="2026-01-22").summary["runs"] == planned["runs"]
        assert [each.as_of.day for each in reader.store.runs()] == [3, 4]
        assert run(box, 25, "ac", reader)["r"].unwaived == 1
        assert ledger(runner) == {"a": ("open", 1), "c": ("open", 4)}
    assert [alert["change"] for _, body in hook.posts for alert in body["alerts"]] == ["failing", "new_records"]


def test_results_by_day_and_by_check(box, place):
    configure(box, **place)
    store, odd = box.project.store, 'it\'s \\ "odd" é ? %s'
    gate = add(store, 9, {"g": 7}, command="gate")
    assert store.run().run_id == gate.run_id
    add(store, 1, {"a": 1, odd: 0.1 + 0.2})
    add(store, 3, {"a": 2})
    latest = add(store, 3, {"a": 3}, message=odd, details={"note": odd})
    assert add(store, 2, {"a": 4})["a"].backfill
    store.add_events([Event("note", {"text": odd}, "a"), Event("note", {}, odd)])

    store = box.project.store
    assert store.run().results == latest.results
    assert seen(store.results(["a"])) == [(1, "a", 1), (2, "a", 4), (3, "a", 3)]
    assert seen(store.results(since=date(2026, 1, 3), every_run=True)) == [(3, "a", 2), (3, "a", 3), (9, "g", 7)]
    assert seen(store.results(latest=True)) == [(1, odd, 0.1 + 0.2), (3, "a", 3), (9, "g", 7)]
    assert seen(store.results(["a", "g"], until=date(2026, 1, 2), latest=True)) == [(2, "a", 4)]
    assert seen(store.recent(["a", odd], date(2026, 1, 8), 2)) == [(1, odd, 0.1 + 0.2), (2, "a", 4), (3, "a", 3)]
    assert store.latest_days(after=date(2026, 1, 2)) == {"a": date(2026, 1, 3), "g": date(2026, 1, 9)}
    assert [(each.check_id, each.payload) for each in store.events("note")] == [("a", {"text": odd}), (odd, {})]


def test_doctor_leaves_nothing_and_a_newer_format_is_refused(box, place):
    configure(box, **place)
    assert "Can read and write" in box.project.doctor()["store"].message
    opened = box.project.store
    for table in ("dq_runs", "dq_results", "dq_records", "dq_events"):
        assert opened.query(f"select * from {table}") == []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows, "FORMAT", 3)
        patch.setattr("dq_lib.store.writer.RunWriter._compact", lambda self, run: run)
        add(box.project.store, 1, {"a": 1})
    project = box.project
    for attempt in (
        project.store.runs,
        lambda: add(opened, 2, {"a": 2}),
        lambda: opened.add_events([Event("note", {})]),
        lambda: compact(project, drop_damaged=True),
        lambda: prune(project, keep="1d"),
    ):
        with pytest.raises(DqError, match=r"format 3.*Upgrade dq"):
            attempt()


# fakesnow's transactions are DuckDB's, and say nothing of Snowflake's.
@pytest.mark.parametrize("place", ["folder", "s3", "postgres"], indirect=True)
def test_several_runs_at_once_on_a_new_store(box, place, monkeypatch):
    configure(box, **place)
    monkeypatch.setattr(files, "TRIES", 1000)  # how often a thread is overtaken is up to the scheduler

    def work(worker):
        store = box.project.store
        for day in (1, 2, 3):
            assert not add(store, day, {f"{worker}a": day, f"{worker}b": day}).warnings
            store.add_events([Event("note", {"by": [worker, day]})])
            found = store.results(every_run=True)
            assert len(found) % 2 == 0 and len(set(seen(found))) == len(found)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, "xyz"))
    store = box.project.store
    assert sorted(seen(store.results())) == [(d, w + c, d) for d in (1, 2, 3) for w in "xyz" for c in "ab"]
    assert store.query("select count(*) as n from dq_results") == [{"n": 18}]
    assert sorted(each.payload["by"] for each in store.events("note")) == [[w, d] for w in "xyz" for d in (1, 2, 3)]


def test_reading_postgres_needs_no_write_rights(box, postgres_server, postgres_url, monkeypatch):
    configure(box, "${STORE}")
    database, user = postgres_url.rpartition("/")[2], unique_name()
    viewer = f"postgresql://{user}:{quote('a-secret')}@127.0.0.1:{postgres_server.port}/{database}/quality"
    with postgres_server.connect(database) as admin:
        admin.execute(f"create user {user} password 'a-secret'")
        monkeypatch.setenv("STORE", viewer)
        assert box.project.store.results() == []
        monkeypatch.setenv("STORE", f"{postgres_url}/quality")
        add(box.project.store, 1, {"a": 1}, message="a\0b")
        monkeypatch.setenv("STORE", viewer)
        with pytest.raises(DqError, match="permission denied"):
            box.project.store.results()
        admin.execute(
            f"grant usage on schema quality to {user}; grant select on all tables in schema quality to {user}"
        )
    assert [each.message for each in box.project.store.results()] == ["a\N{REPLACEMENT CHARACTER}b"]
    found = box.project.doctor()["store"]
    assert found.status == "error" and "Cannot write" in found.message and "a-secret" not in found.message


@pytest.mark.parametrize(
    ("store", "words"),
    [
        ("warehouse.history", r"write \./warehouse.history"),
        ("gs://bucket/x", "name a folder"),
        ("mysql://u:p@127.0.0.1/db", "PostgreSQL or Snowflake"),
        ("dq.yml", "Not a directory"),
    ],
)
def test_a_place_that_cannot_hold_history(box, store, words):
    configure(box, store)
    with pytest.raises(DqError, match=words):
        box.project.store.runs()


def test_a_misspelt_bucket_is_not_an_empty_history(box, s3_bucket):
    configure(box, f"{s3_bucket}x/dq")
    with pytest.raises(DqError, match="bucket does not exist"):
        box.project.store.runs()


@pytest.mark.parametrize(
    "options", [{}, {"before": "2026-01-01", "keep": "1d"}, {"keep": "0d"}, {"before": "2999-01-01"}]
)
def test_prune_refuses_to_guess(box, options):
    with pytest.raises(DqError, match=r"--keep|--before"):
        prune(box.project, **options)


def test_the_recent_past_reaches_back_beyond_an_outage(box):
    store = box.project.store
    for day, value in enumerate([5, 6, 7, 0, 0, 0], 1):
        add(store, day, {"stopped": value, "steady": 9})
    found = seen(store.recent(["stopped", "steady"], date(2026, 1, 6), 2))
    assert [value for _, check, value in found if check == "stopped"] == [6, 7, 0, 0, 0]
    assert [day for day, check, _ in found if check == "steady"] == [5, 6]


@pytest.mark.parametrize(("zero", "status", "days"), [(0, "fail", 8), (0.0, "warn", 8), (0, "pass", 3)])
def test_the_recent_past_of_segments_is_bounded_but_reaches_beyond_an_outage(box, zero, status, days):
    store = box.project.store
    for day in range(1, 10):
        value, light = (zero, status) if day > 4 else (7, "pass")
        part = Segment(by={"region": "EU"}, value=value, status=light, expected_low=0.0, expected_high=9.0)
        add(store, day, {"a": 20}, status=light, segments=(part,))
    assert [each.day.day for each in store.recent(["a"], date(2026, 1, 9), 1)] == list(range(10 - days, 10))


def test_a_metric_is_traced_by_week_before_its_latest_days(box, monkeypatch):
    monkeypatch.setattr(coverage, "_DAILY", 2)
    project = box.project
    for day in (2, 3, 5, 6, 7, 8):  # the 5th is a Monday
        details = {"pings": {"SaaS": 10}, "dictionary": {"m": []}, "usable": {"SaaS": {"m": day}}}
        add(project.store, day, {"metrics_coverage": 1}, details=details)
    points = coverage.metric_history(project.store, project.settings, "m")
    assert [(each.day.day, each.availability) for each in points] == [(3, 30), (6, 60), (7, 70), (8, 80)]


def test_a_report_keeps_to_its_run_and_is_not_hijacked_by_a_gate(box):
    configure(box)
    first, second = run(box, 1, "a"), run(box, 1, "b")
    add(box.project.store, 2, {"g": 1}, command="gate")
    assert stored_run(box.project).run_id == second.run_id
    assert [each.key for each in read_ledger(box.project.store.up_to(first), "r").records] == ["a"]


def test_a_backfill_changes_neither_since_nor_a_week_ago(box, place):
    configure(box, **place)
    store = box.project.store
    for day, status in ((1, "pass"), (2, "fail"), (3, "error"), (9, "fail"), (2, "pass")):
        add(store, day, {"c": day}, status=status)
    latest = store.results(latest=True)
    assert (str(since(store, latest)["c"]), week_before(store, latest)["c"].status) == ("Red since 2 Jan 2026", "fail")
    assert [
        each.results(since=date(2026, 1, 2))[0].status for each in (store, store.with_backfill(date(2026, 1, 2)))
    ] == ["fail", "pass"]


def test_no_table_shows_a_report_what_came_later(box, place):
    configure(box, **place)
    store = box.project.store
    before, own = add(store, 1, {"a": 1}), add(store, 2, {"a": 2})
    repeat, gate, next_day = add(store, 2, {"a": 3}), add(store, 2, {"g": 4}, "gate"), add(store, 3, {"a": 5})
    store.add_events(Event("note", {}, run_id=each) for each in (own.run_id, repeat.run_id, next_day.run_id, None))
    store.add_errors(gate.run_id, ["The next step failed."])
    then = store.up_to(own)
    add(store, 2, {"a": 6})
    assert [each.run_id for each in then.runs()] == [before.run_id, own.run_id, gate.run_id]
    assert seen(then.results(every_run=True)) == [(1, "a", 1), (2, "a", 2), (2, "g", 4)]
    assert (then.run().run_id, then.newest("a").value, then.latest_days()["a"].day) == (own.run_id, 2, 2)
    assert [each.run_id for each in then.events("note")] == [own.run_id, None]
    assert [each.errors for each in then.runs()] == [(), (), ("The next step failed.",)]
    assert store.run(gate.run_id).status == "error"


def test_the_documented_query_gives_each_day_once(box, monkeypatch):
    configure(box)
    for day, value in [(1, 1), (2, 2), (2, 3), (3, 4)]:
        add(box.project.store, day, {"a": value})
    box.project.prune(before="2026-01-02")
    add(box.project.store, 3, {"a": 4})
    monkeypatch.setattr(PartFiles, "delete", lambda *_: None)  # as if a merge were killed half way
    monkeypatch.setattr(compaction, "MERGE_AT", 2)
    box.project.store.backend.compact(thorough=False)
    db = duckdb.connect()
    for table in ("dq_runs", "dq_results"):
        db.execute(f"create view {table} as from '{box.root}/history/{table}/*.parquet'")
    sql = (ROOT / "docs/store.md").read_text(encoding="utf-8").split("```sql")[1].split("```")[0]
    released = sql.replace("from dq_runs", "from dq_runs group by run_id having count(*) = count(as_of)")
    for query in (sql, released):  # the manual of 0.1.0 had the longer form
        assert db.execute(f"select day(as_of_date), value from ({query}) order by 1").fetchall() == [(2, 3), (3, 4)]


def test_the_documented_query_of_failing_records(box):
    configure(box)
    days = {1: "abc", 2: "abcd", 3: "abd", 4: "abd"}
    runs = {run(box, day, failing).run_id: failing for day, failing in days.items()}
    db = duckdb.connect()
    for table in ("dq_results", "dq_records"):
        db.execute(f"create view {table} as from '{box.root}/history/{table}/*.parquet'")
    sql = (ROOT / "docs/store.md").read_text(encoding="utf-8").split("```sql")[2].split("```")[0]
    keys = f"select run_id, string_agg(record_key, '' order by record_key) from ({sql}) group by run_id"
    assert dict(db.execute(keys).fetchall()) == runs
