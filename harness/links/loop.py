"""The background thread on which all of a process's proxying, webhook serving and recording runs."""

import asyncio
import ssl
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import uvloop

_T = TypeVar("_T")


class LoopThread:
    def __init__(self) -> None:
        self._loop = uvloop.new_event_loop()
        self._listeners: list[Callable[[BaseException], None]] = []
        self._loop.set_exception_handler(self._failed)
        self._thread = threading.Thread(target=self._loop.run_forever, name="mkharness-links", daemon=True)
        self._thread.start()

    def run(self, coroutine: Coroutine[Any, Any, _T]) -> _T:
        """Run a coroutine there and wait for it, from any other thread."""
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def call(self, function: Callable[[], _T]) -> _T:
        async def calling() -> _T:
            return function()

        return self.run(calling())

    def soon(self, function: Callable[[], object]) -> None:
        """From any thread, that one too. It does not wait."""
        self._loop.call_soon_threadsafe(function)

    @contextmanager
    def reporting_to(self, listener: Callable[[BaseException], None]) -> Iterator[None]:
        """It hears of each exception that ends a callback, or a task that was started `in_background`."""
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    def close(self) -> None:
        self.run(_cancel_other_tasks())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _failed(self, _: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        error = context.get("exception")
        # A connection may break, or be given up, in mid-handshake. uvloop's TLS layer may then write to it even so.
        is_closed = "protocol" in context and "the handler is closed" in str(error)
        if error and not is_closed and not isinstance(error, ConnectionError | ssl.SSLError):
            for listener in tuple(self._listeners):
                listener(error)


def in_background(coroutine: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """A task that nobody awaits. asyncio would tell of its exception only when it is garbage."""

    def ended(task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            task.get_loop().call_exception_handler({"message": "a task failed", "exception": error})

    task = asyncio.create_task(coroutine)
    task.add_done_callback(ended)
    return task


async def _cancel_other_tasks() -> None:
    tasks = asyncio.all_tasks() - {asyncio.current_task()}
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
