"""Finds the header among a table's first rows, and gives its columns distinct names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile

from dq_lib.model.errors import SourceError
from dq_lib.sql.dialects.duckdb_convert import ANY_MOMENT
from dq_lib.sql.number_format import ANY_AMOUNT

Cells = Sequence[str | None]
Row = tuple[int, Cells]  # the sheet's own row number, and its cells

WORD = "word"
_KINDS = {
    "": r"(?i:|#?n/?a|null|none|nan|unknown|tbd|[-–?]+|#[a-z/0]+[!?])",  # says nothing about its column
    "year": r"(19|20)\d\d",
    "date": ANY_MOMENT,
    "number": rf"{ANY_AMOUNT}|[\d.,:'\s]*\d",
    "bool": "(?i:true|false)",
    "email": r"[^\s@]+@\w\S*",
}
_PATTERNS = [(kind, re.compile(pattern)) for kind, pattern in _KINDS.items()]
_RESERVED = re.compile(r"dq_(row|file|reasons|cell_\d+)")


def filled(cells: Cells) -> list[str]:
    return [cell for cell in cells if cell and not cell.isspace()]


def words(cells: Cells) -> int:
    return sum(len(cell.split()) for cell in filled(cells))


def is_sentence(cells: Cells) -> bool:
    """Returns whether a space follows each separator, as in a sentence that was split at its commas."""
    rest = filled(cells)[1:]
    return bool(rest) and all(cell.startswith(" ") for cell in rest)


@lru_cache(4096)
def _kind(text: str) -> str:
    return next((kind for kind, pattern in _PATTERNS if pattern.fullmatch(text)), WORD)


def kinds(cells: Cells) -> list[str]:
    """Returns each cell's kind: a word, a kind of value, or nothing. A year on its own is just a number."""
    found = [_kind((cell or "").strip()[:60]) for cell in cells]
    several = found.count("year") > 1 and "number" not in found
    return ["number" if kind == "year" and not several else kind for kind in found]


def has_values(cells: Cells) -> bool:
    return bool(set(kinds(cells)) - {"", WORD, "year"})


def contrast(cells: Cells, others: Sequence[Row]) -> tuple[int, int]:
    """Counts a row's words in columns that hold values in `others`, and its values that are like their column's."""
    table = [kinds(each) for _, each in others]
    names = values = 0
    for at, kind in enumerate(kinds(cells)):
        column = Counter(row[at] for row in table if at < len(row) and row[at])
        usual = max(column, key=column.__getitem__, default=WORD if others else kind)
        names += kind == WORD != usual
        values += usual not in ("", WORD) and (kind == usual or (kind, usual) == ("number", "year"))
    return names, values


def is_comment(cells: Cells) -> bool:
    return filled(cells)[0].startswith(("#", "//", "% ", "```"))  # the last opens a block pasted from Markdown


def find_header(rows: Sequence[Row], label: str) -> int:
    """Returns the header's place among the first rows that are not empty. Raises where two rows could be it."""
    table = [cells for _, cells in rows]
    width = max((len(filled(row)) for row in table if not is_comment(row) and not is_sentence(row)), default=0)
    at = _below_titles(rows, width, label)
    cells, size = table[at], len(filled(table[at]))
    if width == 1 and is_comment(cells) and words(cells) > 1 and table[at + 1 :] and WORD in kinds(table[at + 1]):
        if _against_below(rows, at + 1)[0] and has_values(table[at + 2]):
            return at + 1
        raise _either(rows[at][0], rows[at + 1][0], label)
    like_title = has_values(cells) or is_comment(cells) or (words(cells) > size and (size == 1 or is_sentence(cells)))
    # The names could also be in the first row after an empty one, or else in the last row above the values.
    if rivals := list(takewhile(lambda each: not has_values(table[each]), range(at + 1, len(rows) - 1)[:5])):
        set_off = [each for each in rivals if after_gap(rows, each) and not after_gap(rows, each + 1)]
        rival = set_off[0] if set_off else rivals[-1]
        names, texts = _against_below(rows, rival)[0], filled(table[rival])
        if names > 1 and max(len(filled(row)) for row in table[at:rival]) < len(set(texts)) == width:
            return rival
        if names and like_title and (set_off or is_comment(cells) or (has_values(cells) and size == 2)):
            return rival
        units, shorter = width > 1 and names == len(texts), words(texts) < words(cells) and len(texts) == size
        like_header = names and has_values(table[rival + 1]) and (like_title or names > 1 or units or shorter)
        if like_header or (like_title and set_off):
            raise _either(rows[at][0], rows[rival][0], label)
    names, values = _against_below(rows, at)
    # Among words alone, it shows data if a word comes again in its column, other than in a copy of the row.
    block = takewhile(lambda each: not after_gap(rows, each), range(at + 1, len(rows)))
    pairs = (pair for each in block if table[each] != cells for pair in zip(cells, table[each], strict=False))
    if not names and (values or any(one == other for one, other in pairs if one and one.strip()[1:])):
        number, below = rows[at][0], f", range: 'A{rows[at][0]}:'" if at else ""
        raise SourceError(
            f"{label}: row {number} looks like data, so the header may be missing. Set `read: {{header: none{below}}}` "
            f"if there is none, or `read: {{header: {number}}}` if that row holds the names."
        )
    return at


