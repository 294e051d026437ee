"""Letting concurrent requests share one trip to the database."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
# The next batch waits at most this long for a slow one, such as one behind a lock or a model that is loading.
PATIENCE_S = 0.05


class Batcher(Generic[Item, Result]):
    """Runs `work` in a thread, on batches of the items that callers submit.

    A lone item goes at once. Items that arrive meanwhile go together in the next batch, and never join a running one.
    """

    def __init__(self, work: Callable[[Sequence[Item]], Sequence[Result]], threads: Executor) -> None:
        self._work = work
        self._threads = threads
        self._waiting: list[tuple[Item, asyncio.Future[Result]]] = []
        self._dispatcher: asyncio.Task[None] | None = None
        # The event loop holds tasks only weakly.
        self._running: set[asyncio.Task[None]] = set()

    async def submit(self, item: Item) -> Result:
        result: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, result))
        if self._dispatcher is None or self._dispatcher.done():
            self._dispatcher = asyncio.create_task(self._dispatch())
        return await result

    async def _dispatch(self) -> None:
        while batch := self._waiting:
            self._waiting = []
            running = asyncio.create_task(self._run(batch))
            self._running.add(running)
            running.add_done_callback(self._running.discard)
            await asyncio.wait([running], timeout=PATIENCE_S)

    async def _run(self, batch: list[tuple[Item, asyncio.Future[Result]]]) -> None:
        try:
            items = [item for item, _ in batch]
            results = await asyncio.get_running_loop().run_in_executor(self._threads, self._work, items)
        except Exception as error:
            for _, future in batch:
                if not future.cancelled():
                    future.set_exception(error)
        else:
            for (_, future), result in zip(batch, results, strict=True):
                if not future.cancelled():
                    future.set_result(result)
