"""A check's ledger as people read it: its records, each with a state, an age and a note."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from dq_lib.features.ledger.sentences import describe_failures
from dq_lib.model import display
from dq_lib.model.clock import iso
from dq_lib.model.ledger import Tally
from dq_lib.model.record import Record
from dq_lib.model.result import Result
from dq_lib.model.serialize import jsonable

if TYPE_CHECKING:
    import pandas as pd

_iso = lru_cache(maxsize=4096)(iso)  # many records share an instant
_OUTCOMES = {
    "passing": "passes now",
    "gone": "no longer there",
    "out_of_scope": "left the scope without being fixed",
    "skipped": "skipped, so not judged",
    "unseen": "not among the keys kept",
}


@dataclass(frozen=True)
class Entry(Record):
    """A record in the ledger. `outcome` is failing, passing, gone, out_of_scope, skipped or unseen.

    `first_seen` starts its present spell of failure. `fixed_at` ended that spell or, if it is still open, the last one.
    """

    state: str = "unknown"
    outcome: str = "failing"
    first_seen: datetime | None = None
    fixed_at: datetime | None = None
    age_days: int | None = None
    rows: int = 1
    waiver: Mapping[str, str] | None = None
    waiver_ended: str | None = None  # when and why, if the record outgrew its waiver
    keeps_waiver: bool = False  # it was not judged, and has a waiver for when it fails again

    @property
    def label(self) -> str:
        """The state as people read it, in which only a record that passes is called fixed."""
        return "gone" if self.outcome == "gone" else self.state.replace("_", " ")

    @property
    def reopened(self) -> bool:
        return self.outcome == "failing" and self.fixed_at is not None

    @property
    def note(self) -> str:
        if self.state in ("new", "open") and not (self.fixed_at or self.waiver or self.waiver_ended):
            return ""
        notes = [_OUTCOMES.get(self.outcome)]
        if self.outcome == "failing" and self.state == "unknown":
            notes.append("fails, and has no key" if self.key is None else "fails, and may have before")
        if self.reopened:
            notes.append(f"fails again after it was closed on {self.fixed_at:%Y-%m-%d}")
        if self.waiver:
            notes.append("waived until {expires} by {author}: {reason}".format(**self.waiver))
        if self.waiver_ended:
            notes.append(f"its waiver ended {self.waiver_ended}")
        return "; ".join(filter(None, notes))

    def to_dict(self, result: Result) -> dict[str, Any]:
        return {
            "key": self.key,
            "state": self.state,
            "first_seen": self.first_seen and _iso(self.first_seen),
            "impact": self.impact and abs(self.impact),
            "age_days": self.age_days,
            "outcome": self.outcome,
            "reopened": self.reopened,
            "fixed_at": self.fixed_at and _iso(self.fixed_at),
            "waived": self.waiver is not None,
            "waiver": self.waiver,
            "waiver_ended": self.waiver_ended,
            "rows": self.rows,
            "shown": self.shown,
            "link": self.link(result),
        }


@dataclass(frozen=True, repr=False)
class Ledger:
    """The records of `result` against those of `before`: in the order of `STATES`, and then by money.

    `tally` counts all the records, even where `records` holds only some. `days_to_fix` is the median over the records
    that lately passed again.
    """

    result: Result
    before: Result | None = None
    tally: Tally | None = None
    records: tuple[Entry, ...] = ()
    days_to_fix: float | None = None
    notes: tuple[str, ...] = ()

    @property
    def since(self) -> datetime | None:
        return None if self.before is None else self.before.as_of

    @property
    def time_to_fix(self) -> str:
        if self.days_to_fix is None:
            return display.NOTHING
        return display.plural(round(self.days_to_fix), "day") if self.days_to_fix >= 1 else "under a day"

    def describe(self, currency: str = "$") -> str:
        return describe_failures(self.result, self.tally, self.since, currency)

    def summary(self, currency: str = "$") -> dict[str, Any]:
        return {
            "check": self.result.id,
            "since": jsonable(self.since),
            "story": self.describe(currency),
            **(asdict(self.tally) if self.tally else {}),
            "days_to_fix": self.days_to_fix,
            "records": [entry.to_dict(self.result) for entry in self.records],
        }

    def table(self) -> tuple[list[str], list[list[Any]]]:
        """Returns a header and rows, with the check's own columns under their own names."""
        result = self.result
        own = list(dict.fromkeys(name for entry in self.records[:1] for name in entry.values(result))) or [*result.key]
        ours = ["state", "first_seen", "age_days", "note", *(["link"] if result.link else [])]
        ours = [f"dq_{name}" if name in own else name for name in ours]
        rows = []
        for entry in self.records:
            values = entry.values(result)
            cells = [entry.first_seen and entry.first_seen.date(), entry.age_days, entry.note, entry.link(result)]
            rows.append([entry.state, *(values.get(name) for name in own), *cells[: len(ours) - 1]])
        return [ours[0], *own, *ours[1:]], rows

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        header, rows = self.table()
        return pd.DataFrame(rows, columns=header)
