"""Snowflake."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime

from dq_lib.model.aggregates import Sum
from dq_lib.model.grain import Grain
from dq_lib.model.table import Column
from dq_lib.sql.dialects.warehouse import WarehouseDialect
from dq_lib.sql.regex import Flavour


class SnowflakeDialect(WarehouseDialect):
    name, title = "snowflake", "Snowflake"
    timestamp_type = "timestamp_ntz"  # what plain TIMESTAMP means is a setting of the account
    lenient_cast = "try_cast"
    backslash_escapes = True
    flavour = Flavour(end="$", ascii_boundary=True)
    unquoted_case = staticmethod(str.upper)

    # A cast would read these by the account's DATE_INPUT_FORMAT and TIMESTAMP_INPUT_FORMAT.
    def date(self, value: date) -> str:
        return f"to_date('{value.isoformat()}', 'YYYY-MM-DD')"

    def timestamp(self, value: datetime) -> str:
        day, clock = f"{value.year}, {value.month}, {value.day}", f"{value.hour}, {value.minute}, {value.second}"
        return f"timestamp_ntz_from_parts({day}, {clock}, {value.microsecond * 1000})"

    def instant(self, value: datetime) -> str:
        written = value.astimezone(UTC).isoformat(" ", "microseconds")
        return f"to_timestamp_tz('{written}', 'YYYY-MM-DD HH24:MI:SS.FFTZH:TZM')"

    def clean(self, sql: str, column: Column) -> str:
        if column.family == "float":
            return f"nullif({sql}, cast('NaN' as double))"
        return f"collate({sql}, '')" if column.collated else sql

    def search(self, sql: str, pattern: str) -> str:
        # REGEXP_LIKE matches the whole value.
        whole = f"'.*({self.regex(pattern)[1:-1]}).*'"
        return f"regexp_like({sql}, {whole}, 'cs')"

    def nanoseconds(self, sql: str, column: Column) -> str | None:
        return f"date_part(nanosecond, {sql})" if (column.digits or 0) > 6 else None

    def plus_seconds(self, moment: str, seconds: str) -> str:
        return f"dateadd(microsecond, cast({seconds} * 1000000 as bigint), {moment})"

    def day(self, sql: str, column: Column, timezone: str) -> str:
        if column.family == "timestamptz":
            sql = f"convert_timezone({self.string(timezone)}, {sql})"
        return f"cast({sql} as date)"

    def in_utc(self, instant: str) -> str:
        return f"cast(convert_timezone('UTC', {instant}) as timestamp_ntz)"

    def truncate(self, sql: str, grain: Grain) -> str:
        if grain == "week":  # `date_trunc` would follow the session's WEEK_START
            return f"cast(dateadd(day, 1 - dayofweekiso({sql}), {sql}) as date)"
        return f"date_trunc('hour', {sql})" if grain == "hour" else f"cast(date_trunc('month', {sql}) as date)"

    def sum(self, sql: str, column: Column) -> Sum:
        # Snowflake sums at this width anyway. Spelling it out keeps emulators exact too.
        size = re.fullmatch(r"NUMBER\(\d+, (\d+)\)", column.type_name)
        return Sum(sql, f"sum(cast({{x}} as decimal(38, {size[1]})))" if size else "sum({x})")

    def json_value(self, text: str, path: Sequence[str]) -> str:
        return f"json_extract_path_text({text}, {self.string('.'.join(path))})"

    def random(self) -> str:
        return "uniform(cast(0 as double), cast(1 as double), random())"


SNOWFLAKE = SnowflakeDialect()
