"""Context managers that do nothing until they are entered, and so must be."""

from contextlib import AbstractContextManager
from types import TracebackType


class Block(AbstractContextManager[None]):
    def __init__(self, call: str, inner: AbstractContextManager[None], holds_jobs_up: bool) -> None:
        self.call = call
        self.was_entered = self.hinders = False
        self._holds_jobs_up = holds_jobs_up
        self._inner = inner

    def __enter__(self) -> None:
        self.was_entered, self.hinders = True, self._holds_jobs_up
        self._inner.__enter__()

    def __exit__(
        self, sort: type[BaseException] | None, error: BaseException | None, frames: TracebackType | None
    ) -> bool | None:
        __tracebackhide__ = True
        self.hinders = False
        return self._inner.__exit__(sort, error, frames)


class Blocks(list[Block]):
    """All of one fleet's."""

    def add(self, call: str, inner: AbstractContextManager[None], *, holds_jobs_up: bool = True) -> Block:
        self.append(block := Block(call, inner, holds_jobs_up))
        return block
