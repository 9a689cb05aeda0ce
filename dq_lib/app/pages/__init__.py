"""The app's pages. Each module here has a `PAGE`, and is found without being listed anywhere.

    def render(site: Site) -> None:
        results = site.load(site.store.results, latest=True)
        ui.header(site, "Alerts", results)
        severity = ui.choose("Severity", SEVERITIES, "severity")
        ui.chart(some_chart(results))

    PAGE = Page("Alerts", "alerts", render, icon="notifications", group="analysts", order=40, visible=has_alerts)

- A page lays things out. Its logic is in `analytics` and its charts in `report.charts`, which notebooks share.
- It starts with `ui.header`, then gives the headline, then the detail.
- It reads through `site.load`, which caches until a run, an event or a project file changes.
- `ui.kept_chart` does the same for a chart that is slow to build, and `downloads` offers files.
- Whatever users wrote goes through `ui.text` wherever Streamlit reads Markdown: labels, captions, metrics and alerts
  too. So does money, since two `$` make a formula.
- A `DqError` that it raises is shown as a message.
- Whatever writes, or reads rows from a source, goes through `actions`. It uses no fragment, dialog or callback for
  that, since those run without `main`.
- `visible` runs for every page on every click, so it must be cheap: look at `site.latest` or `site.settings`.
"""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from dq_lib.app.site import Site

GROUPS = {"stakeholders": "For stakeholders", "analysts": "For analysts"}


def has_history(site: Site) -> bool:
    return bool(site.latest)


def has_sources(site: Site) -> bool:
    return bool(site.settings.sources)


@dataclass(frozen=True)
class Page:
    """`path` is its address, `icon` a Material Symbols name, and a lower `order` comes first in its group."""

    title: str
    path: str
    render: Callable[[Site], None]
    icon: str = "table_chart"
    group: Literal["stakeholders", "analysts"] = "analysts"
    order: int = 50
    visible: Callable[[Site], bool] = has_history
    editors_only: bool = False


def find_pages() -> list[Page]:
    modules = (importlib.import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__))
    pages: list[Page] = [module.PAGE for module in modules]
    return sorted(pages, key=lambda page: (list(GROUPS).index(page.group), page.order, page.title))
