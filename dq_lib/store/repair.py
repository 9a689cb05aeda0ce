"""Finds damaged and missing files, and saves what can be saved. Nothing is deleted."""

from collections.abc import Sequence
from dataclasses import dataclass

from dq_lib.model.display import plural
from dq_lib.model.errors import DqError
from dq_lib.model.run import new_run_id
from dq_lib.store.backing import damage
from dq_lib.store.reader import PRUNED, RECOVERED, Reader
from dq_lib.store.rows import to_json
from dq_lib.store.schema import FORMAT, OF_RUNS, no_rows
from dq_lib.store.shelves import Vanished
from dq_lib.store.vault import WITNESSES, Part, unmet

_REBUILT = "The run's own row was lost with a damaged file, so its summary and any errors are unknown."


@dataclass(frozen=True)
class Health:
    sound: list[Part]  # with a good file
    lost: list[Part]  # with none
    lacking: list[tuple[Part, str]]  # the damaged or missing files of sound parts
    missing: dict[str, set[str]]  # by table, the runs that should have rows there

    def losses(self) -> list[str]:
        def explained(table: str, run: str) -> bool:
            return any(part.table == table and part.first <= run <= part.last for part in self.lost)

        absent = ((table, run) for table, runs in self.missing.items() for run in sorted(runs))
        return [*map(str, self.lost), *(f"{table}/{run}.*" for table, run in absent if not explained(table, run))]

    def refuse_losses(self, place: str) -> None:
        if losses := self.losses():
            raise damage(place, losses, "is missing or not as it was written")


def examine(reader: Reader, tables: Sequence[str]) -> Health:
    """Reads all files of the tables, which hold at least `DOUBLED`. Call it through `Reader.steadily`."""
    vault = reader.vault
    vault.distrust()
    witnessed = {table: vault.witnessed(table) for table in WITNESSES}
    lacking = {part: vault.lacking(part) for table in tables for part in vault.parts(table)}
    lost = [part for part in lacking if {file.name for file in part.files} <= set(lacking[part])]
    sound = [part for part in lacking if part not in lost]
    reader.load_runs(without=lost)
    events = {batch for part in sound if part.table == "dq_events" for batch in reader.batches(part)}
    deleted = unmet(witnessed["dq_runs"], reader.finished | reader.pruned) + unmet(witnessed["dq_events"], events)
    lost += [part for part in deleted if str(part) not in map(str, lost)]
    missing = {}
    for table in (table for table in OF_RUNS if table in tables):
        missing[table] = reader.expected[table].difference(*(reader.batches(p) for p in sound if p.table == table))
    # Only finished runs are merged. A single one that dq_runs lacks may have been killed.
    spans = [(part.first, part.last) for part in lost if part.table == "dq_runs"]
    missing["dq_runs"] = {
        run
        for part in sound
        if part.table == "dq_results"
        for run in reader.batches(part) - reader.finished - reader.pruned
        if part.merged or any(first <= run <= last for first, last in spans)
    }
    health = Health(sound, lost, [(part, name) for part in sound for name in lacking[part]], missing)
    if health.losses() and vault.changed():
        raise Vanished("The history changed while it was examined. Try again.")
    return health


def restore(reader: Reader, health: Health) -> list[str]:
    vault = reader.vault
    for part, name in health.lacking:
        try:
            vault.shelf.put(part.table, name, vault.local(part))
        except DqError:
            if part in vault.parts(part.table):
                raise
            raise Vanished(f"{part} was merged while it was restored. Try again.") from None
    # A copy that is only missing is what a killed run leaves.
    hurt = [(part, name) for part, name in health.lacking if name == part.name or len(part.files) > 1]
    return [f"Restored {part.table}/{name}, which was damaged or missing, from its twin." for part, name in hurt]


def drop(reader: Reader, health: Health) -> list[str]:
    """Lets the history go on without what is lost. Killed at any point, it can be done again."""
    said = [f"The history goes on without {name}." for name in health.losses()]
    if any(part.table == "dq_events" for part in health.lost):
        said.append("Any waiver that was ended in those events is in force again. `dq failures` shows the waivers.")
    gone, unlisted = health.missing["dq_results"], health.missing["dq_runs"]
    rows = []
    if gone:
        for part in (part for part in health.sound if part.table == "dq_records" and part.first in gone):
            reader.vault.set_aside(part)
        rows.append(f"select run_id, format, '{PRUNED}' as status from every_run where {reader.among('dq_runs', gone)}")
        said.append(f"Dropped {plural(len(gone), 'run')} whose results are lost.")
    if bare := health.missing["dq_records"] - gone:
        rows.append(f"select * exclude (record_count) from every_run where {reader.among('dq_runs', bare)}")
        said.append(f"Kept the results of {plural(len(bare), 'run')} whose failing records are lost.")
    if unlisted:
        rows.append(_from_results(reader, health, unlisted))
        said.append(f"Recovered {plural(len(unlisted), 'run')} from the results alone.")
    if rows:
        added, _ = reader.db.export(" union all by name ".join([no_rows("dq_runs"), *rows]))
        reader.vault.add("dq_runs", [new_run_id()], added)
    for part in health.lost:
        reader.vault.set_aside(part)
    return said


def _from_results(reader: Reader, health: Health, runs: set[str]) -> str:
    """Rows for dq_runs. They carry an error, since the lost ones might have."""
    results, records = (
        reader.select(table, [part for part in health.sound if part.table == table], runs.__contains__)[0]
        for table in OF_RUNS
    )
    return f"""
        select run_id, {FORMAT} as format, 'run' as command, max(as_of) as as_of, max(as_of) as started_at,
            '{RECOVERED}' as status, '{{}}' as summary, {reader.db.dialect.string(to_json([_REBUILT]))} as errors,
            count(*) as result_count, any_value(records) as record_count
        from ({results}) left join (select run_id, count(*) as records from ({records}) group by run_id) using (run_id)
        group by run_id"""
