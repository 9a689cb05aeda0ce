"""Times every command, public Python call and notebook, as a ratio to one bare DuckDB scan of the same input.

python benchmarks/interfaces.py [PATTERN] [--rows 2000 500000] [--folder DIR]

The input is built to be awkward: UUID keys that repeat, skewed groups, wide text, lists, time zones and many failures.
PATTERN chooses jobs by name. Later jobs read what earlier ones stored, so keep --folder to repeat only some.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from checks import compile_package, query
from paired import DQ, Command, Timing, measure

TABLES = """
create macro dice(n, what) as hash(concat(what, n)) % 10000 / 10000;
create table trips as
select md5((n - (n % 200 = 1)::int)::varchar)::uuid as trip, n as serial,
    (pow(dice(n, 'rider'), 6) * {rows} / 10)::int as rider, 'Città ' || (pow(dice(n, 'city'), 4) * 300)::int as city,
    ['done', 'cancelled', 'lost'][1 + (pow(dice(n, 'state'), 3) * 2)::int] as state, n % 3 = 0 as shared,
    (dice(n, 'fare') * 90)::decimal(9, 2) as fare, if(n % 9 = 0, 'nan', dice(n, 'tip') * 9)::float as tip,
    to_timestamp(1762000000 + n * 400 * 86400 // {rows}) as started, [n % 7, n % 11] as zones,
    if(dice(n, 'receipt') < if(shared, 0.6, 0.2), null, 'R-' || hash(n)) as receipt,
    repeat(md5(n::varchar) || ' ', 1 + n % 12) as remark
from range({rows}) t(n);
copy trips to 'data/trips.parquet';
copy trips to 'trips.csv';
copy (select range::int as rider, range % 5 as tier from range({rows} // 11)) to 'data/riders.parquet';
copy (select * replace (if(serial % 3 = 0, fare + 1, fare) as fare) from trips where serial % 50 > 0 order by trip)
    to 'copy.parquet';
copy (select state as action, 'trip' as object, 'user' as trigger, * exclude (tip, state), {{'os': city}} as device
    from trips) to 'trips.jsonl';
"""
CHECKS = """\
dataset: trips
key: trip
impact: fare
scorecard: rides
checks:
  - {id: receipt, kind: not_null, column: receipt, by: city, show: [state]}
  - {kind: unique, column: trip}
  - {kind: unique, columns: [rider, city]}
  - {kind: references, column: rider, table: riders, to: rider}
  - {kind: in_set, column: state, values: [done, cancelled]}
  - {kind: matches, column: remark, pattern: '^([0-9a-f]+ )+$'}
  - {kind: between, column: tip, max: 8, where: shared}
  - {kind: median, column: fare, by: city}
  - {kind: distinct_count, column: remark}
  - {kind: freshness, column: started}
  - {kind: row_count, per_day: started, expect: usual, tags: [pipeline_health]}
  - {kind: mean, column: fare, per_day: started, expect: usual, tags: [pipeline_health]}
"""
SCHEMA = {"required": ["receipt"], "properties": {"receipt": {"type": "string"}, "fare": {"maximum": 80}}}
NOT_NULL = {"expectation_type": "expect_column_values_to_not_be_null", "kwargs": {"column": "receipt"}}
CONTROL_ROWS = """
insert into dq_master (dq_id, dataset) select 't' || range, 'trips' from range(200);
insert into dq_expectations (dq_id, expectation_type) select dq_id, 'row_count' from dq_master"""
FILES = {
    "dq.yml": "sources: {warehouse: data}\nscorecards: {rides: {}}\n",
    "tables/dq.yml": "sources: {warehouse: ../data}\ncontrol: {tables: control.duckdb}\n",
    "queries/trips.yml": CHECKS,
    "queries/views/tiered.sql": "select * from trips left join riders using (rider)",
    "queries/tiered.yml": "dataset: tiered\nkey: serial\nchecks:\n  - {kind: not_null, column: tier, by: state}\n",
    "queries/cheap.sql": "/*\nkey: serial\nimpact: fare\n*/\nselect *, tier > 0 or fare > 20 as passed from tiered",
    "gate.yml": "key: serial\ncolumns: {serial: int, fare: decimal}\nchecks:\n  - {kind: not_null, column: receipt}\n",
    "contracts/done.yml": json.dumps({"action": "done", "object": "trip", "trigger": "user", "schema": SCHEMA}),
    "suite.json": json.dumps({"expectation_suite_name": "trips", "expectations": [NOT_NULL]}),
}

PARQUET, CSV, LOG = "data/trips.parquet", "trips.csv", "trips.jsonl"
SCAN = "import duckdb; duckdb.sql(\"select max(hash(columns(*))) from '{}'\").fetchall()"
FRAME = f"import dq_lib, duckdb; df = duckdb.sql(\"select * exclude (zones) from '{PARQUET}'\").df(); "
PROJECT = "import dq_lib; project = dq_lib.Project(); "
AT = "--as-of 2026-12-04"

# Each floor has its jobs: commands, or Python. Every other public call is all that the command of its name does.
SIZED = {
    SCAN.format(PARQUET): [
        "dq doctor",
        "dq catalog",
        "dq run --dry-run",
        f"dq check {PARQUET} queries/trips.yml {AT}",
        f"dq check {PARQUET} queries/trips.yml {AT} --failures failures.parquet",
        f"dq check {PARQUET} suite.json --failures failures.csv",
        "dq run --as-of 2026-12-02",
        f"dq run {AT}",
        "dq failures receipt",
        "dq failures receipt --csv failures.csv",
        "dq explain receipt",
        "dq explain receipt --live",
        "dq triage receipt",
        "dq publish",
        *(f"dq report {name}" for name in ("overview", "scorecard", "failures", "pipeline_health", "tour")),
        "dq report profile -p data warehouse.trips -p deep false",
        "dq waive receipt --all --reason known --expires 2099-01-01",
        "dq run --as-of 2026-12-05",
        "dq compact",
        "dq prune --before 2026-12-03",
        f"dq diff {PARQUET} copy.parquet --key serial",
        f"dq diff {PARQUET} copy.parquet --total fare --by city",
        f"dq profile {PARQUET} --html profile.html --suggest suggested.yml --force",
        f"import dq_lib; run = dq_lib.check('{PARQUET}', 'queries/trips.yml'); run['receipt'].failing_rows()",
        f"import dq_lib; run = dq_lib.check('{PARQUET}', 'queries/trips.yml'); dq_lib.save_page(run, 'run.html', 10)",
    ],
    FRAME + "duckdb.sql('select max(hash(columns(*))) from df').fetchall()": [
        FRAME + "dq_lib.check(df, dq_lib.Checks('t').unique('trip').not_null('receipt'))",
        FRAME + "dq_lib.diff(df, df.iloc[9:], 'serial')",
        FRAME + "dq_lib.profile(df)._repr_html_()",
        FRAME + "dq_lib.gate(df, 'gate.yml', 'frame.parquet', replace=True, quarantine='bad.parquet')",
    ],
    SCAN.format(CSV): [
        f"dq catalog {CSV}",
        f"dq check {CSV} gate.yml",
        f"dq gate {CSV} gate.yml --to loaded.parquet --replace --quarantine rejected.csv",
    ],
    SCAN.format(LOG): [
        f"dq events {LOG} --contracts contracts --release city --as-of 2026-12-05",
        f"dq events {LOG} --contracts contracts --no-project --draft drafts",
        "dq report events",
        PROJECT + "project.event_history('contracts')",
    ],
}
UNSIZED = [
    "dq --help",
    "dq init blank",
    "dq control init --project tables",
    f"import duckdb; duckdb.connect('tables/control.duckdb').execute({CONTROL_ROWS!r})",
    "dq control generate --project tables --to generated",
    "dq import gx suite.json",
    "dq events --contracts contracts --grafana dashboard.json",
    "dq init shipped --template product-usage",
    "dq demo --no-app --project shipped",
    "dq run --demo --project shipped",
    "dq report --demo --project shipped",
    *(f"dq report {name} --demo --project shipped" for name in ("namespace_mapping", "metrics_coverage", "governance")),
    "import dq_lib; project = dq_lib.Project('shipped', demo=True); project.coverage(); project.namespace()",
]


def build(folder: Path, rows: int) -> None:
    """Makes the project, if it is not there, and goes into it."""
    (folder / "data").mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
    if not Path(LOG).exists():
        query(TABLES.format(rows=rows))
    shutil.rmtree("drafts", ignore_errors=True)
    Path("tables/control.duckdb").unlink(missing_ok=True)


def command(job: str) -> Command:
    return [DQ, *shlex.split(job)[1:]] if job.startswith("dq ") else [sys.executable, "-c", job]


def show(name: str, timing: Timing, floor: Timing) -> None:
    numbers = f"{timing.seconds:7.2f} s {timing.cpu:7.2f} cpu {timing.megabytes:6,.0f} MB"
    print(f"{numbers} {timing.seconds / floor.seconds:6.1f}× time {timing.cpu / floor.cpu:6.1f}× cpu  {name[:90]}")


def time_jobs(title: str, floor_code: str, jobs: list[str], pattern: str) -> None:
    if chosen := [job for job in jobs if re.search(pattern, job)]:
        floor = min((measure(command(floor_code)) for _ in range(2)), key=lambda timing: timing.seconds)
        print()
        show(f"FLOOR: {title}", floor, floor)
        for job in chosen:
            show(job.split("; ")[-1], measure(command(job)), floor)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--rows", type=int, nargs="+", default=[2_000, 500_000])
    parser.add_argument("--folder", type=lambda text: Path(text).resolve())
    options = parser.parse_args()
    compile_package()
    with tempfile.TemporaryDirectory() as scratch:
        for rows in options.rows:
            build((options.folder or Path(scratch)) / str(rows), rows)
            for floor, jobs in SIZED.items():
                time_jobs(
                    f"{rows:,} rows of {floor.split(' from ')[-1].split(')')[0][:-1]}", floor, jobs, options.pattern
                )
        time_jobs("import duckdb", "import duckdb", UNSIZED, options.pattern)


if __name__ == "__main__":
    main()
