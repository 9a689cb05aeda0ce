"""Runs the checks that fail in development on production, to tell new failures from those that are there already."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from dq_lib.config.dbt.checks import manifest_checks
from dq_lib.config.dbt.manifest import DataTest
from dq_lib.features.lineage import reached
from dq_lib.features.review.changes import Changes
from dq_lib.features.review.compare import Comparison
from dq_lib.features.review.records import count_new_records
from dq_lib.features.review.summary import Failing, ReviewSummary
from dq_lib.model.check import Check
from dq_lib.model.errors import DqError
from dq_lib.model.result import Numbers, Result
from dq_lib.model.run import Run
from dq_lib.run.runner import run_checks

_FAILING = ("fail", "warn")
_UNCOMPILED = "Production's manifest lacks the test's SQL. Use one from `dbt compile` or `dbt build`."


def sort_failures(run: Run, checks: Sequence[Check], changes: Changes, sides: Comparison, root: Path) -> ReviewSummary:
    """Returns the run's failures as new, worse or old. One that cannot be judged in production counts as new."""
    failing = [(check, result) for check, result in zip(checks, run, strict=True) if result.light in _FAILING]
    before = _in_production([check for check, _ in failing], changes, sides, root)
    measured = dict(zip(before, run_checks(list(before.values()), sides.production, run.run_id), strict=True))
    added = {test.name for test in changes.development.tests} - changes.tests.keys()
    new, worse, already = [], [], []
    for check, result in failing:
        if (old := measured.get(check.id)) is None:
            new.append(Failing(check.id, "The check is new." if check.id in added else "Not run there."))
        elif old.light not in _FAILING or (old.light, result.light) == ("warn", "fail"):
            said = {"warn": f"It only warns. {old.message}", "error": f"Not known. {old.message}"}
            new.append(Failing(check.id, said.get(old.light, "It passes." if old.light == "pass" else old.message)))
        elif _is_worse(check, result, old):
            worse.append(Failing(check.id, old.message))
        elif result.failed and (others := _other_records(check, before[check.id], sides)):
            worse.append(Failing(check.id, f"{others} {old.message}"))
        else:
            already.append(Failing(check.id, old.message))
    return ReviewSummary(newly_failing=new, worse=worse, already_failing=already)


def _is_worse(check: Check, new: Result, old: Result) -> bool:
    """Returns whether the numbers are worse, of the whole check or of one of its failing segments."""
    if new.empty and not old.empty:
        return True
    if not check.dbt and new.failed is None and not new.segments:
        return (new.value, new.message) != (old.value, old.message)  # a metric does not say which way is worse
    fields = {"failed", "value", *(each.field for each in (check.expect, check.warn_unless) if each and each.field)}

    def worsened(after: Numbers, before: Numbers) -> bool:
        for name in fields:
            now, then = getattr(after, name), getattr(before, name)
            if name == "processed" or (name == "value" and not check.dbt):
                if now != then:
                    return True
            elif (abs(now or 0) - abs(then or 0)) * (-1 if name.startswith("pass") else 1) > 0:
                return True
        return False

    earlier = {str(each.by): each for each in old.segments if each.status in _FAILING}
    segments = [(each, earlier.get(str(each.by))) for each in new.segments if each.status in _FAILING]
    return worsened(new, old) or any(
        not then or (then.status, now.status) == ("warn", "fail") or worsened(now, then) for now, then in segments
    )


def _other_records(new: Check, old: Check, sides: Comparison) -> str:
    """Returns a sentence about the failing rows that production lacks, or nothing if it has them all."""
    try:
        count = count_new_records(new, old, sides)
    except DqError as error:
        return f"The failing rows could not be compared. {error}"
    return f"Of the rows that fail in this change, it passes or lacks {count:,}." if count else ""


def _in_production(checks: Sequence[Check], changes: Changes, sides: Comparison, root: Path) -> Mapping[str, Check]:
    """Returns the check to run in production for each of these that has one, by the latter's id."""
    before = {each.new.relation: each.old and each.old.relation for each in changes.nodes.values() if each.new}
    found = {}
    for check in (each for each in checks if not each.dbt):
        if check.dataset.relation and (relation := before[check.dataset.relation]):
            found[check.id] = replace(check, dataset=replace(check.dataset, relation=relation))
        # On one connection, SQL that names a table would judge the same rows twice.
        elif not check.dataset.relation and sides.production is not sides.development:
            found[check.id] = check
    wanted = {check.id for check in checks if check.dbt}
    tests = [test for test in changes.development.tests if test.name in wanted and test.name in changes.tests]
    if tests:
        manifest = replace(changes.production, tests=tuple(_compiled(test, changes) for test in tests))
        for test, old, check in zip(
            tests, manifest.tests, manifest_checks(sides.project, manifest, root), strict=False
        ):
            found[test.name] = check if old.compiled_sql else replace(check, error=_UNCOMPILED)
    return found


def _compiled(test: DataTest, changes: Changes) -> DataTest:
    """Returns production's test. If that is not compiled and is the same test, it gets this SQL on its own tables."""
    old, nodes = changes.tests[test.name], changes.development.nodes

    def inlined(id_: str) -> list[str]:
        return list(nodes[id_].depends_on) if id_ in nodes and not nodes[id_].relation else []

    read = [nodes[id_] for id_ in (*test.depends_on, *reached(test.depends_on, inlined)) if id_ in nodes]
    tables = {node.relation: changes.counterparts.get(node.unique_id) for node in read if node.relation}
    renamed = {name: before.relation for name, before in tables.items() if before and before.relation}
    # The SQL of an ephemeral model is part of the test's, so a changed one would be blamed on production.
    same = not changes.is_changed(test) and not any(changes.is_edited(each) for each in read if not each.relation)
    if old.compiled_sql is not None or not same or not renamed or len(renamed) < len(tables):
        return old
    names = re.compile("|".join(rf"{re.escape(name)}(?!\w)" for name in renamed))

    def moved(sql: str) -> str:
        return names.sub(lambda name: renamed[name[0]], sql)

    return replace(old, compiled_sql=moved(test.compiled_sql or ""), ctes=tuple(map(moved, test.ctes)))
