"""Files of history with their checksums and spare copies.

A file holds one batch (a run, or some events) and is named ID.CRC.parquet, or several and is named
FIRST_LAST_RANDOM.CRC.parquet. CRC is the CRC-32 of its bytes. All but records, which are large, also lie in _NAME.copy.

Nothing else refers to a file of runs or events, so an empty NAME.seen in witnesses/ shows that it was stored.
"""

import errno
import os
import re
import time
import zlib
from collections import defaultdict
from collections.abc import Collection, Container, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dq_lib.model.errors import DqError
from dq_lib.store.backing import Damaged, damage
from dq_lib.store.shelves import File, Shelf, Vanished

DOUBLED = ("dq_runs", "dq_results", "dq_events")
WITNESSES = {"dq_runs": "witnesses/dq_runs", "dq_events": "witnesses/dq_events"}
TRIES = 20
_TRUSTED = 60  # seconds, after which a process that keeps running checks a file again
# A file that has lost the checksum from its name counts as damaged, so that it is not passed over.
_NAME = re.compile(r"_?(([0-9A-Za-z-]+)(?:_([0-9A-Za-z-]+)_[0-9a-f]+)?(?:\.[0-9a-f]{8})?\.parquet)(?:\.copy|\.seen)?")


class Part(NamedTuple):
    """The rows of the batches from `first` to `last`, and the one or two files that hold them."""

    table: str
    name: str
    first: str
    last: str
    files: tuple[File, ...]

    @property
    def merged(self) -> bool:
        return "_" in self.name

    def __str__(self) -> str:
        return f"{self.table}/{self.name}"


def unmet(witnessed: Iterable[Part], batches: Container[str]) -> list[Part]:
    """The parts whose rows are not among these batches."""
    return [part for part in witnessed if part.first not in batches or part.last not in batches]


def _names(table: str, name: str) -> list[str]:
    return [name, f"_{name}.copy"] if table in DOUBLED else [name]


def _checksum(path: Path) -> str:
    total = 0
    with path.open("rb") as file:
        for block in iter(partial(file.read, 1 << 20), b""):
            total = zlib.crc32(block, total)
    return f"{total:08x}"


class Vault:
    def __init__(self, shelf: Shelf) -> None:
        self.shelf = shelf
        self._listed: dict[tuple[str, str], list[File]] = {}
        self._intact: dict[File, float] = {}  # when each was checked

    def parts(self, table: str, prefix: str = "") -> list[Part]:
        """By name. With a `prefix`, only the single batches whose ids have it are sure to be listed."""
        files = defaultdict(list)
        for file in self._list(table, prefix):
            if named := _NAME.fullmatch(file.name):
                files[named[1], named[2], named[3] or named[2]].append(file)
        return [Part(table, *key, tuple(sorted(files[key], key=lambda file: len(file.name)))) for key in sorted(files)]

    def witnessed(self, table: str) -> list[Part]:
        """Parts that were stored, without their files. Merging keeps every batch, so theirs must be in some part."""
        return [Part(table, part.name, part.first, part.last, ()) for part in self.parts(WITNESSES[table])]

    def _list(self, table: str, prefix: str) -> list[File]:
        # A listing made during a merge can miss both the new file and the old ones. The next one then differs.
        for _ in range(TRIES):
            found = sorted(self.shelf.files(table, prefix))
            if found == self._listed.get((table, prefix)):
                break
            self._listed[table, prefix] = found
        return found

    def changed(self) -> bool:
        """Whether any listing is out of date."""
        return [key for key, was in list(self._listed.items()) if self._list(*key) != was] != []

    def distrust(self) -> None:
        """Has each file checked again. A disk that decays changes no file's size or time."""
        self._intact.clear()

    def intact(self, part: Part, file: File) -> bool:
        if file in self._intact and time.monotonic() - self._intact[file] >= _TRUSTED:
            del self._intact[file]
        try:
            if file not in self._intact and _checksum(self.shelf.local(file)) == part.name.split(".")[1]:
                self._intact[file] = time.monotonic()
        except FileNotFoundError:
            raise Vanished(f"{self.shelf.place}/{file} went while it was read. Try again.") from None
        except OSError as error:
            # A file that this user may not read must not be set aside.
            if error.errno != errno.EIO:
                raise Damaged(f"Cannot read {self.shelf.place}/{file}: {error.strerror}. Check its rights.") from None
        return file in self._intact

    def local(self, part: Part) -> Path:
        """A file for DuckDB to read, with exactly the bytes that were written."""
        for file in part.files:
            if self.intact(part, file):
                return self.shelf.local(file)
        raise damage(self.shelf.place, [str(part)], "is not as it was written")

    def lacking(self, part: Part) -> list[str]:
        """The names of those of its files that are damaged or missing."""
        held = {file.name for file in part.files if self.intact(part, file)}
        return [name for name in _names(part.table, part.name) if name not in held]

    def add(self, table: str, batches: Collection[str], source: Path, merged: bool = False) -> str:
        """Returns the name. The rows are stored once the first file is, and compaction makes up a missing copy."""
        stem = f"{min(batches)}_{max(batches)}_{os.urandom(6).hex()}" if merged else min(batches)
        name, *copies = _names(table, f"{stem}.{_checksum(source)}.parquet")
        self.shelf.put(table, name, source)
        for copy in copies:
            with suppress(DqError):
                self.shelf.put(table, copy, source)
        return name

    def witness(self, table: str, name: str) -> None:
        if table in WITNESSES:
            with suppress(DqError):  # the rows are stored all the same
                self.shelf.put(WITNESSES[table], f"{name}.seen", Path(os.devnull))

    def _forget(self, table: str, name: str) -> None:
        if table in WITNESSES:
            self.shelf.delete(WITNESSES[table], f"{name}.seen")

    def delete(self, table: str, name: str) -> None:
        self._forget(table, name)
        for each in reversed(_names(table, name)):
            self.shelf.delete(table, each)

    def set_aside(self, part: Part) -> None:
        for file in part.files:
            self.shelf.move(file, f"damaged/{part.table}")
        self._forget(part.table, part.name)

    def discard(self, runs: Collection[str]) -> None:
        """Deletes the records of these runs that were set aside."""
        for file in self.shelf.files("damaged/dq_records"):
            if file.name.partition(".")[0] in runs:
                self.shelf.delete(file.table, file.name)
