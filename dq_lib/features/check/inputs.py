"""Data and checks that are named directly, with no project."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from dq_lib.checks import built_in_kinds
from dq_lib.checks.context import Context
from dq_lib.checks.kind import Kind
from dq_lib.config.checks_file import read_checks
from dq_lib.config.dbt.project import find_project, is_dbt
from dq_lib.config.kinds import find_kinds
from dq_lib.config.patterns import read_document
from dq_lib.config.queries import find_views, number_repeated_ids, queries_folder, read_file
from dq_lib.config.settings import Settings, read_project
from dq_lib.engines.files.options import narrowed, refuse_unknown, settings_for
from dq_lib.engines.sources import Sources
from dq_lib.features.check.cell import Cell
from dq_lib.features.check.place import find_data
from dq_lib.model.check import Check, Dataset
from dq_lib.model.errors import DqError, Origin
from dq_lib.sql.dialects.duckdb import DUCKDB
from dq_lib.sql.user_sql import read_sql


@runtime_checkable
class Document(Protocol):
    """Anything that can become a checks file, such as `Checks` or a profile's suggestions."""

    def to_dict(self) -> dict[str, Any]: ...


ChecksLike = str | Path | Document | Cell | Mapping[str, Any] | Sequence[Mapping[str, Any]]


@contextmanager
def open_adhoc(
    data: Any,
    checks: ChecksLike,
    as_of: datetime,
    parameters: Mapping[str, Any] | None = None,
    read: Mapping[str, Any] | None = None,
    settings: Settings | None = None,
) -> Iterator[tuple[list[Check], Context]]:
    """Opens `data`, and reads `checks` against it. A file inside a project also gets its views and `read`."""
    if _is_checks(data):
        raise DqError("The data comes first, and then the checks. Swap the two.")
    place, kinds, views, root = find_data(data, "data", settings), built_in_kinds(), {}, Path()
    settings = settings or place.project
    if place.project:
        views = find_views(place.project.query_folders, place.project.root)
    defaults = None
    if isinstance(checks, str | Path):
        folder = queries_folder(Path(checks).expanduser())
        root = folder.parent if folder.name == "queries" else folder
        settings = settings or (read_project(root) if (root / "dq.yml").is_file() else None)
        defaults = settings.sections.get("defaults") if settings else None
        kinds, views = find_kinds([folder], Path.cwd()), views | find_views([folder], Path.cwd())
    read_as = partial(_read_checks, checks, kinds, defaults, parameters)
    if place.folder is not None and not _names_dataset(read_as):
        place = place.as_one_table()
    found = read_as(place.table or None)
    template, dataset = found[0].params.get("template"), found[0].dataset.name
    if template and template.many:
        # One table that was given stands for all that the patterns would choose.
        dataset = "" if isinstance(data, Mapping) else place.table
        template = replace(template, tables=(dataset,), exclude=(), many=False) if dataset else template
    if found[0].dataset.sql:
        dataset = place.as_one_table().table

    def as_given(each: Dataset) -> Dataset:
        """Points a dataset at the data that was passed in. The caller's `read` wins over the checks file's."""
        name = place.table if place.own_name and each.name == dataset and not each.sql else each.name
        return replace(each, name=name, source=None, read={**each.read, **settings_for(read or {}, name)})

    if place.table and not place.own_name and not isinstance(data, Mapping):
        views.pop(dataset.lower(), None)  # the given table wins over a view of its name
    reading = {**(settings.read if settings else {}), **(read or {})}
    if place.project:
        reading = narrowed(reading, place.source.removeprefix("source "))
    with Sources({"data": place.locate}, None if place.own_name else dataset or None, reading) as sources:
        refuse_unknown(read or {}, sources.names)
        context = Context(sources, as_of, views, kinds, root=root)
        if template:
            from dq_lib.config.expand import expand

            found = [replace(found[0], params={"template": replace(template, source=None)})]
            found = expand(found, context, {}, adapt=as_given)
        found = [replace(check, dataset=as_given(check.dataset)) for check in number_repeated_ids(found)]
        local = place.table and isinstance(data, str | Path) and "://" not in str(data)
        if local and not views and not any(_may_see_order(check, kinds) for check in found):
            for timezone in {check.dataset.timezone for check in found}:
                with suppress(DqError):  # each check will report it
                    sources.engine(None, timezone).any_order = True
        yield found, context


def _is_checks(data: Any) -> bool:
    if isinstance(data, str | Path):
        return str(data).endswith((".yml", ".yaml", ".sql"))
    from dq_lib.config.inline import Checks

    return isinstance(data, Checks)


def _read_checks(
    checks: ChecksLike,
    kinds: Mapping[str, Kind],
    defaults: Mapping[str, Any] | None,
    parameters: Mapping[str, Any] | None,
    dataset: str | None,
) -> list[Check]:
    """Reads checks in any of their forms. `dataset` is the name to use where they give none."""
    if isinstance(checks, str | Path):
        if is_dbt(path := Path(checks).expanduser()):
            from dq_lib.config.dbt.checks import dbt_checks

            return dbt_checks(find_project(path), Path.cwd())
        return read_file(path, str(checks), kinds, dataset, defaults, parameters)
    if isinstance(checks, Cell):
        return replace(checks, dataset=checks.dataset or dataset).read(kinds, defaults)
    if isinstance(checks, Mapping):
        from dq_lib.config.gx.suite import is_suite, suite_document

        if is_suite(checks):
            return read_checks(suite_document(checks, kinds, dataset, parameters), Origin(), kinds, dataset)
    return read_document(checks.to_dict() if isinstance(checks, Document) else checks, Origin(), kinds, dataset)


def _names_dataset(read_as: Callable[[str | None], list[Check]]) -> bool:
    """Whether the checks can be read without a name for their dataset. Any other fault shows on the next reading."""
    try:
        first = read_as(None)[0]
        return first.kind != "file" or "template" in first.params
    except DqError:
        return False


def _may_see_order(check: Check, kinds: Mapping[str, Kind]) -> bool:
    """Returns whether the order of the rows may matter to the check, as it may to any query or window."""
    kind = kinds.get(check.kind)
    if kind is None or kind.sees_order or check.dataset.sql:
        return True
    own = [check.params.get(name) for name, setting in kind.settings.items() if setting.type in ("sql", "query")]
    try:
        found = [read_sql(sql, DUCKDB, False) for sql in (*own, check.where, check.dataset.where) if sql]
    except DqError:
        return True
    return any(sql.windowed or sql.has_query for sql in found)
