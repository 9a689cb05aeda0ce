"""Turns the engine's rows into counts, and says in words and bars what moved between two sets of them."""

import hashlib
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np

from dq_lib.model import display
from dq_lib.model.histogram import Bar, Cell, Counts, edge
from dq_lib.model.measure import Histogram
from dq_lib.run.evaluate.drift.compare import Array, Comparison, against_rest, binned

_NAMED, _BARS = 3, 12
_MINOR = 0.1  # a change that counts for less than this share of the greatest is not named


def read_cell(value: Any, measure: Histogram) -> Cell:
    """Returns the cell for what the engine sent."""
    if value is None:
        return None
    if measure.form == "number":
        return int(value)
    if measure.form == "month":
        return value.year * 12 + value.month - 1 if isinstance(value, date) else str(value)
    if measure.form == "bool":
        return "true" if value else "false"
    return f"{Decimal(str(value)).normalize():f}" if isinstance(value, float | Decimal) else str(value)


def hashed(cell: Cell) -> Cell:
    """Returns what stands for a category that may not be stored."""
    return f"#{hashlib.sha256(cell.encode(errors='replace')).hexdigest()[:8]}" if isinstance(cell, str) else cell


class Axis:
    """All cells of some counts, in the order that `compare` needs."""

    def __init__(self, counts: Iterable[Counts], column: str, measure: Histogram) -> None:
        seen = set[Cell]().union(*counts)
        self._ranges = sorted(each for each in seen if isinstance(each, int))
        self._cells = [*self._ranges, *sorted(each for each in seen if isinstance(each, str)), None]
        self._places = {cell: at for at, cell in enumerate(self._cells)}
        self.ranges, self._column, self._measure = len(self._ranges), column, measure

    def array(self, counts: Counts) -> Array:
        found = np.zeros(len(self._cells))
        found[list(map(self._places.__getitem__, counts))] = list(counts.values())
        return found

    def shifts(self, found: Comparison) -> list[tuple[str, str]]:
        """Returns the greatest changes first, as in ("channel = web", "fell from 41% to 12%")."""
        spans = [(at, at + 1) for at in range(self.ranges, len(self._cells))] + self._runs(found)
        before, after = (
            np.array([each[start:end].sum() / each.sum() for start, end in spans])
            for each in (found.before, found.after)
        )
        weights = against_rest(before, after)
        named = [at for at in np.argsort(-weights.round(9), kind="stable") if weights[at] > weights.max() * _MINOR]
        return [(self._condition(*spans[at]), _movement(before[at], after[at])) for at in named[:_NAMED]]

    def bars(self, found: Comparison) -> tuple[Bar, ...]:
        """Returns the bins of ranges, the largest categories, and missing values."""
        before, after = (100 * each / each.sum() for each in (found.before, found.after))
        size = np.maximum(before, after)
        largest = sorted(range(self.ranges, len(size) - 1), key=lambda at: -size[at])
        groups = [(self._label(start, end), list(range(start, end))) for start, end in self._bins(found)]
        groups += [(self._category(at), [at]) for at in largest[:_BARS]]
        groups += [("(other)", largest[_BARS:]), ("(missing)", [-1])]
        shares = ((label, float(before[at].sum()), float(after[at].sum())) for label, at in groups if size[at].any())
        return tuple(Bar(label, round(old, 4), round(new, 4)) for label, old, new in shares)

    def _bins(self, found: Comparison) -> list[tuple[int, int]]:
        starts = np.flatnonzero(np.diff(found.bins[: self.ranges], prepend=-1)).tolist()
        return list(zip(starts, [*starts[1:], self.ranges], strict=False))

    def _runs(self, found: Comparison) -> list[tuple[int, int]]:
        """Returns the ranges of neighbouring bins that all rose, or all fell."""
        change = binned(found.after / found.after.sum() - found.before / found.before.sum(), found.bins)
        runs: list[tuple[int, int]] = []
        for at, (start, end) in enumerate(self._bins(found)):
            joins = bool(runs) and (change[at] > 0) == (change[at - 1] > 0)
            runs.append((runs.pop()[0] if joins else start, end))
        return runs

    def _bounds(self, start: int, end: int) -> tuple[str | None, str | None]:
        return self._edge(start) if start else None, self._edge(end) if end < self.ranges else None

    def _edge(self, at: int) -> str:
        cell = self._ranges[at]
        if self._measure.form == "month":
            return f"{cell // 12:04}-{cell % 12 + 1:02}"
        number = (edge(cell) + (self._measure.origin or 0)).normalize()
        return f"{number:,f}" if -9 < number.adjusted() < 18 else f"{number:g}"

    def _category(self, at: int) -> str:
        text = str(self._cells[at])
        return display.shorten(display.printable(text), 60) if text and text == text.strip() else repr(text[:60])

    def _condition(self, start: int, end: int) -> str:
        name = self._column
        if start >= self.ranges:
            return f"{name} is missing" if self._cells[start] is None else f"{name} = {self._category(start)}"
        low, high = self._bounds(start, end)
        if low and high:
            return f"{low} <= {name} < {high}"
        return f"{name} >= {low}" if low else f"{name} < {high}" if high else f"{name} is not missing"

    def _label(self, start: int, end: int) -> str:
        low, high = self._bounds(start, end)
        return f"{low} to < {high}" if low and high else f"≥ {low}" if low else f"< {high}" if high else "(any value)"


def _movement(before: float, after: float) -> str:
    return f"{'fell' if after < before else 'rose'} from {_percent(before)} to {_percent(after)}"


def _percent(share: float) -> str:
    return display.percent(round(100 * float(share), 9), 0 if share >= 0.01 else 1)
