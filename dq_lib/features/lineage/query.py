"""Reads from one query which columns of its tables go into which of its own, with sqlglot's lineage."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import sqlglot
from sqlglot import exp
from sqlglot.lineage import to_node
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, build_scope, find_all_in_scope
from sqlglot.schema import MappingSchema

from dq_lib.features.lineage.graph import ANY, ROWS, Field, table_key

FILTERS = ("where", "having", "qualify")
_CASELESS = "duckdb"  # every name is put in lower case, so the query is resolved in a dialect that ignores case
_EPHEMERAL = "__dbt__cte__"
logging.getLogger("sqlglot").addHandler(logging.NullHandler())  # it would print each statement that it half knows


def parse(sql: str, grammar: sqlglot.Dialect | str) -> exp.Query | None:
    """Returns the query's tree, without the ephemeral models that dbt has copied into it, or None if it is unknown."""
    try:
        tree = sqlglot.parse_one(re.sub(r"(?<![\w:]):as_of(_date)?\b", "null", sql), grammar)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None
    for cte in [each for each in tree.find_all(exp.CTE) if each.alias.lower().startswith(_EPHEMERAL)]:
        cte.pop()
    return query if isinstance(query := tree.unnest(), exp.Query) else None


def stored_tables(tree: exp.Expr) -> list[exp.Table]:
    """Returns the tables that a query reads from outside itself."""

    def is_cte(table: exp.Table) -> bool:
        at: exp.Expr = table
        while parent := at.parent:
            if isinstance(parent, exp.With):  # inside a CTE, only the earlier ones are in sight
                ctes = parent.expressions if parent.recursive else parent.expressions[: at.index]
            else:
                ctes = parent.ctes if isinstance(parent, exp.Query) and not isinstance(at, exp.With) else []
            if any(cte.alias.lower() == table.name.lower() for cte in ctes):
                return True
            at = parent
        return False

    named = (each for each in tree.find_all(exp.Table) if isinstance(each.this, exp.Identifier))
    return [table for table in named if table.db or not is_cte(table)]


def table_names(sql: str) -> list[str]:
    """Returns the names of the tables in a query of any dialect. For one that it cannot parse, it may give too many."""
    if tree := parse(sql, _CASELESS) or parse(sql, "snowflake"):
        return [".".join(part.name for part in table.parts) for table in stored_tables(tree)]
    return re.findall(r"\b(?:from|join)\s+([a-z_][\w.]*)", re.sub(r"--.*|(?s:/\*.*?\*/)", "", sql), re.IGNORECASE)


