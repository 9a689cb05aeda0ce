"""Profiles one table, and suggests checks for it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from dq_lib.checks.context import Context
from dq_lib.checks.table import Table
from dq_lib.config.document import write_text
from dq_lib.config.queries import find_views
from dq_lib.engines.files.options import check_read, settings_for, settings_of_one
from dq_lib.engines.sources import Sources
from dq_lib.features.check import find_table, project_settings
from dq_lib.features.profile import page as profile_html
from dq_lib.features.profile.cover import CoveredTable, CoverSummary, cover_source, project_around
from dq_lib.features.profile.deep import SAMPLE_ROWS, DeepReport, deep_report, require_profiler, take_sample
from dq_lib.features.profile.measure import measure_table
from dq_lib.features.profile.merge import ChecksFile, Merged, open_checks_file, save_suggestions
from dq_lib.features.profile.model import TableProfile
from dq_lib.features.profile.queries import staged_if_small
from dq_lib.features.profile.source import find_source
from dq_lib.features.profile.suggest import suggest_checks
from dq_lib.features.profile.suggestions import Suggestions
from dq_lib.model.check import Dataset
from dq_lib.model.clock import AsOf, parse_as_of
from dq_lib.model.display import plural
from dq_lib.model.errors import DqError
from dq_lib.model.run import Run, new_run_id
from dq_lib.model.serialize import dump, load, optional
from dq_lib.run.prepare import open_dataset
from dq_lib.run.runner import Progress
from dq_lib.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

Output = str | Path | bool | None  # a file to write, or True to make it without writing it


@dataclass(frozen=True)
class SuggestSummary:
    """How many `checks` were suggested. Where they went to a file, it has the ids of those `added` and `covered`."""

    checks: int
    exceptions: Sequence[str]
    dropped: Sequence[str]
    added: Sequence[str] | None = optional()
    covered: Sequence[str] | None = optional()


@dataclass(frozen=True)
class ProfileSummary:
    """The keys of a profile's summary beside those of its table."""

    files: Sequence[str]
    suggestions: SuggestSummary | None = optional()


@dataclass(frozen=True, repr=False, kw_only=True)
class Profile(Run):
    """The result of `dq profile`. Its `summary` holds `table` as plain data, and the `files` that were written."""

    table: TableProfile
    suggestions: Suggestions | None = None
    merged: Merged | None = None  # what became of the suggestions in their file
    deep: DeepReport | None = None
    written: Mapping[str, str] = field(default_factory=dict)  # the file of each part: html, suggest or deep

    def to_html(self) -> str:
        return profile_html.page(self.table, self.as_of)

    def to_pandas(self) -> pd.DataFrame:
        """Returns a row for each column of the table."""
        import pandas as pd

        figures = ("type", "missing", "distinct", "min", "max", "mean", "stddev", "min_length", "max_length")
        rows = [{name: getattr(each, name) for name in figures} | dict(each.quantiles) for each in self.table.columns]
        return pd.DataFrame(rows, index=pd.Index([each.name for each in self.table.columns], name="column"))

    def __repr__(self) -> str:
        return "\n".join([profile_html.headline(self.table), *profile_html.findings(self.table)])

    def _repr_html_(self) -> str:
        return profile_html.fragment(self.table)


@dataclass(frozen=True, repr=False, kw_only=True)
class SourceProfile(Profile):
    """The result of `dq profile` on a whole source. `table` holds only its total of rows."""

    @classmethod
    def of(cls, run: Run) -> Self:
        rows = sum(each.rows for each in load(CoverSummary, run.summary).tables)
        return cls(**vars(run), table=TableProfile("", rows, ()))

    @property
    def tables(self) -> Sequence[CoveredTable]:
        return load(CoverSummary, self.summary).tables

    def to_pandas(self) -> pd.DataFrame:
        """Returns a row for each table."""
        import pandas as pd

        return pd.DataFrame(map(asdict, self.tables))

    def to_html(self) -> str:
        return str(self.to_pandas().to_html())

    def __repr__(self) -> str:
        lines = (f"{each.dataset}: {plural(len(each.added), 'new check')} {each.file}".strip() for each in self.tables)
        return "\n".join([*lines, *self.warnings, *self.errors])

    def _repr_html_(self) -> str:
        return self.to_html()


