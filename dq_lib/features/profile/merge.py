"""Adds suggested checks to a checks file, leaving out those that a check covers already."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from dq_lib.checks.kind import Kind
from dq_lib.config.checks_file import FILE
from dq_lib.config.document import parse_yaml, read_text
from dq_lib.config.editing import require_readable, rewrite
from dq_lib.config.expand import expand
from dq_lib.config.fields import read_settings
from dq_lib.config.kinds import find_kinds
from dq_lib.config.queries import find_checks, label_of, queries_folder, read_file
from dq_lib.config.settings import read_project
from dq_lib.config.splice import extend
from dq_lib.features.profile.rules import Rule
from dq_lib.features.profile.suggestions import Suggestions, check_lines, type_lines
from dq_lib.model.check import Check, Dataset
from dq_lib.model.clock import parse_as_of
from dq_lib.model.errors import DqError, Origin
from dq_lib.workspace import Workspace, open_context

_MISSING = ("not_null", "not_blank", "missing_count", "missing_percent")
# The kinds that make a suggestion on the same column needless, beside its own.
_COVERED_BY = {
    "not_null": _MISSING,
    "missing_percent": _MISSING,
    "between": ("in_set",),
    "matches": ("in_set",),
    "length": ("in_set",),
    "in_set": ("references",),
}
_ANOTHER = "Name another file for --suggest"


@dataclass(frozen=True)
class Merged:
    """A checks file's new `text`, with the ids of the suggestions that it `added` and of those that were `covered`."""

    text: str
    added: tuple[str, ...]
    covered: tuple[str, ...]


@dataclass(frozen=True)
class ChecksFile:
    """A checks file as it was when opened, which is empty if it is new. `checks` are its own and its project's."""

    label: str
    text: str
    checks: Sequence[Check]
    kinds: Mapping[str, Kind]
    root: Path
    default_source: str = ""

    @property
    def dataset(self) -> Dataset | None:
        """The dataset as this file reads it."""
        return next((each.dataset for each in self.checks if each.origin.file == self.label and not each.error), None)

    def on(self, dataset: Dataset) -> Sequence[Check]:
        """Returns the checks on a table, other than SQL rules."""
        return self._by_table.get(self._identity(dataset), ())

    @cached_property
    def _by_table(self) -> Mapping[tuple[str, str], list[Check]]:
        found: dict[tuple[str, str], list[Check]] = defaultdict(list)
        for check in self.checks:
            found[self._identity(check.dataset)] += [check] * (not check.dataset.sql)
        return found

    def covering(self, suggestions: Suggestions) -> dict[str, str]:
        """Returns, for the id of each suggestion that is covered, the id of the check that covers it.

        A disabled check covers, since someone chose to turn it off. One that sees only some of the rows does not.
        """
        where = self.dataset and self.dataset.where
        whole = [
            each for each in self.on(suggestions.dataset) if not each.where and each.dataset.where in (None, where)
        ]
        taken, found = {each.id: each for each in self.checks}, {}
        for rule in suggestions.rules:
            name = suggestions.id_of(rule)
            # A broken check may be this very one, and a declaration cannot have an id of its own.
            clash = name if name in taken and (taken[name].error or rule.kind == "type") else None
            if by := next((each.id for each in whole if self._covers(each, rule)), clash):
                found[name] = by
        return found

    def merge(self, suggestions: Suggestions, chosen: Collection[str] | None = None) -> Merged:
        """Returns the file with the suggestions whose ids are `chosen`, by default all. Its own lines are kept."""
        top = self.require_of(suggestions.dataset)
        covered = self.covering(suggestions)
        named = {suggestions.id_of(rule): rule for rule in suggestions.rules}
        wanted = {name: rule for name, rule in named.items() if chosen is None or name in chosen}
        rules = tuple(self._fitted(suggestions, [wanted[name] for name in wanted if name not in covered], top))
        text = self.text
        if rules and not top:
            text += "\n" * (text[-1:] not in ("", "\n")) + replace(suggestions, rules=rules).text
        else:
            for name, lines in (("columns", type_lines(rules)), ("checks", list(check_lines(rules)))):
                text = extend(text, self.label, name, lines) if lines else text
        return Merged(text, tuple(map(suggestions.id_of, rules)), tuple(name for name in wanted if name in covered))

    def require_of(self, dataset: Dataset) -> Mapping[str, Any]:
        """Returns the file's top-level settings, and raises unless it is empty or a checks file of this dataset."""
        require_readable(self.checks, self.root, self.label, dataset.name)
        try:
            document = parse_yaml(self.text, self.label)
            top = {} if document is None else read_settings(document, FILE, Origin(self.label))
        except DqError as error:
            raise DqError(f"{error} Nothing was added to it. {_ANOTHER}, or mend this one.") from None
        name, source = ", ".join(top.get("dataset") or [dataset.name]), top.get("source")
        theirs, ours = self._identity(Dataset(name, source)), self._identity(dataset)
        if theirs[0] != ours[0] or (top and dataset.source and theirs[1] not in ("", ours[1])):
            held = f"'{name}'" if theirs[0] != ours[0] else f"the '{name}' of source '{theirs[1]}'"
            raise DqError(f"{self.label} holds the checks of {held}, which was not profiled. {_ANOTHER}.")
        return top

    def _fitted(self, suggestions: Suggestions, rules: Sequence[Rule], top: Mapping[str, Any]) -> Iterator[Rule]:
        """Gives a rule an id if its default one is taken, and the key if the file has none."""
        taken = {each.id.casefold() for each in self.checks}
        for rule in rules:
            plain, settings = suggestions.id_of(rule), dict(rule.settings)
            names = itertools.chain([plain], (f"{plain}.{number}" for number in itertools.count(2)))
            taken.add((name := next(each for each in names if each.casefold() not in taken)).casefold())
            if name != plain and rule.kind != "type":
                settings["id"] = name
            # At the top, a key would change the fingerprints of the file's own checks, and restart their baselines.
            if top and not top.get("key") and suggestions.key and self.kinds[rule.kind].family == "row":
                settings["key"] = suggestions.key
            yield replace(rule, settings=settings)

    def _identity(self, dataset: Dataset) -> tuple[str, str]:
        return dataset.name.casefold(), (dataset.source or self.default_source).casefold()

    def _covers(self, check: Check, rule: Rule) -> bool:
        theirs, ours = _columns(check.params), _columns({"column": rule.column, **rule.settings})
        if check.kind == rule.kind:
            return theirs <= ours if rule.kind == "unique" and theirs else theirs == ours
        judges = check.expect or check.warn_unless
        return bool(judges) and check.kind in _COVERED_BY.get(rule.kind, ()) and theirs == ours


