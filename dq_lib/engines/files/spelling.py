"""Settles the type of each column of a grid. A column gets one only if every cell converts without loss."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

from dq_lib.engines.duckdb import DuckDB
from dq_lib.engines.files.cells import Cells, Typed
from dq_lib.engines.files.dates import declared_moment, infer_duration, infer_moment
from dq_lib.engines.files.grid import Grid
from dq_lib.engines.files.numbers import COMMA_FORMAT, Marks, declared_number, holds_codes, infer_number, weigh_marks
from dq_lib.engines.files.options import Options
from dq_lib.model.check import ColumnSpec
from dq_lib.model.errors import DqError
from dq_lib.model.table import NUMERIC, TEMPORAL, Family
from dq_lib.sql.dialects.duckdb_convert import ANY_MOMENT, DAY_FIRST, MONTH_FIRST
from dq_lib.sql.durations import CLOCK
from dq_lib.sql.number_format import ANY_AMOUNT, number_pattern, parse_format

_SAMPLE = 500
_WHOLE = r"-?(0|[1-9]\d{0,8})"
_DECIMALS = (9, 6)  # the most digits that _WHOLE and _FRACTIONS allow
_FRACTIONS = (r".(0|\d{0,5}[1-9])", r"(.\d{0,5}[1-9])?", r".\d\d")
_TIMESTAMP = r"\d{4}-\d\d-\d\d[ T]([01]\d|2[0-3]):\d\d:\d\d(\.\d{1,6})?"
_NUMBER = re.compile(f"{ANY_AMOUNT}|(?i:nan|-?inf(inity)?)")
# Declared types, each with its name and the families of the plain forms that it takes by a bare cast.
_PLAIN = {
    "int": ("HUGEINT", ("int",)),
    "float": ("DOUBLE", ("int", "float")),
    "decimal": ("DECIMAL(38,12)", ("int", "float")),
    "date": ("DATE", ("date",)),
}
_MOMENT = re.compile(ANY_MOMENT)
_DURATION = re.compile(CLOCK)
_NESTED = re.compile(r"[{[].*[]}]", re.DOTALL)


@dataclass(frozen=True)
class _Form:
    """A way in which programs write values: one spelling each, which DuckDB's own cast reads exactly."""

    pattern: str
    type_name: str
    family: Family
    mark: str = "."

    def typed(self, cell: str) -> Typed:
        cell = f"replace({cell}, ',', '.')" if self.mark == "," else f"trim({cell})" if self.family == "bool" else cell
        return self.held_by(f"try_cast({cell} as {self.type_name})")

    def held_by(self, sql: str) -> Typed:
        form, decimals = COMMA_FORMAT if self.mark == "," else None, _DECIMALS if self.family == "float" else None
        return Typed(sql, self.family, self.type_name, format=form, decimals=decimals)


_FORMS = (
    _Form(r"0|-?[1-9]\d{0,17}", "BIGINT", "int"),
    *(_Form(_WHOLE + each.replace(".", f"[{mark}]"), "DOUBLE", "float", mark) for mark in ".," for each in _FRACTIONS),
    _Form(r"\d{4}-\d\d-\d\d", "DATE", "date"),
    _Form(_TIMESTAMP, "TIMESTAMP", "timestamp"),
    _Form(_TIMESTAMP + r"(Z|[-+](0\d|1[0-4])(:[0-5]\d)?)", "TIMESTAMPTZ", "timestamptz"),
    _Form(r" *(?i:true|false) *", "BOOLEAN", "bool"),
)


def settle_types(db: DuckDB, grid: Grid, options: Options, declared: Mapping[str, ColumnSpec]) -> list[Typed]:
    """A sample only proposes a type. Every cell is then tested."""
    columns = [Cells(db, grid, at, options) for at in range(len(grid.names))]
    rows = db.fetch(f"select {', '.join(column.sql for column in columns)} from {grid.sql} limit {_SAMPLE}")
    samples = {column: _sample(column, [row[column.at] for row in rows]) for column in columns}
    plain = {column: sample for column, sample in samples.items() if _may_be_plain(column, sample, declared)}
    typed = _regular(plain)
    numeric = [
        column
        for column, sample in samples.items()
        if column not in typed
        and (
            declared[column.name].type in ("int", "float", "decimal")
            if column.name in declared
            else column.name not in grid.worded and _mostly(_NUMBER, sample) and not holds_codes(column)
        )
    ]
    marks = {column: weigh_marks(column) for column in numeric}
    evident = {each.evident for each in marks.values() if each.evident}
    evident |= {
        "," if each.format else "."
        for column, each in typed.items()
        if each.family == "float" and column.name not in grid.pointed
    }
    for column in columns:
        if column.name in declared and column in typed:
            kind = declared[column.name].type
            name = _PLAIN[kind][0]
            # A decimal is read from the text, which a float would round.
            sql = f"cast({column.sql if kind == 'decimal' else typed[column].sql} as {name})"
            decimals = typed[column].decimals if kind == "float" else None
            typed[column] = Typed(sql, cast(Family, kind), name, raw=column.sql, decimals=decimals)
        elif column.name in declared:
            typed[column] = _declared(column, declared[column.name], marks.get(column), evident)
        elif column in marks:
            typed[column] = infer_number(column, marks[column], evident)
        elif not samples[column]:
            typed[column] = Typed("null", "null", '"NULL"')
        elif column not in typed:
            typed[column] = _infer_other(column, samples[column])
    return [typed[column] for column in columns]


