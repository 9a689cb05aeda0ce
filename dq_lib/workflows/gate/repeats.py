"""Recognises a file that a destination has had before: the same again, grown, or corrected."""

from collections.abc import Mapping, Sequence

from dq_lib.engines.duckdb import DuckDB
from dq_lib.model.display import plural
from dq_lib.model.errors import DqError
from dq_lib.model.table import FILE, ROW
from dq_lib.workflows.gate.likeness import Held, compare, count_hashes, find_reshaped, make_table
from dq_lib.workflows.gate.receipts import Receipt, add_hashes, add_receipts, read_hashes, read_receipts
from dq_lib.workflows.gate.targets import Target

_USE_KEY = "set `key` in the checks file, which adds only the rows that the destination lacks"
_IF_NEW = "If it is a new batch, use --new-batch."


def note_files(
    db: DuckDB, target: Target, files: Sequence[Receipt], values: Mapping[str, str], keyed: bool, new_batch: bool
) -> list[str]:
    """Adds the files to those that the destination has had, and returns warnings.

    With `new_batch`, only an exact repeat is a version of an earlier file.

    The table `known` then lists the rows of `hashed` that came with an earlier version of their file. Its other rows
    are new, even where another file had their like. It also lists as `spare` those that a second version in this batch
    has too.
    """
    earlier = read_receipts(target)
    same = {file: _same(file, earlier) for file in files}
    held = compare(db, [file for file in files if not same[file]], [] if new_batch else earlier)
    versions = {file: before for file in files if (before := same[file] or _version(file, held[file]))}
    if not keyed and not new_batch:
        _refuse_doubtful(db, {file: held[file] for file in files if file not in versions}, earlier, values)
    gone = _find_known(db, target, versions, keyed)
    warnings, noted, outdated = list[str](), list[Receipt](), list[Receipt]()
    for file in files:
        if not (before := versions.get(file)):
            if not new_batch:
                warnings += _reshaped(file, earlier) + ([] if keyed else _resemblance(file, held[file], noted))
            noted.append(file)
        elif (before.file, before.digest, before.rejected) != (file.file, file.digest, file.rejected):
            noted.append(file._replace(line=before.line, gone=gone.get(file.file, before.gone)))
            outdated += [before] if before.file == file.file or not same[file] else []
            if not same[file] and (changed := noted[-1].gone - before.gone) > 0:
                warnings.append(_changed(file, before, changed, keyed or before.rejected > 0))
    add_receipts(target, noted, outdated)
    # A file that needs no new receipt may still load other rows, when the checks have changed.
    filed = {file.file: before for file, before in versions.items()} | {each.file: each for each in noted}
    make_table(db, "filed", f"{FILE} text, line text, id text", ((name, it.line, it.id) for name, it in filed.items()))
    add_hashes(db, target, f"from hashed anti join known using ({FILE}, {ROW}) join filed using ({FILE}) where good")
    return warnings


def _same(file: Receipt, earlier: Sequence[Receipt]) -> Receipt | None:
    found = (each for each in earlier if (each.digest, each.size) == (file.digest, file.size))
    return max(found, key=lambda each: (each.file == file.file, each.rejected == file.rejected), default=None)


def _version(file: Receipt, held: Held) -> Receipt | None:
    """Under its own name most of the earlier rows will do. A corrected file under another has all, and no more rows."""
    found = [
        each
        for each, like in held.items()
        if like.is_version or (like.share == 1 and each.rejected and file.size <= each.size)
    ]
    return max(found, key=lambda each: (held[each].share, each.size - each.rejected, each.id), default=None)


