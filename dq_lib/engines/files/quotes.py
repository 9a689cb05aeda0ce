"""Makes Python's CSV parser and DuckDB's agree on spaces beside quotes."""

import re
from collections.abc import Iterator
from pathlib import Path

from dq_lib.engines.files.text import mapped


def tightened(text: str, separator: str, quote: str, spaced: bool) -> str:
    """Without a space before a quoted cell, or any after it, both of which DuckDB ignores."""
    if not quote or " " in (separator, quote):
        return text
    mark, inner, quoted = _patterns(separator, quote)
    if not re.search(f"{mark}(?: +(?!{inner})|(?<= .)(?<!{inner}..))", text):
        return text
    return re.sub(f"(?<!{inner}){' *' if spaced else ' ?'}({quoted}) *(?!{inner})", r"\1", text)


def escapes(path: Path, separator: str, quote: str) -> Iterator[str]:
    """The escape characters for DuckDB to try in turn.

    With the quote as one, it takes "a" "b" for the cell `a b`. So only a file that needs one is searched for that.
    """
    yield ""
    mark, inner, quoted = (each.encode() for each in _patterns(separator, quote))
    with mapped(path) as data:
        safe = bool(quote and re.search(mark * 2, data))
        if safe and re.search(mark + b" +" + mark, data):
            safe = not any(re.findall(b"(?<!%s) ?%s( +%s)?" % (inner, quoted, mark), data))
    if safe:
        yield quote


def _patterns(separator: str, quote: str) -> tuple[str, str, str]:
    """A quote, a character that does not end a cell, and a quoted cell."""
    mark = re.escape(quote)
    return mark, f"[^{re.escape(separator)}\r\n]", f"{mark}[^{mark}]*+(?:{mark}{mark}[^{mark}]*+)*+{mark}"
