import hashlib
import json
import os
import random
import resource
import signal
import subprocess
import sys
from datetime import date, datetime
from uuid import UUID

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

import dq_lib
from dq_lib.workflows.gate.settings import read_destination
from tests.files.reading import saved, table

CHECKS = {
    "dataset": "hours",
    "columns": {"day": {"type": "date", "format": "dd.MM.yyyy"}, "hours": "float"},
    "checks": [{"kind": "between", "column": "hours", "max": 12}],
}
TOP = "Labour;;\n\nday;badge;hours\n"
GOOD = TOP + "01.03.2025;007;7,5\n02.03.2025;008;8\n02.03.2025;008;8\n"
BAD = TOP + "01.03.2025;007;7,5\n\n02.03.2025;008;80\n31.02.2025;=A1;x\n"
ROWS = [(date(2025, 3, 1), "007", 7.5), *[(date(2025, 3, 2), "008", 8)] * 2]


def rows(to):
    where = read_destination(to, "hours")
    return sorted(zip(*table(where.location, name=where.table or "t").values(), strict=True))


def counts(run):
    assert not run.errors, run.errors[0]
    return tuple(run.summary[name] for name in ("read", "loaded", "rejected"))


@pytest.fixture
def gate(tmp_path):
    def run(text, to=tmp_path / "out.parquet", checks=CHECKS, name="in.csv", **options):
        return dq_lib.gate(saved(tmp_path, text, name), checks, to, **options)

    return run


@pytest.fixture(params=["out.parquet", "out.duckdb#hours", "postgres_url", "snowflake_url"])
def to(request, tmp_path):
    return (
        f"{request.getfixturevalue(request.param)}#hours" if "url" in request.param else f"{tmp_path}/{request.param}"
    )


def test_a_life_of_loads(gate, to):
    assert counts(gate(GOOD, to)) == (3, 3, 0)
    assert "--append" in gate(GOOD, to).errors[0]
    assert counts(gate(GOOD, to, append=True, name="copy.csv")) == (3, 0, 0)
    assert gate(BAD, to, replace=True).exit_code == 1
    assert gate(TOP, to, CHECKS | {"allow_empty": True}, replace=True).exit_code == 2
    assert rows(to) == ROWS
    assert counts(gate(GOOD + "03.03.2025;009;0,1\n", to, append=True)) == (4, 1, 0)
    assert counts(gate(TOP + "01.03.2025;007;7,5\n", to, append=True, name="other.csv")) == (1, 1, 0)
    assert rows(to) == [ROWS[0], *ROWS, (date(2025, 3, 3), "009", 0.1)]
    assert counts(gate(GOOD, to, replace=True)) == (3, 3, 0)
    assert rows(to) == ROWS


def test_a_failure_names_the_cells_and_writes_nothing(gate, tmp_path):
    run = gate(BAD, archive=tmp_path / "old", then=[["touch", tmp_path / "ran"]])
    assert counts(run) == (3, 0, 2) and run.exit_code == 1
    assert [each.details["cells"] for each in run] == [
        [{"row": 6, "column": "hours", "value": "80"}],
        [{"row": 7, "column": "day", "value": "31.02.2025"}],
        [{"row": 7, "column": "hours", "value": "x"}],
    ]
    assert run.summary["batch"] == f"in.csv sha256:{hashlib.sha256(BAD.encode()).hexdigest()[:16]}"
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


@pytest.mark.parametrize("aside", ["q.parquet", "q.csv"])
def test_quarantine_then_correction(gate, tmp_path, aside):
    options = {"quarantine": tmp_path / aside, "append": True, "then": [["touch", tmp_path / "ran"]]}
    run = gate(BAD, **options)
    assert counts(run) == (3, 1, 2) and run.exit_code == 1 and not (tmp_path / "ran").exists()
    assert counts(gate(BAD, **options)) == (3, 0, 2)
    kept = duckdb.sql(f"select dq_row, badge, hours, dq_reasons from '{tmp_path / aside}'").fetchall()
    assert [row[:3] for row in kept] == [(6, "008", "80"), (7, "'=A1" if "csv" in aside else "=A1", "x")]
    assert "hours.day.type" in kept[1][3] and "hours.hours.type" in kept[1][3]
    assert counts(gate(GOOD, **options)) == (3, 2, 0) and (tmp_path / "ran").exists()
    assert rows(tmp_path / "out.parquet") == ROWS


