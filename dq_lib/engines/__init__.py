"""Opens the engine for a source."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dq_lib.engines.objects import open_objects
from dq_lib.model.errors import SourceError

SHEETS = ("gsheet://", "https://docs.google.com/spreadsheets/")


@dataclass(frozen=True)
class OneTable:
    """A path or a URL that is the table `name`, even if it is a folder."""

    location: str | Path
    name: str


if TYPE_CHECKING:
    from dq_lib.engines.base import Engine


def open_engine(source: Any, timezone: str = "UTC", dataset: str | None = None) -> Engine:
    """Opens a path, a URL, an object that `objects.ADAPTERS` names, or a mapping from names to such objects.

    A single file or DataFrame is the table `dataset`.
    """
    whole = isinstance(source, OneTable)
    if whole:
        source, dataset = source.location, dataset or source.name
    if isinstance(source, str) and "://" in source:
        return _open_url(source, timezone, dataset, whole)
    if isinstance(source, str | Path):
        return _open_path(Path(source).expanduser(), timezone, dataset, whole)
    return open_objects(source, timezone, dataset)


def _open_url(url: str, timezone: str, dataset: str | None, whole: bool) -> Engine:
    if url.lower().startswith(SHEETS):
        from dq_lib.engines.google_sheets import GoogleSheets

        return GoogleSheets(url, timezone, dataset)
    if url.lower().startswith("s3://"):
        from dq_lib.engines.bucket import Bucket

        return Bucket(url, timezone, dataset, whole)
    if url.lower().startswith("iceberg://"):
        from dq_lib.engines.iceberg_catalog import IcebergCatalog

        return IcebergCatalog(url, timezone)
    from dq_lib.engines.warehouse import open_warehouse

    return open_warehouse(url, timezone)


def _open_path(path: Path, timezone: str, dataset: str | None, whole: bool) -> Engine:
    from dq_lib.engines.database_file import is_database, open_database
    from dq_lib.engines.folder import Folder

    if not path.exists():
        raise SourceError(f"There is no file or folder {path}. Check the path.")
    return open_database(path, timezone) if is_database(path) else Folder(path, timezone, dataset, whole)
