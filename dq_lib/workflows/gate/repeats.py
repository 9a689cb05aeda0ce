"""Recognises a file that a destination has had before: the same again, grown, or corrected."""

from collections.abc import Iterable, Mapping, Sequence

from dq_lib.engines.duckdb import DuckDB
from dq_lib.model.display import plural
from dq_lib.model.errors import DqError
from dq_lib.model.table import FILE, ROW
from dq_lib.workflows.gate.receipts import Receipt, add_hashes, add_receipts, read_hashes, read_receipts
from dq_lib.workflows.gate.targets import Target

Held = Mapping[Receipt, int]  # how many of each earlier file's marks a file holds
_USE_KEY = "set `key` in the checks file, which adds only the rows that the destination lacks"


def note_files(db: DuckDB, target: Target, files: Sequence[Receipt], keyed: bool) -> list[str]:
    """Adds the files to those that the destination has had, and returns warnings.

    The table `known` then lists the rows of `hashed` that came with an earlier version of their file. Its other rows
    are new, even where another file had their like. A row is `spare` if a second version in this batch has it too.
    """
    earlier = read_receipts(target)
    same = {file: _same(file, earlier) for file in files}
    held = _marks_held(db, [file for file in files if not same[file]], earlier)
    versions = {file: before for file in files if (before := same[file] or _version(file, held[file]))}
    gone = _find_known(db, target, versions, keyed)
    warnings, noted, outdated = list[str](), list[Receipt](), list[Receipt]()
    for file in files:
        if not (before := versions.get(file)):
            warnings += _reshaped(file, earlier) + ([] if keyed else _resemblance(file, held[file], noted))
            noted.append(file)
        elif (before.file, before.digest, before.rejected) != (file.file, file.digest, file.rejected):
            noted.append(file._replace(line=before.line, gone=gone.get(file.file, before.gone)))
            outdated += [before] if before.file == file.file or not same[file] else []
            if not same[file] and (changed := noted[-1].gone - before.gone) > 0:
                warnings.append(_changed(file, changed, keyed or before.rejected > 0))
    add_receipts(target, noted, outdated)
    # A file that needs no new receipt may still load other rows, when the checks have changed.
    filed = {file.file: before for file, before in versions.items()} | {each.file: each for each in noted}
    _table(db, "filed", f"{FILE} text, line text, id text", ((name, it.line, it.id) for name, it in filed.items()))
    add_hashes(db, target, f"from hashed anti join known using ({FILE}, {ROW}) join filed using ({FILE}) where good")
    return warnings


def _same(file: Receipt, earlier: Sequence[Receipt]) -> Receipt | None:
    found = (each for each in earlier if (each.digest, each.size) == (file.digest, file.size))
    return max(found, key=lambda each: (each.file == file.file, each.rejected == file.rejected), default=None)


def _marks_held(db: DuckDB, files: Sequence[Receipt], earlier: Sequence[Receipt]) -> dict[Receipt, Held]:
    found: dict[str, dict[Receipt, int]] = {file.file: {} for file in files}
    if files and earlier:
        theirs = _hashes(db, "marks", ((str(at), each.marks) for at, each in enumerate(earlier)))
        names = ", ".join(map(db.dialect.string, found))
        mine = f"select {FILE}, hash, count(*) as n from hashed semi join marks using (hash) where {FILE} in ({names})"
        both = f"({mine} group by all) mine join {theirs} theirs using (hash)"
        for name, at, count in db.fetch(f"select {FILE}, owner, sum(least(mine.n, theirs.n)) from {both} group by all"):
            found[name][earlier[int(at)]] = count
    return {file: found[file.file] for file in files}


def _share(before: Receipt, held: Held) -> float:
    return held[before] / (before.marks.count(" ") + 1)


def _version(file: Receipt, held: Held) -> Receipt | None:
    """Under its own name most of the earlier rows will do. A corrected file under another has all, and no more rows."""
    found = [
        each
        for each in held
        if (_share(each, held) > 0.5 and each.file == file.file)
        or (_share(each, held) == 1 and each.rejected and file.size <= each.size)
    ]
    return max(found, key=lambda each: (_share(each, held), each.size - each.rejected, each.id), default=None)


