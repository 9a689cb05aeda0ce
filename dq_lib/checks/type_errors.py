"""Keeps users' SQL from ordering or adding a file's column that could not be given its type, or that holds a total."""

import re
from collections.abc import Collection, Sequence

from dq_lib.model.errors import DqError
from dq_lib.model.table import SUMMABLE, TEMPORAL, Column
from dq_lib.sql.dialect import Dialect
from dq_lib.sql.dialects.duckdb import DUCKDB


def ambiguous_names(names: Collection[str]) -> dict[str, str]:
    """Returns an error for each name such as MW, which readers number beside mW, and which SQL would take for mW."""
    firsts = {name.casefold(): name for name in names}
    stems = ((match[1], name) for name in names if (match := re.fullmatch(r"(.+)_\d+", name)))
    return {
        stem: f"The column '{stem}' could be '{first}' or '{name}'. Write one of these."
        for stem, name in stems
        if stem not in names and (first := firsts.get(stem.casefold()))
    }


def refuse_untyped_use(sql: str, columns: Sequence[Column], of_dataset: Sequence[Column], dialect: Dialect) -> None:
    """Raises the type error of a column that the SQL orders or adds. As text, 9 would come after 10.

    A column that has its type, and yet an error, counts some number twice. No function around it mends that.
    """
    faulty = {
        column.name.casefold(): column
        for column in (*columns, *of_dataset)
        if column.type_error and column.family not in TEMPORAL
    }
    doubled = {name for name, column in faulty.items() if column.family in SUMMABLE}
    ranked = {column.name.casefold(): category_order_error(column) for column in columns if column.levels}
    type_errors = ranked | {name: str(column.type_error) for name, column in faulty.items()}
    ambiguous = ambiguous_names([column.name for column in columns])
    if not any(name in sql.casefold() for name in type_errors) and not any(name in sql for name in ambiguous):
        return
    import sqlglot

    try:
        tree = sqlglot.parse_one(sql, dialect=dialect.grammar)
    except sqlglot.errors.SqlglotError:
        reasons = (why for name, why in (type_errors | ambiguous).items() if name.casefold() in sql.casefold())
        raise DqError(next(reasons)) from None
    for column in tree.find_all(sqlglot.exp.Column):
        if column.name in ambiguous:
            raise DqError(ambiguous[column.name])
        name = column.name.casefold()
        if name in doubled or (name in type_errors and _needs_type(column.parent)):
            raise DqError(type_errors[name])


def category_order_error(column: Column) -> str:
    levels = ", ".join(map(DUCKDB.string, column.levels[:20]))
    return (
        f"A query would put the categories of '{column.name}' in alphabetical order, not their own. "
        f"Use their rank: list_position([{levels}], {DUCKDB.quote(column.name)})."
    )


def _needs_type(use: object) -> bool:
    from sqlglot import exp

    while isinstance(use, exp.Paren | exp.Coalesce):
        use = use.parent
    if isinstance(use, exp.EQ | exp.NEQ | exp.In):
        return any(re.fullmatch(r"\d{4}-\d\d-\d\d.*|[\d.]+", each.name) for each in use.find_all(exp.Literal))
    if isinstance(use, exp.Cast):
        return use.to.is_type(*exp.DataType.TEMPORAL_TYPES)
    orders = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between, exp.Min, exp.Max, exp.Greatest, exp.Least, exp.Ordered)
    return isinstance(use, (*orders, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Sum, exp.Avg))