@pytest.mark.parametrize(
    "check", [{"kind": "row_count", "expect": "value > 9"}, {"kind": "not_null", "column": "nope"}]
)
def test_a_failed_metric_or_a_broken_check_blocks_everything(gate, tmp_path, check):
    assert not gate(GOOD, checks=CHECKS | {"checks": [check]}, quarantine=tmp_path / "q.parquet")
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_tolerated_failures(gate, tmp_path):
    lenient = CHECKS | {"expect": "failed < 5"}
    assert "would lose a cell" in gate(BAD, checks=lenient).errors[0]
    run = gate(BAD, tmp_path / "w.duckdb", lenient, quarantine=tmp_path / "w.duckdb")
    assert counts(run) == (3, 1, 2) and run.exit_code == 0
    assert table(tmp_path / "w.duckdb", name="hours_rejected")["dq_row"] == [6, 7]


def test_an_append_never_rounds(gate, to):
    checks = [{"kind": "not_null", "column": "n"}]
    gate("n\n1\n", to, checks)
    run = gate("n\n1.5\n", to, checks, append=True)
    assert (
        rows(to) == [(1,), (1.5,)] if "parquet" in to else rows(to) == [(1,)] and "cannot hold '1.5'" in run.errors[0]
    )


@pytest.mark.parametrize(
    ("kind", "good", "bad"), [("timestamp(0)", "2025-01-01 10:00:01", "2025-01-01 10:00:01.6"), ("money", 1.1, 1.2345)]
)
def test_a_type_of_the_server_never_rounds(gate, postgres_url, kind, good, bad):
    import psycopg

    with psycopg.connect(postgres_url) as connection:
        connection.execute(f"create table hours (n {kind})")
    to, checks = f"{postgres_url}#hours", [{"kind": "not_null", "column": "n"}]
    assert counts(gate(f"n\n{good}\n", to, checks, append=True)) == (1, 1, 0)
    assert f"cannot hold '{bad}'" in gate(f"n\n{bad}\n", to, checks, append=True).errors[0]


def test_a_refused_row_undoes_the_whole_replace(gate, postgres_url):
    import psycopg

    with psycopg.connect(postgres_url) as connection:
        connection.execute(
            "create table hours (day date, badge text unique, hours numeric(4, 1)); insert into hours values ('2020-01-01', 'a', 1)"
        )
    assert "Nothing was loaded" in gate(GOOD, postgres_url, replace=True).errors[0]
    assert rows(postgres_url) == [(date(2020, 1, 1), "a", 1)]


def test_it_loads_and_archives_the_bytes_that_it_checked(gate, tmp_path, monkeypatch):
    from dq_lib.runner import run as runner

    execute = runner.execute
    monkeypatch.setattr(runner, "execute", lambda *a, **k: (execute(*a, **k), saved(tmp_path, BAD, "in.csv"))[0])
    gate(GOOD, archive=tmp_path / "old")
    assert rows(tmp_path / "out.parquet") == ROWS
    assert [path.read_text() for path in (tmp_path / "old" / "hours").iterdir()] == [GOOD]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_folder_adds_only_its_new_files(tmp_path, suffix):
    (tmp_path / "t").mkdir()
    for number in (1, 2):
        duckdb.sql(f"copy (select {number} as n) to '{tmp_path}/t/{number}.{suffix}'")
        run = dq_lib.gate(tmp_path, {"dataset": "t", "columns": {"n": "int"}}, tmp_path / "o.parquet", append=True)
        assert counts(run) == (number, 1, 0)


def test_with_a_key_a_record_is_loaded_once(gate):
    gate(GOOD, checks=CHECKS | {"key": "badge"})
    overlapping = TOP + "04.03.2025;010;1\n01.03.2025;007;7,5\n"
    assert counts(gate(overlapping, checks=CHECKS | {"key": "badge"}, name="next.csv", append=True)) == (2, 1, 0)


def test_declared_names_are_loaded(gate, tmp_path):
    gate(GOOD.replace("day;badge;hours", "DAY;badge; Hours "))
    assert list(table(tmp_path / "out.parquet")) == ["day", "badge", "hours"]


