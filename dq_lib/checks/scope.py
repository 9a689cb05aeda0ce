"""One check's view of its dataset. Kinds build their measures from it."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from dq_lib.checks.dataset import open_table
from dq_lib.checks.declarations import advise
from dq_lib.checks.probe import ask
from dq_lib.checks.table import Table
from dq_lib.checks.values import rank, typed_literal
from dq_lib.engines.base import Row
from dq_lib.model.aggregates import Sum
from dq_lib.model.check import Check, Dataset
from dq_lib.model.errors import DqError
from dq_lib.model.grain import HOUR, Grain, Timeline
from dq_lib.model.measure import Computed
from dq_lib.model.result import Measurement, counts
from dq_lib.model.table import NUMERIC, TEMPORAL, Column, Family, ReadNotes
from dq_lib.sql import periods

AS_TEXT = Column("", "text")  # stands for any value that was turned into text
MAX_SEGMENTS = 100_000
_NAMED_COLUMN = re.compile(r"\bcol\('((?:[^']|'')*)'\)|'[^']*'|\"[^\"]*\"", re.IGNORECASE)


def one_verdict(passed: bool, message: str) -> Measurement:
    return Measurement(counts(1, int(not passed)), message=message)


def limit_segments(rows: Sized) -> None:
    if len(rows) > MAX_SEGMENTS:
        raise DqError(f"`by` gives more than {MAX_SEGMENTS:,} segments. Choose columns with fewer values.")


def all_of(*predicates: str | None) -> str | None:
    return " and ".join(f"({each})" for each in predicates if each) or None


def present(values: Iterable[str], skip_if: str) -> str:
    """Returns the predicate that enough of a row's values are present for it to be judged."""
    if skip_if == "never":
        return "1 = 1"
    return (" and " if skip_if == "any_missing" else " or ").join(f"{value} is not null" for value in values)


