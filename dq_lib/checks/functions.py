"""Lets a Python function judge or convert text, where SQL cannot give Python's answer."""

import re
import warnings
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from dq_lib.checks.kind import Setting
from dq_lib.checks.scope import AS_TEXT, Scope
from dq_lib.model.errors import DqError
from dq_lib.model.table import Column
from dq_lib.sql.regex import Flavour, Untranslatable, translate

MAX_FETCHED = 100_000  # different values that leave a warehouse
MAX_LISTED = 1_000  # values that go back to it in one list
PARSE_DATES = Setting("bool", "Reads text as dates, month first. Only in files and DataFrames.")
SYNTAX = Setting(
    "text", "Python's has look-arounds and back-references, and is slower. Default: re2.", choices=("re2", "python")
)
_READ_OTHERWISE = re.compile(r"\{,|\[:|\d{4,}[,}]")  # valid in Python, and not the same in RE2


def python_predicate(scope: Scope, text: str, test: Callable[[str], bool]) -> str:
    """Returns the predicate that `test` accepts the text. It is unknown for a missing value."""
    if scope.engine.calls_python:
        cached = lru_cache(MAX_FETCHED)(test)
        return (
            f"{scope.engine.python_function(lambda value: None if value is None else cached(value), 'boolean')}({text})"
        )
    dialect = scope.dialect
    exact = dialect.exact(text, AS_TEXT)
    groups = f"select min({text}) as dq_value from {scope.rows(f'{text} is not null')} group by {exact}"
    values = [row[0] for row in scope.statement.fetch(dialect.limit(groups, MAX_FETCHED + 1))]
    good = set(filter(test, values))
    listed = min(set(values) - good, good, key=len)
    if len(values) > MAX_FETCHED or len(listed) > MAX_LISTED:
        raise DqError(
            f"In a warehouse this check takes at most {MAX_FETCHED:,} different values, of which all but "
            f"{MAX_LISTED:,} get one verdict. Narrow it with `where`, or use an `expression`."
        )
    literals = [dialect.exact(dialect.text(value), AS_TEXT) for value in sorted(listed)]
    among = dialect.among(exact, literals) if listed else f"{exact} <> {exact}"
    return among if listed is good else f"not ({among})"


def search(scope: Scope, column: str, pattern: str, syntax: str = "re2") -> str:
    """Returns the predicate that the pattern, as RE2 or as Python reads it, is found in the column."""
    text, dialect = scope.text(column), scope.dialect
    portable = syntax == "re2" or _in_re2(pattern)
    if syntax == "re2" or (portable and not scope.engine.calls_python):
        return dialect.search(text, pattern)
    try:
        with warnings.catch_warnings(action="ignore"):
            compiled = re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise DqError(f"Python cannot read the pattern '{pattern}': {error}. Correct it.") from None
    in_python = python_predicate(scope, text, lambda value: compiled.search(value) is not None)
    if not portable or _READ_OTHERWISE.search(pattern):
        return in_python
    # On printable ASCII the two agree, so only the other values leave the engine.
    return f"case when {dialect.search(text, '[^ -~]')} then {in_python} else {dialect.search(text, pattern)} end"


def _in_re2(pattern: str) -> bool:
    try:
        translate(pattern, Flavour(ascii_boundary=True))
    except Untranslatable:
        return False
    return "{," not in pattern


def parse_date(text: str, today: datetime = datetime(2000, 1, 1, tzinfo=UTC)) -> datetime | None:
    """Returns the time that dateutil reads in the text, if any. Parts that the text leaves out come from `today`."""
    from dateutil import parser

    try:
        return parser.parse(text, default=datetime(today.year, today.month, today.day))
    except (ValueError, ArithmeticError):
        return None


def read_as_dates(scope: Scope, *names: str) -> None:
    """Makes the scope see each of these columns as timestamps, if it holds text."""
    zone = ZoneInfo(scope.check.dataset.timezone)

    @lru_cache(MAX_FETCHED)
    def convert(text: str | None) -> datetime | None:
        if text is None:
            return None
        if not (moment := parse_date(text, scope.context.as_of)):
            raise DqError("A value is not a date. Find it with a `parses_as_date` check.")
        return moment.astimezone(zone).replace(tzinfo=None) if moment.tzinfo else moment

    for column in map(scope.column, names):
        if column.family != "text":
            continue
        if not scope.engine.calls_python:
            scope.temporal(column.name)  # says how to declare it
        else:
            call = f"{scope.engine.python_function(convert, 'timestamp')}({scope.sql(column)})"
            scope.derive(Column(column.name, "timestamp"), f"case when {scope.mask or 'true'} then {call} end")
