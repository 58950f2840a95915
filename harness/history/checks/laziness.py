"""Refusing code that would never run: the harness calls plain functions, and neither awaits nor iterates them."""

import inspect
from collections.abc import AsyncIterator, Awaitable, Iterator

from harness.errors import WrongTypeError


def is_lazy(result: object) -> bool:
    return isinstance(result, Awaitable | Iterator | AsyncIterator)


def refuse_lazy_function(function: object, role: str) -> None:
    if not callable(function):
        raise WrongTypeError(role, f"{function!r:.80} is a value, and cannot be called; give a function or a lambda")
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise WrongTypeError(role, "it is an `async def`, whose body would never run; make it a plain `def`")
    if inspect.isgeneratorfunction(function):
        raise WrongTypeError(role, "it is a generator function, whose body would never run; take out the `yield`")


def refuse_lazy_result(result: object, role: str) -> None:
    if is_lazy(result):
        if inspect.iscoroutine(result):
            result.close()
        problem = f"it gave a {type(result).__name__}, which is lazy: nothing would run it, and it is always true"
        raise WrongTypeError(role, f"{problem}; give a finished value, as all(...), any(...) and list(...) do")
