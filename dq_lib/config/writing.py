"""Writes YAML in which every value means what it did in the table."""

import re
import sys
import textwrap
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Any

import yaml

from dq_lib.model.check import COLUMN_TYPES
from dq_lib.model.table import Column, Relation

WIDTH = 118
_RESERVED = ("null", "true", "false", "yes", "no", "on", "off", "y", "n")


def quoted(text: str) -> str:
    style = "'" if text.isprintable() and "\\" in text else '"'
    return yaml.safe_dump(text, default_style=style, allow_unicode=True, width=sys.maxsize).rstrip("\n")


def scalar(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{name}: {scalar(each)}' for name, each in value.items())}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(quoted(each) if isinstance(each, str) else scalar(each) for each in value)}]"
    if isinstance(value, int | Decimal | date):
        return format(value, "f") if isinstance(value, Decimal) else str(value)
    plain = re.fullmatch(r"[^\W\d]([\w <>=.-]*\w)?", value) and value.lower() not in _RESERVED
    return str(value) if plain else quoted(value)


def comment(text: str, indent: str = "") -> list[str]:
    safe = "".join(each if each.isprintable() else " " for each in text)
    return textwrap.wrap(safe, WIDTH, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# ")


def declaration(column: Column, relation: Relation) -> str:
    """The line under `columns:` that reads it as it was read."""
    kind = "timestamp" if column.family == "timestamptz" else column.family if column.family in COLUMN_TYPES else "text"
    form = relation.notes.get("formats", {}).get(column.name)
    return f"  {scalar(column.name)}: {scalar({'type': kind, 'format': form} if form else kind)}"
