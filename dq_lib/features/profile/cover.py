"""Suggests checks for every table of a source, in new files of one folder."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from dq_lib.checks.context import Context
from dq_lib.config.expand import expand
from dq_lib.config.queries import find_checks
from dq_lib.config.settings import Settings
from dq_lib.engines.files.options import check_read, settings_for
from dq_lib.engines.sources import Sources
from dq_lib.features.profile.links import Key, find_links, keys_of
from dq_lib.features.profile.measure import measure_table
from dq_lib.features.profile.merge import ChecksFile
from dq_lib.features.profile.model import TableProfile
from dq_lib.features.profile.monitors import unattended
from dq_lib.features.profile.rules import Rule
from dq_lib.features.profile.source import WholeSource, dbt_tests
from dq_lib.features.profile.suggest import suggest_checks
from dq_lib.features.profile.suggestions import Suggestions
from dq_lib.model.check import Check, Dataset
from dq_lib.model.errors import DqError
from dq_lib.model.run import Run, new_run_id
from dq_lib.model.serialize import dump
from dq_lib.run.prepare import open_dataset
from dq_lib.run.runner import Progress
from dq_lib.workspace import open_context

_UNNAMED = "data"


@dataclass(frozen=True)
class CoveredTable:
    """What one table got. `added` and `covered` hold the ids of suggestions, and `file` is empty if none was added."""

    dataset: str
    rows: int
    file: str
    added: Sequence[str]
    covered: Sequence[str]
    references: Sequence[str]
    exceptions: Sequence[str]


@dataclass(frozen=True)
class CoverSummary:
    tables: Sequence[CoveredTable] = ()
    files: Sequence[str] = ()


def cover_source(
    source: WholeSource,
    folder: Path,
    settings: Settings | None,
    now: datetime,
    read: Mapping[str, Any] | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    configured: Sequence[Check] = (),
) -> Run:
    """Writes a checks file into `folder` for each table that lacks checks. No file that exists is changed.

    `configured` are checks that come from no file. A table that cannot be read is an error, and stops no other.
    """
    if folder.exists() and not folder.is_dir():
        raise DqError(f"{folder} is a file. Name a folder for --suggest, since each table gets a file of its own.")
    read, errors, warnings = check_read(read or {}), list[str](), list[str]()
    if settings and not source.name and folder.resolve().is_relative_to(settings.query_folders[0]):
        raise DqError("The data is no source of this project, so `dq run` would check other tables. Add it to dq.yml.")
    settings = settings if source.name else None
    alone = Sources({_UNNAMED: source.locate})  # for data that is no source of a project
    with alone, open_context(settings, now) if settings else nullcontext(Context(alone, now)) as context:
        names = source.tables(context.sources.engine(source.name))
        existing = _existing(source, folder, settings, context, configured)
        datasets = {
            name: _as_read(Dataset(name, source.name, read=settings_for(read, name)), existing) for name in names
        }
        profiles: dict[str, TableProfile] = {}
        for name in _each(names, progress, 0):
            with _isolated(name, errors):
                profiles[name] = measure_table(open_dataset(datasets[name], context))
        for name in [name for name in profiles if not profiles[name].rows]:
            warnings.append(f"'{name}' has no rows, so no checks can be learned from it.")
            del profiles[name]
        keys, found = keys_of(profiles), dict[str, Suggestions]()
        for name in _each(list(profiles), progress, 1):
            with _isolated(name, errors):
                table, profile = open_dataset(datasets[name], context), profiles[name]
                learned = suggest_checks(table, profile, source.name, seed, list(find_links(table, profile, keys)))
                declared = any(each.kind == "type" for each in existing.on(table.dataset))
                found[name] = unattended(learned, table, profile, declare=not declared)
    tables = []
    for name, suggestions in _with_parent_keys(found, keys, profiles).items():
        with _isolated(name, errors):
            tables.append(_save(suggestions, profiles[name], folder, existing))
    if not profiles and not errors:
        errors.append("No table has rows. Load them first.")
    summary = dump(CoverSummary(tables, [each.file for each in tables if each.file]))
    return Run(new_run_id(), now, summary=summary, command="profile", errors=tuple(errors), warnings=tuple(warnings))


def project_around(folder: Path) -> Path | None:
    """Returns the project that a folder lies in, if any."""
    return next((each for each in folder.resolve().parents if (each / "dq.yml").is_file()), None)


def _each(names: Sequence[str], progress: Progress | None, stage: int) -> Iterator[str]:
    for done, name in enumerate(names, stage * len(names)):
        if progress:
            progress(done, 2 * len(names), name)
        yield name


@contextmanager
def _isolated(table: str, errors: list[str]) -> Iterator[None]:
    try:
        yield
    except DqError as error:
        errors.append(f"No checks for '{table}'. {error}")


def _existing(
    source: WholeSource, folder: Path, settings: Settings | None, context: Context, configured: Sequence[Check]
) -> ChecksFile:
    """Returns an empty checks file that knows the checks of the project, of the folder and of dbt."""
    root, default = (settings.root, context.sources.name(None)) if settings else (Path.cwd(), "")
    defaults, folders = (settings.sections.get("defaults"), settings.query_folders) if settings else (None, ())
    checks = [*find_checks(folders, root, context.kinds, defaults), *configured]
    if not any(folder.resolve().is_relative_to(each) for each in folders):
        checks += find_checks([folder.resolve()], root, context.kinds, defaults)
    checks = expand(checks, context, {})
    if not settings:  # as in `dq check`, the files are about the data that was given
        checks = [replace(each, dataset=replace(each.dataset, source=None)) for each in checks]
    dbt = source.dbt or (settings.dbt_project() if settings else None)
    if dbt and (source.dbt or (dbt.source or default) == source.name):
        checks += dbt_tests(dbt, context.sources.engine(source.name), source.name)
    return ChecksFile("", "", checks, context.kinds, root, default)


def _as_read(dataset: Dataset, existing: ChecksFile) -> Dataset:
    """Returns the dataset with the `read` and the time zone that its own checks file has."""
    theirs = next((each.dataset for each in existing.on(dataset) if not each.error), dataset)
    return replace(dataset, read={**theirs.read, **dataset.read}, timezone=theirs.timezone)


def _with_parent_keys(
    found: Mapping[str, Suggestions], keys: Sequence[Key], profiles: Mapping[str, TableProfile]
) -> dict[str, Suggestions]:
    """Makes unique each key that another table refers to, which a small table's own values could not show."""
    links = (rule.settings for each in found.values() for rule in each.rules if rule.kind == "references")
    wanted, result = {(link["table"], link["to"]) for link in links}, dict(found)
    for key in keys:
        own, name = result.get(key.table), key.column.name
        if not own or (key.table, name) not in wanted or key.column.distinct != profiles[key.table].rows:
            continue
        others = (rule for rule in own.rules if rule.column != name or rule.kind not in ("unique", "in_set"))
        result[key.table] = replace(own, rules=(Rule("unique", name, "Other tables refer to it."), *others))
    return result


