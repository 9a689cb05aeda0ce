"""Numbers as people write them: 1,204.25 or 1.204,25 or 1 204,25, and ($300.00) or 12.5%."""

from dataclasses import dataclass, replace

from dq_lib.engines.files.cells import Cells, Typed
from dq_lib.model.check import ColumnSpec
from dq_lib.model.errors import DqError
from dq_lib.model.table import declare_as
from dq_lib.sql.dialects.duckdb_convert import FLOAT_DIGITS, SPACES, plain_number
from dq_lib.sql.number_format import ANY_AMOUNT, PERCENT, UNIT, NumberFormat, parse_format

COMMA_FORMAT = "1.234,56"
_INFINITE = "regexp_full_match({}, '(?i)[-+]?inf(inity)?')"
# Aggregates over `p`, the plain text of each number: the most digits before its point and after, and in all.
_SIZES = (
    r"max(length(regexp_extract(p, '^[-+]?(\d*)', 1))), max(length(regexp_extract(p, '\.(\d*)', 1))), "
    r"max(length(trim(regexp_replace(p, '[eE].*|\D', '', 'g'), '0'))), bool_or(regexp_matches(p, '[eE]'))"
)


@dataclass(frozen=True)
class Marks:
    """What a column's own cells say of the way its numbers are written."""

    evident: str | None  # the decimal mark that more of them need
    either: str | None  # a cell, such as 1.234, that is a different number under each
    form: NumberFormat  # their commonest unit and their brackets
    clash: tuple[str, str] | None = None  # two cells with different units


def holds_codes(column: Cells) -> bool:
    """Postcodes, phone numbers and labels such as (1) are names, whatever their digits."""
    code = rf"^[{SPACES}]*(-?0\d|\+\d{{7,}}[{SPACES}]*$)"  # quicker than trimming every cell first
    if column.select("1", f"where regexp_matches({column.sql}, '{code}') limit 1"):
        return True
    return not column.select("1", rf"where not regexp_full_match({column.text}, '\(\d+\)') limit 1")


def weigh_marks(column: Cells) -> Marks:
    form, clash = _signs(column)
    if column.name in column.grid.pointed:
        return Marks(None, None, form, clash)
    points, commas, either = column.over_values(
        "count(p), count(c), min(x) filter (p <> c)",
        p=plain_number("x", form),
        c=plain_number("x", replace(form, mark=",")),
    )
    return Marks("." if points > commas else "," if commas > points else None, either, form, clash)


def _signs(column: Cells) -> tuple[NumberFormat, tuple[str, str] | None]:
    """The column's unit and brackets, and two cells whose units differ."""
    signed = rf"regexp_matches({column.sql}, '[^-+\d.,eE ]|\d-') and lower({column.sql}) <> 'nan'"
    if not column.select("1", f"where {signed} limit 1"):
        return NumberFormat(), None
    found = column.select(
        f"regexp_extract({column.text}, '{UNIT}'), min({column.text}), "
        rf"bool_or(regexp_matches({column.text}, '[(]|\d-$'))",
        f"where regexp_full_match({column.text}, '{ANY_AMOUNT}') group by 1 order by count(*) desc, 1 desc",
    )
    # A stray 5% among other numbers is a bad cell, not the column's unit.
    units = [(unit, cell) for at, (unit, cell, _) in enumerate(found) if unit and (unit != PERCENT or at == 0)]
    form = NumberFormat(".", units[0][0] if units else None, any(brackets for *_, brackets in found))
    return form, (units[0][1], units[1][1]) if len(units) > 1 and form.unit != PERCENT else None


def _format(column: Cells, marks: Marks, evident: set[str], mark: str | None = None) -> NumberFormat:
    form = replace(marks.form, mark=mark or _mark(column, marks, evident))
    if marks.clash:
        first, second = map(column.example, marks.clash)
        raise DqError(
            f"The column '{column.name}' holds several currencies, which cannot be added or compared: {first} and "
            f"{second}. Put the currency in a column of its own, or name one so that cells in the others fail their "
            f"type check: {declare_as(column.name, 'decimal', form.sample)}."
        )
    return form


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
    # Nearly everywhere but in dollars and pounds, 1.200 is as likely to be over a thousand.
    abroad = marks.form.unit not in (None, PERCENT, "$", "£", "USD", "GBP") and "." in marks.either
    if not (evident or abroad) and (separator == "," or (separator != ";" and "." in marks.either)):
        return "."
    raise DqError(
        f"In the column '{column.name}', {column.example(marks.either)} could have a decimal mark or a thousands "
        "separator. Say which: `read: {decimal: point}` or `read: {decimal: comma}`, or give the column a "
        f"`format` such as '{COMMA_FORMAT}'."
    )


