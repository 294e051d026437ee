"""A budget of processor time for one piece of work. Long loops check it, so that they can be stopped.

Work that runs under no budget, such as a batch or an evaluation, is never stopped.
"""

import math
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from time import thread_time
from typing import TypeVar

Result = TypeVar("Result")


class OverBudgetError(Exception):
    """The work has used up its budget, or is sure to."""


class Budget:
    """Counts only the time that the work's own thread computes, so waiting for a database or a busy host is free."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._started = 0.0

    def run(self, work: Callable[[], Result]) -> Result:
        self._started = thread_time()
        token = _CURRENT.set(self)
        try:
            return work()
        finally:
            _CURRENT.reset(token)

    def withdraw(self) -> None:
        """Make the work stop at its next check. Any thread may call this."""
        self.seconds = -math.inf

    def left(self) -> float:
        return self.seconds - (thread_time() - self._started)


_CURRENT: ContextVar[Budget | None] = ContextVar("budget", default=None)


def check_budget(seconds_ahead: float = 0.0) -> None:
    """Raise `OverBudgetError` unless the running work can afford this much more."""
    if (budget := _CURRENT.get()) and budget.left() <= seconds_ahead:
        raise OverBudgetError


def budgeted_rounds(count: int) -> Iterator[int]:
    """Count rounds of like cost, and give up as soon as the rest would not fit even at the pace of the quickest."""
    durations: list[float] = []
    for done in range(count):
        # The first round alone proves nothing, since it may have filled caches.
        check_budget(min(durations) * (count - done) if done > 1 else 0.0)
        started = thread_time()
        yield done
        durations.append(thread_time() - started)