def _save(suggestions: Suggestions, profile: TableProfile, folder: Path, existing: ChecksFile) -> CoveredTable:
    name, path = suggestions.dataset.name, ""
    if any(each.kind == "schema" for each in existing.on(suggestions.dataset)):
        # Declarations serve the suggested `schema` check, and would change how the cells are read.
        suggestions = replace(suggestions, rules=tuple(rule for rule in suggestions.rules if rule.kind != "type"))
    merged = existing.merge(suggestions)
    if merged.added:
        path = _create(folder, name, merged.text)
    links = (rule for rule in suggestions.rules if rule.kind == "references")
    references = [f"{rule.column} → {rule.settings['table']}.{rule.settings['to']}" for rule in links]
    return CoveredTable(name, profile.rows, path, merged.added, merged.covered, references, suggestions.exceptions)


def _create(folder: Path, table: str, text: str) -> str:
    """Writes a new file that is named for the table, and returns its path."""
    stem = re.sub(r"[^\w.-]+", "_", table)[:80].strip("._") or "table"
    names = itertools.chain([f"{stem}.yml"], (f"{stem}_{number}.yml" for number in itertools.count(2)))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        while True:
            with (
                suppress(FileExistsError),
                (path := folder / next(names)).open("x", encoding="utf-8", errors="replace") as file,
            ):
                file.write(text)
                return str(path)
    except OSError as error:
        raise DqError(f"Cannot write to {folder}: {error.strerror}. Name another folder for --suggest.") from None
