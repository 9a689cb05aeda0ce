"""Follows columns through the graph. It parses a node's SQL only when a column leads there."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from dq_lib.checks.context import Context
from dq_lib.engines.sources import Sources
from dq_lib.features.lineage.graph import ANY, ROWS, Field, Graph, reached, table_key
from dq_lib.model.clock import parse_as_of
from dq_lib.model.errors import DqError
from dq_lib.run.prepare import open_dataset

if TYPE_CHECKING:
    from dq_lib.features.lineage.query import Query

_UNNAMED = re.compile(r"(?<!count\()\*|\bcolumns\b|\bnatural\b")  # SQL that may read a column without naming it


class ColumnLineage:
    """The lineage of a graph's columns. The `sources` are asked only for the names of their tables' columns."""

    def __init__(self, graph: Graph, sources: Sources) -> None:
        self.graph, self._sources = graph, sources
        self._queries: dict[str, Query] = {}
        self._columns: dict[str, Sequence[str]] = {}
        self._steps: dict[Field, set[Field]] = {}

    def columns(self, name: str) -> Sequence[str]:
        """Returns a node's columns in lower case, or none if neither its source nor its SQL tells them."""
        if name not in self._columns:
            node, self._columns[name] = self.graph.nodes[name], ()
            if node.stored:
                with suppress(DqError):
                    found = open_dataset(node.stored, Context(self._sources, parse_as_of(None))).columns
                    self._columns[name] = [column.lower() for column in found]
            if node.sql and not self._columns[name]:
                with suppress(RecursionError):
                    self._columns[name] = self.query(name).columns
        return self._columns[name]

    def query(self, name: str) -> Query:
        if name not in self._queries:
            node = self.graph.nodes[name]
            own = {table_key(node.stored.relation.split(".")): name} if node.stored and node.stored.relation else None
            self._queries[name] = self.read(node.sql or "", node.source, node.parents, own)
        return self._queries[name]

    def read(
        self, sql: str, source: str | None, parents: Mapping[str, str], own: Mapping[str, str] | None = None
    ) -> Query:
        from dq_lib.features.lineage.query import Query  # it loads sqlglot, which checks on plain tables do not need

        try:
            return Query(sql, self._sources.engine(source).dialect.grammar, parents, self.columns, own)
        except DqError:
            return Query(sql, "duckdb", parents, self.columns, own)

    def sources(self, field: Field) -> set[Field]:
        """Returns the fields of a node's parents from which a column's values are worked out."""
        if field not in self._steps:
            parents = self.graph.parents(field.node)
            if field.column in (ROWS, ANY) or not parents:
                self._steps[field] = {Field(parent, field.column) for parent in parents}
            else:
                self._steps[field] = self.query(field.node).sources(field.column)
        return self._steps[field]

    def upstream(self, fields: Iterable[Field], within: Collection[str] | None = None) -> set[Field]:
        """Returns all fields from which these are worked out. Only the SQL of the nodes `within` is followed."""
        return set(reached(fields, lambda each: self.sources(each) if within is None or each.node in within else ()))

    def copies(self, field: Field, within: Collection[str] | None = None) -> set[Field]:
        """Returns the field and all those upstream whose value it carries unchanged, through the nodes `within`."""

        def step(each: Field) -> set[Field]:
            follows = self.graph.parents(each.node) and (within is None or each.node in within)
            return self.query(each.node).copies(each.column) if follows else set()

        return {field, *reached([field], step)}

    def downstream(self, fields: Collection[Field]) -> dict[str, set[str]]:
        """Returns the columns that these fields reach, by node.

        A node has `ROWS` if they decide which rows it has, and `ANY` if it is not known whether it reads them.
        """
        start = {each.node for each in fields}
        found = {name: {each.column for each in fields if each.node == name} for name in start}
        for name in sorted(self.graph.downstream(*start), key=self.graph.rank.__getitem__):
            given = {Field(parent, column) for parent in self.graph.parents(name) for column in found.get(parent, ())}
            if given and (columns := self._reached(name, given)):
                found[name] = columns
        return {name: columns for name, columns in found.items() if name not in start}

    def _reached(self, name: str, given: set[Field]) -> set[str]:
        node, names = self.graph.nodes[name], {each.column for each in given}
        if ROWS in names or node.kind == "exposure":
            return {ANY if names == {ANY} else ROWS}
        sql, unsure = (node.sql or "").lower(), names & {ANY}
        if sql and not _UNNAMED.search(sql) and not any(column in sql for column in names - unsure):
            return unsure
        query = self.query(name)
        if given & (read := query.conditions()) - {Field(each.node, ANY) for each in given}:
            return {ROWS}
        sources = {column: self.sources(Field(name, column)) for column in query.columns}
        if not sources or any(Field(each.node, ANY) in read.union(*sources.values()) for each in given):
            unsure = {ANY}
        return unsure | {column for column, fields in sources.items() if any(f.column != ANY for f in fields & given)}
