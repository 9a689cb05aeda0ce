"""`dq review`, from top to bottom: find what changed, compare it with production, run its checks and write it up."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from dq_lib.checks.context import Context
from dq_lib.checks.reconcile.cells import parse_tolerance
from dq_lib.config.dbt.checks import manifest_checks, node_settings
from dq_lib.config.dbt.manifest import Manifest, read_manifest
from dq_lib.config.dbt.project import DbtProject, find_project
from dq_lib.config.dbt.stale import refuse_stale
from dq_lib.config.settings import Settings, read_project
from dq_lib.features.lineage import Graph, add_origins, build_graph
from dq_lib.features.review.baseline import sort_failures
from dq_lib.features.review.built import Builds
from dq_lib.features.review.changes import Change, Changes, is_unhashed
from dq_lib.features.review.comment import comment
from dq_lib.features.review.compare import Comparison
from dq_lib.features.review.summary import FAILED, UNPAIRED, Exposure, ModelReview, ReviewSummary
from dq_lib.model.check import Check
from dq_lib.model.clock import AsOf, parse_as_of
from dq_lib.model.display import first_few
from dq_lib.model.errors import DqError, Origin
from dq_lib.model.files import replacing
from dq_lib.model.result import Status
from dq_lib.model.run import Run
from dq_lib.model.serialize import load
from dq_lib.run.runner import Progress, run_checks
from dq_lib.workspace import Workspace, open_context, open_sources

_UNKNOWN_BUILD = (
    "dq cannot tell whether dbt has built these models, since the folders target and logs are not as dbt left them. "
    "A table from an earlier build would look unchanged."
)


@dataclass(frozen=True, repr=False)
class Review(Run):
    """The results of the checks in development. Only a failure that production does not have makes it fail."""

    @property
    def found(self) -> ReviewSummary:
        return load(ReviewSummary, self.summary)

    @property
    def markdown(self) -> str:
        return self.found.markdown

    @property
    def status(self) -> Status:
        found, plain = self.found, super().status
        outcomes, new = (
            {each.outcome for each in found.models},
            {each.id for each in (*found.newly_failing, *found.worse)},
        )
        if plain == "error" or outcomes & set(FAILED):
            return "error"
        if any(result.light == "fail" and result.id in new for result in self):
            return "fail"
        return "warn" if plain != "pass" or outcomes & set(UNPAIRED) or self.warnings else "pass"

    def __repr__(self) -> str:
        return self.markdown

    def _repr_html_(self) -> Any:
        return None  # so that a notebook shows the Markdown

    def _repr_markdown_(self) -> str:
        return self.markdown


def review(
    project: Workspace,
    manifest: str | Path,
    *,
    production_target: str | None = None,
    ignore: str | Sequence[str] = (),
    tolerance: float | str | None = None,
    out: str | Path | None = None,
    as_of: AsOf = None,
    progress: Progress | None = None,
) -> Review:
    """Compares the project's dbt models with those of production's `manifest`. It stores nothing and alerts nobody."""
    run, allowed = Review(as_of=parse_as_of(as_of), command="review"), parse_tolerance(tolerance)
    if not (dbt := project.settings.dbt_project()):
        raise DqError("`dq review` needs a dbt project. Run `dq init --dbt PATH`, or add `dbt: PATH` to dq.yml.")
    development, production = _manifests(dbt, Path(manifest).expanduser())
    builds = Builds(dbt, development)
    changes = Changes(development, production, builds.was_built)
    every = manifest_checks(dbt, development, project.root)
    every += [check for check in project.checks() if not check.dbt and check.id != "dbt"]
    with _contexts(project, _production(project, production_target), dbt, run.as_of) as (here, there):
        graph = build_graph(every, every, here.views, list(project.settings.sources), (development, dbt.source))
        sides = Comparison(dbt, here, there, [ignore] if isinstance(ignore, str) else ignore, allowed)
        models = list(_models(changes, builds.problems(changes), every, graph, sides, project.settings, progress))
        checks = _selected(every, graph, changes, [each.name for each in models if each.outcome == "not_built"])
        run = replace(run, results=run_checks(checks, here, run.run_id, progress=progress))
        if run.needs_lineage(checks, bool(here.views)):
            run = replace(run, results=add_origins(run, checks, here, project.settings.currency).results)
        failures = sort_failures(run, checks, changes, sides, project.root)
    if models and not builds.is_known:
        run = run.with_warnings(_UNKNOWN_BUILD)
    if seeds := [
        each.name for id_, each in development.nodes.items() if is_unhashed(each) and id_ not in changes.nodes
    ]:
        run = run.with_warnings(f"dbt keeps no checksum of a seed over 1 MB. To compare {first_few(seeds)}, build it.")
    nodes = [change.node for change in changes.nodes.values()]
    summary = replace(
        failures,
        changed=[node.name for node in nodes if changes.is_edited(node)],
        downstream=[node.name for node in nodes if not changes.is_edited(node)],
        models=models,
        removed_checks=changes.removed_tests(),
        exposures=[Exposure(each.name, each.owner, each.url, reads) for each, reads in changes.exposures()],
    )
    run = run.with_summary(summary)  # the comment shows the status, which depends on it
    run = run.with_summary(replace(summary, markdown=comment(run, summary)))
    return _written(run, Path(out).expanduser()) if out else run


def _manifests(dbt: DbtProject, path: Path) -> tuple[Manifest, Manifest]:
    """Returns the manifests of development and of production."""
    if not path.exists():
        raise DqError(f"There is no {path}. Give the manifest.json that dbt wrote for production, or its folder.")
    development, production = read_manifest(dbt.manifest), read_manifest(find_project(path).manifest)
    refuse_stale(dbt, development)
    if production.path == development.path or (production.invocation_id or None) == development.invocation_id:
        raise DqError(
            "This is the project's own manifest, in which nothing can have changed. Give the one that dbt wrote for "
            "production, and then build the changed models.",
            Origin(str(path)),
        )
    if production.project and production.project != development.project:
        problem = f"This manifest is of the dbt project '{production.project}', and not '{development.project}'."
        raise DqError(f"{problem} Give the right one.", Origin(str(path)))
    return development, production


def _production(project: Workspace, target: str | None) -> Settings:
    """Returns the settings of `target`, or else of a target called prod or production, or else the project's own."""
    for name in ("prod", "production") if target is None else ():
        with suppress(DqError):
            return read_project(project.root, target=name)
    return read_project(project.root, target=target or "")


