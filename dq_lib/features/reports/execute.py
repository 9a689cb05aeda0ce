"""Runs one notebook with papermill, and turns it into one HTML file."""

import logging
import os
import re
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import nbformat
import papermill  # type: ignore[import-untyped]
from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from markupsafe import Markup
from nbconvert import HTMLExporter
from papermill.exceptions import PapermillExecutionError  # type: ignore[import-untyped]
from traitlets.config import Config

from dq_lib.config.targets import VARIABLE
from dq_lib.model.errors import DqError, Origin
from dq_lib.model.secrets import redact
from dq_lib.model.templates import render

# Altair's own renderer loads scripts from the web, so its charts would be blank offline.
_STARTUP = "import altair; altair.renderers.enable('svg'); del altair"
_EXPORTING = threading.Lock()


class Kernel(AsyncKernelManager):
    """A kernel in the interpreter that runs dq, whatever kernels are installed. Its first notebook starts it."""

    def __init__(self, target: str | None = None) -> None:
        self._target = target
        self._private = tempfile.TemporaryDirectory(prefix="dq-")
        self._clients: list[AsyncKernelClient] = []
        self._log = Path(self._private.name, "log")
        self._log.touch()
        # Sockets in a private folder: no other user can reach them, and two kernels cannot race for a port.
        super().__init__(**{"transport": "ipc", "ip": f"{self._private.name}/kernel"} if os.name == "posix" else {})

    @property
    def kernel_spec(self) -> KernelSpec:
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        options = [f"--IPKernelApp.code_to_run={_STARTUP}", "--HistoryManager.enabled=False", "--log-level=CRITICAL"]
        return KernelSpec(argv=[*argv, *options], language="python", display_name="Python 3")

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        # So that `Project()` in any notebook opens the target that the report is about.
        options["env"] = {**options.get("env", os.environ), VARIABLE: self._target or ""}
        # Not dq's own streams: a cell's subprocess would spoil --json, and ipykernel may print a traceback as it ends.
        with self._log.open("wb") as log:
            await super().start_kernel(**options, stdout=log, stderr=log)

    def last_output(self) -> str:
        lines = self._log.read_text(encoding="utf-8", errors="replace").strip().splitlines()
        return f" It last printed: {redact(lines[-1])[:300]}" if lines else ""

    def client(self, **options: Any) -> AsyncKernelClient:  # type: ignore[override]
        self._clients.append(super().client(**options))
        return self._clients[-1]

    def disconnect(self) -> None:
        """Closes the clients that papermill leaves open on a kernel that it did not start."""
        while self._clients:
            self._clients.pop().stop_channels()

    def close(self) -> None:
        with self._private:
            if self.has_kernel and not self.context.closed:  # papermill cleans up after one that did not start
                run_sync(self.shutdown_kernel)()


def _literal(path: Path) -> str:
    """Returns the path with its braces doubled, since papermill reads them as fields to fill."""
    return str(path).replace("{", "{{").replace("}", "}}")


def execute(notebook: Path, target: Path, parameters: Mapping[str, Any], folder: Path, kernel: Kernel) -> None:
    """Runs a notebook in `folder`, and writes it to `target` even when a cell fails."""
    logging.getLogger("papermill").setLevel(logging.ERROR)
    try:
        papermill.execute_notebook(
            _literal(notebook),
            _literal(target),
            dict(parameters),
            kernel_name="python3",
            language="python",
            progress_bar=False,
            request_save_on_cell_execute=False,
            start_timeout=180,
            km=kernel,
            resources={"metadata": {"path": str(folder)}},
        )
    except PapermillExecutionError as error:
        line = next((each for each in error.source.splitlines() if each.strip()), "")
        cell = f"Cell In [{error.exec_count}], which starts `{line.strip()[:70]}`,"
        message = f"{cell} failed with {error.ename}: {error.evalue}\nThe notebook, as far as it ran, is {target}."
        raise DqError(message, Origin(notebook.name)) from None
    except RuntimeError as error:
        raise DqError(f"Its kernel stopped: {error}.{kernel.last_output()}", Origin(notebook.name)) from None
    finally:
        kernel.disconnect()


class Kernels:
    """A pool of kernels. Loading the libraries and the chart renderer costs more than most notebooks do."""

    def __init__(self, target: str | None = None) -> None:
        self._target = target
        self._idle: dict[int, Kernel] = {}  # by thread
        self._busy: set[Kernel] = set()

    @contextmanager
    def acquire(self, shared: bool) -> Iterator[Kernel]:
        """Yields a kernel. If `shared`, it is reused for the thread's next shared notebook, unless this one fails."""
        thread = threading.get_ident()
        kernel = self._idle.pop(thread) if shared and thread in self._idle else Kernel(self._target)
        self._busy.add(kernel)
        try:
            yield kernel
            if shared:
                self._idle[thread] = kernel
        finally:
            self._busy.remove(kernel)
            if self._idle.get(thread) is not kernel:
                kernel.close()

    def interrupt(self) -> None:
        """Stops the cells that are running. A kernel does not get the terminal's Ctrl-C."""
        for kernel in self._busy.copy():
            with suppress(RuntimeError):  # it has not started, or has just ended
                run_sync(kernel.signal_kernel)(signal.SIGINT)

    def close(self) -> None:
        with ThreadPoolExecutor() as pool:
            list(pool.map(Kernel.close, self._idle.values()))


def to_html(executed: Path, title: str) -> str:
    """Returns the notebook's prose and outputs as a page, without code, scripts or anything to fetch."""
    notebook, key = nbformat.read(executed, 4), uuid4().hex  # type: ignore[no-untyped-call]
    # The exporter parses its whole page again, which takes most of its time. dq's own HTML is kept out of its way.
    bundles = (output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ()))
    own = [each for each in bundles if each.get("text/html", "").lstrip().startswith('<div class="dq ')]
    parts = [each["text/html"] for each in own]
    for number, each in enumerate(own):
        each["text/html"] = f"{key}-{number}"
    with _EXPORTING:
        body = _exporter().from_notebook_node(notebook)[0]
    body = re.sub(rf"{key}-(\d+)", lambda found: parts[int(found[1])], body)
    return render("features/reports/report.html", title=title, body=Markup(body))


@cache
def _exporter() -> HTMLExporter:
    """Returns the one exporter, since compiling its templates takes longer than exporting a notebook."""
    hidden = {f"exclude_{part}": True for part in ("input", "input_prompt", "output_prompt", "anchor_links")}
    config = Config({"TagRemovePreprocessor": {"remove_cell_tags": {"remove-cell"}}})
    return HTMLExporter(config, template_name="basic", optimistic_validation=True, **hidden)  # type: ignore[no-untyped-call]
