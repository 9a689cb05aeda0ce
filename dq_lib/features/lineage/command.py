"""`dq lineage`: the graph of a project, or the part around a dataset, a column or a check, with each node's status."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from dq_lib.features.lineage.build import project_graph
from dq_lib.features.lineage.columns import ColumnLineage
from dq_lib.features.lineage.graph import ANY, ROWS, Field, Graph
from dq_lib.features.lineage.reading import judged_fields
from dq_lib.features.status import RED, current_results, is_stale, last_day
from dq_lib.model.check import Check
from dq_lib.model.display import SYMBOLS, first_few
from dq_lib.model.errors import DqError, resolve
from dq_lib.model.result import Result, Status, worst
from dq_lib.model.run import Run
from dq_lib.model.templates import html_table
from dq_lib.workspace import Workspace

HEADER = ("Status", "Name", "Kind", "Columns", "Built from", "References", "Owner", "Failing")


@dataclass(frozen=True)
class NodeStatus:
    """A node with the worst latest `status` of its checks, if it has any. Its `parents` are those that are shown.

    Around a column, `columns` are those that it comes from or goes into. With `by_table` there may be others.
    """

    name: str
    kind: str
    parents: tuple[str, ...]
    references: tuple[str, ...]
    owner: str | None
    status: Status | None
    failing: tuple[str, ...]
    columns: tuple[str, ...] = ()
    by_table: bool = False

    @property
    def columns_text(self) -> str:
        return first_few([*self.columns, *["(traced by table)"] * self.by_table], 4)

    def cells(self) -> tuple[str, ...]:
        status = f"{SYMBOLS[self.status]} {self.status}" if self.status else ""
        parents, references, failing = (first_few(each, 3) for each in (self.parents, self.references, self.failing))
        return status, self.name, self.kind, self.columns_text, parents, references, self.owner or "", failing


@dataclass(frozen=True)
class LineageSummary:
    """The `nodes` that are shown, each after those that it is built from, and the one that they are `around`."""

    nodes: Sequence[NodeStatus] = ()
    around: str | None = None
    upstream: Sequence[str] = ()
    downstream: Sequence[str] = ()


@dataclass(frozen=True, repr=False)
class Lineage(Run):
    """A `part` of the project's whole `graph`."""

    graph: Graph = field(kw_only=True)
    part: LineageSummary = field(kw_only=True)

    def __repr__(self) -> str:
        return "\n".join("  ".join(filter(None, node.cells())) for node in self.part.nodes)

    def _repr_html_(self) -> str:
        nodes = self.part.nodes
        return html_table(HEADER, [node.cells() for node in nodes], [node.status or "no_data" for node in nodes])


def lineage(
    project: Workspace, name: str | None = None, *, depth: int | None = None, until: date | None = None
) -> Lineage:
    """Returns all nodes, or those up to `depth` steps from a dataset, a `dataset.column` or a check's id.

    The statuses are the latest up to the day `until`. Only a column or a check opens the source.
    """
    checks = {check.id: check for check in project.checks()}
    graph = project_graph(project, list(checks.values()))
    results = [each for each in current_results(project, until) if each.id in graph.checks]
    today, settings = last_day(project, until) or date.min, project.settings
    stale = {each.id for each in results if each.light not in (*RED, "disabled") and is_stale(each, settings, today)}
    if name is None:
        part = LineageSummary(_statuses(graph, graph.nodes, results, stale))
    else:
        with project.sources() as sources:
            part = _around(str(name), depth, ColumnLineage(graph, sources), checks, results, stale)
    return Lineage(command="lineage", graph=graph, part=part).with_summary(part)


def _around(
    name: str,
    depth: int | None,
    lineage: ColumnLineage,
    checks: Mapping[str, Check],
    results: Sequence[Result],
    stale: Container[str],
) -> LineageSummary:
    graph = lineage.graph
    node, fields = _find(name, lineage, checks)
    above, below = graph.upstream(node, depth=depth), graph.downstream(node, depth=depth)
    reached: dict[str, set[str]] = {}
    if fields:
        for each in fields | lineage.upstream(fields):
            reached.setdefault(each.node, set()).add(each.column)
        reached |= lineage.downstream({each for each in fields if each.node == node})
        above, below = ([each for each in side if each in reached] for side in (above, below))

        def concerns(result: Result) -> bool:
            if (own := graph.checks[result.id].node) not in (node, *above, *below):
                return False
            judged = {each.column for each in judged_fields(checks[result.id], lineage)}
            columns = reached.get(own, set())
            return graph.nodes[own].kind == "rule" or bool(judged & columns or (judged | columns) & {ROWS, ANY})

        results = list(filter(concerns, results))
    else:
        above += [table for each, table in graph.references() if each == node and table not in (node, *above, *below)]
    nodes = [
        replace(each, columns=tuple(sorted(columns - {ROWS, ANY})), by_table=ANY in columns)
        for each in _statuses(graph, {node, *above, *below}, results, stale)
        for columns in [reached.get(each.name, set())]
    ]
    return LineageSummary(nodes, node, above, below)


def _find(name: str, lineage: ColumnLineage, checks: Mapping[str, Check]) -> tuple[str, set[Field]]:
    """Returns the node that a name stands for, and the fields if it is that of a column or a check."""
    graph, (table, _, column) = lineage.graph, name.rpartition(".")
    if name not in graph.nodes and name in graph.checks:
        return graph.checks[name].node, judged_fields(checks[name], lineage)
    try:
        return resolve(name, graph.nodes, "dataset", "this project"), set()
    except DqError:
        if not table:
            raise
    node = resolve(table, graph.nodes, "dataset", "this project")
    return node, {Field(node, resolve(column, lineage.columns(node) or [column.lower()], "column", f"'{node}'"))}


def _statuses(graph: Graph, names: Iterable[str], results: Sequence[Result], stale: Container[str]) -> list[NodeStatus]:
    on: dict[str, list[Result]] = {name: [] for name in sorted(names, key=graph.rank.__getitem__)}
    references: dict[str, list[str]] = {}
    for result in results:
        on.get(graph.checks[result.id].node, []).append(result)
    for name, table in graph.references():
        references.setdefault(name, []).append(table)
    return [
        NodeStatus(
            name,
            graph.nodes[name].kind,
            tuple(parent for parent in graph.parents(name) if parent in on),
            tuple(table for table in references.get(name, ()) if table in on),
            graph.nodes[name].owner,
            _status(found, stale),
            tuple(each.id for each in found if each.light in (*RED, "warn") and each.id not in stale),
        )
        for name, found in on.items()
    ]


def _status(results: Sequence[Result], stale: Container[str]) -> Status | None:
    """Returns the worst status. A node is not green while a check of it is what other pages call not run."""
    current = [each.light for each in results if each.id not in stale]
    light = worst(current)
    return light if light in (*RED, "warn") or 0 < len(current) == len(results) else None