class Scope:
    """Resolves a check's names and gives SQL for its columns.

    Rows are in scope where both `filter`, from the checks file, and `mask`, from the check, hold.
    """

    def __init__(self, check: Check, table: Table) -> None:
        self.check, self.table = check, table
        self.statement = table.statement.copy()
        self.context, self.engine = self.statement.context, self.statement.engine
        self.dialect = self.engine.dialect
        self.kind = self.context.kinds[check.kind]
        self._derived: dict[str, tuple[Column, str]] = {}
        self.filter = self._where(check.dataset.where)
        self.mask = self._where(check.where and self.with_named_columns(check.where))
        self.by = {column.name: self.sql(column) for column in self.columns(check.by)}
        self.judged_day: str | None = None  # narrows a row check's counts and records, but not its segments
        self.until: str | None = None  # a metric's test of each row against `as_of`, which stays true once it is
        self.since: str | None = None  # a histogram's test of each row against `as_of`, which stays false once it is
        self.timeline: Timeline | None = None
        if check.grain and check.time_column:
            self._split_into_periods(check.time_column, check.grain)
        self.impact = self.numeric(check.impact) if check.impact else None
        self.key = tuple(self.columns(check.key))
        self.show = tuple(self.columns(check.show))

    def _where(self, sql: str | None) -> str | None:
        return self.statement.condition(sql) if sql and self.kind.filtered else None

    def with_named_columns(self, sql: str) -> str:
        """Resolves each col('Order Date'), which names a column in the same way on every engine."""
        return _NAMED_COLUMN.sub(self._named, sql)

    def _named(self, match: re.Match[str]) -> str:
        return match[0] if match[1] is None else self.sql(self.column(match[1].replace("''", "'")))

    def segment_keys(self) -> list[str]:
        """Returns the SQL to group by: the values of `by`, and their exact forms where the engine folds values."""
        exact = (self.dialect.exact(self.by[column.name], column) for column in self.columns(self.check.by))
        return list(dict.fromkeys([*self.by.values(), *exact]))

    def _split_into_periods(self, name: str, grain: Grain) -> None:
        if grain in self.by:
            raise DqError(f"`per_{grain}` calls its segments '{grain}', and so does `by`. Remove the column from `by`.")
        self.timeline, period = self.periods(name, grain)
        self.by[grain] = period
        if self.kind.family == "row" and not self.check.expects_usual:
            return  # it is judged on the whole, so no row may drop out for its date
        last = self.period_literal(self.timeline.key(self.timeline.last_complete(self.context.as_of)))
        first = self.period_literal(datetime(2, 1, 1) if grain == "hour" else date.min)
        complete = f"{period} between {first} and {last}"
        self.mask = all_of(self.mask, complete)
        if self.kind.family == "row":
            self.judged_day = f"{period} = {last}"
        else:
            self.until = complete

    def periods(self, name: str, grain: Grain) -> tuple[Timeline, str]:
        """Returns the periods of a date or time column, and SQL for the key of each row's period."""
        column, zone, dialect = self.temporal(name), self.check.dataset.timezone, self.dialect
        sql = self.sql(column)
        if grain != "hour":
            day = dialect.day(sql, column, zone)
            return Timeline(grain, zone), day if grain == "day" else dialect.truncate(day, grain)
        if column.family == "date":
            raise DqError(f"The column '{column.name}' holds dates, which have no hours. Choose a timestamp.")
        if column.family != "timestamptz":
            return Timeline(grain, zone), dialect.truncate(sql, grain)
        # In India, for one, hours begin at half past the hours of UTC.
        shift = (self.context.as_of.astimezone(ZoneInfo(zone)).utcoffset() or timedelta()) % HOUR
        clock = dialect.plus_seconds(dialect.in_utc(sql), str(shift.seconds))
        return Timeline(grain, zone, shift), dialect.truncate(clock, grain)

    def period_literal(self, key: date) -> str:
        return self.dialect.timestamp(key) if isinstance(key, datetime) else self.dialect.date(key)

    def from_query(self, query: str, read: Callable[[list[Row]], Measurement]) -> Computed:
        """Returns a measure of the whole table that sends the query and hands its rows to `read`."""
        if self.by:
            raise DqError(f"`{self.kind.name}` judges the whole table. Remove `by`.")
        sql = self.statement.query(query)
        return Computed(lambda: read(self.engine.fetch(sql)), (sql,))

    def money(self) -> Sum | None:
        """Returns the sum of the absolute amounts in the `impact` column, so that a refund cancels no charge."""
        if self.impact is None:
            return None
        return self.dialect.sum(self.dialect.magnitude(self.sql(self.impact), self.impact), self.impact)

    def column(self, name: str) -> Column:
        found = self.table.column(name)
        return self._derived[found.name][0] if found.name in self._derived else found

    def columns(self, names: Sequence[str]) -> list[Column]:
        """Returns several columns. One probe finds all the fields among them, however many there are."""
        if any("." in name for name in names):
            ask(lambda: list(map(self.table.column, names)), key=tuple(names))
        return list(map(self.column, names))

    def sql(self, column: Column) -> str:
        derived, sql = self._derived.get(column.name, (None, ""))
        return sql if derived is column else column.sql or self.dialect.quote(column.name)

    def derive(self, column: Column, sql: str) -> None:
        """Makes this check see the value of `sql` under the column's name from here on."""
        self._derived[column.name] = column, sql

    def well_typed(self, name: str) -> Column:
        """Returns the column, or raises its type error if its values could be read in two ways."""
        column = self.column(name)
        if column.type_error:
            raise DqError(column.type_error)
        return column

    def typed(self, name: str, families: tuple[Family, ...], wanted: str, declare: str) -> Column:
        column = self.well_typed(name)
        if column.family not in (*families, "null"):
            advice = advise(self.statement, self.table.sql, self.sql(column), column, declare)
            raise DqError(f"The column '{column.name}' holds {column.family} values, not {wanted}. {advice}")
        return column

    def numeric(self, name: str) -> Column:
        """Returns the column's numbers. Those of a duration are its seconds."""
        if (column := self.well_typed(name)).family == "duration":
            return Column(column.name, "float", sql=self.dialect.seconds(self.sql(column)), decimals=(9, 6))
        return self.typed(name, NUMERIC, "numbers", "float")

    def number(self, name: str) -> str:
        """Returns SQL for the column's numbers, or for its booleans as 1 and 0."""
        if (column := self.column(name)).family == "bool":
            return f"(1 - {self.dialect.flag(self.dialect.is_true(self.sql(column)))})"
        return self.sql(self.numeric(name))

    def temporal(self, name: str) -> Column:
        if (column := self.well_typed(name)).family == "float" and self.is_all_missing(name):
            return replace(column, family="null")
        if column.period:
            return Column(column.name, "timestamp", sql=periods.start(self.sql(column), column.period))
        return self.typed(name, TEMPORAL, "dates or times", "timestamp")

    def ordered(self, name: str) -> str:
        """Returns SQL that sorts as the column's values do. An ordered category sorts by its rank."""
        column = self.well_typed(name)
        return rank(self.sql(column), column, self.dialect)

    def is_all_missing(self, name: str) -> bool:
        """Returns whether the column has no values. Its type is then often an accident: pandas makes it float."""
        rows = f"{self.table.sql} where {self.sql(self.table.column(name))} is not null"
        return not self.statement.fetch(self.dialect.limit(f"select 1 as dq_one from {rows}", 1))

    def text(self, name: str) -> str:
        """Returns SQL for the column's values as text: for a cell of a file, as it was typed."""
        column = self.column(name)
        return column.written or (
            self.sql(column) if column.family == "text" else self.dialect.to_text(self.sql(column))
        )

    def identity(self, column: Column) -> str:
        """Returns SQL for the column's values, in a form in which each equals only itself."""
        return column.written if column.respelled and column.written else self.dialect.exact(self.sql(column), column)

    def readable(self, column: Column) -> str | None:
        """Returns the predicate that a cell is missing or converted. Other cells fail only their type check."""
        return f"{column.raw} is null or {self.sql(column)} is not null" if column.raw else None

    def literal(self, column: Column, value: Any) -> str:
        """Returns SQL for a value from the checks, read as the column's type."""
        return typed_literal(value, column, self.statement)

    def open_table(self, name: str) -> Table:
        """Returns another table or view of the same source."""
        dataset = Dataset(name, timezone=self.check.dataset.timezone)
        return self.statement.as_probe(dataset, lambda: open_table(dataset, self.statement))

    def rows(self, *predicates: str | None) -> str:
        """Returns what follows FROM to read the rows in scope."""
        where = all_of(self.filter, self.mask, *predicates)
        return f"{self.table.sql} where {where}" if where else self.table.sql

    def notes(self) -> ReadNotes:
        """Returns how the dataset was read, with the version of each Delta or Iceberg table that the check reached."""
        notes = self.table.stored.notes
        for sentence in (each.notes.read for each in self.statement.relations if each.notes.table_format):
            if sentence not in notes.read:
                notes = replace(notes, read=f"{notes.read} {sentence}".lstrip())
        return notes

    def fingerprint(self) -> str:
        """Returns a hash of the source, the measure, the filter and the key. Call it once the measure is built."""
        check, dataset = self.check, self.check.dataset
        settings = self.kind.settings
        params = {
            name: getattr(value, "__qualname__", value)
            for name, value in check.params.items()
            if name not in settings or settings[name].type not in ("sql", "query")
        }
        per = check.time_column if check.grain in (None, "day") else (check.time_column, check.grain)
        parts = (
            self.table.id.source,
            None if dataset.sql else self.table.id.qualified,
            (check.kind, params, per, dataset.timezone, self.statement.canonical),
            [name.casefold() for name in check.key],
        )
        return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]
