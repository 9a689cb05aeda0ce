"""The full report of fg-data-profiling, on a sample that is drawn in the engine."""

from __future__ import annotations

import contextlib
import importlib.util
import io
import os
import threading
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dq_lib.checks.table import Table
from dq_lib.features.profile.page import MARK
from dq_lib.features.profile.queries import RANDOM, count_rows, scope_of, value_of, with_random_numbers
from dq_lib.model.errors import DqError

if TYPE_CHECKING:
    import pandas as pd

SAMPLE_ROWS, MAX_ROWS, MAX_COLUMNS = 5_000, 100_000, 100
# The profiler writes names and values into its page as they are, so markup gets characters that only look like it.
_INERT = str.maketrans("<>\"'", "‹›”’")
_PLOTTED = 6  # columns of numbers that are drawn against each other
_PROFILER_LOCK = threading.Lock()  # a process has one current figure in pyplot, and one standard output


@dataclass(frozen=True)
class Sample:
    frame: pd.DataFrame
    label: str


@dataclass(frozen=True)
class DeepReport:
    label: str
    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        from markupsafe import Markup

        frame = Markup('<iframe sandbox="allow-scripts" style="width:100%;height:900px;border:0" srcdoc="{}"></iframe>')
        return str(frame.format(self.html))


def require_profiler() -> None:
    if not importlib.util.find_spec("data_profiling"):
        raise DqError("The full report needs fg-data-profiling. Install it with: pip install 'dq-lib[profiler]'")


def take_sample(table: Table, size: int, seed: int) -> Sample:
    if not 0 < size <= MAX_ROWS:
        raise DqError(f"The sample must have from 1 to {MAX_ROWS:,} rows, not {size:,}.")
    scope, name = scope_of(table), table.stored.name
    rows = count_rows(scope)
    if not rows:
        raise DqError(f"'{name}' has no rows, so there is no full report of it.")
    columns = list(table.columns.values())[:MAX_COLUMNS]
    outputs = ", ".join(f"{value_of(scope, each)} as {scope.sql(each)}" for each in columns)
    sql = scope.dialect.limit(f"select {outputs} from {with_random_numbers(table, seed)} order by {RANDOM}", size)
    frame = scope.engine.frame(scope.statement.query(sql))
    cut = f", first {MAX_COLUMNS} columns" if len(table.columns) > MAX_COLUMNS else ""
    return Sample(frame, f"{name}: a sample of {len(frame):,} of {rows:,} rows (seed {seed}{cut})")


def deep_report(samples: Sequence[Sample]) -> DeepReport:
    """Returns the report of one sample, or the comparison of two."""
    os.environ["YDATA_PROFILING_NO_ANALYTICS"] = "true"
    label = " compared with ".join(each.label for each in samples)
    # It prints advertisements and progress bars, where --json allows nothing else.
    with (
        _PROFILER_LOCK,
        warnings.catch_warnings(),
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        warnings.simplefilter("ignore")
        try:
            profiler = importlib.import_module("data_profiling")
            reports = [_report(profiler, each) for each in samples]
            page: str = (profiler.compare(reports) if len(reports) > 1 else reports[0]).to_html()
        except Exception as error:
            raise DqError(f"fg-data-profiling could not make the full report: {error}") from None
    return DeepReport(label, f"{page}\n{MARK}\n")


def _inert(cell: Any) -> Any:
    return cell.translate(_INERT) if isinstance(cell, str) else cell


def _report(profiler: Any, sample: Sample) -> Any:
    frame = sample.frame.rename(columns=_inert)
    for name in frame.select_dtypes(["object", "string"]):
        frame[name] = frame[name].map(_inert)
    numbers = list(frame.select_dtypes("number").columns)
    return profiler.ProfileReport(
        frame,
        title=_inert(sample.label),
        progress_bar=False,
        interactions={"targets": numbers[:_PLOTTED], "continuous": len(numbers) <= 4 * _PLOTTED},
        html={"inline": True, "use_local_assets": True},
    )
