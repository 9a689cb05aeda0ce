"""`dq run`: runs a project's checks, stores the run, and tells whoever should know."""

from dq_lib.features.runs.command import announce, history_steps, run, store_run
from dq_lib.features.runs.on_demo import fit_to_demo
from dq_lib.features.runs.renames import store_renames

__all__ = ["announce", "fit_to_demo", "history_steps", "run", "store_renames", "store_run"]
