"""Judges a check's numbers against its conditions."""

import math
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dq_lib.checks.context import Context
from dq_lib.checks.scope import all_of
from dq_lib.model import display
from dq_lib.model.check import Check
from dq_lib.model.condition import Condition
from dq_lib.model.display import first_few
from dq_lib.model.grain import Timeline
from dq_lib.model.result import Measurement, Numbers, PeriodDetails, Result, Segment, Status, worst
from dq_lib.model.serialize import dump, jsonable
from dq_lib.run.evaluate.vanished import segment_name, vanished_segments, went_blank

_DEFINITION = (
    *("id", "kind", "name", "description", "owner", "severity", "problem", "dimension", "scorecard", "tags", "key"),
    *("show", "link"),
)


@dataclass(frozen=True)
class Verdict:
    status: Status
    message: str
    numbers: Numbers = field(default_factory=Numbers)
    segments: tuple[Segment, ...] = ()
    vanished: tuple[str, ...] = ()  # the names of the segments that fail because they did before they lost their rows
    details: Mapping[str, Any] = field(default_factory=dict)


def unmeasured_result(check: Check, status: Status, message: str) -> Result:
    """Returns a result with the check's definition and no numbers."""
    definition: dict[str, Any] = {name: getattr(check, name) for name in _DEFINITION}
    filters = (check.dataset.where, check.where)
    return Result(
        dataset=check.dataset.name,
        source=check.dataset.source,
        status=status,
        message=message,
        file=check.origin.file,
        sql=check.dataset.sql or check.params.get("sql") or check.params.get("query"),
        expect=check.expect.text if check.expect else None,
        warn_unless=check.warn_unless.text if check.warn_unless else None,
        where=all_of(*filters) if all(filters) else filters[0] or filters[1],
        impact_column=check.impact,
        **definition,
    )


def judge(
    check: Check, measurement: Measurement, context: Context, fingerprint: str, timeline: Timeline | None = None
) -> Verdict:
    measurement = replace(measurement, segments=_named_as_written(check, measurement.segments))
    if check.needs_past:
        from dq_lib.run.evaluate.series import with_stored_past  # most runs need no baselines, which are slow to load

        measurement = with_stored_past(check, measurement, context, fingerprint)
    if measurement.numbers.processed is None:
        verdict = _judge_metric(check, measurement, context, fingerprint, timeline)
    elif timeline:
        verdict = _judge_rows_per_period(check, measurement, context, fingerprint, timeline)
    else:
        verdict = _judge_whole(check, measurement)
    return replace(verdict, message=" ".join(filter(None, (verdict.message, measurement.message))))


def _judge_metric(
    check: Check, measurement: Measurement, context: Context, fingerprint: str, timeline: Timeline | None
) -> Verdict:
    if went_blank(check, measurement.numbers.value, context, fingerprint):
        return Verdict("fail", "The column has no values. It failed when it last had some, and so stays red.")
    found = measurement.segments
    if timeline:
        from dq_lib.run.evaluate.series import periodic

        found = tuple(each for series in periodic(check, found, context, fingerprint, timeline) for each in series)
    absent = vanished_segments(check, found, context, fingerprint)
    absent = [each for each in absent if status_of(check, each)[0] == "fail"]
    if timeline:
        last = timeline.label(timeline.last_complete(context.as_of))
        absent = [replace(each, by={**each.by, timeline.grain: last}) for each in absent]
        verdict = _judge_last_period(check, _judged(check, (*found, *absent)), context, timeline)
    else:
        verdict = _judge_whole(check, replace(measurement, segments=(*found, *absent)))
    if not (names := tuple(segment_name(check, each) for each in absent)):
        return verdict
    return replace(verdict, message=f"{verdict.message} {vanished_advice(check, names)}", vanished=names)


def vanished_advice(check: Check, names: Sequence[str]) -> str:
    return (
        f"No rows are left of {first_few(names)}, which failed before. "
        f"If none are due any more, accept that: `dq waive {shlex.quote(check.id)} --all --reason TEXT`."
    )