def _columns(settings: Mapping[str, Any]) -> set[str]:
    named = settings.get("column") or settings.get("columns") or ()
    return {str(each).casefold() for each in ([named] if isinstance(named, str) else named)}


def open_checks_file(path: Path, project: Workspace | None = None) -> ChecksFile:
    """Opens a checks file, which need not exist. If it lies in a project's queries folder, that project is read too."""
    path, settings = path.absolute(), project.settings if project else None
    if not (settings and any(path.is_relative_to(each) for each in settings.query_folders)):
        folder, project = queries_folder(path), None
        in_project = folder.name == "queries" and folder.with_name("dq.yml").is_file()
        settings = read_project(folder.parent) if in_project else None
    root = settings.root if settings else Path.cwd()
    label, kinds = label_of(path, root), find_kinds(settings.query_folders if settings else (), root)
    text = read_text(path, label) if path.exists() else ""
    if not settings:
        return ChecksFile(label, text, read_file(path, label, kinds, path.stem) if text else [], kinds, root)
    defaults = settings.sections.get("defaults")
    checks = project.checks() if project else find_checks(settings.query_folders, root, kinds, defaults)
    if not project and any("template" in each.params for each in checks):
        with open_context(settings, parse_as_of(None)) as context:
            checks = expand(checks, context, {})
    return ChecksFile(label, text, checks, kinds, root, next(iter(settings.sources), ""))


def save_suggestions(
    suggestions: Suggestions, path: Path, project: Workspace | None = None, force: bool = False
) -> Merged:
    """Merges the suggestions into the checks file at `path`, or makes it. If all are covered, nothing is written.

    With `force` the file is written afresh, and what it held is kept beside it with the ending .bak.
    """
    old = _bytes(path)
    file = open_checks_file(path, project)
    if force:
        file = replace(file, text="", checks=[each for each in file.checks if each.origin.file != file.label])
    merged = file.merge(suggestions)
    if merged.added and merged.text.encode(errors="replace") != old:
        if force and old:
            _back_up(path, old)
        rewrite(path, file.label, old, merged.text, lambda: _bytes(path) != old)
    return merged


def _bytes(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.exists() else b""
    except OSError as error:
        raise DqError(f"Cannot read {path}: {error.strerror}. {_ANOTHER}.") from None


def _back_up(path: Path, data: bytes) -> None:
    try:
        for number in itertools.count(1):
            with suppress(FileExistsError), path.with_name(f"{path.name}.{number}.bak").open("xb") as copy:
                copy.write(data)
                return
    except OSError as error:
        raise DqError(f"Cannot keep a copy of {path}: {error.strerror}. Nothing was saved.") from None