def declared_number(column: Cells, spec: ColumnSpec, marks: Marks, evident: set[str]) -> Typed:
    """What the declaration's format leaves unsaid is taken from the cells."""
    given = parse_format(spec.format)
    mark = "." if column.name in column.grid.pointed else given.mark if spec.format else None
    if given.unit:
        form = replace(given, mark=mark or given.mark, accounting=marks.form.accounting)
    else:
        form = _format(column, marks, evident, mark)
    raw = f"case when lower({column.text}) <> 'nan' then {column.sql} end"
    typed = _described(column, column.convert(replace(spec, format=form.sample), raw), form)
    if spec.type != "float":
        return typed
    return replace(typed, decimals=_decimals(*column.over_values(_SIZES, p=plain_number("x", form))))


def infer_number(column: Cells, marks: Marks, evident: set[str]) -> Typed:
    try:
        form = _format(column, marks, evident)
    except DqError as error:
        return column.as_text(str(error))
    typed = _narrowest(column, form)
    return typed if typed.family == "text" else _described(column, typed, form)


def _described(column: Cells, typed: Typed, form: NumberFormat) -> Typed:
    if form.unit == PERCENT:
        parts = ["as percentages (12% is 12)"]
    else:
        parts = [f"as amounts in {form.unit}"] if form.unit else []
    parts += ["with brackets or a trailing minus as negative"] if form.accounting else []
    how = " ".join([repr(column.name), *parts]) if parts else None
    return replace(typed, format=form.sample, unit=form.unit, how=how)


def _decimals(before: int, after: int, digits: int | None, scientific: bool) -> tuple[int, int] | None:
    """The size of decimals that can all be had back from their floats."""
    fits = digits is not None and digits <= FLOAT_DIGITS and not scientific and before + max(after, 6) <= 30
    return (before, after) if fits else None


def _narrowest(column: Cells, form: NumberFormat) -> Typed:
    """The first of whole numbers, floats and decimals that holds every cell without loss."""
    misfit, count, values, whole, pointed, exact, infinite, before, after, digits, scientific = column.over_values(
        f"min(x) filter (p is null and lower(x) <> 'nan' and not {_INFINITE.format('x')}), count(distinct p), "
        r"count(distinct d) filter (p is not null), bool_and(regexp_full_match(p, '[-+]?\d+(\.0*)?')), "
        "bool_or(contains(p, '.')), "
        f"bool_and(isfinite(d) and (length(digits) <= {FLOAT_DIGITS} or cast(d as varchar) = p)) "
        f"filter (p is not null), bool_or({_INFINITE.format('x')}), {_SIZES}",
        p=plain_number("x", form),
        d="try_cast(p as double)",
        digits=r"trim(regexp_replace(p, '[eE].*|\D', '', 'g'), '0')",
    )
    if misfit is not None:
        return column.misfit(misfit, "a percentage" if form.unit == PERCENT else "a number", "float")
    plain = plain_number(column.text, form)
    if not count or (
        scientific and not pointed and not column.select("1", f"where {column.text} ilike '%e-%' limit 1")
    ):
        return column.as_text()  # codes such as 12E3
    if whole and not infinite and (not pointed or before > FLOAT_DIGITS):
        return Typed(f"try_cast({plain} as bigint)", "int", "BIGINT") if before <= 18 else column.as_text()
    if exact:
        special = f"case when {_INFINITE.format(column.text)} then {column.text} end"
        sql = f"try_cast({f'coalesce({plain}, {special})' if infinite else plain} as double)"
        decimals = None if infinite else _decimals(before, after, digits, scientific)
        # Amounts are never names, as the versions 1.1 and 1.10 are.
        respelled = count > values and not (whole or form.unit or form.accounting)
        return Typed(sql, "float", "DOUBLE", respelled=respelled, decimals=decimals)
    if scientific or infinite or before + after > 38:
        return column.as_text()
    return Typed(f"try_cast({plain} as decimal(38, {after}))", "decimal", f"DECIMAL(38,{after})")