@contextmanager
def _contexts(
    project: Workspace, production: Settings, dbt: DbtProject, as_of: datetime
) -> Iterator[tuple[Context, Context]]:
    """Opens development and production, which are one object if their models share a connection."""
    with open_context(project.settings, as_of) as context, open_sources(production) as there:
        same = False
        with suppress(DqError):  # each model will report it
            places = (each.locations[each.name(dbt.source)]() for each in (context.sources, there))
            same = len({each.resolve() if isinstance(each, Path) else each for each in places}) == 1
        yield context, context if same else replace(context, sources=there)


def _models(
    changes: Changes,
    unbuilt: Mapping[str, str],
    checks: Sequence[Check],
    graph: Graph,
    sides: Comparison,
    settings: Settings,
    progress: Progress | None,
) -> Iterator[ModelReview]:
    """Compares each changed table. Its key and money come from dbt, on either side, or else from a check on it."""
    own, earlier = node_settings(changes.development), node_settings(changes.production)
    judged = dict[str, list[dict[str, Any]]]()
    for check in (each for each in checks if each.id in graph.checks and not each.dataset.sql):
        judged.setdefault(graph.checks[check.id].node, []).append(vars(check))
    tables = [change for change in changes.nodes.values() if change.node.resource_type != "source"]
    for done, change in enumerate(tables):
        node, old = change.node, change.old
        if progress:
            progress(done, len(tables), node.name)
        given = [own.get(node.unique_id, {}), earlier[old.unique_id] if old else {}, *judged.get(node.name, ())]
        impact, scorecard = (
            next((each[name] for each in given if each.get(name)), None) for name in ("impact", "scorecard")
        )
        model = ModelReview(
            node.name,
            change.reasons,
            "ephemeral",
            was=old.name if old and old.name != node.name else None,
            impact=impact,
            currency=settings.scorecard(scorecard).currency,
        )
        if node.unique_id in unbuilt and node.relation:
            yield replace(model, outcome="not_built", message=unbuilt[node.unique_id])
        elif node.relation:
            yield sides.compare(
                change, model, [*filter(None, (each.get("key") for each in given)), *_unique_key(change)]
            )
        else:
            yield model if change.new else replace(model, outcome="removed")


def _unique_key(change: Change) -> list[list[str]]:
    """Returns the key on which an incremental model merges. A snapshot has many rows for each value of its own."""
    key = change.node.config.get("unique_key") if change.node.resource_type == "model" else None
    return [[key] if isinstance(key, str) else key] if key else []


def _selected(checks: Sequence[Check], graph: Graph, changes: Changes, unbuilt: Sequence[str]) -> list[Check]:
    """Returns the checks that read the changed tables, the changed tests, and the files that cannot be read."""
    models = {change.new.name: change.new for change in changes.nodes.values() if change.new}
    # A check in queries/ may name a table that has gone, or that two schemas have. It is then no model in the graph.
    tables = {
        name: node.stored.name.lower() for name, node in graph.nodes.items() if node.kind == "table" and node.stored
    }
    now = {node.identifier.lower() for node in changes.development.nodes.values() if node.relation}
    touched = {node.identifier.lower() for each in changes.nodes.values() for node in (each.new, each.old) if node}
    named = [name for name, table in tables.items() if table in touched]
    gone = [name for name in named if tables[name] not in now]

    def reading(*names: str) -> set[str]:
        return set(graph.checks_on(*names, *graph.downstream(*names)))

    errors = dict.fromkeys(reading(*unbuilt), "It reads a model that was not built.")
    errors |= dict.fromkeys(reading(*gone), "It reads a table that this change removes or renames. Correct the check.")
    wanted = reading(*models, *named)
    wanted |= {test.name for test in changes.development.tests if test.enabled and changes.is_changed(test)}

    def fitted(check: Check) -> Check:
        if check.id in errors:
            return replace(check, error=errors[check.id])
        # By its bare name, the connection might find production's table.
        if not (check.dbt or check.error) and (model := models.get(graph.checks[check.id].node)) and model.relation:
            return replace(check, dataset=replace(check.dataset, relation=model.relation, identifier=model.identifier))
        return check

    return [
        fitted(each) for each in checks if (each.id in wanted and not each.disabled) or (each.error and not each.dbt)
    ]


def _written(run: Review, path: Path) -> Review:
    try:
        with replacing(path) as part:
            part.write_text(run.markdown, encoding="utf-8")
    except OSError as error:
        return run.with_errors(f"Cannot write {path}: {error.strerror}. Choose another file.")
    return run