def _refuse_doubtful(
    db: DuckDB, new: Mapping[Receipt, Held], earlier: Sequence[Receipt], values: Mapping[str, str]
) -> None:
    """Stops at a file that would be loaded whole, though it seems to have the records of an earlier one."""
    for file, held in new.items():
        if before := max((each for each in held if held[each].telling), key=lambda each: each.size, default=None):
            raise DqError(
                f"{file.name} has {'all' if held[before].share == 1 else 'most of'} the rows that were loaded from "
                f"{before.name}. If they are the same records, {_USE_KEY}. {_IF_NEW}"
            )
    for file, before in find_reshaped(db, list(new), earlier, values):
        raise DqError(
            f"{file.name} has the rows that were loaded from {before.name}, with columns renamed or filled in. "
            f"If they are the same records, load everything again with --replace. {_IF_NEW}"
        )


def _find_known(db: DuckDB, target: Target, versions: Mapping[Receipt, Receipt], keyed: bool) -> dict[str, int]:
    """Makes `known`. Returns how many rows each changed file lacks, of all that its versions have loaded."""
    whole = {file for file, it in versions.items() if file.digest == it.digest and not file.rejected + it.rejected}
    changed = {file: before for file, before in versions.items() if file not in whole}
    lines = dict.fromkeys(before.line for before in changed.values())
    loaded = count_hashes(db, "loaded", ((line, hashes) for line in lines for hashes in read_hashes(target, line)))
    totals = dict(db.fetch(f"select owner, sum(n) from {loaded} group by all"))
    for file, before in changed.items():
        if totals.get(before.line, 0) < before.size - before.rejected and not keyed:
            raise DqError(
                f"part of {file.name} was loaded before, and the list of those rows is gone from {target.memory}. "
                f"Restore it, or {_USE_KEY}."
            )
    rows = ((file.file, before.line, file in whole) for file, before in versions.items())
    make_table(db, "versions", f"{FILE} text, owner text, whole boolean", rows)
    copy = f"row_number() over (partition by {FILE}, hash order by good desc, {ROW})"
    numbered = f"select *, {copy} as copy from hashed join versions using ({FILE})"
    spare = f"good and count_if(good) over (partition by owner, hash, copy order by {FILE}) > 1"
    if len({before.line for before in versions.values()}) == len(versions):
        spare = "false"
    joined = f"({numbered}) left join {loaded} using (owner, hash)"
    db.fetch(
        f"create temp table known as from (select {FILE}, {ROW}, {spare} as spare, whole or copy <= n as was_loaded "
        f"from {joined}) where spare or was_loaded"
    )
    kept = dict(db.fetch(f"select {FILE}, count(*) from known where was_loaded group by all"))
    return {file.file: totals.get(before.line, 0) - kept.get(file.file, 0) for file, before in changed.items()}


def _changed(file: Receipt, before: Receipt, count: int, expected: bool) -> str:
    """An edited sheet and tomorrow's similar one look alike, and either guess would double rows or lose them."""
    other = "" if file.file == before.file else f" as {before.name}"
    lacks = f"{file.name} was loaded before{other}, and {plural(count, 'row')} of it changed or went since"
    if expected:
        return f"{lacks}. What was loaded stays: use --replace to keep only the file as it is now."
    raise DqError(f"{lacks}. If it was edited, use --replace, or {_USE_KEY}. {_IF_NEW}")


def _reshaped(file: Receipt, earlier: Sequence[Receipt]) -> list[str]:
    own = [each for each in earlier if each.file == file.file]
    if not own or any(each.filled.keys() == file.filled.keys() for each in own):
        return []
    return [
        f"{file.name} was loaded before with other columns, and is now taken for a new batch. "
        "If it has the same records, load it again with --replace."
    ]


def _resemblance(file: Receipt, held: Held, beside: Sequence[Receipt]) -> list[str]:
    like = sorted(each.name for each in held if each.file == file.file or held[each].share > 0.5)
    like += [each.name for each in beside if each.digest == file.digest]
    return [
        f"{file.name} has rows that were loaded from {name}. It was taken for a new batch and loaded whole. "
        f"If they are the same records, {_USE_KEY}."
        for name in like[:1]
    ]
