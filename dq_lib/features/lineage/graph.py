"""The graph of a project: its datasets, rules and exposures, and which of them each is built from."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple, TypeVar

from dq_lib.model.check import Dataset

T = TypeVar("T")
ROWS = ""  # in the place of a column: the table as a whole, as a count of its rows reads it
ANY = "*"  # in the place of a column: the SQL does not show which


class Field(NamedTuple):
    """A node's `column`, in lower case."""

    node: str
    column: str

    def __str__(self) -> str:
        return self.node if self.column in (ROWS, ANY) else f"{self.node}.{self.column}"


@dataclass(frozen=True)
class Node:
    """A table, view or rule of the project, or a source, seed, snapshot, model or exposure of dbt.

    `parents` maps each table that its `sql` reads, as `table_key` spells it, to that table's node. `stored` says how
    to open it, if its `source` holds it.
    """

    name: str
    kind: str
    parents: Mapping[str, str]
    sql: str | None = None
    source: str | None = None
    stored: Dataset | None = None
    owner: str | None = None
    tags: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # that define or describe it
    aliases: tuple[str, ...] = ()  # further names by which a selector finds it


@dataclass(frozen=True)
class Placement:
    """The `node` whose rows a check judges, and the tables that it also `reads`, in the form of `Node.parents`."""

    node: str
    reads: Mapping[str, str]
    references: str | None = None  # the one in which it looks its values up
    sql: str | None = None  # the query that a user wrote for it, if that must be read to tell its columns
    columns: tuple[str, ...] = ()  # or else those of the node that it judges
    aliases: tuple[str, ...] = ()  # further names by which a selector finds the check


def table_key(parts: Iterable[str]) -> str:
    """Returns the parts of a table's name as one text, without case or quotes."""
    return ".".join(part.strip('"`[]') for part in parts).lower()


@dataclass(frozen=True)
class Graph:
    """The `nodes` by name, and the placement of each of the `checks` by id."""

    nodes: Mapping[str, Node]
    checks: Mapping[str, Placement]

    def parents(self, name: str) -> list[str]:
        return [each for each in dict.fromkeys(self.nodes[name].parents.values()) if each != name]

    def children(self, name: str) -> list[str]:
        return self._children.get(name, [])

    def upstream(self, *names: str, depth: int | None = None) -> list[str]:
        """Returns the nodes that these are built from, nearest first, up to `depth` steps away."""
        return reached(names, self.parents, depth)

    def downstream(self, *names: str, depth: int | None = None) -> list[str]:
        """Returns the nodes that are built from these, nearest first, up to `depth` steps away."""
        return reached(names, self.children, depth)

    def checks_on(self, *names: str) -> list[str]:
        """Returns the ids of the checks that judge or read any of these nodes."""
        wanted = set(names)
        return [id_ for id_, place in self.checks.items() if wanted & {place.node, *place.reads.values()}]

    def references(self) -> list[tuple[str, str]]:
        """Returns each pair of a dataset and another that a check requires to hold its values."""
        return list(dict.fromkeys((each.node, each.references) for each in self.checks.values() if each.references))

    @cached_property
    def rank(self) -> dict[str, int]:
        """Each node's place in an order in which it follows all that it is built from."""
        try:
            order = list(TopologicalSorter({name: self.parents(name) for name in self.nodes}).static_order())
        except CycleError:  # the checks on such views report it
            order = list(self.nodes)
        return {name: place for place, name in enumerate(order)}

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self.nodes:
            for parent in self.parents(name):
                found[parent].append(name)
        return found


def reached(start: Iterable[T], step: Callable[[T], Iterable[T]], depth: int | None = None) -> list[T]:
    """Returns what lies up to `depth` steps from the start, nearest first."""
    found, frontier, steps = dict[T, None](), list(start), 0
    while frontier and steps != depth:
        frontier = list(dict.fromkeys(each for name in frontier for each in step(name) if each not in found))
        found |= dict.fromkeys(frontier)
        steps += 1
    return list(found)
