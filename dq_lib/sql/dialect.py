"""The SQL primitives that checks are built from. A dialect overrides those that differ on its engine.

Arguments and results are SQL text. A predicate stands only where a condition may, since some engines have no
boolean values.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from dq_lib.model.aggregates import Count, DistinctCount, Mean, Quantile, Sum, Variance
from dq_lib.model.check import ColumnSpec
from dq_lib.model.errors import DqError
from dq_lib.model.grain import Grain
from dq_lib.model.table import Column, Family
from dq_lib.sql.regex import Flavour, Untranslatable, translate

if TYPE_CHECKING:
    from sqlglot import Dialect as Grammar

# Unicode's White_Space characters, and the zero-width ones that come along when people paste.
WHITE_SPACE = (
    " \t\n\r\f\v\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u200b\u2028\u2029\u202f\u205f\u3000\ufeff"
)
_ESCAPES = str.maketrans({"\\": "\\\\", "'": "''", "\n": "\\n", "\r": "\\r"})
_LOADING = threading.Lock()  # sqlglot shows a dialect to other threads before it has its tokenizer


class Dialect:
    name = ""  # sqlglot's name for it
    title = ""
    text_type = "varchar"
    double_type = "double"
    single_type = "FLOAT"  # the `type_name` of a 32-bit float
    narrow_integers: tuple[str, ...] = ()  # the `type_name`s of signed integers below 64 bits
    decimal_type = "decimal"
    timestamp_type = "timestamp"
    lenient_cast = "cast"  # try_cast, where a cast may run on rows that its CASE excludes
    instant_family: Family = "timestamptz"  # or "timestamp", where instants are read on the session's wall clock
    from_nothing = ""  # what must follow a SELECT of constants
    flavour = Flavour()
    group_sign = "\\"  # stands before a group's number in the replacement of a regular expression
    unquoted_case: Callable[[str], str] = str  # what the engine makes of a name that is typed without quotes
    clock_words = frozenset[str]()  # that read the clock here without brackets, and elsewhere may name a column
    between_tokens: str | None = None  # a pattern for white space and comments, where sqlglot may read them otherwise
    backslash_escapes = False  # in text literals
    separate_heavy = False  # whether distinct counts and quantiles are cheaper in queries of their own
    row_store = False  # scans are cheap and joins dear, and a sorting aggregate keeps a scan to one core
    loose_predicates = False  # whether the engine takes a number or a list where a condition belongs
    has_nan = True  # whether its floats can hold NaN
    decimal_nan = False  # whether its decimals can too
    cheap_nan_test = False  # whether `defined` costs so little that every calculation can have it
    # By name, what stands for a call that looks for NaN, which it can no longer tell from a missing value.
    nan_functions: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("isnan", "is_nan"), "coalesce({call}, true)"),
        **dict.fromkeys(("isfinite", "is_finite"), "coalesce({call}, false)"),
    }
    has_quantile = True  # whether it has an exact quantile function
    variance_functions = ("var_pop", "var_samp")
    compensated_sums = False  # whether a sum of floats is rounded only once
    nested_types = False  # whether SQL can reach into its structs and maps
    converts_durations = False  # whether `convert` reads text as a duration
    detects_units = False  # whether a number's declaration can take its currency from the column's text
    floats_as_decimals = False  # whether floats that were written as short decimals can be added exactly
    unions_round_decimals = False  # whether a union drops decimal places to make room for a wider integer
    max_outputs = 900  # columns in one select list
    max_sorted: int | None = None  # bytes of a text that a sort looks at
    max_listed: int | None = None  # items in one IN list

    @cached_property
    def grammar(self) -> Grammar:
        from sqlglot import Dialect as Grammar

        with _LOADING:
            return Grammar.get_or_raise(self.name)

    @cached_property
    def _generator(self) -> Any:
        return self.grammar.generator()

    def quote(self, name: str) -> str:
        from sqlglot import exp

        return str(self._generator.sql(exp.to_identifier(name, quoted=True)))

    def fold(self, name: str) -> str:
        """Returns a new object's name in the case that the engine gives a name typed without quotes."""
        return self.unquoted_case(name) if name.isascii() and name.isidentifier() else name

    def string(self, text: str) -> str:
        if "\0" in text:
            raise DqError("A value holds a NUL character, which SQL cannot carry. Remove it.")
        if self.backslash_escapes:
            # sqlglot would also write \v and \a, which these engines read as letters.
            return f"'{text.translate(_ESCAPES)}'"
        from sqlglot import exp

        return str(self._generator.sql(exp.Literal.string(str(text))))

    def text(self, value: str) -> str:
        """Returns text to compare with a column, code point by code point."""
        return self.string(value)

    def exact(self, sql: str, column: Column) -> str:
        """Returns a value, or a literal for its column, in a form that equals only itself. It keeps the order."""
        return sql

    def operands(self, values: Sequence[str], columns: Sequence[Column], added: bool = False) -> Sequence[str]:
        """Returns the columns' values in types that the engine compares, or adds, without rounding one to another."""
        return values

    def literal(self, value: Any) -> str:
        if value is None:
            return "null"
        if isinstance(value, bool):
            return self.boolean(value)
        if isinstance(value, int | float | Decimal):
            return format(Decimal(str(value)), "f")
        if isinstance(value, datetime):
            return self.instant(value) if value.tzinfo else self.timestamp(value)
        return self.date(value) if isinstance(value, date) else self.string(value)

    def number(self, value: Decimal, column: Column) -> str:
        """Returns a number to compare with `column`."""
        return self.literal(value)

    def boolean(self, value: bool) -> str:
        return "true" if value else "false"

    def date(self, value: date) -> str:
        return f"cast('{value.isoformat()}' as date)"

    def timestamp(self, value: datetime) -> str:
        return f"cast('{value.isoformat(' ')}' as {self.timestamp_type})"

    def instant(self, value: datetime) -> str:
        return f"cast('{value.astimezone(UTC).isoformat(' ')}' as timestamp with time zone)"

    def clean(self, sql: str, column: Column) -> str:
        """Returns the column as checks see it: NaN is NULL, and text compares exactly."""
        return sql

    def without_nan(self, sql: str, column: Column) -> str:
        """Returns the column as users' SQL sees it: NaN is NULL, and all else is as stored."""
        return self.clean(sql, column) if self.has_nan and column.family == "float" else sql

    def defined(self, sql: str) -> str:
        """Returns a calculation of any type, with NULL where its result is NaN."""
        return f"case when {self.to_text(sql)} = 'NaN' then null else {sql} end"

    def convert(self, sql: str, column: Column, spec: ColumnSpec) -> tuple[str, Family]:
        """Returns the column as its declared type, NULL where a cell does not convert without loss."""
        if spec.type == column.family or (spec.type, column.family) == ("timestamp", "timestamptz"):
            return sql, column.family
        return (self.to_text(sql), "text") if spec.type == "text" else self.cast_exactly(sql, column, spec)

    def cast_exactly(self, sql: str, column: Column, spec: ColumnSpec) -> tuple[str, Family]:
        """Does the work of `convert` where the declared type is neither the column's own nor text."""
        raise self.unsupported("convert a column to a declared type")

    def to_text(self, sql: str) -> str:
        return f"cast({sql} as {self.text_type})"

    def to_double(self, sql: str) -> str:
        return f"cast({sql} as {self.double_type})"

    def ln(self, sql: str) -> str:
        return f"ln({sql})"

    def is_whole(self, sql: str, column: Column) -> str:
        return f"{sql} = floor({sql})"

    def to_whole(self, sql: str) -> str:
        """Returns a float with no fraction as an exact number, with all its digits."""
        return f"cast({sql} as {self.decimal_type}(38, 0))"

    def verbatim(self, sql: str, column: Column, other: Column) -> str:
        """Returns the column in a form that loses nothing when fetched, or made text, to compare with `other`."""
        return f"lower(hex({sql}))" if column.type_name == "BLOB" and other.family == "other" else sql

    def nanoseconds(self, sql: str, column: Column) -> str | None:
        """Returns SQL for a timestamp's fraction of a second in nanoseconds, or None if microseconds hold it all."""
        return None

    def is_true(self, sql: str) -> str:
        """Returns the predicate that a boolean value is true."""
        return sql

    def flag(self, passes: str) -> str:
        """Returns 1 for a failing row, 0 for a passing one, NULL where it is unknown."""
        return f"case when {passes} then 0 when not ({passes}) then 1 end"

    def same(self, left: str, right: str) -> str:
        """Returns equality under which NULL equals NULL, in a form that the engine can hash."""
        return f"{left} is not distinct from {right}"

    def same_json(self, left: str, right: str) -> str:
        """Returns the predicate that two JSON texts are equal. Where the engine can, it ignores the order of keys."""
        return f"{left} = {right}"

    def among(self, sql: str, literals: Sequence[str]) -> str:
        """Returns the predicate that the value is one of `literals`, of which there is at least one."""
        step = self.max_listed or len(literals)
        lists = [f"{sql} in ({', '.join(literals[at : at + step])})" for at in range(0, len(literals), step)]
        return lists[0] if len(lists) == 1 else f"({' or '.join(lists)})"

    def length(self, sql: str) -> str:
        return f"length({sql})"

    def blank(self, sql: str) -> str:
        return f"ltrim({sql}, {self.string(WHITE_SPACE)}) = ''"

    def search(self, sql: str, pattern: str) -> str:
        """Returns the predicate that the regular expression matches somewhere, case-sensitively."""
        raise self.unsupported("search with a regular expression")

    def regex(self, pattern: str) -> str:
        """Returns a literal of the pattern in the engine's own syntax."""
        try:
            return self.string(translate(pattern, self.flavour))
        except Untranslatable as part:
            raise DqError(
                f"dq cannot match the {part} in this pattern exactly on {self.title}. "
                "Rewrite the pattern, or use an `expression` check with the engine's own function."
            ) from None

    def substitute(self, sql: str, pattern: str, replacement: str) -> str:
        """Rewrites text that matches `pattern` from end to end. `replacement` names groups as \\1 to \\9."""
        replacement = replacement.replace("\\", self.group_sign)
        return f"regexp_replace({sql}, {self.regex(pattern)}, {self.string(replacement)})"

    def plus_seconds(self, moment: str, seconds: str) -> str:
        return f"({moment} + {seconds} * interval '1' second)"

    def seconds(self, duration: str) -> str:
        """Returns the length of a duration, as a float."""
        return self.to_double(f"extract(epoch from {duration})")

    def struct_fields(self, column: Column) -> Sequence[Column]:
        """Returns the fields of a struct, each with its `sql`, where the name of its type tells them."""
        return ()

    def json_document(self, sql: str) -> str:
        """Returns text or JSON in the form that the other `json_` methods take. Other text is NULL or an error."""
        raise self.unsupported("reach a field by a dotted name")

    def json_keys(self, document: str, path: Sequence[str]) -> str:
        """Returns an output that gives a row for each key of the object at `path`."""
        raise self.unsupported("reach a field by a dotted name")

    def json_text(self, document: str, path: Sequence[str]) -> str:
        """Returns the value at `path` as text, with no quotes. JSON's null is NULL."""
        raise self.unsupported("reach a field by a dotted name")

    def json_value(self, text: str, path: Sequence[str]) -> str:
        """Returns SQL for the value at a path of plain names in text that is known to be JSON."""
        return self.json_text(self.json_document(text), path)

    def json_kind(self, document: str, path: Sequence[str]) -> str:
        """What the value at `path` is: object, array, string, number, boolean or null."""
        raise self.unsupported("reach a field by a dotted name")

    def from_unix(self, seconds: str) -> str:
        """Returns the instant, as a value of `instant_family`."""
        return self.plus_seconds(self.instant(datetime.fromtimestamp(0, UTC)), seconds)

    def day(self, sql: str, column: Column, timezone: str) -> str:
        """Returns the calendar day in `timezone`. A value with no zone is in it already."""
        if column.family == "timestamptz":
            sql = f"{sql} at time zone {self.string(timezone)}"
        return f"cast({sql} as date)"

    def in_utc(self, instant: str) -> str:
        """Returns what a clock in UTC shows at an instant, as a timestamp with no zone."""
        return f"cast({instant} at time zone 'UTC' as timestamp)"

    def truncate(self, sql: str, grain: Grain) -> str:
        """Returns the start of the hour of a timestamp with no zone, or the first day of a date's week or month."""
        start = f"date_trunc('{grain}', cast({sql} as timestamp))"
        return start if grain == "hour" else f"cast({start} as date)"

    def random(self) -> str:
        """Returns a fresh number from 0 up to 1 for each row."""
        return "random()"

    def draw(self, cells: Sequence[str]) -> str:
        """Returns a number like `random`, but where the engine can hash `cells`, a row always gets the same one."""
        return self.random()

    def count(self, sql: str = "*") -> str:
        return f"count({sql})"

    def tally(self, flag: str) -> tuple[str, str]:
        """Returns aggregates for the number of flags that are not NULL, and the number that are 1."""
        return self.count(flag), f"sum({flag})"

    def value_count(self, sql: str = "1") -> Count:
        return Count(sql, self.count("{x}"))

    def distinct_count(self, sql: str) -> DistinctCount:
        return DistinctCount(sql, self.count("distinct {x}"))

    def sum(self, sql: str, column: Column) -> Sum:
        return Sum(sql, "sum({x})")

    def sum_of_times(self, sql: str) -> str | None:
        """An exact aggregate that changes whenever one of the timestamps does, if the engine has one."""
        return None

    def magnitude(self, sql: str, column: Column) -> str:
        """Returns the absolute value. A narrow integer is widened first, since its lowest value has no opposite."""
        return f"abs(cast({sql} as bigint))" if column.type_name in self.narrow_integers else f"abs({sql})"

    def mean(self, sql: str) -> Mean:
        return Mean(self.to_double(sql), "avg({x})", (self.count("{x}"), "sum({x})"))

    def variance(self, sql: str, sample: bool) -> Variance:
        template = f"{self.variance_functions[sample]}({{x}})"
        return Variance(self.to_double(sql), template, (self.count("{x}"), "avg({x})", template), sample)

    def quantile(self, sql: str, q: Decimal) -> Quantile:
        """Returns the exact quantile, which is linear between the two nearest values."""
        if not self.has_quantile:
            return self.ranked_quantile(sql, q)
        return Quantile(self.to_double(sql), f"percentile_cont({q:f}) within group (order by {{x}})", q=q)

    def ranked_quantile(self, sql: str, q: Decimal) -> Quantile:
        """Returns the same quantile by way of a sort, which needs no function for it and can spill to disk."""
        place = f"(({{n}} - 1) * {q:f} + 1)"
        below = f"max(case when {{rank}} <= {place} then {{x}} end)"
        above = f"min(case when {{rank}} >= {place} then {{x}} end)"
        part = self.to_double(f"max(case when {{x}} is not null then {place} - floor({place}) end)")
        return Quantile(self.to_double(sql), f"{below} + ({above} - {below}) * {part}", q=q, ranked=True)

    def collect(self, flags: Sequence[str], cells: Sequence[str]) -> str:
        """Returns an output that lists the flags and cells of each row that fails one of the flags."""
        raise self.unsupported("collect failing rows in a scan")

    def limit(self, sql: str, rows: int) -> str:
        return f"{sql} limit {rows}"

    def constants(self, rows: Sequence[Mapping[str, str]]) -> str:
        """Returns a query of literal rows, each a mapping from alias to SQL."""
        named = ", ".join(f"{sql} as {alias}" for alias, sql in rows[0].items())
        selects = [named, *(", ".join(row.values()) for row in rows[1:])]
        return "\nunion all ".join(f"select {each}{self.from_nothing}" for each in selects)

    def no_rows(self, sql: str) -> str:
        """Returns a query with the columns of `sql` that reads nothing."""
        return self.with_views((), f"select * from (\n{sql}\n) dq_described where 1 = 0")

    def with_views(self, views: Sequence[tuple[str, str]], body: str) -> str:
        """Returns `body`, which has no WITH, after the named queries. Names stay unquoted, as users write them."""
        if not views:
            return body
        return "with " + ",\n".join(f"{name} as (\n{sql}\n)" for name, sql in views) + f"\n{body}"

    def unsupported(self, what: str) -> DqError:
        return DqError(
            f"dq cannot {what} exactly on {self.title or self.name}. Use an `expression` check or a SQL rule instead."
        )
