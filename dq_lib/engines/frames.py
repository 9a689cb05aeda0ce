"""DataFrames and Arrow tables, read in place by DuckDB."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from dq_lib.engines.duckdb import DuckDB
from dq_lib.model.errors import QueryError

_AS_TEXT = ("complex", "float128", "period", "interval")


class Frames(DuckDB):
    def __init__(self, frames: Mapping[str, Any], timezone: str = "UTC") -> None:
        super().__init__(timezone)
        self._names = list(frames)
        # A type taken from a sample of an object column would round the 1.6 further down.
        self.fetch("set global pandas_analyze_sample = 1000000000000")
        for name, frame in frames.items():
            with self.translated():
                frame = self._objects_to_arrow(_readable(_with_named_index(frame)))
                self.connection.register(name, frame)
            if _holds_objects(frame):
                self._copy(name)
        self.confine()

    def _objects_to_arrow(self, frame: Any) -> Any:
        """One ArrowDtype column makes DuckDB leave all to pyarrow, which takes an object column's first type."""
        if not _holds_objects(frame) or not any(hasattr(dtype, "pyarrow_dtype") for dtype in frame.dtypes):
            return frame
        import pandas as pd

        copy = frame.copy(deep=False)
        for at, (_, column) in enumerate(frame.items()):
            if column.dtype == object:
                values = self.connection.from_df(column.to_frame("value")).to_arrow_table()["value"]
                copy.isetitem(at, pd.arrays.ArrowExtensionArray(values))
        return copy

    def _copy(self, name: str) -> None:
        """DuckDB inspects and converts every Python object again for each query, so it gets a copy of its own."""
        # A value that it refuses leaves the frame in place, and stops only the checks that read that value.
        with suppress(QueryError, UnicodeError):
            copy = self.stage(f"select * from {self.dialect.quote(name)}")
            self.connection.unregister(name)
            self.fetch(f"create temp view {self.dialect.quote(name)} as select * from {copy}")

    def tables(self) -> dict[str, str]:
        return {name: self.dialect.quote(name) for name in self._names}


def _with_named_index(frame: Any) -> Any:
    """A named pandas index is data too."""
    names = getattr(getattr(frame, "index", None), "names", ())
    levels = [name for name in names if name is not None and name not in frame.columns]
    return frame.reset_index(levels) if levels else frame


def _readable(frame: Any) -> Any:
    """DuckDB refuses a whole frame for one column of a rare type, and takes some missing objects for the text 'nan'."""
    if not hasattr(frame, "iloc"):
        return frame
    copy = frame.copy(deep=False)
    for at, (_, column) in enumerate(frame.items()):
        kind = str(getattr(column.dtype, "categories", column).dtype)
        if kind.startswith("Sparse"):
            copy.isetitem(at, column := column.sparse.to_dense())
        if kind.startswith(_AS_TEXT):
            copy.isetitem(at, column.astype(str).astype(object).where(column.notna(), None))
        elif column.dtype == object:
            missing = column.isna().to_numpy()
            if set(map(type, column.to_numpy()[missing])) - {type(None), float}:
                cleared = column.copy()
                cleared.iloc[missing] = None
                copy.isetitem(at, cleared)
    return copy


def _holds_objects(frame: Any) -> bool:
    dtypes = frame.dtypes if hasattr(frame, "iloc") else ()
    return any(str(dtype) == "object" or getattr(dtype, "storage", None) == "python" for dtype in dtypes)
