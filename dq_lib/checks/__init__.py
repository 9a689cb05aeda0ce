"""The kinds of check, and what they see of a dataset."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dq_lib.checks.kind import Kind


@cache
def built_in_kinds() -> Mapping[str, Kind]:
    # Not at the top: a thread that imports this package would deadlock with one that enters it by `kind`.
    from dq_lib.checks import kinds
    from dq_lib.checks.kind import KINDS

    for module in pkgutil.iter_modules(kinds.__path__):
        importlib.import_module(f"{kinds.__name__}.{module.name}")
    return KINDS