def _named_as_written(check: Check, segments: tuple[Segment, ...]) -> tuple[Segment, ...]:
    """Names segments as the check spells `by`, so that history does not change with the case of a file's header."""
    written = {name.casefold(): name for name in check.by}
    found = segments[0].by if segments else {}
    names = [name if name == check.grain else written.get(name.casefold(), name) for name in found]
    if names == list(found) or len(set(names)) < len(names):
        return segments
    renamed = dict(zip(found, names, strict=True))
    return tuple(
        replace(each, by={renamed.get(name, name): value for name, value in each.by.items()}) for each in segments
    )


def _judge_whole(check: Check, measurement: Measurement) -> Verdict:
    numbers, segments = measurement.numbers, _judged(check, measurement.segments)
    if numbers.processed is not None or not segments:
        return Verdict(status_of(check, numbers)[0], _describe(check, numbers), numbers, segments)
    # A metric must hold in each segment, and the whole is only reported.
    status = _of_all(segments)
    explained = status == "pass" or any(each.status == "fail" for each in measurement.segments)
    message = f"{numbers.describe()}." if explained else _describe_segments(check, segments, status)
    return Verdict(status, message, numbers, segments)


def _judge_rows_per_period(
    check: Check, measurement: Measurement, context: Context, fingerprint: str, timeline: Timeline
) -> Verdict:
    """Judges a row check on all its rows, or on the last complete period where it expects `usual`."""
    from dq_lib.run.evaluate.series import is_complete, periodic, whole_periods

    end, numbers, found = timeline.last_complete(context.as_of), measurement.numbers, measurement.segments
    series = [each for periods in periodic(check, found, context, fingerprint, timeline) for each in periods]
    others = [_labelled(each, timeline) for each in found if not is_complete(each, timeline, end)]
    segments = _judged(check, [*series, *others])
    if not check.usual:
        return Verdict(status_of(check, numbers)[0], _describe(check, numbers), numbers, segments)
    last = periodic(check, whole_periods(found, timeline.grain), context, fingerprint, timeline)[0][-1]
    label = timeline.label(end)
    if check.expects_usual:
        numbers = replace(numbers, expected_low=last.expected_low, expected_high=last.expected_high)
        return Verdict(status_of(check, numbers)[0], f"{label}: {_describe(check, numbers)}", numbers, segments)
    # `expect` speaks of all rows, and `warn_unless: usual` of the last period.
    status, message = status_of(check, numbers)[0], _describe(check, numbers)
    if status == "pass" and _meets(check.warn_unless, last) is False:
        status, message = "warn", f"{message} {label}: {_describe(replace(check, expect=None), last)}"
    return Verdict(status, message, numbers, segments)


def _labelled(segment: Segment, timeline: Timeline) -> Segment:
    index = timeline.index(segment.by[timeline.grain])
    return replace(
        segment, by=jsonable(segment.by) | ({} if index is None else {timeline.grain: timeline.label(index)})
    )


def _judge_last_period(check: Check, segments: tuple[Segment, ...], context: Context, timeline: Timeline) -> Verdict:
    """Judges a metric on its last complete period, whose value becomes the result's."""
    labels = set(map(timeline.label, deciding_periods(check, context, timeline)))
    last = [each for each in segments if each.by[timeline.grain] in labels]
    status = _of_all(last)
    deciding = next(each for each in (last if check.by else reversed(last)) if each.status == status)
    if len(last) > 1 and status != "pass":
        message = _describe_segments(check, last, status)
    else:
        message = f"{_label(deciding.by)}: {_describe(check, deciding)}"
    numbers = Numbers(value=deciding.value, expected_low=deciding.expected_low, expected_high=deciding.expected_high)
    return Verdict(status, message, numbers, segments, details=dump(PeriodDetails(_label(deciding.by))))


def deciding_periods(check: Check, context: Context, timeline: Timeline) -> range:
    """Returns the last complete period, or each hour since the last stored run, so that a daily run misses none."""
    last = timeline.last_complete(context.as_of)
    previous = context.previous(check.id) if timeline.grain == "hour" else None
    first = last if previous is None else timeline.last_complete(previous.as_of) + 1
    if previous is not None and first > last and previous.status in ("fail", "warn"):
        first = last - 23  # a retry within the hour must not turn green
    return range(min(first, last), last + 1)


