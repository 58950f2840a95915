"""Context managers that do nothing until they are entered, and so must be."""

from contextlib import AbstractContextManager
from types import TracebackType


class Block(AbstractContextManager[None]):
    def __init__(self, call: str, inner: AbstractContextManager[None]) -> None:
        self.call = call
        self.was_entered = False
        self._inner = inner

    def __enter__(self) -> None:
        self.was_entered = True
        self._inner.__enter__()

    def __exit__(
        self, sort: type[BaseException] | None, error: BaseException | None, frames: TracebackType | None
    ) -> bool | None:
        __tracebackhide__ = True
        return self._inner.__exit__(sort, error, frames)


class Blocks(list[Block]):
    """All of one fleet's."""

    def add(self, call: str, inner: AbstractContextManager[None]) -> Block:
        self.append(block := Block(call, inner))
        return block
