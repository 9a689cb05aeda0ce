"""Turns a `row_condition` into a check's `where`. As in pandas, a missing value is unequal to everything."""

import ast
import math
import re
from collections.abc import Mapping
from datetime import date
from typing import Any

from dq_lib.model.errors import DqError
from dq_lib.sql.dialect import Dialect

_PARSERS = (None, "pandas", "python", "spark", "great_expectations", "great_expectations__experimental__")
_COMPARISONS: dict[type, str] = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_ARITHMETIC: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "* 1.0 /"}
_PIECES = re.compile(r"""`[^`]*`|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[&|~]""")
_WORDS = {"&": " and ", "|": " or ", "~": " not "}  # pandas gives them the precedence of the words


def where(condition: Any, parser: str | None) -> str:
    if parser not in _PARSERS:
        raise DqError(f"There is no condition_parser '{parser}'. Choose pandas, spark or great_expectations.")
    try:
        return _tree(condition, parser) if isinstance(condition, Mapping) else _text(condition, parser)
    except (
        SyntaxError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        RecursionError,
        OverflowError,
        MemoryError,
    ):
        raise DqError(
            f"dq cannot read the row_condition {str(condition)[:200]}. Write it as SQL in the expectation's "
            '`meta`, like {"dq": {"where": "amount > 0"}}, and remove it from `kwargs`.'
        ) from None


def _literal(value: Any) -> str:
    if isinstance(value, str | date):
        return "'" + str(value).replace("'", "''") + "'"
    if not math.isfinite(value):
        raise ValueError(value)
    return str(value).lower()


def _column(name: str) -> str:
    return f"col({_literal(name)})"


def _not(predicate: str) -> str:
    return f"case when {predicate} then 1 else 0 end = 0"


def _compare(left: str, operator: str, right: str) -> str:
    if operator == "!=":
        return _not(f"{left} = {right}")
    return f"{left} { {'==': '=', '<': '<', '<=': '<=', '>': '>', '>=': '>='}[operator] } {right}"


def _among(left: str, values: Any, wanted: bool) -> str:
    if isinstance(values, str):
        raise TypeError(values)
    among = f"{left} in ({', '.join(map(_literal, values))})" if values else "1 = 0"
    return among if wanted else _not(among)


def _tree(node: Mapping[str, Any], parser: str | None) -> str:
    def column(key: str) -> str:
        return _column(node[key]["name"] if isinstance(node[key], Mapping) else node[key])

    match node["type"]:
        case "and" | "or" as word if node["conditions"]:
            return f" {word} ".join(f"({_tree(each, parser)})" for each in node["conditions"])
        case "nullity":
            return f"{column('column')} is {'null' if node['is_null'] else 'not null'}"
        case "comparison" if node["operator"] in ("IN", "NOT_IN"):
            return _among(column("column"), node["parameter"], node["operator"] == "IN")
        case "comparison":
            return _compare(column("column"), node["operator"], _literal(node["parameter"]))
        case "column_comparison":
            return _compare(column("column"), node["operator"], column("other_column"))
        case "pass_through":
            return _text(node["pass_through_filter"], parser)
    raise ValueError(node)


def _text(text: str, parser: str | None) -> str:
    if parser == "spark":
        return _spark(text)

    def respell(match: re.Match[str]) -> str:
        if match[0][0] == "`":
            return f"col({match[0][1:-1]!r})"
        # GX's own syntax has no escapes.
        return _WORDS.get(match[0]) or (repr(match[0][1:-1]) if text.lstrip().startswith("col(") else match[0])

    return _predicate(ast.parse(_PIECES.sub(respell, text).strip(), mode="eval").body)


class _Spark(Dialect):
    name = "spark"


def _spark(text: str) -> str:
    import sqlglot
    from sqlglot import exp

    def named(node: Any) -> Any:
        return exp.func("col", exp.Literal.string(node.name)) if isinstance(node, exp.Column) else node

    try:
        return str(sqlglot.parse_one(text, dialect=_Spark().grammar).transform(named).sql())
    except sqlglot.errors.SqlglotError:
        raise ValueError(text) from None


def _predicate(node: ast.expr) -> str:
    match node:
        case ast.BoolOp(op=op, values=values):
            return (" and " if isinstance(op, ast.And) else " or ").join(f"({_predicate(each)})" for each in values)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return _not(_predicate(operand))
        case ast.Compare(left=left, ops=ops, comparators=rights):
            return " and ".join(map(_link, (left, *rights), ops, rights))
        case ast.Call(func=ast.Attribute(value=subject, attr=method), args=args, keywords=[]):
            return _method(subject, method.lower(), list(map(ast.literal_eval, args)))
    return f"{_value(node)} = true"


def _link(left: ast.expr, op: ast.cmpop, right: ast.expr) -> str:
    if isinstance(right, ast.List | ast.Tuple) and isinstance(op, ast.In | ast.NotIn | ast.Eq | ast.NotEq):
        return _among(_value(left), ast.literal_eval(right), isinstance(op, ast.In | ast.Eq))
    return _compare(_value(left), _COMPARISONS[type(op)], _value(right))


def _method(subject: ast.expr, method: str, arguments: list[Any]) -> str:
    match subject, method, arguments:
        case _, "notnull" | "notna" | "isnull" | "isna", []:
            return f"{_value(subject)} is {'not null' if method.startswith('not') else 'null'}"
        case _, "isin", [values]:
            return _among(_value(subject), values, True)
        case _, "between", [low, high]:
            return f"{_value(subject)} between {_literal(low)} and {_literal(high)}"
        case ast.Attribute(value=column, attr="str"), "startswith" | "endswith" | "contains", [str(part)]:
            if method == "contains" and re.search(r"[\\.^$|()\[\]{}*+?]", part):
                raise ValueError(part)  # a regular expression
            part = re.sub("[%_!]", r"!\g<0>", part)
            pattern = "%" * (method != "startswith") + part + "%" * (method != "endswith")
            return f"{_value(column)} like {_literal(pattern)} escape '!'"
    raise ValueError(method)


def _value(node: ast.expr) -> str:
    match node:
        case ast.Name(id=name) | ast.Call(func=ast.Name(id="col"), args=[ast.Constant(value=str(name))]):
            return _column(name)
        case ast.Call(func=ast.Name(id="date"), args=[ast.Constant(value=str(text))]):
            return f"cast({_literal(text)} as {'date' if len(text) <= len('2027-01-04') else 'timestamp'})"
        case ast.BinOp(left=left, op=op, right=right):
            return f"({_value(left)} {_ARITHMETIC[type(op)]} {_value(right)})"
    return _literal(ast.literal_eval(node))
