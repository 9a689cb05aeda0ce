"""Puts each failure of a run under the failures upstream at which it starts, and finds what each one affects."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from dq_lib.checks.context import Context
from dq_lib.features.lineage.build import build_graph
from dq_lib.features.lineage.columns import ColumnLineage
from dq_lib.features.lineage.evidence import Evidence
from dq_lib.features.lineage.graph import ANY, ROWS, Field
from dq_lib.features.lineage.reading import failing_fields, judged_fields, referenced_fields
from dq_lib.model.check import Check
from dq_lib.model.lineage import Affected, Cause, LineageDetails, Trace
from dq_lib.model.result import Result
from dq_lib.model.run import Run
from dq_lib.model.secrets import redact


def add_origins(
    run: Run, checks: Sequence[Check], context: Context, currency: Callable[[Result], str] = lambda _: "$"
) -> Run:
    """Returns the run with `caused_by` and `affects` on each failing result. No status changes."""
    by_id = {check.id: check for check in checks}
    failing = [each for each in run if each.light in ("fail", "warn") and each.id in by_id]
    if not failing:
        return run
    try:
        graph = build_graph(
            [by_id[each.id] for each in failing], checks, context.views, list(context.sources.locations)
        )
        lineage = ColumnLineage(graph, context.sources)
        failures = [Failure(by_id[each.id], each, lineage) for each in failing if each.id in graph.checks]
        with Evidence(lineage, context) as evidence:
            traces = _traces(failures, _find_causes(failures, lineage, evidence), evidence, currency)
    except Exception as error:  # the verdicts matter more than their grouping
        return run.with_warnings(f"Could not trace the failures' lineage. {redact(f'{type(error).__name__}: {error}')}")
    traced = (each.with_details(LineageDetails(traces[each.id])) if each.id in traces else each for each in run)
    return replace(run, results=tuple(traced))


class Failure:
    """A failing check. Its columns are looked up only if another dataset lies upstream or downstream of it."""

    def __init__(self, check: Check, result: Result, lineage: ColumnLineage) -> None:
        self.id, self.check, self.result, self.lineage = check.id, check, result, lineage
        self.place = lineage.graph.checks[check.id]
        self.is_rule = lineage.graph.nodes[self.place.node].kind == "rule"
        # A rule that joins several datasets does not say which of them is wrong.
        datasets = set(self.place.reads.values()) if self.is_rule else {self.place.node}
        self.dataset = datasets.pop() if len(datasets) == 1 else None

    @cached_property
    def faulty(self) -> set[Field]:
        """The fields of its `dataset` that are at fault."""
        return {each for each in failing_fields(self.check, self.result, self.lineage) if each.node == self.dataset}

    @property
    def subject(self) -> str:
        return str(next(iter(self.faulty))) if len(self.faulty) == 1 else str(self.dataset)

    def link(self, read: set[Field]) -> Cause | None:
        """Returns this failure as the cause of one that has `read` these fields, if any of them is at fault."""
        columns = {each.column for each in read if each.node == self.dataset}
        faulty = {each.column for each in self.faulty} if columns else set()
        if ROWS in faulty or (columns & faulty) - {ANY}:
            return Cause(self.id, self.subject)
        return Cause(self.id, self.subject, by_table=True) if faulty and ANY in columns | faulty else None

    def found_empty(self, other: "Failure") -> bool:
        """Returns whether this is a `row_count` that found no rows in the period on which `other` fails."""
        own, theirs = self.check, other.check
        return (
            (own.kind, self.result.status, self.result.value) == ("row_count", "fail", 0)
            and bool(own.grain and not own.by and own.where in (None, theirs.where))
            and (own.dataset.where, own.grain, own.time_column)
            == (theirs.dataset.where, theirs.grain, theirs.time_column)
            and own.dataset.timezone == theirs.dataset.timezone
            and not other.result.value
            and other.result.failed is None
        )

    def affected(self) -> Iterator[Affected]:
        graph = self.lineage.graph
        if self.dataset and graph.children(self.dataset):
            # A repeated row reaches whatever reads the table, with or without its key.
            fields = {Field(self.dataset, ROWS)} if self.check.kind == "unique" else self.faulty
            for name, columns in self.lineage.downstream(fields).items():
                if (node := graph.nodes[name]).kind != "rule":
                    yield Affected(name, node.kind, node.owner, by_table=columns == {ANY})


def _find_causes(failures: Sequence[Failure], lineage: ColumnLineage, evidence: Evidence) -> dict[str, list[Cause]]:
    """Returns each failure's causes. They are origins: failures that have no cause themselves."""
    graph, on = lineage.graph, defaultdict[str | None, list[Failure]](list)
    for failure in failures:
        on[failure.dataset].append(failure)
    below = set(graph.downstream(*filter(None, on)))
    causes: dict[str, list[Cause]] = {}
    pending = set[str]()  # in a circle of `references`, these cannot be causes

    def is_origin(failure: Failure) -> bool:
        if failure.id not in causes and failure.id not in pending:
            pending.add(failure.id)
            found = list(candidates(failure))
            if any(each.explains_all for each in found):
                found = [each for each in found if each.shared]
            causes[failure.id] = sorted(found, key=lambda each: (-(each.shared or 0), each.by_table))
        return causes.get(failure.id) == []

    def candidates(failure: Failure) -> Iterator[Cause]:
        counted = next(
            (each for each in on.get(failure.dataset, ()) if failure.dataset and each.found_empty(failure)), failure
        )
        if counted is not failure and is_origin(counted):
            yield Cause(counted.id, counted.subject)
        others = set(failure.place.reads.values()) - {failure.place.node}
        if failure.place.node not in below and not any(each in below or each in on for each in others):
            return
        judged, looked_up = judged_fields(failure.check, lineage), referenced_fields(failure.check, lineage)
        judged = {Field(each.node, ROWS) for each in judged} if failure.result.empty else judged
        above, parents = lineage.upstream(judged, below), looked_up | lineage.upstream(looked_up, below)
        nodes = sorted({each.node for each in (*judged, *above, *parents)} - {failure.place.node})
        for other in (other for node in nodes for other in on.get(node, ()) if other is not failure):
            # Two rules that read one table only share it.
            if (cause := other.link(above if other.is_rule else above | judged)) and is_origin(other):
                shared = evidence.shared(failure.check, other.check)
                if shared is None or shared[0]:
                    yield replace(cause, shared=shared[0], of=shared[1], by_table=False) if shared else cause
            elif other.check.kind != "unique" and (cause := other.link(parents)) and is_origin(other):
                yield cause  # a repeated value is still found, so it makes no orphan

    for failure in sorted(failures, key=lambda each: graph.rank[each.place.node]):
        is_origin(failure)
    return causes