def _judged(check: Check, segments: Iterable[Segment]) -> tuple[Segment, ...]:
    """Gives each segment its status. One that its own kind has failed stays failed, whatever the conditions."""
    return tuple(
        each if each.status == "fail" else replace(each, status=status_of(check, each)[0]) for each in segments
    )


def _of_all(segments: Sequence[Segment]) -> Status:
    """Returns the worst status among the segments, leaving out those that are too new to judge."""
    return worst(each.status for each in segments if each.status != "no_data")


def status_of(check: Check, numbers: Numbers) -> tuple[Status, Condition | None]:
    """Returns the status, and the condition that was missed or could not be judged."""
    if numbers.processed == 0:
        return "no_data", None
    expect, warn = (_meets(condition, numbers) for condition in (check.expect, check.warn_unless))
    if expect is False:
        return "fail", check.expect
    if warn is False:
        return "fail" if numbers.undefined else "warn", check.warn_unless
    if expect is None or (warn is None and not check.expect):
        return "no_data", check.expect or check.warn_unless
    for condition in (check.expect, check.warn_unless):
        # The amounts that are known meet it, and those that are missing might not.
        if numbers.unpriced and condition and condition.field.startswith("impact"):
            return "warn", condition
    return "pass", None


def _meets(condition: Condition | None, numbers: Numbers) -> bool | None:
    """Returns whether the numbers meet the condition, or None while there is too little history to say."""
    if condition is None:
        return True
    if not condition.usual:
        number = getattr(numbers, condition.field)
        # An infinite total or mean comes from a broken value, and meets `value > 0` only by accident.
        return condition.holds(number) and not (isinstance(number, float) and math.isinf(number))
    from dq_lib.run.evaluate.ranges import judged_number

    value = judged_number(numbers)
    if value is None or not math.isfinite(value):
        return False
    if numbers.expected_low is None or numbers.expected_high is None:
        return None
    return numbers.expected_low <= value <= numbers.expected_high


def _describe(check: Check, numbers: Numbers) -> str:
    if numbers.processed == 0:
        skipped = f" {display.plural(numbers.skipped, 'row')} had no value to judge." if numbers.skipped else ""
        return f"No record was processed.{skipped}"
    status, unmet = status_of(check, numbers)
    if status == "no_data":
        from dq_lib.run.evaluate.usual import MIN_DAYS, MIN_POINTS

        needs = (
            f"{MIN_POINTS} earlier {check.grain}s" if check.grain else f"{MIN_POINTS} stored runs over {MIN_DAYS} days"
        )
        needs = f"{MIN_DAYS} earlier days" if check.grain in ("hour", "day") else needs
        if check.kind == "freshness" and "column" in check.params and not (check.by or check.grain):
            needs = "two weeks of rows"
        return f"{numbers.describe()}. To say what is usual takes {needs}."
    if unmet and not unmet.usual:
        return numbers.describe_miss(str(unmet))
    return f"{numbers.describe()}{_usual(numbers) or ('; expected usual' if unmet else '')}."


def _usual(numbers: Numbers) -> str:
    return f"; usual is {usual}" if (usual := numbers.usual_text()) else ""


def _describe_segments(check: Check, segments: Sequence[Segment], status: Status) -> str:
    missed = [each for each in segments if each.status == status]
    if status == "no_data":
        return f"{_label(missed[0].by)}: {_describe(check, missed[0])}"
    examples = "; ".join(
        f"{_label(each.by)}: {display.number(each.value)}{_usual(each).replace(';', ',')}" for each in missed[:3]
    )
    more = "; …" if len(missed) > 3 else ""
    return f"{len(missed):,} of {len(segments):,} segments miss {status_of(check, missed[0])[1]} ({examples}{more})."


def _label(by: Mapping[str, Any]) -> str:
    return ", ".join("missing" if value is None else str(value) for value in by.values())