class Query:
    """A query whose tables are the nodes in `parents`. `columns_of` gives a node's columns, if they are known.

    What it cannot tell is answered with `ANY` column of each parent. `own` names the query's own table in the same
    way, which an incremental model reads, and which is no source.
    """

    def __init__(
        self,
        sql: str,
        grammar: sqlglot.Dialect | str,
        parents: Mapping[str, str],
        columns_of: Callable[[str], Sequence[str]],
        own: Mapping[str, str] | None = None,
    ) -> None:
        self._parents, self._own, self._nodes = parents, own or {}, dict[str, str]()
        self._schema, self._scope = MappingSchema(dialect=_CASELESS), None
        if tree := parse(sql, grammar):
            self._rename_tables(tree, columns_of)
            try:
                tree = qualify(tree, dialect=_CASELESS, schema=self._schema, validate_qualify_columns=False)
                self._scope = build_scope(tree)
            except Exception:  # sqlglot raises errors of many types on SQL that it does not expect
                self._scope = None

    @cached_property
    def columns(self) -> Sequence[str]:
        """The names of its columns, or none if some are not known."""
        query = self._scope and self._scope.expression
        return query.named_selects if isinstance(query, exp.Query) and not query.is_star else ()

    def sources(self, column: str) -> set[Field]:
        """Returns the fields from which a column's values are worked out. A count comes from the `ROWS`."""
        if self._scope is None:
            return self._each_parent(ANY)
        return self._trace(column, self._scope) or self._each_parent(ROWS)

    def conditions(self, clauses: Sequence[str] = (*FILTERS, "joins", "group", "distinct")) -> set[Field]:
        """Returns the fields that these clauses read, anywhere in the query. They decide which rows it has."""
        if self._scope is None:
            return self._each_parent(ANY)
        found = set[Field]()
        for scope in self._scope.traverse():
            query = scope.expression
            if isinstance(query, exp.Except | exp.Intersect):
                found.update(*(self._trace(name, scope) for name in query.named_selects))
            for name in (*clauses, "order") if query.args.get("limit") else clauses:
                value = query.args.get(name)
                for part in value if isinstance(value, list) else [value] if isinstance(value, exp.Expr) else []:
                    found.update(*(self._column(each, scope) for each in find_all_in_scope(part, exp.Column)))
                    for inner in scope.subquery_scopes:
                        if isinstance(inner.expression, exp.Query) and _compared_in(part, inner.expression):
                            found.update(*(self._trace(each, inner) for each in inner.expression.named_selects))
        return found

    def copies(self, column: str) -> set[Field]:
        """Returns the fields whose value a column carries unchanged, or is joined to by equality."""
        return set(self._copies(column, self._scope)) if self._scope else set()

    def _rename_tables(self, tree: exp.Expr, columns_of: Callable[[str], Sequence[str]]) -> None:
        """Gives each table a plain name, under which the schema has its columns."""
        for identifier in tree.find_all(exp.Identifier):
            identifier.set("this", identifier.name.lower())
        for at, table in enumerate(stored_tables(tree)):
            name, key = f"dq_{at}", table_key(part.name for part in table.parts)
            if node := self._parents.get(key) or self._own.get(key):
                if key in self._parents:
                    self._nodes[name] = node
                if not table.alias:
                    table.set("alias", exp.TableAlias(this=table.this))
                table.set("this", exp.to_identifier(name))
                table.set("db", None)
                table.set("catalog", None)
                if columns := columns_of(node):
                    self._schema.add_table(name, dict.fromkeys(columns, "unknown"), normalize=False)

    def _each_parent(self, column: str) -> set[Field]:
        return {Field(parent, column) for parent in self._parents.values()}

    def _trace(self, column: str, scope: Scope) -> set[Field]:
        try:
            root = to_node(column, scope, _CASELESS, self._schema, trim_selects=False, _cache={}, _scope_meta={})
        except Exception:
            return self._each_parent(ANY)
        found = set[Field]()
        for node in root.walk():
            if isinstance(node.expression, exp.Star | exp.Placeholder | exp.Query) or node.expression.find(exp.Columns):
                return self._each_parent(ANY)
            if isinstance(node.expression, exp.Table) and (parent := self._nodes.get(node.expression.name)):
                found.add(Field(parent, exp.to_column(node.name).name))
        return found

    def _column(self, column: exp.Column, scope: Scope) -> set[Field]:
        source = scope.sources.get(column.table)
        if isinstance(source, Scope):
            return self._trace(column.name, source)
        if source is not None:
            return {Field(self._nodes[source.name], column.name)} if source.name in self._nodes else set()
        if column.table and scope.parent:  # a correlated subquery
            return self._column(column, scope.parent)
        query = scope.expression
        is_alias = isinstance(query, exp.Query) and column.name in query.named_selects
        return self._trace(column.name, scope) if is_alias else self._each_parent(ANY)

    def _copies(self, name: str, scope: Scope) -> Iterator[Field]:
        if not isinstance(query := scope.expression, exp.Select):
            return  # a key of one side of a union may stand for another record on the other
        columns = {_bare(each) for each in query.selects if each.alias_or_name == name}
        pairs = [{_bare(each.left), _bare(each.right)} for each in _equalities(query.args.get("joins") or ())]
        for _ in pairs:
            columns = columns.union(*(pair for pair in pairs if pair & columns))
        for column in (each for each in columns if isinstance(each, exp.Column)):
            if isinstance(source := scope.sources.get(column.table), Scope):
                yield from self._copies(column.name, source)
            else:
                yield from (each for each in self._column(column, scope) if each.column != ANY)


def _bare(expression: exp.Expr) -> exp.Expr:
    while isinstance(expression, exp.Alias | exp.Paren | exp.Cast):
        expression = expression.this
    return expression


def _equalities(joins: Iterable[exp.Join]) -> Iterator[exp.EQ]:
    for condition in (on.unnest() for join in joins if (on := join.args.get("on"))):
        parts = condition.flatten() if isinstance(condition, exp.And) else [condition]
        yield from (each for each in parts if isinstance(each, exp.EQ))


def _compared_in(clause: exp.Expr, subquery: exp.Expr) -> bool:
    """Whether a clause uses the values of a subquery, as IN does and EXISTS does not."""
    return not isinstance(subquery.parent, exp.Exists) and any(each is subquery for each in clause.find_all(exp.Query))