def profile(
    data: Any,
    *,
    html: str | Path | None = None,
    suggest: Output = None,
    deep: Output = None,
    compare: Any = None,
    read: Mapping[str, Any] | None = None,
    sample: int = SAMPLE_ROWS,
    seed: int = 0,
    force: bool = False,
    project: str | Path | Workspace | None = None,
    as_of: AsOf = None,
    progress: Progress | None = None,
) -> Profile:
    """Profiles a DataFrame, a file, `LOCATION#TABLE`, or `SOURCE.TABLE` in a project. Nothing is stored.

    `suggest` and `deep` each name a file, or are True to be kept in the result alone. `deep` is the full report on
    `sample` rows, beside those of `compare` if that is given. Suggestions are added to a checks file that exists, and
    only `force` replaces a file that may hold your work.
    With a `Project` as `project`, `data` and `compare` are only ever tables of its sources. `read` overrides guesses
    about files.

    Where `data` is a whole source or a dbt project and `suggest` a folder, each table gets a checks file there.
    """
    now, deep = parse_as_of(as_of), deep or compare is not None
    if isinstance(suggest, str | Path) and suggest and Path(suggest).suffix.lower() not in (".yml", ".yaml"):
        folder = Path(suggest).expanduser()
        settings = project_settings(project or project_around(folder))
        if (source := find_source(data, settings)) and (source.name or not isinstance(project, Workspace)):
            if html or deep or force:
                raise DqError("--html, --deep, --compare and --force go with one table. Name one, or leave them out.")
            configured = project.configured_checks(project.kinds(), False) if isinstance(project, Workspace) else ()
            return SourceProfile.of(cover_source(source, folder, settings, now, read, seed, progress, configured))
    named = {"html": html, "suggest": suggest, "deep": deep}
    targets = {part: Path(path).expanduser() for part, path in named.items() if path and isinstance(path, str | Path)}
    _refuse_overwriting(targets, (data, compare), force)
    if deep:
        require_profiler()
    workspace, checks_path = project if isinstance(project, Workspace) else None, targets.get("suggest")
    file = open_checks_file(checks_path, workspace) if checks_path and not force else None
    with _opened(data, "data", project, now, read, compare is None, file) as opened, staged_if_small(opened) as table:
        measured = measure_table(table, progress)
        suggestions = suggest_checks(table, measured, table.dataset.source, seed) if suggest and measured.rows else None
    full = full_report(data, compare, read=read, sample=sample, seed=seed, project=project, as_of=now) if deep else None
    merged = save_suggestions(suggestions, checks_path, workspace, force) if suggestions and checks_path else None
    texts = {"html": html and profile_html.page(measured, now), "deep": full and full.html}
    made = {part for part, text in texts.items() if text and part in targets and write_text(targets[part], text)}
    made |= {"suggest"} if merged and merged.added else set()
    files = {part: str(path) for part, path in targets.items() if part in made}
    learned = SuggestSummary(suggestions.checks, suggestions.exceptions, suggestions.dropped) if suggestions else None
    if learned and merged:
        learned = replace(learned, added=merged.added, covered=merged.covered)
    empty = f"'{measured.dataset}' has no rows, so no checks can be learned from it. Load it first."
    return Profile(
        new_run_id(),
        now,
        summary=asdict(measured) | dump(ProfileSummary(list(files.values()), learned)),  # dates stay dates in Python
        command="profile",
        errors=(empty,) if suggest and not suggestions else (),
        warnings=tuple(
            f"{column.name}: {error}"
            for column in measured.columns
            for error in column.errors
            if error not in measured.notes
        ),
        table=measured,
        suggestions=suggestions,
        merged=merged,
        deep=full,
        written=files,
    )


