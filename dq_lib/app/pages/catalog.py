"""Sources, their datasets and the checks on them, which editors can add and change."""

import pandas as pd
import streamlit as st

from dq_lib.app import access, edit_ui, ui
from dq_lib.app.pages import Page
from dq_lib.app.site import Site
from dq_lib.model.check import Check
from dq_lib.model.display import plural
from dq_lib.model.errors import DqError
from dq_lib.workflows.edit import browse, files


def render(site: Site) -> None:
    ui.header(site, "Catalog", about="This page reads the source itself")
    editor = access.visitor(site.project.root).editor
    left, right = st.columns([1, 2])
    with left:
        source = ui.choose("Source", list(site.settings.sources), "source")
    checked = browse.own_checks(site.project, site.checks, source)
    try:
        tables = site.load_recent(browse.dataset_names, source)
    except DqError as error:
        tables = None
        said = f"This app cannot reach '{source}', perhaps because it has no credentials for it. That is fine for the "
        said += "other pages. Existing checks can still be disabled or given another threshold."
        st.info(ui.text(said) + f"\n\n{ui.text(error)}" * editor, icon=":material/key_off:")
    names = {name.casefold(): name for name in tables or ()}
    rules = {name for name, checks in checked.items() if checks[0].dataset.sql}
    rules -= names.keys()
    names |= {name: checked[name][0].dataset.name for name in sorted(checked.keys() - names.keys())}
    if not names:
        st.caption("There are no datasets to show yet.")
        return
    with right:
        shown = {
            name: name
            + (
                " (SQL rule)"
                if each in rules
                else f" ({plural(len(checked[each]), 'check')})"
                if each in checked
                else ""
            )
            for each, name in names.items()
        }
        name = ui.choose("Dataset", list(shown), "dataset", shown.__getitem__)
    checks, readable = checked.get(name.casefold(), []), tables is not None and name.casefold() not in rules
    if readable:
        _columns(site, source, name, editor)
    _checks(checks)
    if editor:
        _edit(site, source, name, checks, readable)
    else:
        st.caption("Only editors can preview and change checks.")


def _columns(site: Site, source: str, name: str, editor: bool) -> None:
    try:
        datasets = site.load_recent(type(site.project).catalog, name).summary["datasets"]
    except DqError:
        return  # a broken checks file, which the list of checks explains
    for entry in (each for each in datasets if each["source"] == source):
        if "error" in entry:
            st.warning(ui.text(entry["error"] if editor else "This dataset cannot be read."), icon=":material/warning:")
            continue
        rows = [(each["name"], each["type"], ", ".join(each["checks"])) for each in entry["columns"]]
        with st.expander(f"Columns: {len(rows) - len(entry['uncovered']):,} of {len(rows):,} have a check", True):
            ui.table(pd.DataFrame(rows, columns=["Column", "Type", "Checks"]), height=ui.height_for(len(rows)))


def _checks(checks: list[Check]) -> None:
    rows = [
        (
            each.name or each.id,
            each.error or ("Disabled" if each.disabled else str(each.expect or "")),
            each.origin.file,
        )
        for each in checks
    ]
    if rows:
        with st.expander(f"Checks: {len(rows):,}", any(each.error for each in checks)):
            ui.short_table(pd.DataFrame(rows, columns=["Check", "Passes when", "File"]))


def _edit(site: Site, source: str, name: str, checks: list[Check], readable: bool) -> None:
    subject = (site.settings.demo, source, name)
    if st.session_state.get(edit_ui.OPENED, [None])[0] != subject:
        st.session_state[edit_ui.OPENED] = (subject, {})
    labels = list(dict.fromkeys(each.origin.file for each in checks if not each.dataset.sql and not each.error))
    changeable = {each.id: each for each in checks if each.kind not in ("type", "file")}
    shape, file = None, None
    if readable:
        label = st.selectbox("Checks file", labels) if len(labels) > 1 else next(iter(labels), "")
        with ui.messages():
            file = _opened(site, label, source, name)
            shape = site.load_recent(browse.shape, file, source, name)
    titles = ["Add a check"] * bool(shape) + ["Change a check"] * bool(changeable)
    titles += ["Sample and column types"] * bool(shape and shape.files)
    if not titles:
        return
    task = "Change a check" if st.query_params.get("check") in changeable else titles[0]
    if len(titles) > 1:
        key = f"task_{subject}_{len(titles)}"
        task = st.segmented_control("Task", titles, default=task, required=True, label_visibility="collapsed", key=key)
    with st.container(border=True), ui.messages():
        if task == "Change a check":
            check = changeable[ui.choose("Check", list(changeable), "check", lambda id: _title(changeable[id]))]
            edit_ui.edit_form(site, _opened(site, check.origin.file, source, name), check)
        elif file and shape:
            (edit_ui.add_form if task == "Add a check" else edit_ui.types_form)(site, file, shape)
    if saved := st.session_state.pop(edit_ui.SAVED, None):
        st.success(ui.text(saved), icon=":material/check_circle:")
    if any(files.is_stale(site.project, each) for each in st.session_state[edit_ui.OPENED][1].values()):
        said = "Someone else changed the file. Copy what you typed, and reload the file before you save."
        st.warning(said, icon=":material/sync_problem:")
        st.button("Reload the file", on_click=st.session_state.pop, args=(edit_ui.OPENED,))


def _title(check: Check) -> str:
    return (f"{check.name} ({check.id})" if check.name else check.id) + " · disabled" * check.disabled


def _opened(site: Site, label: str, source: str, name: str) -> files.File:
    """The file as it was when this visitor came to the dataset. With no label, a new one."""
    opened: dict[str, files.File] = st.session_state[edit_ui.OPENED][1]
    if label not in opened:
        opened[label] = files.open_file(site.project, label) if label else files.new_file(site.project, source, name)
    return opened[label]


def _has_sources(site: Site) -> bool:
    return bool(site.settings.sources)


PAGE = Page("Catalog", "catalog", render, icon="edit_note", group="analysts", order=60, visible=_has_sources)
