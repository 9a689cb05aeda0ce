"""Lists and fetches the files of a source. This is the local file system; S3 and others subclass it."""

import glob
import itertools
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeVar

from dq_lib.engines.files.formats import is_data, stem_of
from dq_lib.model.errors import SourceError

T = TypeVar("T")


def exactly(path: Path) -> str:
    """Returns a path for DuckDB, which takes each for a pattern."""
    if "\\" in path.as_posix():  # no pattern finds such a name, and DuckDB then takes the path as it is
        pattern = str(path).replace("\\", "/")  # as DuckDB tries it first
        if glob.has_magic(pattern) and (others := glob.glob(pattern, include_hidden=True)):  # noqa: PTH207
            raise SourceError(f"The backslash in {path} would have {others[0]} read in its place. Rename it.")
        return str(path)
    return re.sub(r"([*?\[])", r"[\1]", str(path))


def parents_of(path: str) -> list[str]:
    """Returns `a` and `a/b` for `a/b/c`."""
    return list(itertools.accumulate(path.split("/")[:-1], "{}/{}".format))


@dataclass(frozen=True, order=True)
class Item:
    """A file or a folder, by its path below the source. The empty path is the source itself."""

    path: str
    is_folder: bool = False
    modified: float = 0
    size: int = 0

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def hidden(self) -> bool:
        """Also the lock files of an open workbook, and the unfinished output of Spark."""
        return any(part.startswith((".", "~$")) or part in ("_temporary", "__MACOSX") for part in self.path.split("/"))

    def child(self, path: str) -> "Item":
        return Item(f"{self.path}/{path}" if self.path else path)


class Place:
    """A local folder."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.linked: tuple[Path, ...] = ()  # what the engine may read outside the root
        self._real: dict[str, str] = {}

    def items(self, folder: str = "", deep: bool = False) -> list[Item]:
        """Lists a folder, through links. A broken link is listed as a file, so that reading it is an error."""
        return list(self._walk(Item(folder, True), deep, ()))

    def _walk(self, folder: Item, deep: bool, above: tuple[str, ...]) -> Iterator[Item]:
        address = self.address(folder)
        if (real := os.path.realpath(address)) in above:
            raise SourceError(f"{address} is a link to a folder that holds it. Remove the link.")
        with os.scandir(address) as listing:
            entries = list(listing)
        for entry in entries:
            path = folder.child(entry.name).path
            try:
                status = entry.stat()
                item = Item(path, entry.is_dir(), status.st_mtime, status.st_size)
            except OSError:
                item = Item(path)
            yield item
            if deep and item.is_folder and not item.hidden:
                yield from self._walk(item, deep, (*above, real))

    def tables(self) -> list[tuple[str, Item]]:
        """Each data file and sub-folder, with the name of its table."""
        found = [item for item in self.items() if not item.hidden and (item.is_folder or is_data(item.name))]
        return [(item.name if item.is_folder else stem_of(item.name), item) for item in sorted(found)]

    def address(self, item: Item) -> str:
        return str(Path(self.root, item.path))

    def identity(self, item: Item) -> str:
        """Returns a value that is equal for two links to one file."""
        if item.path not in self._real:
            self._real[item.path] = os.path.realpath(self.address(item))
        return self._real[item.path]

    def is_folder(self, item: Item) -> bool:
        return Path(self.address(item)).is_dir()

    def above(self, item: Item) -> list["Place"]:
        """Returns the folders that hold the item, nearest first."""
        return [Place(str(parent)) for parent in Path(self.identity(item)).parents]

    def open(self, item: Item) -> BinaryIO:
        return Path(self.address(item)).open("rb")

    def map(self, work: Callable[[T], Path], jobs: Iterable[T]) -> list[Path]:
        """Does some work on each of many files. Where it waits for a network, several go at once."""
        return list(map(work, jobs))

    def fetch(self, item: Item, copy: Path, private: bool) -> Path:
        """Returns a path that the engine may read. `copy` is where one may be made, and with `private` must be."""
        path, real = Path(self.root, item.path), self.identity(item)
        path.stat()  # its error names a broken link, and not what that leads to
        if private or not (real == str(path) or any(map(Path(real).is_relative_to, (Path(self.root), *self.linked)))):
            return link_or_copy(Path(real), copy, private)
        return path


def link_or_copy(file: Path, copy: Path, private: bool) -> Path:
    """Makes `copy` a hard link to the file, or a real copy where that fails or it must be `private`."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    if not private:
        with suppress(OSError):
            copy.hardlink_to(file)
            return copy
    return Path(shutil.copyfile(file, copy))


class NamedTables(Place):
    """A source that lists its own tables, such as the sheets of a spreadsheet or the tables of a catalog."""

    def __init__(self, root: str, tables: list[Item]) -> None:
        super().__init__(root)
        self._tables = tables

    def tables(self) -> list[tuple[str, Item]]:
        return [(item.path, item) for item in self._tables]

    def address(self, item: Item) -> str:
        return f"{self.root}#{item.path}"