def profile_dataset(project: Workspace, dataset: Dataset) -> Profile:
    """Profiles a dataset as a checks file reads it, for the app. It suggests checks unless there are no rows."""
    now = parse_as_of(None)
    with project.context(now) as context, staged_if_small(open_dataset(dataset, context)) as table:
        measured = measure_table(table)
        suggestions = suggest_checks(table, measured, dataset.source, 0) if measured.rows else None
    return Profile(as_of=now, summary=asdict(measured), command="profile", table=measured, suggestions=suggestions)


def full_report(
    data: Any,
    compare: Any = None,
    *,
    read: Mapping[str, Any] | None = None,
    sample: int = SAMPLE_ROWS,
    seed: int = 0,
    project: str | Path | Workspace | None = None,
    as_of: AsOf = None,
) -> DeepReport:
    """Returns only the `deep` report of `profile`."""
    require_profiler()
    samples = []
    for side, each in {"data": data, "other": compare}.items():
        if each is not None:
            with _opened(each, side, project, parse_as_of(as_of), read, compare is None) as table:
                samples.append(take_sample(table, sample, seed))
    return deep_report(samples)


def first_table(project: Workspace) -> str:
    with project.sources() as sources:
        if not (names := sorted(sources.engine().tables())):
            raise DqError("The project's first source has no tables. Name the data to profile.")
        return f"{sources.name(None)}.{names[0]}"


@contextmanager
def _opened(
    data: Any,
    side: str,
    project: str | Path | Workspace | None,
    now: datetime,
    read: Mapping[str, Any] | None = None,
    alone: bool = True,
    file: ChecksFile | None = None,
) -> Iterator[Table]:
    read, own = check_read(read or {}), settings_of_one if alone else settings_for
    if isinstance(project, Workspace):
        source, _, name = str(data).partition(".")
        dataset = Dataset(name, source) if name and source in project.settings.sources else Dataset(str(data))
        with project.context(now) as context:
            yield open_dataset(as_read_by(file, replace(dataset, read=own(read, dataset.name))), context)
        return
    place = find_table(data, side, project)
    settings = place.project
    views = find_views(settings.query_folders, settings.root) if settings else {}
    source = place.source.removeprefix("source ")
    dataset = Dataset(place.table, source if settings else None, read=own(read, place.table))
    with Sources({source: place.locate}, read=settings.read if settings else None) as sources:
        yield open_dataset(as_read_by(file, dataset), Context(sources, now, views))


def as_read_by(file: ChecksFile | None, dataset: Dataset) -> Dataset:
    """Returns the dataset with the types and the `read` of its checks file, under which the suggestions will run."""
    if not file or not file.require_of(dataset) or not (theirs := file.dataset):
        return dataset
    if any(theirs.read.get(name) != value for name, value in dataset.read.items()):
        raise DqError(f"{file.label} reads the table in another way than --read says. Set `read:` in it first.")
    return replace(dataset, name=theirs.name, read=theirs.read, columns=theirs.columns, timezone=theirs.timezone)


def _refuse_overwriting(targets: dict[str, Path], inputs: tuple[Any, ...], force: bool) -> None:
    """Raises unless each output is new or an earlier profile. A checks file is merged into, so it may exist."""
    paths = [each for each in inputs if isinstance(each, str | Path)]
    taken = {Path(name).expanduser().resolve() for each in paths for name in (each, str(each).rpartition("#")[0])}
    for part, path in targets.items():
        if path.resolve() in taken or path.is_dir():
            raise DqError(f"{path} is the data, a folder or another output. Name another file for --{part}.")
        taken.add(path.resolve())
        held = path.read_bytes() if path.is_file() and not force else b""
        if held and part != "suggest" and profile_html.MARK.encode() not in held:
            raise DqError(f"{path} exists already. Name another file for --{part}, or replace it with --force.")