def _find_known(db: DuckDB, target: Target, versions: Mapping[Receipt, Receipt], keyed: bool) -> dict[str, int]:
    """Makes `known`. Returns how many rows each changed file lacks, of all that its versions have loaded."""
    whole = {file for file, it in versions.items() if file.digest == it.digest and not file.rejected + it.rejected}
    changed = {file: before for file, before in versions.items() if file not in whole}
    lines = dict.fromkeys(before.line for before in changed.values())
    loaded = _hashes(db, "loaded", ((line, hashes) for line in lines for hashes in read_hashes(target, line)))
    totals = dict(db.fetch(f"select owner, sum(n) from {loaded} group by all"))
    for file, before in changed.items():
        if totals.get(before.line, 0) < before.size - before.rejected and not keyed:
            raise DqError(
                f"part of {file.name} was loaded before, and the list of those rows is gone from {target.memory}. "
                f"Restore it, or {_USE_KEY}."
            )
    rows = ((file.file, before.line, file in whole) for file, before in versions.items())
    _table(db, "versions", f"{FILE} text, owner text, whole boolean", rows)
    copy = f"row_number() over (partition by {FILE}, hash order by good desc, {ROW})"
    numbered = f"select *, {copy} as copy from hashed join versions using ({FILE})"
    spare = f"good and count_if(good) over (partition by owner, hash, copy order by {FILE}) > 1"
    if len({before.line for before in versions.values()}) == len(versions):
        spare = "false"
    db.fetch(
        f"create temp table known as select {FILE}, {ROW}, {spare} as spare "
        f"from ({numbered}) left join {loaded} using (owner, hash) where whole or copy <= n"
    )
    kept = dict(db.fetch(f"select {FILE}, count(*) from known group by all"))
    return {file.file: totals.get(before.line, 0) - kept.get(file.file, 0) for file, before in changed.items()}


def _changed(file: Receipt, count: int, expected: bool) -> str:
    """An edited sheet and tomorrow's similar one look alike, and either guess would double rows or lose them."""
    lacks = f"{file.name} was loaded before, and {plural(count, 'row')} of it changed or went since"
    if expected:
        return f"{lacks}. What was loaded stays: use --replace to keep only the file as it is now."
    apart = "give it another name" if file.file else "add a column that tells batches apart, such as the day"
    raise DqError(f"{lacks}. If it was edited, use --replace, or {_USE_KEY}. If it is a new batch, {apart}.")


def _reshaped(file: Receipt, earlier: Sequence[Receipt]) -> list[str]:
    if any(each.shape == file.shape for each in earlier) or all(each.file != file.file for each in earlier):
        return []
    return [
        f"{file.name} was loaded before with other columns, and is now taken for a new batch. "
        "If it has the same records, load it again with --replace."
    ]


def _resemblance(file: Receipt, held: Held, beside: Sequence[Receipt]) -> list[str]:
    like = sorted(each.name for each in held if each.file == file.file or _share(each, held) > 0.5)
    like += [each.name for each in beside if each.digest == file.digest]
    return [
        f"{file.name} has rows that were loaded from {name}. It was taken for a new batch and loaded whole. "
        f"If they are the same records, {_USE_KEY}."
        for name in like[:1]
    ]


def _hashes(db: DuckDB, name: str, lists: Iterable[tuple[str, str]]) -> str:
    """Makes a table of how often (`n`) each `owner` has each `hash`."""
    _table(db, f"{name}_listed", "owner text, hashes text", (each for each in lists if each[1]))
    single = f"select owner, cast(unnest(string_split(hashes, ' ')) as bigint) as hash from {name}_listed"
    db.fetch(f"create temp table {name} as select owner, hash, count(*) as n from ({single}) group by all")
    return name


def _table(db: DuckDB, name: str, columns: str, rows: Iterable[Sequence[object]]) -> None:
    db.fetch(f"create temp table {name} ({columns})")
    if values := ", ".join(f"({', '.join(map(db.dialect.literal, row))})" for row in rows):
        db.fetch(f"insert into {name} values {values}")
