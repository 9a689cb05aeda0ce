"""Finds the header among a sheet's first rows, and gives its columns distinct names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from dq_lib.model.errors import SourceError
from dq_lib.sql.dialects.duckdb_convert import ANY_MOMENT

Cells = Sequence[str | None]
Row = tuple[int, Cells]  # the sheet's own row number, and its cells

LOOK_AHEAD = 60  # rows
_VALUE = re.compile(rf"[-+−($€£]?[\d.,\s]*\d[)%]?|{ANY_MOMENT}")
_NAME = re.compile(r"\s*(?!(?i:n/?a|null|none|nan)\s*$)[^\W\d]")
_RESERVED = re.compile(r"dq_(row|file|reasons|cell_\d+)")


def filled(cells: Cells) -> list[str]:
    return [cell for cell in cells if cell and not cell.isspace()]


def words(cells: Cells) -> int:
    return sum(len(cell.split()) for cell in filled(cells))


def are_labels(cells: Cells) -> bool:
    """Whether none is a number or a date, other than a run of years."""
    values = filter(_VALUE.fullmatch, map(str.strip, filter(None, cells)))
    if (first := next(values, None)) is None:
        return True
    rest = list(values) if re.fullmatch(r"(19|20)\d\d", first) else []
    return bool(rest) and rest == [str(int(first) + at + 1) for at in range(len(rest))]


def is_prose(cells: Cells) -> bool:
    rest = filled(cells)[1:]
    return bool(rest) and all(cell.startswith(" ") for cell in rest)


def find_header(rows: Sequence[Row], label: str) -> int:
    """The place of the header among rows that are not empty. The first row is it unless it looks like a title."""
    sizes = [len(filled(cells)) for _, cells in rows]
    width = max(Counter(sizes).items(), key=lambda pair: (pair[1], pair[0]))[0]
    labels = [are_labels(cells) for _, cells in rows]
    after_gap = [at > 0 and rows[at][0] > rows[at - 1][0] + 1 for at in range(len(rows))]
    # A title of two cells, or export details as names and values, above a wider table.
    at = sizes.index(max(sizes))
    if at and labels[at] and max(sizes[:at]) <= 2 and all(are_labels(cells[:1]) for _, cells in rows[:at]):
        typed_below = at + 1 < len(rows) and not labels[at + 1] and len(rows[at + 1][1]) > max(sizes[:at])
        if (typed_below and filled(rows[0][1][:1])) or (after_gap[at] and 2 * sizes[0] <= sizes[at]):
            return at
    # A title as wide as the table, set off by an empty row: it holds a date, is a sentence split at its commas, or
    # is a block of names and values.
    at = after_gap.index(True) if any(after_gap) else 0
    details = 2 * sizes[0] <= width or filled(rows[0][1])[0].endswith(":")
    deepest = min(12 if details else 4, len(rows) - 1)
    if 0 < at < deepest and labels[at] and sizes[at] >= width > 1 and not after_gap[at + 1]:
        titled = details or not labels[0] or (is_prose(rows[0][1]) and not is_prose(rows[at][1]))
        if titled and not any(labels[at + 1 : at + 3]):
            return at
    if 2 * sizes[0] > width:
        return _second_header(rows, labels, width, label)
    dense = [at for at, size in enumerate(sizes) if 2 * size > width]
    first_data = next((at for at in dense if not labels[at]), None)
    candidates = [at for at in dense if first_data is None or at < first_data]
    if not candidates:
        return dense[0] if after_gap[dense[0]] else 0  # a header of dates, say
    if first_data is not None:
        return max(candidates, key=sizes.__getitem__)
    # All is text, so a lone row that is too long must not pass for the header.
    return candidates[0] if len(candidates) > 1 or len(rows[0][1]) >= width else 0


def _second_header(rows: Sequence[Row], labels: Sequence[bool], width: int, label: str) -> int:
    """A row of names under a first row that may be a title, though it is as wide as the table. Else 0."""
    gap = next((at for at in range(1, len(rows)) if rows[at][0] > rows[at - 1][0] + 1), 0)
    at = gap if all(labels) else next((at for at in range(1, len(rows) - 1) if labels[at] > labels[at + 1]), 0)
    # A merged title, as some programs export it.
    merged = width > 1 and len(set(filled(rows[0][1]))) == 1 and words(rows[0][1][:1]) > 1
    at = at or int(merged)
    if not 0 < at < min(4, len(rows) - 1) or rows[at + 1][0] > rows[at][0] + 1 + (not all(labels)):
        return 0
    first, names = rows[0][1], filled(rows[at][1])
    if not all(labels[1 : at + 1]) or len(set(names)) < width or not all(_NAME.match(name) for name in names):
        return 0
    wordy, set_off = any(words([cell]) > 1 for cell in first), 0 < gap <= at
    typed = sum(not are_labels([cell]) for cell in rows[at + 1][1])
    if typed and ((not labels[0] and are_labels(first[:1])) or (width == 1 and wordy and set_off)):
        return at
    # It may as well be a first row of bad cells, which must not go unchecked.
    if (wordy and (width == 1 or merged or typed > 1 or (is_prose(first) and words(first) > width))) or not labels[0]:
        raise SourceError(
            f"{label}: row {rows[0][0]} could be the header, or a title above a header in row {rows[at][0]}. "
            f"Say which with `read: {{header: {rows[0][0]}}}` or `read: {{header: {rows[at][0]}}}`."
        )
    return 0


def name_columns(header: Cells) -> list[str]:
    """Blank names become column_3, and repeats get _2, _3 and so on. SQL ignores case, so this does too."""
    tidy = [" ".join(unicodedata.normalize("NFC", re.sub("[\0\ufeff\u200b]", " ", c or "")).split()) for c in header]
    wanted = {name.casefold() for name in tidy}
    names: list[str] = []
    taken: set[str] = set()
    for at, given in enumerate(tidy):
        name = stem = given or f"column_{at + 1}"
        count = 1
        while (
            (folded := name.casefold()) in taken or (name != given and folded in wanted) or _RESERVED.fullmatch(folded)
        ):
            count += 1
            name = f"{stem}_{count}"
        taken.add(folded)
        names.append(name)
    return names
