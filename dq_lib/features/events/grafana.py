"""Builds a category's Grafana dashboard, in the classic JSON model, on the series that `graphite` sends."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dq_lib.config.settings import Settings
from dq_lib.features.alerts import metrics_prefix, node
from dq_lib.features.events.category import PRODUCTION, Category
from dq_lib.features.events.contracts import event_name
from dq_lib.features.events.logs.shape import field_name, shape_of

_SOURCE = {"type": "graphite", "uid": "${datasource}"}
_GRID, _HEIGHT = 24, 8

Panel = tuple[str, str]  # its title and its Graphite expression


@dataclass(frozen=True)
class DashboardSummary:
    """The summary of `dq events --grafana` with no log."""

    files: list[str]


def dashboard(category: Category, settings: Settings | None) -> dict[str, Any]:
    base = f"{metrics_prefix(settings)}.events.{node(category.name)}"
    environment = node(next(iter(category.settings["logs"]), PRODUCTION))
    variables = [
        {"name": "datasource", "label": "Graphite", "type": "datasource", "query": "graphite"},
        {
            "name": "environment",
            "label": "Environment",
            "type": "query",
            "datasource": _SOURCE,
            "query": f"{base}.*",
            "refresh": 1,
            "current": {"text": environment, "value": environment},
        },
    ]
    return {
        "id": None,
        "uid": f"dq-events-{hashlib.sha256(base.encode()).hexdigest()[:16]}",
        "title": f"Events: {category.name}",
        "tags": ["dq", "events"],
        "timezone": "utc",
        "schemaVersion": 39,
        "time": {"from": "now-30d", "to": "now"},
        "templating": {"list": variables},
        "panels": [{"id": at, **panel} for at, panel in enumerate(_laid_out(_rows(category, base)), 1)],
    }


def _rows(category: Category, base: str) -> dict[str, list[Panel]]:
    log, first = f"{base}.$environment", base.count(".") + 3
    valid, enums = list[Panel](), list[Panel]()
    for contract in category.contracts:
        name, event = event_name(contract.triplet), ".".join((log, "event", *map(node, contract.triplet)))
        valid.append((name, f"aliasByMetric({event}.{{valid,invalid}})"))
        fields = (field_name(steps) for steps, field in shape_of(contract.schema).walk() if field.enum)
        enums += [(f"{name}: {field}", f"aliasByMetric({event}.enum.{node(field)}.*)") for field in fields]
    triplets = f"aliasByNode({log}.event.*.*.*.lines, {first}, {first + 1}, {first + 2})"
    totals = f"aliasByMetric({log}.total.{{lines,not_json,no_triplet,undocumented}})"
    return {
        "The log": [("Lines per event", triplets), ("Lines processed and thrown away", totals)],
        "Valid lines per contract": valid,
        "Enum fields": enums,
    }


def _laid_out(rows: dict[str, list[Panel]]) -> Iterator[dict[str, Any]]:
    top = 0
    for heading, panels in rows.items():
        if not panels:
            continue
        across = min(len(panels), 3)
        width = _GRID // across
        yield {"type": "row", "title": heading, "collapsed": False, "gridPos": {"x": 0, "y": top, "w": _GRID, "h": 1}}
        for at, (title, target) in enumerate(panels):
            down, along = divmod(at, across)
            yield {
                "type": "timeseries",
                "title": title,
                "datasource": _SOURCE,
                "gridPos": {"x": along * width, "y": top + 1 + down * _HEIGHT, "w": width, "h": _HEIGHT},
                "targets": [{"refId": "A", "target": target}],
                # Runs are rarer than Graphite's slots, so most slots are empty.
                "fieldConfig": {"defaults": {"min": 0, "custom": {"spanNulls": True}}, "overrides": []},
            }
        top += 1 + _HEIGHT * -(-len(panels) // across)
