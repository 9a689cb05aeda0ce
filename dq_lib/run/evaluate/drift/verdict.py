"""Gives a `drift` check its verdict, from the counts of its periods, its stored runs or its reference table."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dq_lib.checks.scope import Scope
from dq_lib.model import display
from dq_lib.model.errors import DqError
from dq_lib.model.grain import Timeline
from dq_lib.model.histogram import MAX_CATEGORIES, PERIODS_READ, Cell, Counts, Drift, DriftDetails
from dq_lib.model.measure import Histogram
from dq_lib.model.result import WORST_FIRST, Numbers, Segment, Status
from dq_lib.model.serialize import dump, jsonable, load
from dq_lib.run.evaluate.drift.baseline import Baseline, Judged
from dq_lib.run.evaluate.drift.cells import Axis, hashed, read_cell
from dq_lib.run.evaluate.drift.compare import MIN_PERIODS, Array, compare
from dq_lib.run.evaluate.drift.growth import added_rows
from dq_lib.run.evaluate.ranges import Ranges
from dq_lib.run.evaluate.series import RETIRED_DAYS, incident_periods, segment_key
from dq_lib.run.evaluate.vanished import segment_name, vanished_segments
from dq_lib.run.evaluate.verdict import Verdict, deciding_periods, status_of, vanished_advice

_RED: tuple[Status, ...] = ("fail", "warn")
_BLIND = 0.95  # hardly any change could exceed a higher limit
_RUN_DAYS = Timeline("day")


@dataclass
class _Series:
    """The counts of one value of `by`, for each period."""

    by: Mapping[str, Any]
    counts: dict[int, Counter[Cell]] = field(default_factory=lambda: defaultdict(Counter))


@dataclass(frozen=True)
class _Finding:
    """What one period of one series came to. `note` says why, where nothing in `judged` does."""

    index: int
    segment: Segment
    note: str = ""
    judged: Judged | None = None
    axis: Axis | None = None
    rows: str = ""  # which of its rows were compared, if not all

    @property
    def shifts(self) -> list[tuple[str, str]]:
        """The greatest changes of a period that alarms."""
        alarms = self.segment.status in _RED and not self.note
        return self.axis.shifts(self.judged.comparison) if alarms and self.judged and self.axis else []

    @property
    def rank(self) -> tuple[bool, int, float]:
        """Sorts the worst first, and those that are too new to judge last."""
        status, found = self.segment.status, self.judged and self.judged.comparison
        return status == "no_data", WORST_FIRST.index(status), -found.distance / found.limit if found else 0


def judge_drift(scope: Scope, measure: Histogram, rows: Sequence[Sequence[Any]], fingerprint: str) -> Verdict:
    """Each row holds the values of `scope.by`, and then a count."""
    return _Judge(scope, measure, fingerprint).verdict(rows)


class _Judge:
    def __init__(self, scope: Scope, measure: Histogram, fingerprint: str) -> None:
        self.check, self.context, self.measure, self.fingerprint = scope.check, scope.context, measure, fingerprint
        self.timeline, self.column = scope.timeline or _RUN_DAYS, str(scope.check.params["column"])
        self.origin = None if measure.origin is None else f"{measure.origin:f}"
        self.ranges = Ranges(self.check, self.context, fingerprint, self.timeline)
        self.incidents = incident_periods(self.check, self.context, self.timeline)
        as_of = self.context.as_of
        self.last = self.timeline.last_complete(as_of) if self.check.grain else as_of.toordinal()
        self.hashed = not self.check.keep_keys and measure.form == "category"

    def verdict(self, rows: Sequence[Sequence[Any]]) -> Verdict:
        check, series = self.check, self._read(rows, timed=bool(self.check.grain))
        if self.measure.reference is not None:
            known = {key: each.counts[self.last] for key, each in self._read(self.measure.reference).items()}
            findings = [found for key, each in series.items() for found in self._against(each, known.get(key))]
        elif check.grain:
            findings = [found for each in series.values() for found in self._over_periods(each)]
        else:
            stored = self._stored()
            findings = [self._over_runs(each, stored[key]) for key, each in series.items()]
        periods = deciding_periods(check, self.context, self.timeline) if check.grain else [self.last]
        if check.by:  # any other segment with no rows is judged by its last stored run, unless all are without
            filled = {index for each in series.values() for index in each.counts}
            findings = [each for each in findings if each.axis or each.index not in filled or self._lost(each, series)]
        deciding = [each for each in findings if each.index in periods]
        absent = vanished_segments(check, (each.segment for each in deciding), self.context, self.fingerprint)
        gone = [self._finding(self.last, each.by, "fail", "There are no rows.") for each in absent]
        nothing = self._finding(self.last, {}, "no_data" if check.dataset.allow_empty else "fail", "There are no rows.")
        ranked = sorted([*deciding, *gone], key=lambda each: each.rank) or [nothing]
        names, worst = tuple(segment_name(check, each) for each in absent), ranked[0].segment
        message = self._message(ranked[0])
        if more := sum(each.segment.status in _RED for each in ranked[1:]):
            message += f" {display.plural(more, 'more segment')} did not pass."
        return Verdict(
            worst.status,
            f"{message} {vanished_advice(check, names)}" if names else message,
            Numbers(**worst.numbers()),
            tuple(each.segment for each in (*findings, *gone) if each.segment.by),
            names,
            dump(DriftDetails(self._details(ranked[0], series))),
        )

    def _lost(self, finding: _Finding, series: Mapping[str, _Series]) -> bool:
        """Returns whether a segment lacks the rows that its own past promised, and has not done so for long."""
        if finding.segment.status != "fail" or self.measure.reference is not None:
            return False
        if not self.check.grain:  # none were added since a drift
            return True
        own = series[segment_key({name: finding.segment.by[name] for name in self.check.by})]
        first = max(index for index in own.counts if index < finding.index) + 1
        return (self.timeline.start(finding.index) - self.timeline.start(first)).days < RETIRED_DAYS

    def _read(self, rows: Sequence[Sequence[Any]], timed: bool = False) -> dict[str, _Series]:
        """Returns the series by their `segment_key`, in its order."""
        width, found = len(self.check.by), dict[str, _Series]()
        series, cells = dict[str, _Series](), dict[Any, Cell]()
        for row in rows:
            index = self.timeline.index(row[width]) if timed else self.last
            if index is None:
                continue
            if (values := repr(row[:width])) not in series:
                by = dict(zip(self.check.by, row, strict=False))
                series[values] = found.setdefault(segment_key(by), _Series(by))
            if (value := row[width + timed]) not in cells:
                cell = read_cell(value, self.measure)
                cells[value] = hashed(cell) if self.hashed else cell
            series[values].counts[index][cells[value]] += int(row[-1])
        if (distinct := sum(isinstance(each, str) for each in cells.values())) > MAX_CATEGORIES:
            raise DqError(
                f"The column '{self.column}' has {distinct:,} different values, and `drift` takes up to "
                f"{MAX_CATEGORIES:,} categories. Group them in a view, or check `distinct_count` or `mean_length`. "
                "If they are numbers, declare their type under `columns:`."
            )
        return dict(sorted(found.items()))

    def _stored(self) -> dict[str, dict[int, Counts]]:
        """Returns the counts of earlier days' runs, by segment and day."""
        runs = self.context.comparable(self.check.id, self.fingerprint)
        found = defaultdict[str, dict[int, Counts]](dict)
        for run in [each for each in runs if each.day.toordinal() < self.last][-PERIODS_READ["day"] :]:
            kept = load(DriftDetails, run.details).drift
            if kept and kept.counts and kept.origin in (None, self.origin) and kept.hashed == self.hashed:
                for key, counts in kept.counts.items():
                    found[key][run.day.toordinal()] = dict(counts)
        return found

    def _against(self, series: _Series, reference: Counts | None) -> Iterator[_Finding]:
        table, red = f"'{self.check.params['table']}'", False
        axis = Axis([*series.counts.values(), reference or {}], self.column, self.measure)
        marked = self._marked(series)
        for index in self._periods(series):
            if index not in series.counts:
                yield self._empty(index, series, red, due=not self.check.dataset.allow_empty)
            elif reference is None:
                yield replace(self._finding(index, series.by, "fail", f"{table} has no such rows."), axis=axis)
            else:
                found = compare(axis.array(series.counts[index]), axis.array(reference), axis.ranges)
                yield (finding := self._judged(index, series, Judged(found.excused(marked.get(index)), table), axis))
                red = finding.segment.status == "fail"

    def _over_periods(self, series: _Series) -> Iterator[_Finding]:
        axis = Axis(series.counts.values(), self.column, self.measure)
        counts = {index: axis.array(series.counts.get(index, {})) for index in self._periods(series)}
        learning = MIN_PERIODS * (24 if self.timeline.grain == "hour" else 1)
        return self._replay(series, counts, axis, self.timeline.grain, min(counts) + learning)

    def _over_runs(self, series: _Series, stored: Mapping[int, Counts]) -> _Finding:
        runs = {**stored, **series.counts}
        axis = Axis(runs.values(), self.column, self.measure)
        counts = {day: axis.array(each) for day, each in runs.items()}
        *_, whole = self._replay(series, counts, axis, "run")
        if not (added := added_rows(counts)):
            return whole
        *_, new = self._replay(series, added, axis, "run")
        return min(whole, replace(new, rows="Added rows"), key=lambda each: each.rank)

    def _replay(
        self, series: _Series, counts: Mapping[int, Array], axis: Axis, noun: str, start: int = 0
    ) -> Iterator[_Finding]:
        """Judges each period against those before it. Those before `start` get no limit."""
        special = {index for index in counts if self._is_holiday(index)}
        baseline = Baseline(self.timeline, axis.ranges, noun, self._marked(series), self.incidents | special)
        last: Status = "no_data"  # of the last period that could be judged
        for index, own in counts.items():
            if not own.any():
                due = bool(self.check.grain) and index >= start and index not in special and baseline.is_due(index)
                yield self._empty(index, series, last == "fail", due)
                if not due:
                    baseline.learn(index, own)
                continue
            judged = baseline.judge(index, own, early=index < start)
            found = replace(self._finding(index, series.by, "no_data", self._too_new()), axis=axis)
            if judged:
                found = replace(
                    self._judged(index, series, judged, axis), note=found.note * (index < start and self.check.usual)
                )
            if index in special and self.check.usual and found.segment.status in _RED and last not in _RED:
                unjudged = replace(found.segment, status="no_data", expected_low=None, expected_high=None)
                found = replace(found, segment=unjudged, note="It is a holiday, which may differ.")
            elif found.segment.status == "no_data" and last in _RED:
                note = "There are too few rows to tell that the drift has ended."
                found = replace(found, segment=replace(found.segment, status=last), note=note)
            elif found.segment.status != "no_data":
                last = found.segment.status
            yield found

    def _periods(self, series: _Series) -> list[int]:
        span = range(min(series.counts), self.last + 1)
        return [index for index in span if index in series.counts or self.timeline.hours(index)]

    def _marked(self, series: _Series) -> dict[int, float]:
        return self.ranges.marked(segment_name(self.check, Segment(by=series.by)))

    def _is_holiday(self, index: int) -> bool:
        daily = self.timeline.grain in ("hour", "day")
        return daily and self.ranges.calendar.holiday(self.timeline.start(index).date()) is not None

    def _too_new(self) -> str:
        if grain := self.check.grain:
            return f"To say what is usual takes {MIN_PERIODS} earlier {'day' if grain == 'hour' else grain}s."
        return (
            "There is nothing to compare with until `dq run` has stored a run of an earlier day. "
            "To compare at once, add `per_day` or a reference `table`."
        )

    def _finding(self, index: int, by: Mapping[str, Any], status: Status, note: str) -> _Finding:
        period: dict[str, str] = {self.check.grain: self.timeline.label(index)} if self.check.grain else {}
        return _Finding(index, Segment(by={**by, **period}, status=status), note)

    def _empty(self, index: int, series: _Series, red: bool, due: bool) -> _Finding:
        why = ", and the last ones had drifted" if red else ""
        failing = red or (due and not self.check.dataset.allow_empty)
        return self._finding(index, series.by, "fail" if failing else "no_data", f"There are no rows{why}.")

    def _judged(self, index: int, series: _Series, judged: Judged, axis: Axis) -> _Finding:
        found, finding = judged.comparison, self._finding(index, series.by, "no_data", "")
        segment = replace(finding.segment, value=round(found.distance, 9))
        if found.limit < _BLIND or found.limit == found.distance or found.drifted:
            segment = replace(segment, expected_low=0, expected_high=round(found.limit, 9))
        segment = replace(segment, status=status_of(self.check, segment)[0])
        return replace(finding, segment=segment, judged=judged, axis=axis)

    def _where(self, finding: _Finding) -> str:
        values = ("missing" if each is None else str(jsonable(each)) for each in finding.segment.by.values())
        return ", ".join(filter(None, (*values, finding.rows)))

    def _message(self, finding: _Finding) -> str:
        segment, where = finding.segment, self._where(finding)
        start = f"{where}: " if where else ""
        if finding.note or not (finding.judged and finding.axis):
            return start + finding.note
        distance = f"The distance from {finding.judged.before} is {segment.value:.2g}"
        if segment.status == "no_data":
            return f"{start}{distance}. There are too few rows, or the past varies too much, to tell a drift."
        unmet = status_of(self.check, segment)[1]
        if unmet and not unmet.usual:
            distance += f"; expected {unmet}"
        elif segment.expected_high:
            distance += f"; usual is up to {segment.expected_high:.2g}"
        moved = "; ".join(f"`{condition}` {movement}" for condition, movement in finding.shifts)
        return f"{start}{moved}{'. ' * bool(moved)}{distance}."

    def _details(self, finding: _Finding, series: Mapping[str, _Series]) -> Drift:
        found = Drift(self.column, self.origin, self.hashed)
        if not self.check.grain and self.measure.reference is None:
            counts = {key: sorted(each.counts[self.last].items(), key=repr) for key, each in series.items()}
            found = replace(found, counts=counts)
        if not (finding.judged and finding.axis):
            return found
        bars = finding.axis.bars(finding.judged.comparison)
        found = replace(found, shift=" ".join(finding.shifts[0]) if finding.shifts else "")
        return replace(found, before=finding.judged.before, after=self._where(finding) or "This run", bars=bars)
