"""The gate adds no row twice, however a file comes back."""

import random
from datetime import datetime
from uuid import UUID

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

import dq_lib
from tests.files.gating import CHECKS, GOOD, TOP, counts, rows
from tests.files.reading import saved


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


def test_json_in_postgres_loads_once(gate, postgres_url):
    import psycopg

    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute("create table t (doc json, n int)")
        for text, loaded in (("[1],1\n", 1), ("[1],1\n", 0), ("[1],1\n[2],1\n", 1)):
            checks = {"key": "n", "checks": [{"kind": "row_count"}]}
            assert counts(gate(f"doc,n\n{text}", f"{postgres_url}#t", checks, append=True))[1] == loaded
        assert connection.execute("select doc from t").fetchall() == [([1],), ([2],)]


def test_the_key_of_one_check_is_not_the_key_of_the_file(gate):
    checks = [{"kind": "not_null", "column": "n", "key": "n"}, {"kind": "row_count"}]
    gate("n\n1\n2\n", checks=checks)
    assert counts(gate("n\n1\n3\n", checks=checks, name="next.csv", append=True)) == (2, 2, 0)
