"""The cells into which `drift` counts a column's values, and what it keeps of them in a result's details."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal

from dq_lib.model.grain import Grain, Timeline
from dq_lib.model.serialize import optional

Cell = int | str | None  # the number of a range of values, a category, or missing
Counts = Mapping[Cell, float]
Form = Literal["number", "month", "bool", "category"]

MAX_CATEGORIES = 1_000
MAX_COUNTS = 500_000  # cells of all periods and segments together
PERIODS_READ: dict[Grain, int] = {"hour": 28 * 24, "day": 140, "week": 52, "month": 36}
LARGEST = 100  # the power of ten from which numbers share one cell, as those below its inverse share that of zero
PER_DECADE = 90


def first_read(timeline: Timeline, as_of: datetime) -> int:
    """Returns the number of the first period that is counted."""
    return timeline.last_complete(as_of) - PERIODS_READ[timeline.grain] + 1


def edge(cell: int) -> Decimal:
    """Returns the lowest number of a cell, measured from its origin.

    A cell holds the numbers that start with the same two digits. Cells count up from 0, which holds zero.
    """
    decade, place = divmod(cell - 1 if cell > 0 else -cell, PER_DECADE)
    return Decimal((place + 10) * ((cell > 0) - (cell < 0))).scaleb(decade - LARGEST - 1)


@dataclass(frozen=True)
class Bar:
    """The percentage of rows in a bin, in the baseline and now."""

    label: str
    before: float
    after: float


@dataclass(frozen=True)
class Drift:
    """What a `drift` result compared. `counts` are kept only where later runs need them, by the name of the segment."""

    column: str
    origin: str | None = optional()  # from which numbers are measured
    hashed: bool = optional(False)  # whether hashes stand for the categories
    before: str = optional("")
    after: str = optional("")
    shift: str = optional("")  # the greatest change, where the result is red or amber
    bars: Sequence[Bar] = optional(())
    counts: Mapping[str, Sequence[tuple[Cell, int]]] | None = optional()


@dataclass(frozen=True)
class DriftDetails:
    drift: Drift | None = optional()
