"""One check, as a wait calls it."""

import ast
import inspect
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from types import FunctionType
from typing import Any, Generic, TypeVar

from harness.errors import WrongTypeError
from harness.history.checks.laziness import is_lazy, refuse_lazy_function, refuse_lazy_result
from harness.history.checks.source_analysis import Reading, is_harness_code
from harness.history.checks.sources import UNKNOWN, Sources, unwrapped
from harness.kube.errors import NotFoundError

_T = TypeVar("_T")

# Each has a method that says how it stands, and is itself true whatever that says.
_HAVE_A_STATE = (threading.Event, threading.Thread, threading.Condition, Future, queue.Queue, queue.SimpleQueue)
_HOMES_OF_HANDLES = ("harness.fleet.", "harness.history.history", "harness.controllers.controller")


class NotYet(Exception):
    """The only thing that is retried, so that a bug in a check fails at once."""


class Check(Generic[_T]):
    def __init__(self, function: Callable[..., _T], sources: Sources) -> None:
        """Refuses a function that could never fail."""
        __tracebackhide__ = True
        self._function = function
        inner = unwrapped(function)[0]
        refuse_lazy_function(inner, self._role)
        if isinstance(inner, type) and not hasattr(inner, "__bool__") and not hasattr(inner, "__len__"):
            raise WrongTypeError(self._role, "it is a class, and any instance of it is true; give an instance to call")
        source = None if is_harness_code(inner) else sources.of(function)
        self._reading = source and Reading(source, sources)
        self._is_unreadable = isinstance(inner, FunctionType) and not source and not is_harness_code(inner)
        if self._reading:
            self._only_asserts = self._reading.only_asserts
            if flaw := self._reading.flaw():
                raise WrongTypeError(self._role, flaw)
        else:
            self._only_asserts = is_harness_code(inner) and inner.__annotations__.get("return") is None

    def passing(self, *arguments: object) -> _T:
        """Its result if it passes now. Else raises `NotYet`."""
        __tracebackhide__ = True
        try:
            result = self._function(*arguments)
        except (AssertionError, NotFoundError) as error:
            raise NotYet(f"The last check raised: {error}") from None
        if is_lazy(result):
            refuse_lazy_result(result, self._role)
        if result and (flaw := self._flaw_in(result)):
            raise WrongTypeError(self._role, f"it gave {result!r:.200}, which is true whatever the facts are; {flaw}")
        if result or (result is None and self._only_asserts):
            return result
        unread = " Its source cannot be read, so it must return something true." * self._is_unreadable
        raise NotYet(f"The last check gave {result!r}.{unread}")

    def __str__(self) -> str:
        try:
            return " ".join(inspect.getsource(unwrapped(self._function)[0]).split())[:200]  # type: ignore[arg-type]
        except (OSError, TypeError):
            return repr(self._function)

    @property
    def _role(self) -> str:
        return f"the check {getattr(unwrapped(self._function)[0], '__qualname__', '')}".strip()

    def _flaw_in(self, result: object) -> str | None:
        """The remedy, if the result is not something that was found."""
        if inspect.isroutine(result) or isinstance(result, partial):
            return "call it"
        if isinstance(result, str):
            return "compare it, or use is_true(obj, type)" if result in ("False", "Unknown", "None") else None
        if self._reading and self._reading.chooses:
            return None
        written = self._reading.source.results if self._reading else []
        if isinstance(result, _HAVE_A_STATE) or (_is_a_handle(result) and _are_all(written, ast.Name, ast.Attribute)):
            return "return what you want to know of it"
        if self._reading and all(self._reading.source.value_of(each) is not UNKNOWN for each in written):
            return None  # Such as a list that a reconciler adds to, which was empty once.
        if isinstance(result, dict) and _are_all(written, ast.Dict, ast.DictComp):
            result = list(result.values())
        if isinstance(result, list | tuple | set | frozenset) and _holds_verdicts(list(result)):
            return "put all(...) or any(...) around it"
        return None


def _is_a_handle(value: object) -> bool:
    """Such as a Job or a Cluster, which the test had before it began to wait."""
    return any(each.__module__.startswith(_HOMES_OF_HANDLES) for each in type(value).__mro__)


def _are_all(written: list[ast.expr], *sorts: type[ast.expr]) -> bool:
    return bool(written) and all(isinstance(each, sorts) for each in written)


def _holds_verdicts(members: list[Any]) -> bool:
    is_a_no = (each is None or each is False or each == [] or is_lazy(each) for each in members)
    return any(is_a_no) or not any(members) or all(each is True for each in members)
