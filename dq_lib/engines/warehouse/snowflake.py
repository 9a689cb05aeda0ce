"""Snowflake, through Snowpark. The tag, time limit and time zone go with each statement, so no session is altered."""

from __future__ import annotations

import atexit
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import TYPE_CHECKING, Any, ClassVar

from snowflake.connector import errors
from snowflake.connector.constants import FIELD_ID_TO_NAME
from snowflake.snowpark import DataFrame, Session
from snowflake.snowpark.exceptions import SnowparkSessionException

from dq_lib.engines.warehouse.address import Address
from dq_lib.engines.warehouse.engine import Rows, Warehouse
from dq_lib.engines.warehouse.writer import Writer
from dq_lib.model.check import Dataset
from dq_lib.model.errors import DqError, SourceError, resolve
from dq_lib.model.table import Column, Family, Relation
from dq_lib.sql.dialects.snowflake import SNOWFLAKE

if TYPE_CHECKING:
    import pyarrow as pa

_FAMILIES: dict[str, Family] = {
    "TEXT": "text",
    "REAL": "float",
    "BOOLEAN": "bool",
    "DATE": "date",
    "TIMESTAMP": "timestamp",
    "TIMESTAMP_NTZ": "timestamp",
    "TIMESTAMP_LTZ": "timestamptz",
    "TIMESTAMP_TZ": "timestamptz",
}
_TIMED_OUT = (604, 630)  # cancelled; reached its statement or warehouse timeout
_SESSION_GONE = (250002, 390111, 390112, 390114)
_MAX_BINDS = 16_000  # in one statement


class Snowflake(Warehouse):
    title = "Snowflake"
    dialect = SNOWFLAKE

    def __init__(
        self, address: Address, timezone: str = "UTC", writable: bool = False, session: Session | None = None
    ) -> None:
        super().__init__(address, timezone, writable)
        self._session, self._borrowed_session = session, session is not None or address.host == "active"
        self._frames: dict[str, str] = {}
        if self._borrowed_session:
            # On the calling thread Ctrl-C stops only our query. From another, it would stop the caller's too.
            self.concurrency = 1

    @property
    def parameters(self) -> dict[str, str]:
        return {
            "QUERY_TAG": self.address.tag,
            "STATEMENT_TIMEOUT_IN_SECONDS": str(self.address.timeout),
            "TIMEZONE": self.timezone,
        }

    def connect(self) -> Session:
        if not self._borrowed_session:
            return self._log_in()
        if (session := self._session or Session.get_active_session()) is None:
            raise SourceError("There is no active Snowpark session. Outside Snowflake, write snowflake://CONNECTION.")
        return session

    def _log_in(self) -> Session:
        # Otherwise the connector probes the metadata addresses of three clouds.
        os.environ.setdefault("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")
        session: Session = Session.builder.configs(login_options(self.address, self.timezone)).create()
        session.telemetry_enabled = session.connection.telemetry_enabled = False
        if re.search("BROWSER|MFA|AUTHORIZATION_CODE", str(session.connection._authenticator).upper()):
            self.concurrency = 1  # each further session would ask the user again
        return session

    def tagged(self, sql: str) -> str:
        return sql

    def run(self, connection: Any, sql: str, stream: bool = False) -> Rows:
        if not stream:
            yield from map(tuple, connection.sql(sql).collect(statement_params=self.parameters))
            return
        # Snowpark's own iterator would send a second, untagged query for the result.
        with connection.connection.cursor() as cursor:
            yield from cursor.execute(sql, _statement_params=self.parameters)

    def columns(self, connection: Any, sql: str) -> tuple[Column, ...]:
        with connection.connection.cursor() as cursor:
            return tuple(map(self.column, cursor.describe(self.dialect.no_rows(sql))))

    def column(self, description: Any) -> Column:
        kind = FIELD_ID_TO_NAME[description.type_code]
        if kind == "FIXED":
            size = f"NUMBER({description.precision}, {description.scale})"
            return Column(description.name, "decimal" if description.scale else "int", size)
        digits = description.scale if kind.startswith("TIMESTAMP") else None
        return Column(description.name, _FAMILIES.get(kind, "other"), kind, collated=kind == "TEXT", digits=digits)

    def catalogue_sql(self, database: str | None) -> str:
        prefix = f"{self.dialect.quote(database)}." if database else ""
        return (
            "select table_schema, table_name, case when table_schema = current_schema() then 2 "
            "when upper(table_schema) in (current_schema(), 'PUBLIC') then 1 else 0 end "
            f"from {prefix}information_schema.tables where upper(table_schema) <> 'INFORMATION_SCHEMA'"
        )

    def database_named(self, name: str) -> str:
        return resolve(name, [row[1] for row in self.fetch("show terse databases")], "database", "Snowflake")

    def tables(self) -> dict[str, str]:
        return self._frames or super().tables()

    def add_frame(self, name: str, frame: DataFrame) -> None:
        if len(queries := frame.queries["queries"]) > 1:
            raise SourceError("This Snowpark DataFrame takes several statements to build. Pass df.cache_result().")
        self._frames[name] = f"(\n{queries[0]}\n)"

    def prepare(self, names: Iterable[str]) -> None:
        # The SQL would read a stored table of that name, and not the DataFrame.
        if shadowed := {name.casefold() for name in names} & {name.casefold() for name in self._frames}:
            raise DqError(
                f"SQL cannot name the Snowpark DataFrame '{min(shadowed)}'. "
                "Call create_or_replace_temp_view on it, and pass its Session."
            )

    def table(self, dataset: Dataset) -> Relation:
        for name, sql in self._frames.items():
            if name.casefold() == dataset.name.casefold():
                return Relation(name, sql, self.describe(f"select * from {sql} dq_frame"))
        return super().table(dataset)

    def is_lost(self, error: Exception, connection: Any) -> bool:
        cause = _cause(error)
        network = isinstance(cause, errors.OperationalError | errors.InterfaceError | OSError)
        return network or getattr(cause, "errno", None) in _SESSION_GONE or connection.connection.is_closed()

    def is_timeout(self, error: Exception) -> bool:
        return getattr(_cause(error), "errno", None) in _TIMED_OUT

    def explain(self, error: Exception) -> str:
        cause = _cause(error)
        return str(getattr(cause, "raw_msg", None) or cause)

    def interrupt(self, connection: Any) -> None:
        if not self._borrowed_session:
            connection.cancel_all()

    def disconnect(self, connection: Any) -> None:
        if not self._borrowed_session:
            close_session(connection)


