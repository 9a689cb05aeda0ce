"""Lineage: what is built from what, by column, and at which failure the others start."""

from dq_lib.features.lineage.build import build_graph
from dq_lib.features.lineage.current import current_origins
from dq_lib.features.lineage.graph import Graph, reached
from dq_lib.features.lineage.origins import add_origins
from dq_lib.features.lineage.selection import select_among, select_checks
from dq_lib.features.lineage.upstream import look_upstream

__all__ = [
    "Graph",
    "add_origins",
    "build_graph",
    "current_origins",
    "look_upstream",
    "reached",
    "select_among",
    "select_checks",
]