def how_spelled(types: Sequence[Typed]) -> list[str]:
    """Phrases that say how the columns' cells were read."""
    commas = any(each.family in NUMERIC and parse_format(each.format).mark == "," for each in types)
    orders = [order for order in (DAY_FIRST, MONTH_FIRST) if any(each.format == order for each in types)]
    own = (each.how for each in types if each.how)
    return [*(["decimal commas"] if commas else []), *(f"{order} dates" for order in orders), *own]


def _infer_other(column: Cells, sample: Sequence[str]) -> Typed:
    if _mostly(_MOMENT, sample):
        return infer_moment(column, sample[0])
    if _mostly(_DURATION, sample):
        return infer_duration(column)
    return replace(column.as_text(), json=column.name in column.grid.worded and _mostly(_NESTED, sample))


def _may_be_plain(column: Cells, sample: Sequence[str], declared: Mapping[str, ColumnSpec]) -> bool:
    if not (spec := declared.get(column.name)):
        return True
    form = _form(column, sample) if spec.type in _PLAIN and not spec.format else None
    return form is not None and form.mark == "." and form.family in _PLAIN[spec.type][1]


def _sample(column: Cells, first: Sequence[str | None]) -> list[str]:
    found = [cell for cell in first if cell is not None]
    if found or len(first) < _SAMPLE:
        return found
    return [row[0] for row in column.select(column.sql, f"where {column.sql} is not null limit {_SAMPLE}")]


def _mostly(pattern: re.Pattern[str], sample: Sequence[str]) -> bool:
    return bool(sample) and 2 * sum(bool(pattern.fullmatch(cell.strip())) for cell in sample) >= len(sample)


def _regular(samples: Mapping[Cells, Sequence[str]]) -> dict[Cells, Typed]:
    """The columns that keep to one plain form throughout, found in one scan."""
    forms = {column: form for column, sample in samples.items() if (form := _form(column, sample))}
    ready = {
        column: form.held_by(f"v{column.at}")
        for column, form in forms.items()
        if column.grid.ready.get(column.at) == form.type_name and form.mark == "." and not column.options.missing
    }
    forms = {column: form for column, form in forms.items() if column not in ready}
    if not forms:
        return ready
    casts = {column: form.typed(column.sql) for column, form in forms.items()}
    tests = [
        f"bool_and(regexp_full_match({column.sql}, '{form.pattern}'))"
        + (f" and count({casts[column].sql}) = count({column.sql})" if form.family in TEMPORAL else "")
        for column, form in forms.items()
    ]
    verdicts = next(iter(forms)).select(", ".join(tests))[0]
    return ready | {column: casts[column] for column, holds in zip(forms, verdicts, strict=True) if holds}


def _form(column: Cells, sample: Sequence[str]) -> _Form | None:
    form = next((each for each in _FORMS if sample and all(map(re.compile(each.pattern).fullmatch, sample))), None)
    if form and form.family in ("int", "float", "bool") and column.name in column.grid.worded:
        return None
    if form and form.family == "float":
        other = "," if form.mark == "." else "."
        could_be_thousands = all(re.fullmatch(number_pattern(other), cell) for cell in sample)
        known = "." if column.name in column.grid.pointed else column.options.decimal
        return None if could_be_thousands or known == other or column.grid.mixed else form
    return form


def _declared(column: Cells, spec: ColumnSpec, marks: Marks | None, evident: set[str]) -> Typed:
    try:
        if marks:
            return declared_number(column, spec, marks, evident)
        return declared_moment(column, spec) if spec.type in ("date", "timestamp") else column.convert(spec)
    except DqError as error:
        return replace(column.as_text(), type_error=str(error))