def _traces(
    failures: Sequence[Failure],
    causes: Mapping[str, list[Cause]],
    evidence: Evidence,
    currency: Callable[[Result], str],
) -> dict[str, Trace]:
    under = defaultdict(list)
    for failure in failures:
        for cause in causes[failure.id]:
            under[cause.id].append(failure)
    traces = {}
    for failure in failures:
        places = (each.place.node for each in under[failure.id] if not each.is_rule)
        nodes = (failure.lineage.graph.nodes[each] for each in places if each != failure.place.node)
        affected = {each.name: each for each in failure.affected()}
        affected |= {
            node.name: Affected(node.name, node.kind, node.owner) for node in nodes if node.name not in affected
        }
        priced = defaultdict(list)
        for each in under[failure.id]:
            if each.result.impact:
                priced[currency(each.result)].append((each.check, each.result))
        money = {name: evidence.at_risk(group) for name, group in priced.items()}
        trace = Trace(
            causes=tuple(causes[failure.id]),
            affected=tuple(sorted(affected.values(), key=lambda each: each.kind != "exposure")),
            downstream=tuple(each.id for each in under[failure.id]),
            at_risk={name: amount for name, (amount, _) in money.items()},
            at_least=any(more for _, more in money.values()) or any(each.result.unpriced for each in under[failure.id]),
        )
        if trace != Trace():
            traces[failure.id] = trace
    return traces
