"""Numbers as people write them: 1,204.25 or 1.204,25 or 1 204,25."""

from dataclasses import dataclass, replace

from dq_lib.engines.files.cells import Cells, Typed
from dq_lib.model.check import ColumnSpec
from dq_lib.model.errors import DqError
from dq_lib.sql.dialects.duckdb_convert import plain_number

COMMA_FORMAT = "1.234,56"
_INFINITE = "regexp_full_match({}, '(?i)[-+]?inf(inity)?')"


@dataclass(frozen=True)
class Marks:
    """What a column's own cells say of its decimal mark."""

    evident: str | None  # the mark that more of them need
    either: str | None  # a cell, such as 1.234, that is a different number under each


def holds_codes(column: Cells) -> bool:
    """Postcodes and phone numbers are names, whatever their digits."""
    return bool(column.select("1", rf"where regexp_matches({column.text}, '^(-?0\d|\+\d{{7,}}$)') limit 1"))


def weigh_marks(column: Cells) -> Marks:
    if column.name in column.grid.pointed:
        return Marks(None, None)
    points, commas, either = column.over_values(
        "count(p), count(c), min(x) filter (p <> c)", p=plain_number("x", "."), c=plain_number("x", ",")
    )
    return Marks("." if points > commas else "," if commas > points else None, either)


def _mark(column: Cells, marks: Marks, evident: set[str]) -> str:
    """The column's own evidence comes first, then that of the file's other columns, then its separator."""
    separator = column.grid.separator
    if column.name in column.grid.pointed:
        return "."
    if column.grid.mixed and marks.either:
        marks, evident = replace(marks, evident=None), set()
    if chosen := column.options.decimal or marks.evident:
        return chosen
    if not marks.either:
        return "," if evident == {","} else "."
    if evident == {"."} or (evident == {","} and separator != ","):
        return next(iter(evident))
    if not evident and (separator == "," or (separator != ";" and "." in marks.either)):
        return "."
    raise DqError(
        f"In the column '{column.name}', {column.example(marks.either)} could have a decimal mark or a thousands "
        "separator. Say which: `read: {decimal: point}` or `read: {decimal: comma}`, or give the column a "
        f"`format` such as '{COMMA_FORMAT}'."
    )


def declared_number(column: Cells, spec: ColumnSpec, marks: Marks, evident: set[str]) -> Typed:
    if column.name in column.grid.pointed or not spec.format:
        spec = replace(spec, format=COMMA_FORMAT if _mark(column, marks, evident) == "," else None)
    return column.convert(spec, raw=f"case when lower({column.text}) <> 'nan' then {column.sql} end")


def infer_number(column: Cells, marks: Marks, evident: set[str]) -> Typed:
    try:
        mark = _mark(column, marks, evident)
    except DqError as error:
        return column.as_text(str(error))
    misfit, count, values, whole, pointed, scientific, exact, before, after, infinite = column.over_values(
        f"min(x) filter (p is null and lower(x) <> 'nan' and not {_INFINITE.format('x')}), count(distinct p), "
        r"count(distinct d) filter (p is not null), bool_and(regexp_full_match(p, '[-+]?\d+(\.0*)?')), "
        "bool_or(contains(p, '.')), bool_or(regexp_matches(p, '[eE]')), "
        "bool_and(isfinite(d) and (length(digits) <= 15 or cast(d as varchar) = p)) filter (p is not null), "
        r"max(length(regexp_extract(p, '\d+'))), max(length(regexp_extract(p, '\.(\d*)', 1))), "
        f"bool_or({_INFINITE.format('x')})",
        p=plain_number("x", mark),
        d="try_cast(p as double)",
        digits=r"trim(regexp_replace(p, '[eE].*|\D', '', 'g'), '0')",
    )
    if misfit is not None:
        return column.misfit(misfit, "a number", "float")
    plain, form = plain_number(column.text, mark), COMMA_FORMAT if mark == "," else None
    if not count or (
        scientific and not pointed and not column.select("1", f"where {column.text} ilike '%e-%' limit 1")
    ):
        return column.as_text()  # codes such as 12E3
    if whole and not infinite and (not pointed or before > 15):
        return Typed(f"try_cast({plain} as bigint)", "int", "BIGINT", format=form) if before <= 18 else column.as_text()
    if exact:
        special = f"case when {_INFINITE.format(column.text)} then {column.text} end"
        sql = f"try_cast({f'coalesce({plain}, {special})' if infinite else plain} as double)"
        return Typed(sql, "float", "DOUBLE", respelled=count > values and not whole, format=form)
    if scientific or infinite or before + after > 38:
        return column.as_text()
    return Typed(f"try_cast({plain} as decimal(38, {after}))", "decimal", f"DECIMAL(38,{after})", format=form)
