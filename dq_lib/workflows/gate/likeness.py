"""How much of each earlier file a file holds, also where its columns were renamed or filled in since."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from dq_lib.engines.duckdb import DuckDB
from dq_lib.model.table import FILE, ROW
from dq_lib.workflows.gate.receipts import Receipt, row_hash

# What browsers, file managers and people add to the name of a copy, and then the format.
_COPY = re.compile(
    r"(?<![^/])copy of |( ?\(\d+\)|[ _-]+(copy( \d+)?|v\d+|final|fixed|corrected|updated)){0,4}(\.[a-z]+){1,2}$"
)
_FEW = 4  # rows, which two batches may share by chance
_FULLER = 0.1  # the share of its cells by which a column must have been filled in
_MAX_VIEWS = 3  # each hashes the batch again


class Likeness(NamedTuple):
    share: float  # of the earlier file's loaded rows
    named: bool  # whether the two have one name, but for the marks of a copy
    telling: bool  # whether chance is ruled out: rows of few possible values repeat within a file too

    @property
    def is_version(self) -> bool:
        return self.named and self.share > 0.5


Held = Mapping[Receipt, Likeness]


def compare(
    db: DuckDB, files: Sequence[Receipt], earlier: Sequence[Receipt], rows: str = "hashed"
) -> dict[Receipt, Held]:
    """For each file, the earlier ones of which it has any mark."""
    found: dict[str, dict[Receipt, Likeness]] = {file.file: {} for file in files}
    if files and earlier:
        theirs = count_hashes(db, "marks", ((str(at), each.marks) for at, each in enumerate(earlier)))
        names = ", ".join(map(db.dialect.string, found))
        mine = f"select {FILE}, hash, count(*) as n from {rows} semi join marks using (hash) where {FILE} in ({names})"
        both = f"({mine} group by all) mine join {theirs} theirs using (hash)"
        counts = "sum(least(mine.n, theirs.n)), count(*) filter (mine.n = 1 and theirs.n = 1)"
        for name, at, held, single in db.fetch(f"select {FILE}, owner, {counts} from {both} group by all"):
            before = earlier[int(at)]
            marks = before.marks.count(" ") + 1
            named = _plain_name(name) == _plain_name(before.file)
            found[name][before] = Likeness(held / marks, named, single > max(_FEW, 0.75 * marks))
    return {file: found[file.file] for file in files}


def _plain_name(name: str) -> str:
    return _COPY.sub("", name.casefold())


def find_reshaped(
    db: DuckDB, files: Sequence[Receipt], earlier: Sequence[Receipt], values: Mapping[str, str]
) -> Iterator[tuple[Receipt, Receipt]]:
    """Each file that has the rows of an earlier one once its columns are put back as they were, with that one."""
    filled, size = Counter[str](), sum(file.size for file in files)
    for file in files:
        filled.update(file.filled)
    now = {name: filled[name] / size for name in values} if size else {}
    views: dict[tuple[tuple[str, str], ...], list[Receipt]] = defaultdict(list)
    for before in earlier:
        if before.marks and (view := _view(before, now)):
            views[view].append(before)
    names = {_plain_name(file.file) for file in files}
    likeliest = sorted(views, key=lambda view: names.isdisjoint(_plain_name(each.file) for each in views[view]))
    for view in likeliest[:_MAX_VIEWS]:
        as_before = row_hash(db, {old: values[new] for old, new in view})
        rows = f"(select {FILE}, {ROW}, hash from hashed union select {FILE}, {ROW}, {as_before} from everything)"
        for file, held in compare(db, files, views[view], rows).items():
            yield from ((file, before) for before, like in held.items() if like.is_version or like.telling)


def _view(before: Receipt, now: Mapping[str, float]) -> tuple[tuple[str, str], ...]:
    """The old and new name of each column that is no fuller than it was. Empty if that would show nothing more."""
    was = {name: count / before.size for name, count in before.filled.items()}
    came, went = ([name for name in one if one[name] and name not in other] for one, other in ((now, was), (was, now)))
    renamed = dict(zip(came, went, strict=False))
    old = {name: renamed.get(name, name) for name in now}
    kept = tuple((old[name], name) for name in now if now[name] <= was.get(old[name], 0) + _FULLER)
    return kept if renamed or len(kept) < len(now) else ()


def count_hashes(db: DuckDB, name: str, lists: Iterable[tuple[str, str]]) -> str:
    """Makes a table of how often (`n`) each `owner` has each `hash`."""
    make_table(db, f"{name}_listed", "owner text, hashes text", (each for each in lists if each[1]))
    single = f"select owner, cast(unnest(string_split(hashes, ' ')) as bigint) as hash from {name}_listed"
    db.fetch(f"create or replace temp table {name} as select owner, hash, count(*) as n from ({single}) group by all")
    return name


def make_table(db: DuckDB, name: str, columns: str, rows: Iterable[Sequence[object]]) -> None:
    db.fetch(f"create or replace temp table {name} ({columns})")
    if values := ", ".join(f"({', '.join(map(db.dialect.literal, row))})" for row in rows):
        db.fetch(f"insert into {name} values {values}")
