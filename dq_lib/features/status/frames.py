"""Checks, their trends and their records as tidy DataFrames, with numbers where the tables have words."""

from collections.abc import Iterable, Sequence

import pandas as pd

from dq_lib.config.settings import Settings
from dq_lib.features.status.check_status import CheckStatus, owner_of, score
from dq_lib.features.status.series import trend_points
from dq_lib.features.status.tables import caveat
from dq_lib.model.record import Record
from dq_lib.ui.frames import typed_frame
from dq_lib.ui.words import status_text

_GROUPS = ("scorecard", "dataset", "kind", "severity", "problem", "dimension")
_COUNTS = ("processed", "failed")
_AMOUNTS = ("pass_percent", "value", "expected_low", "expected_high", "impact", "impact_percent")
_CHANGES = ("failed", "pass_percent", "impact")


def checks_frame(found: Iterable[CheckStatus], settings: Settings) -> pd.DataFrame:
    """Returns a row for each check. Over any rows, the sums of `met` and `scored` are their score."""
    types = {
        **dict.fromkeys(("id", "title", "status", "light", "owner", *_GROUPS), "object"),
        **dict.fromkeys(("met", "scored", *_COUNTS), "Int64"),
        **dict.fromkeys((*_AMOUNTS, *(f"{name}_change" for name in _CHANGES)), "float64"),
        **dict.fromkeys(("currency", "since", "note"), "object"),
        "day": "datetime64[ns]",
    }
    rows = (
        {name: getattr(each.result, name) for name in ("id", *_GROUPS, *_COUNTS, *_AMOUNTS)}
        | {"title": each.title, "status": each.light, "light": status_text(each.light)}
        | vars(score([each.light]))
        | {f"{name}_change": each.change(name) for name in _CHANGES}
        | {"owner": owner_of(each.result, settings), "currency": settings.currency(each.result)}
        | {"since": str(each.since or "") * (each.light != "not_run"), "note": caveat(each)}
        | {"day": each.result.day if each.result.run_id else None}
        for each in found
    )
    return typed_frame(rows, types)


def points_frame(found: Iterable[CheckStatus], days: int | None = None) -> pd.DataFrame:
    """Returns a row for each point of each check's chart, with its usual range if it has one."""
    types = dict.fromkeys(("id", "title", "dataset"), "object") | {"period": "datetime64[ns]", "status": "object"}
    types |= dict.fromkeys(("value", "low", "high"), "float64")
    rows = (
        {"id": each.result.id, "title": each.title, "dataset": each.result.dataset}
        | {"period": pd.Timestamp(point.day).tz_localize(None), **vars(point)}
        for each in found
        for point in trend_points(each, days=days)[1]
    )
    return typed_frame(rows, types)


def records_frame(records: Sequence[Record]) -> pd.DataFrame:
    """Returns each record's `key` and absolute `impact`, and then the check's `show` columns."""
    rows = ({"key": each.key, "impact": each.impact and abs(each.impact)} for each in records)
    ours = typed_frame(rows, {"key": "object", "impact": "float64"})
    # As objects first, or a long id beside a missing one would be rounded to a float.
    shown = pd.DataFrame([each.shown for each in records], dtype=object).convert_dtypes()
    return ours.join(shown.rename(columns={name: f"{name}_shown" for name in ours}))
