"""dq: which records are broken, since when, how much money is at risk, and why."""

import importlib
import threading
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dq_lib.config.inline import Checks as Checks
    from dq_lib.demo_data.build import demo as demo
    from dq_lib.model.errors import DqError as DqError
    from dq_lib.model.result import Result as Result
    from dq_lib.model.run import Run as Run
    from dq_lib.project import Project as Project
    from dq_lib.report.public import Report as Report
    from dq_lib.workflows.check import check as check
    from dq_lib.workflows.declare import catalog as catalog
    from dq_lib.workflows.diff import diff as diff
    from dq_lib.workflows.events import events as events
    from dq_lib.workflows.events import events_dashboard as events_dashboard
    from dq_lib.workflows.gate import gate as gate
    from dq_lib.workflows.import_gx import import_gx as import_gx
    from dq_lib.workflows.init import init as init
    from dq_lib.workflows.profile import profile as profile
    from dq_lib.workflows.profile.notebook import profile_report as profile_report
    from dq_lib.workflows.publish import save_page as save_page

# Imported on first use, so that a command pays only for what it needs.
_HOMES = {
    "Checks": "config.inline",
    "DqError": "model.errors",
    "Project": "project",
    "Report": "report.public",
    "Result": "model.result",
    "Run": "model.run",
    "catalog": "workflows.declare",
    "check": "workflows.check",
    "init": "workflows.init",
    "demo": "demo_data.build",
    "diff": "workflows.diff",
    "events": "workflows.events",
    "events_dashboard": "workflows.events",
    "gate": "workflows.gate",
    "profile": "workflows.profile",
    "profile_report": "workflows.profile.notebook",
    "save_page": "workflows.publish",
    "import_gx": "workflows.import_gx",
}
__all__ = list(_HOMES)
_LOADING = threading.RLock()  # threads that enter one package by different modules can deadlock


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("dq-lib")
    if name not in _HOMES:
        raise AttributeError(f"module 'dq_lib' has no attribute '{name}'")
    with _LOADING:
        globals()[name] = getattr(importlib.import_module(f"dq_lib.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
