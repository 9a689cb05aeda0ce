"""What an engine says of a table."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, Protocol, Self

from dq_lib.model.check import ColumnSpec, Dataset
from dq_lib.model.errors import DqError, resolve
from dq_lib.model.serialize import optional

# "null" is a column with no value to take a type from. "timestamptz" is an instant, "timestamp" a wall-clock time.
Family = Literal[
    "text", "int", "float", "decimal", "bool", "date", "timestamp", "timestamptz", "duration", "null", "other"
]
NUMERIC: tuple[Family, ...] = ("int", "float", "decimal")
SUMMABLE: tuple[Family, ...] = (*NUMERIC, "duration")
TEMPORAL: tuple[Family, ...] = ("date", "timestamp", "timestamptz")
FILE, ROW = "dq_file", "dq_row"  # hidden columns that say where a row came from
PARTITION = "dq_partition"  # the hidden column of `Partitions.rows`
MIN_KEPT_BYTES = 1 << 20  # a smaller file, view or rule is scanned in less time than its kept states take
WHOLE = ""  # the name of the only partition of a table that can have no others, such as one file


@dataclass(frozen=True)
class Column:
    name: str
    family: Family
    type_name: str = ""
    collated: bool = False  # comparisons may fold case or spaces
    raw: str | None = None  # SQL for the cell as it was before conversion
    type_error: str | None = None  # why a check that needs typed values cannot have them
    written: str | None = None  # SQL for the cell's text in its file, where the reader gave the column a type
    respelled: bool = False  # the file spells one number in two ways, as 1.1 and 1.10, which only `written` tells apart
    digits: int | None = None  # how many a warehouse keeps of a second's fraction
    sql: str | None = None  # SQL for its values, where it is no column of the table but a field inside one
    decimals: tuple[int, int] | None = None  # of floats written as plain decimals: digits before and after the point
    unit: str | None = None  # the currency or percent sign that its numbers were written with
    levels: tuple[str, ...] = ()  # the values of an ordered category, lowest first
    period: str | None = None  # pandas' frequency, where each value is the start of a period
    json: bool = False  # its text is JSON, in which the order of keys means nothing


@dataclass(frozen=True)
class ReadNotes:
    """How a table was read from files. These are also among the details of each of its results."""

    file: str = optional("")  # a file's name, or how many files there were
    address: str = optional("")
    table_format: str = optional("")  # Delta or Iceberg
    version: int | str | None = optional("")  # of such a table, or None before its first snapshot
    read: str = optional("")  # a sentence for the user
    sheet: str = optional("")
    formats: Mapping[str, str] | None = optional()  # the date or number format found, by column
    total: str = optional("")  # a warning that one row is the total of the others
    total_at: tuple[str, int | None] | None = optional()  # the file and number of that row


@dataclass(frozen=True)
class DatasetId:
    """Which table or view a dataset reads, whatever its filter, its declared columns and the case of its name."""

    source: str
    schema: str | None  # all that stands before the name's last dot
    name: str

    @classmethod
    def of(cls, source: str, name: str) -> Self:
        schema, dot, own = name.casefold().rpartition(".")
        return cls(source, schema if dot else None, own)

    @property
    def qualified(self) -> str:
        return self.name if self.schema is None else f"{self.schema}.{self.name}"


class Partitions(Protocol):
    """The disjoint parts of a table, which together hold all of its rows.

    A partition gives the same rows as before if its name, its version and the table's `reading` are all the same.
    """

    @property
    def reading(self) -> str:
        """Text that changes with all else that decides the rows, such as the columns' types and the read settings."""

    @property
    def size(self) -> float:
        """The bytes that a full scan reads, or infinity if that is not known."""

    def versions(self) -> Mapping[str, str]:
        """Returns each partition's version by its name. Every call gives the same answer."""

    def rows(self, names: Sequence[str]) -> str:
        """Returns SQL like `Relation.sql` for these partitions. The column PARTITION is a row's place in `names`."""

    def unchanged(self) -> bool:
        """Returns whether the partitions still have the versions that `versions` gave."""


@dataclass(frozen=True)
class Relation:
    """A table as an engine can query it. `sql` can stand after FROM, before an alias."""

    name: str
    sql: str
    columns: tuple[Column, ...]
    notes: ReadNotes = field(default_factory=ReadNotes)
    hidden: tuple[str, ...] = ()  # further columns of `sql` that are not the user's, such as a row number
    partitions: Partitions | None = field(default=None, compare=False, repr=False)  # where a change can be known
    query: str = ""  # what gives a SQL rule's rows, if it has not been run yet and a kept answer may spare it


def in_one_unit(*columns: Column) -> bool:
    """Whether no two of the columns were written in different currencies."""
    return len({column.unit for column in columns} - {None}) < 2


def comparable(left: Column, right: Column) -> bool:
    """Returns whether the two columns' values can be compared without turning them into text."""
    families = {left.family, right.family}
    return in_one_unit(left, right) and (len(families) == 1 or families <= {*NUMERIC} or families <= {*TEMPORAL})


def require_one_unit(*columns: Column) -> None:
    if not in_one_unit(*columns):
        units = " and ".join(f"'{column.name}' is in {column.unit}" for column in columns if column.unit)
        raise DqError(f"{units}, so they cannot be added or compared. Convert them to one unit in a view.")


def declarations(dataset: Dataset, names: Sequence[str]) -> dict[str, ColumnSpec]:
    """Returns the declared columns by their real `names`. A missing one is left to its own type check."""
    declared = {}
    for spec in dataset.columns:
        with suppress(DqError):
            declared[resolve(spec.name, names, "column")] = spec
    return declared


def declare_as(name: str, kind: str, form: str | None = None) -> str:
    """Returns the YAML that declares a column, for advice in an error. It is valid whatever the name holds."""

    def scalar(text: str) -> str:
        plain = re.fullmatch(r"[^\W\d]([\w ./-]*\w)?", text) and text.lower() != "null"
        return text if plain else json.dumps(text, ensure_ascii=False)

    return f"`columns: {{{scalar(name)}: {f'{{type: {kind}, format: {scalar(form)}}}' if form else kind}}}`"