@pytest.mark.parametrize("gap", ["\n", ",\n"])
def test_rows_of_a_large_file_keep_their_numbers(gate, gap):
    run = gate(
        "n,s\n" + f"1,{'x' * 99}\n" * 3000 + f'{gap}2,"a\nb"\n99,y\n',
        checks=[{"kind": "between", "column": "n", "max": 9}],
    )
    assert run[0].details["cells"] == [{"row": 3004, "column": "n", "value": "99"}] and run.summary["read"] == 3002


def test_a_frame(tmp_path):
    frame = pd.DataFrame({"id": [1, 2, 2, 3], "a": [1.0, 2, 3, 9], "b": [5, 5, 5, 5]})
    checks = [{"kind": "unique", "column": "id"}, {"kind": "expression", "sql": "a < b"}]
    run = dq_lib.gate(frame, checks, tmp_path / "o.parquet", quarantine=tmp_path / "q.parquet")
    assert counts(run) == (4, 1, 3) and rows(tmp_path / "o.parquet") == [(1, 1, 5)]
    assert run[1].details["cells"] == [
        {"row": 4, "column": "a", "value": "9.0"},
        {"row": 4, "column": "b", "value": "5"},
    ]
    assert list(run[0].failing_rows()["id"]) == [2, 2]


def test_a_project_stores_the_run_and_runs_the_steps(box):
    step = [
        sys.executable,
        "-c",
        "import os, sys; print('noise'); open('ran', 'w').write(sys.argv[1] + os.environ['DQ_LOADED'])",
        "a; $b ",
    ]
    settings = {"data": "in.csv", "checks": "gates/h.yml", "to": "warehouse#hours", "then": [step, ["false"]]}
    box.write("dq.yml", json.dumps({"sources": {"warehouse": "data"}, "gates": {"hours": settings}}))
    box.write("gates/h.yml", json.dumps(CHECKS))
    box.write("in.csv", GOOD)
    done = box.dq("gate", "hours", "--json")
    assert done.returncode == 2 and "step 2 (false) ended with status 1" in done.json["errors"][0]
    assert (box.root / "ran").read_text() == "a; $b 3" and rows(box.root / "data" / "hours.parquet") == ROWS
    assert done.json["summary"]["head"][0] == {"dq_row": 4, "day": "01.03.2025", "badge": "007", "hours": "7,5"}
    assert box.project.store.run().status == "error"
    stored = box.project.store.runs("gate")[0].summary
    assert "007" not in json.dumps(stored) and stored["columns"][2]["max"] == 8


KILLED = """
import os, sys, dq_lib
from dq_lib.workflows.gate import load
insert = load._insert
load._insert = lambda *arguments: (insert(*arguments), os.kill(os.getpid(), 9))
dq_lib.gate(sys.argv[1], {"columns": {"hours": "float"}}, sys.argv[2], replace=True)
"""


@pytest.mark.parametrize("to", ["out.parquet", "out.duckdb#hours", "postgres_url"], indirect=True)
def test_a_kill_mid_load_changes_nothing(gate, to, tmp_path):
    gate(GOOD, to)
    other = saved(tmp_path, "day,badge,hours\n2020-01-01,x,1\n", "other.csv")
    killed = subprocess.run([sys.executable, "-c", KILLED, other, to], env=os.environ | {"TMPDIR": str(tmp_path)})
    assert killed.returncode == -signal.SIGKILL and rows(to) == ROWS
    assert counts(gate(GOOD, to, append=True)) == (3, 0, 0)


