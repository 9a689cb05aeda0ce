"""Compares two manifests: what a pull request changes, and what is built from that. It sends no query."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Any

from dq_lib.config.dbt.manifest import DataTest, Manifest, Node
from dq_lib.features.lineage import reached

DOWNSTREAM = "downstream"
_DESCRIPTIVE = ("meta", "tags", "docs", "persist_docs", "group", "access", "grants", "description", "enabled")
_PLACE = ("schema", "database", "target_schema", "target_database")
_VARIABLE = re.compile(r"\b(?:env_)?var\s*\(")
# Jinja whose output depends on the target, the clock or the tables that exist.
_VOLATILE = re.compile(r"is_incremental|run_started_at|invocation_id|datetime|run_query|statement|\btarget\.(?!schema)")


@dataclass(frozen=True)
class Change:
    """A node as it is in development and in production. A new or a removed one has only one of the two."""

    new: Node | None
    old: Node | None
    reasons: tuple[str, ...]

    @property
    def node(self) -> Node:
        node = self.new or self.old
        assert node
        return node


class Changes:
    """The differences between two manifests. `was_built` says whether dbt has built a node in development."""

    def __init__(self, development: Manifest, production: Manifest, was_built: Callable[[Node], bool]) -> None:
        self.development, self.production, self._was_built = development, production, was_built
        self.counterparts = _counterparts(development.nodes, production.nodes)  # by the unique id in development

    @cached_property
    def nodes(self) -> dict[str, Change]:
        """The changed nodes and those downstream by unique id, each after its parents, and then the removed ones."""
        new, old = self.development.nodes, self.production.nodes
        found = {}
        for id_ in TopologicalSorter({id_: node.depends_on for id_, node in new.items()}).static_order():
            if node := new.get(id_):
                before = self.counterparts.get(id_)
                reasons = tuple(self._reasons(node, before)) if before else ("new",)
                if reasons or any(parent in found for parent in node.depends_on):
                    found[id_] = Change(node, before, reasons or (DOWNSTREAM,))
        kept = {node.unique_id for node in self.counterparts.values()}
        return found | {id_: Change(None, node, ("removed",)) for id_, node in old.items() if id_ not in kept}

    @cached_property
    def tests(self) -> dict[str, DataTest]:
        """Production's enabled test for each enabled one in development that has one, by the latter's name."""
        old = [test for test in self.production.tests if test.enabled]
        by_name, by_purpose = {test.name: test for test in old}, {_purpose(test, test.tested): test for test in old}
        found = {}
        for test in (each for each in self.development.tests if each.enabled):
            tested = self.counterparts.get(test.tested or "")
            # A generic test's name holds its model's, and so changes with it.
            purpose = _purpose(test, tested.unique_id) if tested and tested.unique_id != test.tested else ""
            if before := by_name.get(test.name) or by_purpose.get(purpose if test.generic else ""):
                found[test.name] = before
        return found

    def is_edited(self, node: Node) -> bool:
        """Returns whether the node itself is changed, and not only what it is built from."""
        return node.unique_id in self.nodes and DOWNSTREAM not in self.nodes[node.unique_id].reasons

    def is_changed(self, test: DataTest) -> bool:
        """Returns whether a test of development is new, or defined otherwise than in production."""
        if not (old := self.tests.get(test.name)):
            return True
        differs = _purpose(test, None) != _purpose(old, None) or (not test.generic and _code(test) != _code(old))
        verdict = ("severity", "where", "limit", "warn_if", "error_if", "fail_calc")
        configs = ({name: each.unrendered_config.get(name) for name in verdict} for each in (test, old))
        return differs or next(configs) != next(configs) or bool(self.changed_macros(test)) or self._varies(test, old)

    def removed_tests(self) -> list[str]:
        kept = {test.unique_id for test in self.tests.values()}
        return [test.name for test in self.production.tests if test.enabled and test.unique_id not in kept]

    def exposures(self) -> Iterator[tuple[Node, list[str]]]:
        """Yields each exposure that reads changed nodes, with their names. It may do so only in production."""
        names = {each.unique_id: change.node.name for change in self.nodes.values() for each in _both(change)}
        every = (*self.production.exposures, *self.development.exposures)
        reads = defaultdict[str, list[str]](list)
        for exposure in every:
            reads[exposure.unique_id] += (names[id_] for id_ in exposure.depends_on if id_ in names)
        for id_, exposure in {each.unique_id: each for each in every}.items():
            if reads[id_]:
                yield exposure, list(dict.fromkeys(reads[id_]))

    def changed_macros(self, node: Node) -> list[str]:
        """Returns the macros that the node calls, at any depth, and that are not as in production."""
        return [id_ for id_ in self._macros(node) if id_ in self._changed_macros]

    @cached_property
    def _changed_macros(self) -> set[str]:
        # dbt's own macros change with its release, and not with a pull request.
        own, old = ("dbt", f"dbt_{self.development.adapter}"), self.production.macros
        macros = {id_: macro for id_, macro in self.development.macros.items() if macro.package not in own}
        return {id_ for id_, macro in macros.items() if id_ not in old or _lines(old[id_].sql) != _lines(macro.sql)}

    def _macros(self, node: Node) -> list[str]:
        macros = self.development.macros
        called = reached(node.macros, lambda id_: list(macros[id_].calls) if id_ in macros else [])
        return [id_ for id_ in dict.fromkeys((*node.macros, *called)) if id_ in macros]

    def _reasons(self, new: Node, old: Node) -> Iterator[str]:
        if new.unique_id != old.unique_id:
            yield "renamed"
        if new.resource_type == "source":
            moved = any(old.unrendered_config.get(key) != value for key, value in new.unrendered_config.items())
            yield from ["source"] * (moved or new.identifier != old.identifier)
            written = str(new.unrendered_config.get("schema"))
            # An environment variable, like the target, is how a source differs between targets with no change.
            if re.search(r"\bvar\s*\(", written) and not re.search(r"\b(?:env_var|target)\b", written):
                yield from ["variable"] * (not moved and new.schema != old.schema)
            return
        found = ["seed" if new.resource_type == "seed" else "sql"] * (_code(new) != _code(old))
        found += ["config"] * (_config(new) != _config(old)) + ["macro"] * bool(self.changed_macros(new))
        if not found and self._parents(new) != set(old.depends_on) and set(new.depends_on) <= self.counterparts.keys():
            found = ["ref"]  # as when a new version of a parent becomes the latest
        if not found and (self._varies(new, old) or (is_unhashed(new) and self._was_built(new))):
            found = ["large seed" if is_unhashed(new) else "variable"]
        yield from found

    def _parents(self, node: Node) -> set[str]:
        return {self.counterparts[id_].unique_id for id_ in node.depends_on if id_ in self.counterparts}

    def _varies(self, new: Node, old: Node) -> bool:
        """Returns whether a variable gives other SQL. Where the SQL may differ anyway, only a built node counts."""
        if not (new.compiled_sql and old.compiled_sql):
            return False
        macros = (self.development.macros[id_] for id_ in self._macros(new))
        own = (macro.sql for macro in macros if macro.package == new.package)
        jinja = " ".join((new.raw_code, *own, str(new.arguments) if isinstance(new, DataTest) else ""))
        if new.raw_code and not _VARIABLE.search(jinja):
            return False
        shorter, longer = sorted(map(self._portable, (new, old)), key=len)
        words = iter(longer)
        # An incremental model's SQL gains a filter once its table exists.
        differs = not all(word in words for word in shorter) if "is_incremental" in jinja else shorter != longer
        return differs and (not _VOLATILE.search(jinja) or self._was_built(new))

    def _portable(self, node: Node) -> list[str]:
        """Returns the words of the node's own compiled SQL, without the names of either target's schemas."""
        sql = node.compiled_sql or ""
        for cte in node.ctes:
            sql = sql.replace(cte, "", 1)
        return re.findall(r"\w+|[^\w\s]", self._places.sub("PLACE", sql))

    @cached_property
    def _places(self) -> re.Pattern[str]:
        pairs = ((self.development.nodes[id_], old) for id_, old in self.counterparts.items())
        names = {
            name
            for new, old in pairs
            for both in ((new.database, old.database), (new.schema, old.schema))
            for name in both
            if name and both[0] != both[1]
        }
        return re.compile(
            rf"(?<!\w)(?:{'|'.join(map(re.escape, sorted(names, key=len, reverse=True))) or '(?!)'})(?!\w)"
        )


def is_unhashed(node: Node) -> bool:
    """Returns whether the node is a seed so large that dbt keeps no checksum of it."""
    return node.resource_type == "seed" and node.checksum.replace("\\", "/") == node.file


def _both(change: Change) -> list[Node]:
    return [node for node in (change.new, change.old) if node]


def _lines(text: str) -> list[str]:
    return text.strip().splitlines()


def _code(node: Node) -> tuple[str, ...]:
    return tuple(_lines(node.raw_code)) or (node.checksum,)


def _config(node: Node) -> dict[str, Any]:
    # dbt renders what a file's own config() sets, so a schema there may be the target's. The code shows a change.
    rendered = [name for name in _PLACE if re.search(rf"\b{name}\s*=", node.raw_code)]
    return {name: value for name, value in node.unrendered_config.items() if name not in (*_DESCRIPTIVE, *rendered)}


def _purpose(test: DataTest, tested: str | None) -> str:
    arguments = {name: value for name, value in test.arguments.items() if name != "model"}
    return json.dumps([test.generic, tested, arguments, test.config.get("where")], sort_keys=True)


def _counterparts(new: Mapping[str, Node], old: Mapping[str, Node]) -> dict[str, Node]:
    """Returns production's node for each that has one: of the same id, or else the only one of its table or code."""
    found = {id_: old[id_] for id_ in new if id_ in old}
    traits: tuple[Callable[[Node], object], ...] = (lambda node: node.identifier, _code)
    for trait in traits:
        taken = {node.unique_id for node in found.values()}
        gone = _grouped((node for id_, node in old.items() if id_ not in taken), trait)
        for value, nodes in _grouped((node for id_, node in new.items() if id_ not in found), trait).items():
            if len(nodes) == len(gone[value]) == 1:
                found[nodes[0].unique_id] = gone[value][0]
    return found


def _grouped(nodes: Iterable[Node], trait: Callable[[Node], object]) -> dict[object, list[Node]]:
    groups = defaultdict(list)
    for node in nodes:
        if node.resource_type != "source":
            groups[trait(node)].append(node)
    return groups