def close_session(session: Session) -> None:
    with suppress(SnowparkSessionException):
        session.close()
    # Snowpark would keep every session until the process ends, and then close it again.
    atexit.unregister(session._close_at_exit)


def _cause(error: Exception) -> Exception:
    return getattr(error, "conn_error", None) or error


def login_options(address: Address, timezone: str) -> dict[str, Any]:
    """With no user in the URL, its host is a connection of connections.toml; with none at all, the default one."""
    named = not (address.user or "user" in address.options)
    options = address.arguments(
        "database",
        "schema",
        user=address.user,
        password=address.password,
        port=address.port,
        **{"connection_name" if named else "account": address.host},
    )
    if named and not address.host:
        from snowflake.connector.config_manager import CONFIG_MANAGER

        options.setdefault("connection_name", CONFIG_MANAGER["default_connection_name"])
    if "private_key_file" in options:
        options.setdefault("authenticator", "SNOWFLAKE_JWT")
    if "token" in options:
        options.setdefault("authenticator", "PROGRAMMATIC_ACCESS_TOKEN")
    return options | {"timezone": timezone, "log_imported_packages_in_telemetry": False}


def from_snowpark(source: Any, timezone: str, dataset: str | None) -> Snowflake:
    """The engine of a caller's Session, DataFrame, or DataFrames by name."""
    if isinstance(source, Session):
        return Snowflake(Address("snowflake"), timezone, session=source)
    frames = source if isinstance(source, Mapping) else {dataset or "data": source}
    if not all(isinstance(frame, DataFrame) for frame in frames.values()):
        raise SourceError("Pass a Snowpark Session, or Snowpark DataFrames with no other kind of table among them.")
    engine = Snowflake(Address("snowflake"), timezone, session=next(iter(frames.values())).session)
    for name, frame in frames.items():
        engine.add_frame(name, frame)
    return engine


class SnowflakeWriter(Writer):
    renamed_types: ClassVar[Mapping[str, str]] = {
        "timestamp": "timestamp_ntz",
        "timestamp with time zone": "timestamp_tz",
        "bytea": "binary",
    }
    transactional_ddl = False

    def append(self, connection: Any, table: str, columns: Sequence[str], batch: pa.RecordBatch) -> None:
        """Values are bound as text, which Snowflake converts exactly. A stage would commit the transaction."""
        assert isinstance(self.engine, Snowflake)
        rows = list(zip(*(map(_bound, column.to_pylist()) for column in batch.columns), strict=True))
        marks, step = f"({', '.join('?' * len(columns))})", max(1, _MAX_BINDS // len(columns))
        for start in range(0, len(rows), step):
            part = rows[start : start + step]
            sql = f"insert into {table} ({', '.join(columns)}) values {', '.join([marks] * len(part))}"
            values = [value for row in part for value in row]
            connection.sql(sql, params=values).collect(statement_params=self.engine.parameters)


def _bound(value: Any) -> Any:
    if value is None or isinstance(value, str | bytes):
        return value
    return format(value, "f") if isinstance(value, Decimal) else str(value)


ENGINE, WRITER = Snowflake, SnowflakeWriter
