"""How a kind learns from an engine without sending anything itself."""

from collections.abc import Callable, Hashable, Mapping
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from dq_lib.model.errors import DqError

T = TypeVar("T")

# What the check's earlier probes returned or raised, by key. It is set only while a measure is being built.
ANSWERS: ContextVar[Mapping[Hashable, Any] | None] = ContextVar("answers", default=None)


class Probe(Exception):
    """Stops a kind that needs an answer from an engine. `run/prepare.py` calls `send`, and then the kind again."""

    def __init__(self, key: Hashable, send: Callable[[], object]) -> None:
        self.key, self.send = key, send


def ask(send: Callable[..., T], *arguments: Hashable, key: Hashable = None) -> T:
    """Returns `send(*arguments)`. While a measure is being built, that call is left to a `Probe`.

    The call is the key to its answer, so one whose function is made anew each time, such as a lambda, needs a `key`.
    A key that differs each time the kind is called, such as SQL with a new temporary name, would be asked for ever.
    """
    if (answers := ANSWERS.get()) is None:
        return send(*arguments)
    key = key or (send, *arguments)
    if key not in answers:
        raise Probe(key, partial(send, *arguments))
    answer: T | DqError = answers[key]
    if isinstance(answer, DqError):
        raise answer
    return answer
