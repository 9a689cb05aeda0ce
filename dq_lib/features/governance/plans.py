"""Reads a project's governance folder: plans/*.yml and incidents.yml."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path
from typing import Any

from dq_lib.checks.kind import Setting
from dq_lib.config.document import origin_of, read_yaml
from dq_lib.config.fields import read_entries, read_settings, required_text
from dq_lib.config.incidents import Incident, governance_folders, read_incidents
from dq_lib.config.queries import files_in, label_of
from dq_lib.config.settings import Settings
from dq_lib.model.condition import Condition
from dq_lib.model.errors import DqError, Origin

WAYPOINTS = ("source system owner", "data platform team", "analytics engineering", "data consumer")
LAYERS = {"source": "Source system", "raw": "Raw", "common": "Common model", "mart": "Mart"}

Entry = Mapping[str, Any]


@dataclass(frozen=True)
class Standard:
    """A plan's quality standard. Without `expect`, it is met when its check passes or warns."""

    name: str
    check: str
    expect: Condition | None = None
    origin: Origin = field(default_factory=Origin)


@dataclass(frozen=True)
class Plan:
    id: str
    title: str
    dri: str | None = None
    problem: str | None = None
    epic: str | None = None
    waypoint: str | None = None
    keywords: tuple[str, ...] = ()
    root_causes: tuple[Entry, ...] = ()
    definitions: tuple[Entry, ...] = ()
    flow: tuple[tuple[str, str], ...] = ()
    standards: tuple[Standard, ...] = ()
    owners: tuple[Entry, ...] = ()
    solutions: tuple[Entry, ...] = ()

    def gaps(self) -> dict[str, str]:
        """Returns what each of the plan's eight parts lacks, which is "" for a complete part."""
        layers = [name.lower() for layer, name in LAYERS.items() if all(o["layer"] != layer for o in self.owners)]
        undated = [each for each in self.solutions if not each.get("date")]
        permanent = any(each["type"] == "permanent" for each in self.solutions)
        parts = {
            "Owner (DRI)": (self.dri, ""),
            "Problem statement and epic": (self.problem, "" if self.epic else "no epic"),
            "Root causes": (self.root_causes, ""),
            "Data definitions": (self.definitions, ""),
            "Data flow": (self.flow, ""),
            "Quality standards": (self.standards, ""),
            "Owners of tables and columns": (self.owners, f"none for {', '.join(layers)}" if layers else ""),
            "Solutions": (self.solutions, "no permanent one" if not permanent else "a date is missing" * bool(undated)),
        }
        return {part: lack if content else "missing" for part, (content, lack) in parts.items()}


MAX_STEPS = 60  # in a data flow


ENTRIES = {
    "root_causes": {"cause": required_text("Say what goes wrong."), "detail": Setting("text", "How it shows.")},
    "definitions": {
        "system": required_text("Name the source system."),
        "table": required_text("Name its table."),
        "field": required_text("Name the field."),
        "definition": Setting("text", "What the field means."),
    },
    "standards": {
        "name": required_text("Say what must hold."),
        "check": required_text("Give the id of the check that measures it."),
        "expect": Setting("condition", "A condition on that check's numbers. Default: the check's own."),
    },
    "owners": {
        "layer": required_text(f"Choose from {', '.join(LAYERS)}.", *LAYERS),
        "system": Setting("text", "Where the table is."),
        "table": required_text("Name the table."),
        "column": Setting("text", "The column. Default: all."),
        "owner": required_text("Name who answers for it."),
    },
    "solutions": {
        "type": required_text("Choose temporary or permanent.", "temporary", "permanent"),
        "solution": required_text("Say what is to be done."),
        "date": Setting("text", "When it is due."),
        "owner": Setting("text", "Who does it."),
        "done": Setting("bool", "Whether it is in place."),
    },
}
PLAN = {
    "title": Setting("text", "Its heading."),
    "dri": Setting("text", "Who drives the plan."),
    "problem": Setting("text", "What is wrong, and what that costs."),
    "epic": Setting("text", "The address of its epic."),
    "waypoint": Setting("text", "Where its issues are usually solved.", choices=WAYPOINTS),
    "keywords": Setting("names", "Words that tie a described problem to this plan."),
    "flow": Setting("names", "Paths of the data, as A -> B -> C."),
    **{name: Setting("any", "A list.") for name in ENTRIES},
}


@dataclass(frozen=True)
class Governance:
    """A project's plans and incidents, with an error for each one that could not be read."""

    plans: tuple[Plan, ...]
    incidents: tuple[Incident, ...]
    errors: tuple[str, ...]


def read_governance(settings: Settings) -> Governance:
    """Reads the governance folder. A file that cannot be read is reported in `errors`, and the others still count."""
    plans, (incidents, errors) = {}, read_incidents(settings)
    for folder in governance_folders(settings):
        for path in files_in(folder, (".yml", ".yaml")):
            label = label_of(path, settings.root)
            try:
                if path.parent != folder:
                    plans[path.stem] = _plan(path, label)
                elif path.stem not in ("incidents", "plan-template"):
                    raise DqError("Move a plan to governance/plans/, and incidents to incidents.yml.", Origin(label))
            except DqError as error:
                errors.append(str(error))
    return Governance(tuple(plans.values()), tuple(incidents), tuple(errors))


def _plan(path: Path, label: str) -> Plan:
    origin, document = Origin(label), read_yaml(path, label) or {}
    given = {name: value for name, value in read_settings(document, PLAN, origin).items() if value}
    lists = {name: list(read_entries(document, name, known, origin)) for name, known in ENTRIES.items()}
    for values, place in lists["solutions"]:
        if "date" in values:
            values["date"] = _day(values["date"], place)
    for values, place in lists["standards"]:
        if "expect" in values and values["expect"].usual:
            raise DqError("A standard cannot expect `usual`. Put that on its check, and leave `expect` out.", place)
    given |= {name: tuple(values for values, _ in entries) for name, entries in lists.items()}
    given["standards"] = tuple(Standard(**values, origin=place) for values, place in lists["standards"])
    given["flow"] = _flow(given.get("flow", ()), origin_of(document, "flow", origin))
    return Plan(path.stem, given.pop("title", path.stem), **given)


def _day(text: str, origin: Origin) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise DqError(f"Cannot read '{text}' as a date. Write it like 2027-01-04.", origin) from None


def _flow(paths: tuple[str, ...], origin: Origin) -> tuple[tuple[str, str], ...]:
    edges: dict[tuple[str, str], None] = {}
    for path in paths:
        steps = [step.strip() for step in re.split(r"-+>|→", path)]
        if len(steps) < 2 or not all(steps):
            raise DqError(f"Cannot read the flow '{path}'. Write it like `Billing -> Raw -> Mart`.", origin)
        edges |= dict.fromkeys(pairwise(steps))
    if len(edges) > MAX_STEPS:
        raise DqError(f"The flow has more than {MAX_STEPS} arrows. Show only what bears on the problem.", origin)
    order = TopologicalSorter[str]()
    for source, target in edges:
        order.add(target, source)
    try:
        order.prepare()
    except CycleError as error:
        circle = " -> ".join(error.args[1])
        raise DqError(
            f"The flow runs in a circle: {circle}. Give the second visit a name of its own.", origin
        ) from None
    return tuple(edges)
