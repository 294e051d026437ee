"""Replays that take a while: off the event loop, a few at a time, and one at a time for each user."""

import asyncio
from collections import Counter
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from app.errors import UnavailableError

Result = TypeVar("Result")
THREADS = 4
MOST_A_USER = 64


class Replays(Generic[Result]):
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(THREADS, "replay")
        self._running: dict[Hashable, asyncio.Task[Result]] = {}
        self._waiting: Counter[str] = Counter()
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def run(self, user: str, question: Hashable, replay: Callable[[], Result]) -> Result:
        """Run a replay in a thread. Concurrent callers with the same user and `question` share one replay."""
        key = user, question
        if key not in self._running:
            if self._waiting[user] >= MOST_A_USER:
                raise UnavailableError(
                    f"{MOST_A_USER} replays of this user's history are already waiting: retry shortly"
                )
            self._waiting[user] += 1
            self._running[key] = asyncio.create_task(self._in_turn(user, key, replay))
        # One caller's giving up must not cancel the others.
        return await asyncio.shield(self._running[key])

    async def _in_turn(self, user: str, key: Hashable, replay: Callable[[], Result]) -> Result:
        try:
            async with self._turns.setdefault(user, asyncio.Lock()):
                return await asyncio.get_running_loop().run_in_executor(self._threads, replay)
        finally:
            del self._running[key]
            self._waiting -= Counter([user])
