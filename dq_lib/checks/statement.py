"""Puts users' SQL, and the views that it needs, into the queries sent to one engine."""

import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Self
from zoneinfo import ZoneInfo

from dq_lib.checks.context import Context
from dq_lib.checks.probe import T, ask
from dq_lib.checks.type_errors import refuse_untyped_use
from dq_lib.checks.views import OptionalView
from dq_lib.engines.base import Engine, LocalEngine, Row
from dq_lib.model.check import View
from dq_lib.model.errors import DqError
from dq_lib.model.table import Column, Relation
from dq_lib.sql.products import with_float_products
from dq_lib.sql.user_sql import PARAMETERS, UserSql, read_sql

MAX_VIEW_DEPTH = 50
_QUALIFIED_NAME = re.compile(r"""(?:(?:\w+|"[^"\\]+"|`[^`\\]+`)(?:\.(?!$)|$))+""")


@dataclass(eq=False)
class Statement:
    """Collects the views and tables that a check's SQL reads, and sends queries with those views before them.

    A kind may call `condition`, `subquery`, `relation`, `on_source`, `fetch` and `describe`, which go through `ask`.
    """

    context: Context
    engine: Engine
    timezone: str = "UTC"
    views: dict[str, str] = field(default_factory=dict)  # each after those that it reads
    canonical: list[str] = field(default_factory=list)  # all the users' SQL taken in, for the fingerprint
    relations: list[Relation] = field(default_factory=list)  # the tables opened, or named in users' SQL
    faulty_columns: tuple[Column, ...] = ()  # those of its datasets that have a type error
    floats: frozenset[str] = frozenset()  # the lower-case names of the float columns met so far
    typed_columns: Callable[[str], str] | None = None  # rewrites a condition on the dataset's rows
    verbatim: bool = False  # the SQL is dbt's: it reads no view of the project, may read the clock, and keeps NaN

    def copy(self) -> Self:
        return replace(self, views=dict(self.views), canonical=list(self.canonical), relations=list(self.relations))

    def as_probe(self, subject: Hashable, work: Callable[[], T]) -> T:
        """Runs `work`, which needs the engine and adds SQL or tables to this statement, as one probe.

        When the kind is called again, it gets the same result, and its new statement gets what the work added.
        """
        key = (self.engine, subject, len(self.canonical), len(self.relations))
        result, after = ask(lambda: (work(), self), key=key)
        if after is not self:  # the work was done on the statement of an earlier call of the kind
            self.canonical[:], self.relations[:] = after.canonical, after.relations  # `on_source` shares these lists
            vars(self).update(vars(after), views=dict(after.views), canonical=self.canonical, relations=self.relations)
        return result

    def on_source(self, source: str | None) -> "Statement":
        """Returns a statement for another source, whose SQL and tables count towards this one's fingerprint."""
        engine = ask(self.context.sources.engine, source, self.timezone)
        return Statement(self.context, engine, self.timezone, canonical=self.canonical, relations=self.relations)

    @property
    def local_as_of(self) -> datetime:
        """Returns `as_of` on the wall clock of the dataset's time zone."""
        return self.context.as_of.astimezone(ZoneInfo(self.timezone)).replace(tzinfo=None)

    def condition(self, sql: str) -> str:
        """Returns a user's expression, in brackets."""
        if self.verbatim:
            return f"({self._as_compiled(sql, query=False)})"
        read = read_sql(sql, self.engine.dialect, False)
        typed = self.typed_columns or str
        return f"({self.as_probe(sql, lambda: typed(self._rewrite(read, (), query=False)))})"

    def subquery(self, sql: str) -> str:
        """Returns a user's query, in brackets."""
        if self.verbatim:
            return f"(\n{self._as_compiled(sql, query=True)}\n)"
        read = read_sql(sql, self.engine.dialect, True)
        return f"(\n{self.as_probe(sql, lambda: self._rewrite(read, ()))}\n)"

    def relation(self, sql: str) -> str:
        """Returns what may stand after FROM for a user's qualified name, table function or query in brackets."""
        return sql if _QUALIFIED_NAME.fullmatch(sql) else self.subquery(f"select * from {sql} dq_relation")

    def _as_compiled(self, sql: str, query: bool) -> str:
        """Returns the SQL as it is, but with the clock at `as_of` in a run for another time than the present."""
        dialect, now = self.engine.dialect, self.local_as_of
        read = read_sql(sql, dialect, query, clock=True)
        self.canonical.append(read.canonical)
        if self.context.is_present:
            return read.text
        instant = dialect.instant(self.context.as_of)
        return read.bind({"date": dialect.date(now.date()), "local": dialect.timestamp(now), "instant": instant})

    def query(self, body: str, others: Iterable["Statement"] = ()) -> str:
        """Returns the query `body` after the views that it needs."""
        views = dict(self.views)
        for other in others:
            views.update(other.views)
        return self.engine.dialect.with_views(list(views.items()), body)

    def fetch(self, body: str) -> list[Row]:
        return ask(self.engine.fetch, self.query(body))

    def describe(self, body: str) -> tuple[Column, ...]:
        return ask(self.engine.describe, self.query(body))

    def copy_locally(self, select: str) -> tuple[LocalEngine, str]:
        """Copies the rows of `select` to a DuckDB, with the nanoseconds that a driver would cut off.

        Returns that engine, and what follows FROM there to read them.
        """
        engine, dialect = self.engine, self.engine.dialect
        fractions = {
            at: sql
            for at, column in enumerate(self.describe(select))
            if column.family.startswith("timestamp")
            and (sql := dialect.nanoseconds(dialect.quote(column.name), column))
        }
        if not fractions:
            return engine.localize(self.query(select))
        extra = ", ".join(f"{sql} as dq_ns{at}" for at, sql in fractions.items())
        local, rows = engine.localize(self.query(f"select dq_copy.*, {extra} from ({select}) dq_copy"))
        cells = []
        for at, column in enumerate(local.describe(f"from {rows}")[: -len(fractions)]):
            cell = name = local.dialect.quote(column.name)
            # Nanoseconds reach only to the year 2262, so a column gets them only if it has some.
            if at in fractions and local.fetch(f"select 1 from {rows} where dq_ns{at} % 1000 <> 0 limit 1"):
                seconds = f"cast(round((epoch_us({name}) - dq_ns{at} / 1000) / 1e6) as bigint)"  # some drivers round up
                cell = f"make_timestamp_ns({seconds} * 1000000000 + cast(dq_ns{at} as bigint))"
                cell = f"cast({cell} || '+00' as timestamptz_ns)" if column.family == "timestamptz" else cell
            cells.append(f"{cell} as {name}")
        return local, f"(select {', '.join(cells)} from {rows})"

    def add_view(self, view: View, inside: tuple[str, ...] = (), optional: bool = False) -> None:
        """Adds a view and those that it reads. With `optional`, one that is so may lack its tables."""
        if view.name in self.views:
            return
        if view.error:
            raise DqError(view.error)
        if view.name in inside:
            circle = " → ".join((*inside, view.name))
            raise DqError(f"Views read each other in a circle: {circle}. Break it.", view.origin)
        if len(inside) >= MAX_VIEW_DEPTH:
            raise DqError(f"Views nest more than {MAX_VIEW_DEPTH} deep. Merge some.", view.origin)
        text = view.sql_on(self.engine, self.context.views) if optional and isinstance(view, OptionalView) else view.sql
        try:
            sql = read_sql(text, self.engine.dialect, True)
        except DqError as error:
            raise DqError(str(error), view.origin) from None
        self.views[view.name] = self._rewrite(sql, (*inside, view.name))

    def locate_error(self, error: DqError) -> DqError:
        """Returns the error of the first view that fails by itself, since that is the file to fix, or else `error`."""
        views = list(self.views.items())
        for index, (name, _) in enumerate(views):
            try:
                self.engine.describe(self.engine.dialect.with_views(views[: index + 1], f"select * from {name}"))
            except DqError as own:
                return DqError(f"In the view {self.context.views[name.lower()].origin.file or name}: {own}")
        return error

    def _rewrite(self, sql: UserSql, inside: tuple[str, ...], query: bool = True) -> str:
        """Adds the views that the SQL reads, and returns its text with parameters bound and NaN missing."""
        from dq_lib.checks.nan import NanGuard  # it loads sqlglot, which checks with no SQL do not need

        tables = []
        for name in sql.tables:
            view = self.context.views.get(name.lower())
            # A view that names itself reads the table that it stands for.
            if view and (view.name,) != inside[-1:]:
                self.add_view(view, inside, optional=True)
            else:
                tables.append(name)
        self.engine.prepare(tables)
        read = list(filter(None, map(self.engine.as_read, sorted(tables))))
        self.relations += read
        if total := next(filter(None, (each.notes.total for each in (self.relations if query else read))), None):
            raise DqError(total)
        columns = [column for relation in read for column in relation.columns]
        parsable = sql.bind(dict.fromkeys(PARAMETERS, "null"))
        refuse_untyped_use(parsable, columns, self.faulty_columns, self.engine.dialect)
        self.canonical.append(sql.canonical)
        now, dialect = self.local_as_of, self.engine.dialect
        text = sql.bind({"as_of": dialect.timestamp(now), "as_of_date": dialect.date(now.date())})
        text = with_float_products(text, columns, dialect)
        views = {name.lower() for name in sql.tables if name not in tables} | {"dq_batch"}
        guard = NanGuard(self.engine, self.context.described, self.floats)
        text = guard.rewrite(sql, text, views, self.describe if query else None)
        self.floats = frozenset(guard.floats)
        return text
