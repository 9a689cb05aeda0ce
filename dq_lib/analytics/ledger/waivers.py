"""Waivers: failing records that someone has accepted until a date."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime

from dq_lib.engines.duckdb import DuckDB
from dq_lib.model.clock import iso
from dq_lib.store import Event, Store
from dq_lib.store.rows import naive

KIND = "waiver"
_KEYS_PER_EVENT = 5_000  # warehouses limit the length of a value


@dataclass(frozen=True)
class Waiver:
    """It holds through the day `expires`, for failures that had begun by `granted`, the `as_of` of the run waived.

    So it ends when its record is fixed. With no `expires`, it revokes the earlier waivers of its keys.
    """

    check_id: str
    fingerprint: str
    keys: tuple[str, ...]
    reason: str
    author: str
    granted: datetime
    expires: date | None

    def describe(self) -> dict[str, str | None]:
        return {
            "reason": self.reason,
            "author": self.author,
            "expires": self.expires.isoformat() if self.expires else None,
        }


def add_waiver(store: Store, waiver: Waiver, run_id: str) -> None:
    payload = {**waiver.describe(), "fingerprint": waiver.fingerprint, "granted": iso(waiver.granted)}
    store.add_events(
        Event(KIND, {**payload, "keys": waiver.keys[start : start + _KEYS_PER_EVENT]}, waiver.check_id, run_id)
        for start in range(0, len(waiver.keys), _KEYS_PER_EVENT)
    )


def read_waivers(store: Store, check_id: str | None = None) -> dict[str, list[Waiver]]:
    """Each check's waivers, oldest first."""
    found = defaultdict(list)
    for event in store.events(KIND, check_id):
        said, owner = event.payload, event.check_id or ""
        expires = date.fromisoformat(said["expires"]) if said["expires"] else None
        granted = datetime.fromisoformat(said["granted"])
        found[owner].append(
            Waiver(owner, said["fingerprint"], tuple(said["keys"]), said["reason"], said["author"], granted, expires)
        )
    return found


def in_force(waivers: Iterable[Waiver], fingerprint: str, day: date) -> dict[str, Waiver]:
    """By key, for one check. The last word on a key stands, and a changed check starts afresh."""
    relevant = (each for each in waivers if each.fingerprint == fingerprint and each.granted.date() <= day)
    last = {key: waiver for waiver in relevant for key in waiver.keys}
    return {key: waiver for key, waiver in last.items() if waiver.expires and day <= waiver.expires}


def stage_waivers(local: DuckDB, active: Sequence[Mapping[str, Waiver]], identity: str) -> str | None:
    """The waivers, if there are any, as a table for `compared`."""
    if not any(active):
        return None
    path = local.scratch / f"{local.temporary_name()}.json"
    with path.open("w", encoding="ascii") as file:
        for key, waiver in (pair for each in active for pair in each.items()):
            granted = str(naive(waiver.granted))
            row = {"check_id": waiver.check_id, "record_key": key, "granted": granted, "waiver": waiver.describe()}
            file.write(json.dumps(row) + "\n")
    columns = "{check_id: 'varchar', record_key: 'varchar', granted: 'timestamp', waiver: 'json'}"
    rows = f"read_json({local.dialect.string(str(path))}, format = 'newline_delimited', columns = {columns})"
    latest = "max(granted) as granted, arg_max(waiver, granted)::varchar as waiver"
    return local.stage(f"select check_id, {identity} as ident, {latest} from {rows} group by all")
