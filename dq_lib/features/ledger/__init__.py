"""`dq failures` and `dq waive`: which records are new, open or fixed, since when, and which are accepted."""

from dq_lib.features.ledger.command import Answer, Failures, failures, waive
from dq_lib.features.ledger.entries import Ledger
from dq_lib.features.ledger.history import EVALUATED, MOVED_LEDGER
from dq_lib.features.ledger.reader import compare, latest_evaluated, reported_result
from dq_lib.features.ledger.score_change import why_moved
from dq_lib.features.ledger.sentences import departures, describe_failures
from dq_lib.features.ledger.update import LedgerStep

__all__ = [
    "EVALUATED",
    "MOVED_LEDGER",
    "Answer",
    "Failures",
    "Ledger",
    "LedgerStep",
    "compare",
    "departures",
    "describe_failures",
    "failures",
    "latest_evaluated",
    "reported_result",
    "waive",
    "why_moved",
]
