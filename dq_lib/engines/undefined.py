"""Macros that make DuckDB's undefined arithmetic missing.

NaN compares above every number there, so 0 / 0 > 1 would pass. DuckDB's own switch also drops the infinities.
"""

from collections.abc import Sequence, Set
from itertools import pairwise

from dq_lib.model.errors import DqError

# What makes a NaN or an infinity of plain numbers, with the parameters that each takes.
_MAKERS = {
    **dict.fromkeys(("/", "%", "**", "^", "pow", "power", "mod", "fmod", "fdiv"), ("a, b",)),
    **dict.fromkeys(("sqrt", "ln", "log2", "log10", "acos", "asin", "acosh", "atanh", "gamma", "exp"), ("a",)),
    "log": ("a", "a, b"),
}
# What makes a NaN of infinities. Their macros slow all arithmetic, dq's own too, so they come only with a maker.
_CARRIERS = {"+": ("a", "a, b"), "-": ("a", "a, b"), "*": ("a, b",), "//": ("a, b",)}
_PARAMETERS = _MAKERS | _CARRIERS
_STORED = "a column of floats"  # it may hold infinities, and so counts as a maker


def telling(words: Sequence[str], floats: bool) -> set[str]:
    """Those that decide which macros are needed."""
    found = _PARAMETERS.keys() & words
    return found | {_STORED} if found and floats else found


def to_guard(words: Set[str]) -> set[str]:
    """The operators and functions that need a macro, given the `telling` words of users' SQL."""
    return _PARAMETERS.keys() & words if words - _CARRIERS.keys() else set()


def macro(name: str) -> str:
    # A CASE would name the call twice, and so double the planning with each nested division.
    defined = "lambda dq_x: isnan(try_cast(dq_x as double)) is not true"
    forms = (f'({each}) as list_filter([system.main."{name}"({each})], {defined})[1]' for each in _PARAMETERS[name])
    return f'create temp macro "{name}"{", ".join(forms)}'


def refuse_blind_tests(words: Sequence[str]) -> None:
    """Under the macros, `isfinite(a / b)` would skip the very rows that it is meant to catch."""
    callers = list[str]()  # the word before each open bracket
    for before, word in pairwise(["", *words]):
        if word == "(":
            callers.append(before)
        elif word == ")":
            del callers[-1:]
        elif word in _PARAMETERS and (test := next((each for each in callers if each in ("isnan", "isfinite")), None)):
            raise DqError(
                f"An undefined result, such as 0 / 0, is missing here, so {test}() cannot see it. "
                "Test the operands, as in `b <> 0` or `isfinite(a)`."
            )
