"""MySQL and MariaDB."""

from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal

from dq_lib.model.grain import Grain
from dq_lib.model.table import Column
from dq_lib.sql.dialects.warehouse import WarehouseDialect
from dq_lib.sql.hoist import hoist
from dq_lib.sql.regex import Flavour


class MySQLDialect(WarehouseDialect):
    name, title = "mysql", "MySQL"
    has_nan = False
    timestamp_type = "datetime(6)"
    instant_family = "timestamp"
    backslash_escapes = True
    # 1--2 is a subtraction, and only a line feed ends a comment. Older releases of sqlglot know neither.
    between_tokens = r"(?s)(?>\s|(?:--(?=\s)|#)[^\n]*\n|/\*.*?\*/)*"
    flavour = Flavour(looks_around=True, unicode_classes=True)
    collation = "utf8mb4_0900_bin"  # utf8mb4_bin would still ignore trailing spaces
    group_sign = "$"
    max_sorted = 8192
    has_quantile = False

    def __init__(self, knows_zone: bool = True) -> None:
        self.knows_zone = knows_zone

    def instant(self, value: datetime) -> str:
        return self._local(self.timestamp(value.astimezone(UTC).replace(tzinfo=None)))

    def _local(self, utc: str) -> str:
        if not self.knows_zone:
            raise self.unsupported("use a time zone without the server's time zone tables")
        return f"convert_tz({utc}, '+00:00', @@session.time_zone)"

    def truncate(self, sql: str, grain: Grain) -> str:
        return {
            "hour": f"(cast(date({sql}) as datetime) + interval hour({sql}) hour)",
            "week": f"({sql} - interval weekday({sql}) day)",
            "month": f"({sql} - interval (dayofmonth({sql}) - 1) day)",
        }[grain]

    def number(self, value: Decimal, column: Column) -> str:
        return f"cast({self.literal(value)} as float)" if column.type_name == self.single_type else self.literal(value)

    def clean(self, sql: str, column: Column) -> str:
        if column.type_name == self.single_type:
            return self.to_double(sql)  # a FLOAT is sent with six digits
        if column.type_name.startswith("BIT"):
            return f"cast({sql} as unsigned)"
        return self.to_text(sql) if column.family == "text" else sql

    def verbatim(self, sql: str, column: Column, other: Column) -> str:
        if column.family == "bool" and other.family != "text":
            return f"({sql} + 0)"  # a tinyint(1) holds more than 0 and 1
        if column.type_name == "BINARY" and other.family != "text":
            return self.to_text(f"lower(hex({sql}))")  # as text, each byte that is no character would be '?'
        return self.to_text(sql) if column.type_name == "TIME" else sql

    def to_text(self, sql: str) -> str:
        return f"(convert({sql} using utf8mb4) collate {self.collation})"

    def is_true(self, sql: str) -> str:
        return f"{sql} <> 0"

    def flag(self, passes: str) -> str:
        return f"(not ({passes}))"

    def same(self, left: str, right: str) -> str:
        return f"{left} <=> {right}"

    def length(self, sql: str) -> str:
        return f"char_length({sql})"

    def search(self, sql: str, pattern: str) -> str:
        return f"({sql} regexp {self.regex(pattern)})"

    def plus_seconds(self, moment: str, seconds: str) -> str:
        return f"timestampadd(microsecond, {seconds} * 1000000, {moment})"

    def from_unix(self, seconds: str) -> str:
        return self._local(self.plus_seconds(self.timestamp(datetime(1970, 1, 1)), seconds))

    def random(self) -> str:
        return "rand()"

    def no_rows(self, sql: str) -> str:
        return f"select * from (\n{sql}\n) dq_described limit 0"


class MariaDBDialect(MySQLDialect):
    title = "MariaDB"
    collation = "utf8mb4_nopad_bin"
    group_sign = "\\"

    def with_views(self, views: Sequence[tuple[str, str]], body: str) -> str:
        # Inside a nested WITH it loses sight of the outer one.
        return hoist(super().with_views(views, body), self) if views else body
