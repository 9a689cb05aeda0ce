"""What a kind of check is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from dq_lib.model.measure import Measure

SettingType = Literal[
    "text", "sql", "query", "name", "names", "bool", "int", "number", "value", "values", "condition", "mapping", "any"
]


@dataclass(frozen=True)
class Setting:
    """One key of a YAML file. A `value` stays as typed, to be read by the type of its column."""

    type: SettingType
    doc: str
    required: bool = False
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Kind:
    """`measure` takes a Scope and the kind's settings by name. Its docstring is the kind's reference text.

    Row and table kinds have counts and expect `failed = 0`. Metric kinds have a `value`.
    """

    name: str
    family: Literal["row", "metric", "table"]
    measure: Callable[..., Measure]
    settings: Mapping[str, Setting] = field(default_factory=dict)
    problem: str | None = None
    dimension: str | None = None
    filtered: bool = True  # whether `where` applies
    listed: bool = True  # whether users write it in a checks file
    zero_when_empty: bool = False  # whether the metric of a day with no rows is 0, and not undefined
    volume: bool = False  # whether the metric grows with the number of rows, so that `usual` treats it as a count
    # Set where the measure depends on one cell of `column` alone, so that it can be taken once for each distinct value.
    # That pays while a smaller share of the values than this is distinct. With 0, it only joins other checks in this.
    group_below: float | None = None
    sees_order: bool = True  # whether the order of a file's rows may matter to it
    doc: str = ""
    error: str | None = None  # why a project's own kind cannot be used


COLUMN = Setting("name", "The column.", required=True)
SKIP_IF = Setting(
    "text", "The rows to skip, by how many of the columns are missing.", choices=("any_missing", "all_missing", "never")
)
KINDS: dict[str, Kind] = {}


def kind(
    family: Literal["row", "metric", "table"],
    problem: str,
    dimension: str,
    shared: Mapping[str, Setting] | None = None,
    /,
    *,
    filtered: bool = True,
    listed: bool = True,
    zero_when_empty: bool = False,
    volume: bool = False,
    group_below: float | None = None,
    sees_order: bool = False,
    **settings: Setting,
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Registers a function as the kind of its name. `shared` are settings that it has in common with others."""

    def register(measure: Callable[..., Any]) -> Callable[..., Any]:
        called, own = measure.__name__.rstrip("_"), {**(shared or {}), **settings}
        traits = (filtered, listed, zero_when_empty, volume, group_below, sees_order)
        KINDS[called] = Kind(called, family, measure, own, problem, dimension, *traits, doc=measure.__doc__ or "")
        return measure

    return register
