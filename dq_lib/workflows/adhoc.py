"""Data and checks that are named directly, with no project."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from dq_lib.checks import built_in_kinds
from dq_lib.checks.context import Context
from dq_lib.checks.kind import Kind
from dq_lib.config.checks_file import read_checks
from dq_lib.config.environment import remember_url_secrets
from dq_lib.config.inline import Checks
from dq_lib.config.kinds import find_kinds
from dq_lib.config.queries import find_views, number_repeated_ids, queries_folder, read_file
from dq_lib.config.settings import Settings, read_project
from dq_lib.engines.database_file import is_database
from dq_lib.engines.files.options import refuse_unknown, settings_for
from dq_lib.engines.folder import Files, table_name
from dq_lib.engines.sources import Sources
from dq_lib.model.check import Check, Dataset
from dq_lib.model.errors import DqError, Origin


@runtime_checkable
class Document(Protocol):
    """`Checks`, or a profile's suggestions."""

    def to_dict(self) -> dict[str, Any]: ...


ChecksLike = str | Path | Document | Mapping[str, Any] | Sequence[Mapping[str, Any]]


@contextmanager
def open_adhoc(
    data: Any,
    checks: ChecksLike,
    as_of: datetime,
    parameters: Mapping[str, Any] | None = None,
    read: Mapping[str, Any] | None = None,
    settings: Settings | None = None,
) -> Iterator[tuple[list[Check], Context]]:
    """Every check reads `data`, whatever source its file names. A project's file has its views and its `read`."""
    if isinstance(data, Checks) or (isinstance(data, str | Path) and str(data).endswith((".yml", ".yaml", ".sql"))):
        raise DqError("The data comes first, and then the checks. Swap the two.")
    if isinstance(data, str):
        remember_url_secrets(data)
    kinds, default, views, root = built_in_kinds(), _default_name(data), {}, Path()
    if isinstance(checks, str | Path):
        path = Path(checks).expanduser()
        folder = queries_folder(path)
        root = folder.parent if folder.name == "queries" else folder
        settings = settings or (read_project(root) if (root / "dq.yml").is_file() else None)
        defaults = settings.sections.get("defaults") if settings else None
        kinds, views = find_kinds([folder], Path.cwd()), find_views([folder], Path.cwd())
        found = read_file(path, str(checks), kinds, default, defaults, parameters)
    else:
        if isinstance(checks, Mapping):
            from dq_lib.config.gx.suite import is_suite, suite_document

            checks = suite_document(checks, kinds, default, parameters) if is_suite(checks) else checks
        found = read_checks(checks.to_dict() if isinstance(checks, Document) else checks, Origin(), kinds, default)
    found = [replace(check, dataset=_handed_over(check.dataset, read or {})) for check in number_repeated_ids(found)]
    dataset = default if found[0].dataset.sql else found[0].dataset.name
    if default and dataset and not isinstance(data, Mapping):
        views.pop(dataset.lower(), None)  # the table that was handed over wins
    with Sources({"data": lambda: data}, dataset, {**(settings.read if settings else {}), **(read or {})}) as sources:
        refuse_unknown(read or {}, sources.names)
        local = default and isinstance(data, str | Path) and "://" not in str(data)
        if local and not views and not any(_may_see_order(check, kinds) for check in found):
            for timezone in {check.dataset.timezone for check in found if not check.log}:
                with suppress(DqError):  # each check will report it
                    if isinstance(engine := sources.engine(None, timezone), Files):
                        engine.any_order = True
        yield found, Context(sources, as_of, views, kinds, root=root)


def _may_see_order(check: Check, kinds: Mapping[str, Kind]) -> bool:
    """Of the rows. In doubt it does, as with any SQL that could hold a query or a window."""
    if check.kind not in kinds or kinds[check.kind].sees_order:
        return True
    texts = repr((check.params, check.where, check.dataset.where))
    return bool(check.dataset.sql or "query" in check.params or re.search("(?i)over|select|from", texts))


def _handed_over(dataset: Dataset, read: Mapping[str, Any]) -> Dataset:
    """The caller's `read` wins over the checks file's."""
    return replace(dataset, source=None, read={**dataset.read, **settings_for(read, dataset.name)})


def _default_name(data: Any) -> str | None:
    """The dataset's name, where `data` is one table."""
    if isinstance(data, str) and "://" in data:
        from dq_lib.engines.files.remote import remote_table

        return remote_table(data)
    if isinstance(data, str | Path):
        path = Path(data).expanduser()
        return None if path.is_dir() or is_database(path) else table_name(path)
    if isinstance(data, Mapping):
        return str(next(iter(data))) if len(data) == 1 else None
    return "data"
