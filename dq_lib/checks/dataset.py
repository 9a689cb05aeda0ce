"""Opens a dataset as its checks see it: names resolved, NaN missing, text exact, declared columns converted."""

from dataclasses import replace
from functools import partial

from dq_lib.checks.conditions import with_typed_columns
from dq_lib.checks.declarations import with_unit
from dq_lib.checks.statement import Statement
from dq_lib.checks.table import Table
from dq_lib.model.check import Dataset
from dq_lib.model.errors import DqError, QueryError
from dq_lib.model.table import MIN_KEPT_BYTES, NUMERIC, ROW, Column, ReadNotes, Relation, declarations
from dq_lib.sql.number_format import parse_format
from dq_lib.sql.user_sql import read_sql


def open_table(dataset: Dataset, statement: Statement, stage: bool = False) -> Table:
    """Returns the dataset's table. With `stage`, its query is run once and kept, where the engine can."""
    statement.verbatim |= dataset.verbatim
    relation = _relation(dataset, statement, stage)
    statement.relations.append(relation)
    if dataset.frozen and ROW not in relation.hidden:
        relation, statement = _numbered(relation, statement)
    if dataset.frozen and (local := statement.engine.local):
        local.expect_columns(len(relation.columns))
    dialect = statement.engine.dialect
    declared = declarations(dataset, [column.name for column in relation.columns])
    columns, outputs, changed = {}, [], False
    for index, column in enumerate(relation.columns):
        name = dialect.quote(column.name)
        sql = name if dataset.verbatim else dialect.clean(name, column)
        if column.name in declared and not (column.raw or column.type_error):  # a file's reader has done it already
            try:
                spec = with_unit(declared[column.name], statement, f"{relation.sql} dq_stored", name, column)
                converted, family = dialect.convert(sql, column, spec)
            except DqError as error:
                column = replace(column, type_error=str(error))
            else:
                if converted != sql:
                    outputs.append(f"{sql} as dq_raw_{index}")
                    unit = parse_format(spec.format).unit if spec.type in NUMERIC and column.family == "text" else None
                    sql, column = converted, Column(column.name, family, raw=f"dq_raw_{index}", unit=unit)
        changed |= sql != name
        outputs.append(f"{sql} as {name}")
        columns[column.name] = column
    statement.faulty_columns += tuple(column for column in columns.values() if column.type_error)
    statement.floats = frozenset(name.lower() for name, column in columns.items() if column.family == "float")
    table = Table(dataset, "", columns, relation, statement, tuple(outputs) if changed else ()).over(relation.sql)
    # A check opens its own dataset first, and its conditions are on that one.
    statement.typed_columns = statement.typed_columns or partial(with_typed_columns, table=table)
    return table


def _numbered(relation: Relation, statement: Statement) -> tuple[Relation, Statement]:
    """Returns a private copy of the rows, which cannot change between their check and their load, and its statement."""
    if any(column.name.lower() == ROW for column in relation.columns):
        raise DqError(f"'{relation.name}' has a column {ROW}, a name that the gate keeps for itself. Rename it.")
    staged = statement.engine.stage(statement.query(f"select *, row_number() over () as {ROW} from {relation.sql}"))
    if not staged:  # a warehouse keeps nothing, so its rows are copied to a DuckDB of their own
        local, rows = statement.copy_locally(f"select * from {relation.sql} dq_stored")
        copy = Relation(relation.name, rows, local.describe(f"select * from {rows}"))
        return _numbered(copy, Statement(statement.context, local, statement.timezone))
    return replace(relation, sql=staged, hidden=(*relation.hidden, ROW)), statement


def _relation(dataset: Dataset, statement: Statement, stage: bool) -> Relation:
    engine = statement.engine
    if dataset.sql:
        name, sql = "dq_rule", statement.subquery(dataset.sql)
    elif dataset.relation:
        name, sql = dataset.identifier, statement.relation(dataset.relation)
    elif view := statement.context.views.get(dataset.name.lower()):
        statement.add_view(view)
        name, sql = view.name, view.name
    else:
        return engine.table(dataset)
    query = statement.query(f"select * from {sql} dq_query")
    inputs = [each.partitions for each in statement.relations]
    large = stage and all(inputs) and sum(each.size for each in inputs if each) >= MIN_KEPT_BYTES
    later = query if large and not (dataset.frozen or dataset.verbatim) else ""
    try:
        if stage and (staged := engine.local.stage_later(query) if later and engine.local else engine.stage(query)):
            statement.views.clear()
            sql, query = staged, f"select * from {staged}"
        notes = _how_read(dataset.sql, statement) if dataset.sql and not dataset.verbatim else ReadNotes()
        return Relation(name, sql, engine.describe(query), notes, query=later)
    except QueryError as error:
        raise statement.locate_error(error) from None


def _how_read(sql: str, statement: Statement) -> ReadNotes:
    """Returns notes on how the files that a rule names were read."""
    engine = statement.engine
    tables = sorted(
        name for name in read_sql(sql, engine.dialect, True).tables if name.lower() not in statement.context.views
    )
    notes = [each.notes.read for each in map(engine.as_read, tables) if each and each.notes.read]
    return ReadNotes(read=" ".join(notes))