def _below_titles(rows: Sequence[Row], width: int, label: str) -> int:
    """Returns the place of the first row that is not a comment, a name with its value, or narrower than the table."""
    pairs = []  # narrow rows of several cells, which could also begin the table
    for at, (_, cells) in enumerate(rows):
        texts, size = filled(cells), len(set(filled(cells)))
        if is_comment(cells):  # as wide as the table, it may be a header such as `#,name`
            more = at + 1 < len(rows) and is_comment(rows[at + 1][1]) and texts[0].startswith("# ")
            if len(texts) == width and not (more or is_sentence(cells) or texts[0][0] == "`" or (at and width == 1)):
                break
        elif not texts[0].endswith(":") or any(text.endswith(":") for text in texts[1:2]):
            if size >= width or size > max(2, width // 2) or (len(texts) > 1 and has_values(texts[:1])):
                break
            pairs += [at] * (len(texts) > 1)
    else:
        at = 0
    if not at:
        return 0
    names, first = _against_below(rows, at)[0], pairs[0] if pairs else at - 1
    titled = after_gap(rows, at) or len(rows[at - 1][1]) == 1 < words(rows[at - 1][1])
    if titled and has_values(cells) and not names and at < len(rows) - 1:
        return at  # data below a title
    own_table = any(_against_below(rows, each)[0] and has_values(rows[each + 1][1]) for each in pairs[:-2])
    if (has_values(cells) and not names) or own_table or (at == len(rows) - 1 and not is_comment(rows[0][1])):
        return first
    # Above a table of words, only its form tells a title from a short header.
    padded = all(len(filled(each)) == 1 and len(each) >= width for _, each in rows[:at])
    if not names and (len(pairs) > 2 or not (padded or after_gap(rows, at) or is_comment(rows[at - 1][1]))):
        raise _either(rows[first][0], rows[at][0], label)
    return at


def after_gap(rows: Sequence[Row], at: int) -> bool:
    """Returns whether an empty row stands between this row and the one before."""
    return at > 0 and rows[at][0] > rows[at - 1][0] + 1


def _against_below(rows: Sequence[Row], at: int) -> tuple[int, int]:
    end = next((each for each in range(at + 3, len(rows)) if after_gap(rows, each)), len(rows))
    return contrast(rows[at][1], rows[at + 1 : end][:20])


def _either(one: int, two: int, label: str) -> SourceError:
    both = f", or `read: {{header: [{one}, {two}]}}` if the names take both rows" if two == one + 1 else ""
    return SourceError(
        f"{label}: row {one} could be the header, or a title above a header in row {two}. "
        f"Say which with `read: {{header: {one}}}` or `read: {{header: {two}}}`{both}."
    )


def join_header(rows: Sequence[Cells]) -> Cells:
    """Joins a header of several rows. A name in an upper row also holds for the unnamed columns on its right."""
    names = []
    groups = [""] * len(rows)
    for at in range(max(map(len, rows))):
        own = ["".join(filled(cells[at : at + 1])).strip() for cells in rows]
        top = next((level for level, text in enumerate(own) if text), 0)
        groups = groups[:top] + own[top:]
        names.append(" ".join(dict.fromkeys(filled(groups))))
    return names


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