@pytest.mark.parametrize("limit", [10, 3000, 300_000])
@pytest.mark.parametrize("to", ["out.parquet", "out.duckdb#hours"], indirect=True)
def test_a_full_disk_loads_all_or_nothing(tmp_path, to, limit):
    def frame(start, stop):
        return pd.DataFrame({"n": [hashlib.md5(b"%d" % n).hexdigest() for n in range(start, stop)]})

    checks, before = [{"kind": "not_null", "column": "n"}], resource.getrlimit(resource.RLIMIT_FSIZE)
    dq_lib.gate(frame(0, 20_000), checks, to)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))
    try:
        run = dq_lib.gate(frame(20_000, 20_500), checks, to, append=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert (run.exit_code, run.summary["loaded"], len(rows(to))) in ((2, 0, 20_000), (0, 500, 20_500))
    assert run.exit_code == 2 or "duckdb" in to
    assert not list(tmp_path.glob(".*.part"))


@pytest.fixture
def add(gate, tmp_path):
    """Appends a file of these numbers, of which the negative are set aside. Returns how many were loaded."""

    def run(name, *numbers, to=tmp_path / "out.parquet"):
        text, checks = "\n".join(map(str, ["n", *numbers])), [{"kind": "between", "column": "n", "min": 0}]
        return counts(gate(text, to, checks, name, append=True, quarantine=tmp_path / "q.parquet"))[1]

    return run


def test_a_quarantine_does_not_make_other_files_lose_rows(add, to):
    assert add("a.csv", 1, 2, 3, -4, to=to) == 3
    assert add("b.csv", 1, 7, 8, 9, to=to) == 4  # as long
    assert add("a.csv", 1, 5, 6, to=to) == 3  # tomorrow's, under the same name
    assert add("fixed.csv", 1, 2, 3, 7, to=to) == 1  # the corrected row equals one of b.csv
    assert add("fixed.csv", 1, 2, 3, 7, to=to) == add("a.csv", 1, 2, 3, -4, to=to) == 0
    assert [n for (n,) in rows(to)] == [1, 1, 1, 2, 3, 5, 6, 7, 7, 8, 9]


def test_a_file_that_comes_back_changed_doubles_no_row(add):
    add("a.csv", 1, 2, -3)
    assert add("without the bad row.csv", 2, 1) == 0
    add("b.csv", 5, 6, 6)
    assert add("b.csv", 5, 6, 6, 7.5) == 1  # which makes floats of them all
    assert add("b.csv", 1, 5, 6, 6, 6, 7.5) == 2  # grown at the top and in the middle


def test_a_long_file_that_grows_or_is_corrected(add):
    add("other.csv", *range(5000, 5020))
    add("a.csv", *range(2000))
    assert add("a.csv", *range(2000), *range(5000, 5020), -1) == 20
    assert add("a.csv", 9000, *range(2000), *range(5000, 5020)) == 1


@pytest.mark.parametrize("to", ["out.parquet", "out.duckdb#hours", "postgres_url"], indirect=True)
def test_a_long_file_that_grows_in_the_middle_keeps_rows_that_another_file_had(add, to):
    add("other.csv", *range(5000, 5020), to=to)
    add("a.csv", *range(2000), to=to)
    assert add("a.csv", *range(900), *range(5000, 5020), 7, *range(900, 2000), to=to) == 21
    assert [n for (n,) in rows(to)] == sorted([*range(2000), 7, *range(5000, 5020), *range(5000, 5020)])


def test_many_hashes_lie_beside_a_parquet_file(add, tmp_path):
    add("a.csv", *range(20_000))
    assert add("a.csv", 5, *range(20_000)) == 1
    assert pq.read_metadata(tmp_path / "out.parquet").serialized_size < 50_000
    (tmp_path / ".out.parquet.hashes").unlink()
    assert add("a.csv", 5, *range(20_000)) == 0
    with pytest.raises(AssertionError, match=r"parquet\.hashes\. Restore it"):
        add("a.csv", 5, 6, *range(20_000))


@pytest.mark.parametrize("size", [5, 5000])
def test_an_edited_file_is_not_guessed_at(gate, tmp_path, size):
    checks = {"checks": [{"kind": "not_null", "column": "n"}]}
    first = "n,h\n" + "".join(f"{n},8\n" for n in range(size))
    gate(first, checks=checks)
    edited = first.replace("\n3,8", "\n3,9")
    refused = gate(edited, checks=checks, append=True)
    assert "1 row of it changed or went" in refused.errors[0] and len(rows(tmp_path / "out.parquet")) == size
    keyed = gate(edited, checks=checks | {"key": "n"}, append=True)
    assert counts(keyed) == (size, 1, 0) and "What was loaded stays" in keyed.warnings[0]
    grown = gate(edited + "-1,8\n", checks=checks, append=True)
    assert counts(grown) == (size + 1, 1, 0) and not grown.warnings
    assert counts(gate(first, checks=checks, append=True, new_batch=True))[1] == 0
    assert counts(gate(first + "-2,8\n", checks=checks, append=True, new_batch=True))[1] == size + 1


@pytest.mark.parametrize("name", ["hours (1).csv", "Copy of Hours.csv", "hours_v2 final.tsv"])
def test_a_grown_copy_adds_its_new_rows(add, name):
    add("hours.csv", 1, 2)
    assert add(name, 1, 2, 3) == 1


def test_copies_that_arrive_together_add_each_new_row_once(tmp_path):
    (tmp_path / "t").mkdir()
    for files in ({"a.csv": "1\n2"}, {"a (1).csv": "1\n2\n3", "a (2).csv": "1\n2\n3\n4"}, {}):
        for name, numbers in files.items():
            saved(tmp_path / "t", f"n\n{numbers}\n", name)
        dq_lib.gate(tmp_path, {"dataset": "t", "columns": {"n": "int"}}, tmp_path / "o.parquet", append=True)
    assert rows(tmp_path / "o.parquet") == [(1,), (2,), (3,), (4,)]


def test_another_name_stops_only_where_chance_is_ruled_out(add, tmp_path):
    add("march.csv", *range(20))
    for numbers, held in ((range(30), "all"), (range(1, 30), "most of")):
        with pytest.raises(AssertionError, match=f"has {held} the rows"):
            add("to date.csv", *numbers)
    assert add("april.csv", *range(15, 40)) == 25
    chance = random.Random(6)
    for day in ("monday", "tuesday"):  # with few possible rows, each batch has most of the last
        assert add(f"{day}.csv", *chance.choices(range(100, 200), k=400)) == 400


@pytest.mark.parametrize(("before", "name"), [(0, "in.csv"), (3, "in.csv"), (0, "approved.csv")])
def test_a_column_that_is_filled_in_doubles_no_row(gate, tmp_path, before, name):
    def sheet(numbers, filled):
        return "n,by\n" + "".join(f"{n},{'ops' * (n < filled)}\n" for n in numbers)

    checks = [{"kind": "row_count"}]
    gate(sheet(range(10), before), checks=checks)
    assert "renamed or filled in" in gate(sheet(range(12), 12), checks=checks, name=name, append=True).errors[0]
    assert counts(gate(sheet(range(8, 20), 20), checks=checks, name=name, append=True)) == (12, 12, 0)


def test_a_row_that_is_broken_and_mended_loads_once(add):
    add("a.csv", 1, 2, 3, 4, -5)
    assert add("a.csv", 1, 2, 3, -4, 5) == 1
    assert add("a.csv", 1, 2, 3, 4, 5, 6) == 1


@pytest.mark.parametrize("key", [{}, {"key": "n"}])
def test_a_copy_beside_a_loaded_file_adds_nothing(tmp_path, key):
    (tmp_path / "t").mkdir()
    for name in ("a.csv", "a (1).csv", "a (2).csv"):
        saved(tmp_path / "t", "n\n1\n1\n2\n", name)
        dq_lib.gate(tmp_path, {"dataset": "t", "columns": {"n": "int"}} | key, tmp_path / "o.parquet", append=True)
        assert rows(tmp_path / "o.parquet") == [(1,), (1,), (2,)]


def test_growing_files_that_share_rows_load_each_row_once(add, tmp_path):
    chance, files = random.Random(6), {"a.csv": [10], "b.csv": [20]}
    for name in ["a.csv", "b.csv", *chance.choices(list(files), k=6)]:
        for _ in range(chance.randrange(3)):
            files[name].insert(chance.randrange(len(files[name]) + 1), chance.randrange(-1, 3))
        add(name, *files[name])
    assert rows(tmp_path / "out.parquet") == sorted((n,) for each in files.values() for n in each if n >= 0)


def test_a_total_is_not_loaded_because_another_row_is_set_aside(gate, tmp_path):
    text, aside = "n,h\na,1\nb,2\n,3\nTotal,6\n", tmp_path / "q.csv"
    run = gate(text, checks=[{"kind": "not_null", "column": "n"}], quarantine=aside)
    assert "row 5 holds the total" in run.errors[0] and not (tmp_path / "out.parquet").exists()
    assert counts(gate(text, checks=[{"kind": "length", "column": "n", "max": 1}], quarantine=aside)) == (4, 3, 1)


def test_a_step_finds_its_run_in_the_history(box):
    look = "import os, dq_lib; assert dq_lib.Project().store.run(os.environ['DQ_RUN_ID']).summary['loaded'] == 3"
    run = box.project.gate(
        box.write("in.csv", GOOD), CHECKS, box.root / "o.parquet", then=[[sys.executable, "-c", look]]
    )
    assert counts(run) == (3, 3, 0)


def test_amounts_spelled_in_two_ways_load_as_numbers_and_versions_as_text(gate, tmp_path):
    gate("hours,version\n7.5,1.1\n7.50,1.10\n", checks=[{"kind": "between", "column": "hours", "max": 12}])
    assert table(tmp_path / "out.parquet") == {"hours": [7.5, 7.5], "version": ["1.1", "1.10"]}


def test_a_frame_of_types_that_postgres_lacks_loads_once(postgres_url):
    frame = pd.DataFrame({"day": pd.to_datetime(["2025-03-01"]).as_unit("ns"), "id": [UUID(int=5)]})
    for loaded in (1, 0):
        assert counts(dq_lib.gate(frame, [{"kind": "row_count"}], f"{postgres_url}#t", append=True))[1] == loaded
    assert rows(f"{postgres_url}#t") == [(datetime(2025, 3, 1), str(UUID(int=5)))]


def test_a_table_that_is_changed_by_hand(gate, tmp_path):
    def after(sql, text):
        with duckdb.connect(tmp_path / "w.duckdb") as connection:
            connection.execute(sql)
        return gate(text, f"{tmp_path}/w.duckdb#t", [{"kind": "row_count"}], append=True)

    after("select 1", "n,h\n1,8\n2,10\n")
    assert counts(after("alter table t alter h type decimal(4, 2)", "n,h\n1,8\n2,10\n3,7.5\n")) == (3, 1, 0)
    noted = "n,h,note\n1,8,\n2,10,\n3,7.5,\n4,1,late\n"
    assert counts(after("alter table t add note text", noted)) == (4, 1, 0)
    assert counts(after("delete from t where n < 3", noted)) == (4, 2, 0)
    assert "renamed or filled in" in after("alter table t rename h to x", noted.replace("h,", "x,")).errors[0]


def test_a_table_may_have_the_name_of_a_working_table(gate, tmp_path):
    to = f"{tmp_path}/w.duckdb#hashed"
    assert [counts(gate(GOOD, to, append=True))[1] for _ in range(2)] == [3, 0] and rows(to) == ROWS


def test_json_in_postgres_loads_once(gate, postgres_url):
    import psycopg

    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute("create table t (doc json, n int)")
        for text, loaded in (("[1],1\n", 1), ("[1],1\n", 0), ("[1],1\n[2],1\n", 1)):
            checks = {"key": "n", "checks": [{"kind": "row_count"}]}
            assert counts(gate(f"doc,n\n{text}", f"{postgres_url}#t", checks, append=True))[1] == loaded
        assert connection.execute("select doc from t").fetchall() == [([1],), ([2],)]


def test_a_whole_number_too_long_for_bigint_is_kept(gate, tmp_path):
    gate(f"n\n1\n{2**63}\n", checks={"columns": {"n": "int"}})
    assert rows(tmp_path / "out.parquet") == [(1,), (2**63,)]


def test_the_key_of_one_check_is_not_the_key_of_the_file(gate):
    checks = [{"kind": "not_null", "column": "n", "key": "n"}, {"kind": "row_count"}]
    gate("n\n1\n2\n", checks=checks)
    assert counts(gate("n\n1\n3\n", checks=checks, name="next.csv", append=True)) == (2, 2, 0)


def test_an_append_does_not_guess_the_decimal_mark(gate):
    gate("n;h\n1;7,5\n", checks=[{"kind": "row_count"}])
    run = gate("n;h\n2;1.234\n", checks=[{"kind": "row_count"}], append=True)
    assert "decimal: comma" in run.errors[0] and run.summary["loaded"] == 0
