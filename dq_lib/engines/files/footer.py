"""Tells notes below a table from its last rows."""

import re
from collections.abc import Sequence

from dq_lib.engines.files.header import Cells, Row, are_labels, filled, is_prose, words
from dq_lib.model.errors import SourceError

_MARKED = re.compile(r"\s*([#*(©]|--|[^\W\d]+( \w+)?: )")


def count_notes(last: Sequence[Row], label: str) -> int:
    """How many of a table's last rows are plainly notes. Rows that could as well be data are an error."""
    if last and filled(last[-1][1]) == ["```"]:  # pasted from Markdown
        return 1 + count_notes(last[:-1], label)
    gaps = [at for at in range(1, len(last)) if last[at][0] > last[at - 1][0] + 1]
    width = max((len(filled(cells)) for _, cells in last), default=0)
    start = len(last) - (len(last) - 1 in gaps and _is_wordiest(last))
    while start and _is_sparse(last[start - 1][1], width):
        start -= 1
    if width == 1:  # every row is sparse, so only a gap can set notes apart
        start = gaps[-1] if gaps else 0
    if start in (0, len(last)):
        return 0
    above = [cell for _, cells in last[:start] for cell in filled(cells[:1])]
    columns = max(len(filled(cells)) for _, cells in last[:start])
    usual = max((words([cell]) for cell in above), default=0)
    typed = bool(above) and not any(are_labels([cell]) for cell in above)
    for at in range(start, len(last)):
        cells = last[at][1]
        spare, set_off = words(cells) - usual, at in gaps and (at == 1 or at - 1 not in gaps)
        if len(filled(cells)) > 1:
            # A row typed by hand has a space after each comma too, but holds values or just fills the columns.
            sentence = is_prose(cells) and are_labels(cells) and len(filled(cells)) != columns
            plain, likely = set_off and sentence and spare >= 4, set_off or spare >= 4
        else:
            marked = words(cells) > 1 and _MARKED.match(filled(cells)[0]) and not any(map(_MARKED.match, above))
            plain = width > 1 and set_off and (marked or spare >= (1 if typed else 3))
            likely = marked or spare >= 3 or (width > 1 and ((typed and spare > 0) or (set_off and width > 2)))
        if plain and all(are_labels(filled(cells)[:1]) for _, cells in last[at:]):
            return len(last) - at
        if (plain or likely) and are_labels(filled(cells)[:1]):
            count = len(last) - at
            raise SourceError(
                f"{label}, row {last[at][0]}: {filled(cells)[0][:60]!r} could be data or a note below the table. Leave "
                f"out the rows from there on with `read: {{footer: {count}}}`, or keep all with `footer: 0`."
            )
    return 0


def _is_wordiest(rows: Sequence[Row]) -> bool:
    """Whether the last row is all words, with more of them than any other, in its first cell and in all."""
    *above, cells = (cells for _, cells in rows)
    return are_labels(cells) and all(words(cells[:1]) > words(c[:1]) and words(cells) > words(c) + 1 for c in above)


def _is_sparse(cells: Cells, width: int) -> bool:
    """One cell, a sentence split at its commas, or a name and its value."""
    texts = filled(cells)
    paired = texts[0].endswith(":") or (width > 3 and len(texts) == len(filled(cells[:2])))
    return len(texts) == 1 or is_prose(cells) or paired
