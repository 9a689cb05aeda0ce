"""Checks written in Python."""

from collections.abc import Callable, Mapping
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any, Self

import yaml

from dq_lib.checks import built_in_kinds
from dq_lib.config.document import write_text
from dq_lib.model.errors import DqError, suggest


class Checks:
    """A checks file built in Python: `Checks(key="id").not_null("email").unique("id")`.

    The keywords are those at the top of a file. Each kind is a method, and its first setting needs no name.
    """

    def __init__(self, dataset: str | None = None, **settings: Any) -> None:
        self._settings = {"dataset": dataset, **settings} if dataset else settings
        self._checks: list[dict[str, Any]] = list(self._settings.pop("checks", ()))

    def add(self, kind: str, **settings: Any) -> Self:
        self._checks.append({"kind": kind, **settings})
        return self

    def __getattr__(self, name: str) -> Callable[..., "Checks"]:
        kinds = built_in_kinds()
        if name not in kinds:
            raise AttributeError(f"No kind of check '{name}'. {suggest(name, kinds)}")

        def add(*values: Any, **settings: Any) -> "Checks":
            names = list(kinds[name].settings)
            if values and isinstance(values[0], list | tuple) and "columns" in names:
                names = ["columns", *(each for each in names if each not in ("column", "columns"))]
            if len(values) > len(names):
                raise DqError(f"`{name}` takes at most {len(names)} settings without their names.")
            return self.add(name, **dict(zip(names, values, strict=False)), **settings)

        return add

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(name for name, kind in built_in_kinds().items() if kind.listed)]

    def to_dict(self) -> dict[str, Any]:
        return {**self._settings, "checks": self._checks}

    def to_yaml(self) -> str:
        plain = _plain(self.to_dict())
        return yaml.safe_dump(plain, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120)

    def save(self, path: str | Path) -> None:
        write_text(Path(path).expanduser(), self.to_yaml())

    def __repr__(self) -> str:
        return f"Checks(**{self.to_dict()!r})"


def _plain(value: Any) -> Any:
    if callable(value):
        raise DqError("A Python function cannot be saved as YAML. Write that check as an `expression`.")
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, str | Decimal):
        return str(value)
    if hasattr(value, "tolist"):  # NumPy and pandas
        return _plain(value.tolist())
    if isinstance(value, set | frozenset):
        return _plain(sorted(value, key=str))
    return [_plain(item) for item in value] if isinstance(value, list | tuple | range) else value
