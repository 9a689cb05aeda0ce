"""The Profile page. It profiles uploads and tables of the project's own sources, and takes no path or URL."""

from collections.abc import Callable
from typing import TypeVar, cast

import streamlit as st

from dq_lib.app import access, downloads
from dq_lib.app.canvas import AppCanvas, show_errors
from dq_lib.app.pages import suggested, uploads
from dq_lib.features.catalog.browse import TimeLimitedProject, dataset_names, usable_source
from dq_lib.features.profile.command import as_read_by, full_report, profile_dataset
from dq_lib.features.status.screen import draw_header
from dq_lib.model.check import Dataset
from dq_lib.model.errors import DqError
from dq_lib.ui.text import markdown

T = TypeVar("T")


def draw(canvas: AppCanvas) -> None:
    access.require_editor(canvas.project.root)
    draw_header(canvas, "Profile", about="This page reads the source itself")
    project, added = canvas.project, st.session_state.pop(uploads.ADDED, None)
    if not project.settings.demo:
        with st.expander("Upload files", not usable_source(project), icon=":material/upload:"):
            uploads.draw_form(canvas)
    with st.container():
        if added:
            st.success(markdown(added), icon=":material/check_circle:")
    if not project.settings.sources:
        return
    left, right = st.columns(2)
    with left:
        source = canvas.choose("Source", list(project.settings.sources), "source", default=usable_source(project))
    try:
        names = canvas.load_recent(dataset_names, source)
    except DqError as error:
        message = f"A profile needs to read '{source}', which this app cannot reach. The other pages work without it."
        st.info(f"{markdown(message)}\n\n{markdown(error)}", icon=":material/key_off:")
        return
    if not names:
        st.info("This source has no tables yet.", icon=":material/info:")
        return
    with right:
        name = canvas.choose("Table", names, "table")
    table = f"{source}.{name}"
    found = None
    with show_errors():
        found = _on_request(
            canvas,
            "Profile this table",
            table,
            lambda each: profile_dataset(each, _as_read(canvas, source, name)),
            bool(added),
        )
    if found is None:
        st.caption("It reads every row, so a large table takes a while.")
        return
    columns, checks, full = st.tabs(["Columns", "Suggested checks", "Full report"])
    with columns:
        st.caption(f"Exact, from every row, at {found.as_of:%Y-%m-%d %H:%M} UTC.")
        downloads.offer("Download HTML", f"{name}.html", lambda: found.to_html().encode())
        st.html(found._repr_html_())
    with checks, show_errors():
        if found.suggestions:
            suggested.draw_form(canvas, found.suggestions, source, name)
        else:
            st.info("The table has no rows, so no checks can be learned from it.", icon=":material/info:")
    with full:
        _full(canvas, source, name, names)


def _on_request(
    canvas: AppCanvas, label: str, subject: str, make: Callable[[TimeLimitedProject], T], now: bool = False
) -> T | None:
    """Draws a button that calls `make`, and returns its result, which the session keeps until `subject` changes.

    With `now` it does not wait for the button.
    """
    key, subject = f"profile_{label}", repr((canvas.project.settings.demo, subject))
    if st.button(label, type="primary") or now:
        st.session_state.pop(key, None)
        with st.spinner("Reading the table"):
            st.session_state[key] = (
                subject,
                make(TimeLimitedProject(canvas.project, "Use `dq profile`, which has no limit")),
            )
    kept, made = st.session_state.get(key, (None, None))
    return cast(T, made) if kept == subject else None


def _as_read(canvas: AppCanvas, source: str, name: str) -> Dataset:
    """Returns the table as its checks file reads it. If that file is broken, the tab of suggestions says so."""
    try:
        return as_read_by(suggested.own_file(canvas, source, name)[1], Dataset(name, source))
    except DqError:
        return Dataset(name, source)


def _full(canvas: AppCanvas, source: str, name: str, names: list[str]) -> None:
    st.caption("Correlations, interactions and comparison by fg-data-profiling, on a seeded sample.")
    others = [each for each in names if each != name]
    other = st.selectbox("Compare with", others, None, key=f"compare_{source}_{name}", placeholder="No other table")
    tables = [f"{source}.{each}" for each in (name, other) if each in names]
    try:
        report = _on_request(
            canvas, "Make the full report", repr(tables), lambda project: full_report(*tables, project=project)
        )
    except DqError as error:
        st.info(markdown(error), icon=":material/info:")
        return
    if report:
        downloads.offer("Download the full report", f"{name}.deep.html", report.html.encode)
        st.caption(markdown(report.label))
        st.iframe(report._repr_html_(), height=930)
