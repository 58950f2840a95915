"""What one object holds.

Objects are read through their base types, so that no property, `__getattr__` or `__repr__` of theirs is run.
"""

import contextvars
import functools
import gc
import inspect
import io
import logging
import threading
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePath
from types import CodeType, FrameType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any
from uuid import UUID

from harness.controllers import uncaught_exceptions
from harness.controllers.python.reconciler import Trigger
from harness.leaks.scope import HARNESS, home_of, package_of

Items = dict[Any, Any] | list[Any] | None
Attributes = dict[str, Any]
"""By name, or by a step of the form `<closure name>` where there is none."""
Reader = Callable[[Any], tuple[Items, Attributes]]

FUNCTOOLS_CACHE = type(functools.cache(len))
IN_A_CACHE = "<functools cache>"
NUMBERS = frozenset({int, float, bool, complex, type(None)})
_COLLECTIONS = (list, tuple, deque, set, frozenset)
# What these keep changes with any test or import, and is nobody's leak.
_RUNNERS = ("_pytest", "pluggy", "hypothesis", "xdist", "execnet", "coverage", "_abc", "typing")
_OF_AN_ERROR = ("args", "__traceback__", "__cause__", "__context__")
_OF_A_LOGGER = ("name", "manager", "_cache")


def reader_for(kind: type) -> Reader | None:
    """None for a type that is judged as a whole."""
    if is_a_hook(kind):
        return None
    if kind in NUMBERS or kind in (str, bytes, CodeType) or issubclass(kind, PurePath | UUID) or is_machinery(kind):
        return None
    if kind is dict:
        return lambda value: (value.copy(), {})
    if kind in _COLLECTIONS:
        return lambda value: (list(value), {})
    if kind is FunctionType:
        return lambda value: (None, _captured(value))
    if kind is FUNCTOOLS_CACHE:
        return lambda value: (None, _cached(value))
    if issubclass(kind, type):
        return lambda value: (None, _of_class(value))
    if issubclass(kind, logging.Logger):
        return lambda value: (None, {name: each for name, each in _dict_of(value).items() if name not in _OF_A_LOGGER})
    if package_of(home_of(kind)) in _RUNNERS:
        # But for a fixture's function, and what `pytest.raises` has caught.
        return lambda value: (None, {k: v for k, v in _dict_of(value).items() if k in ("__wrapped__", "_excinfo")})
    bases = type.__getattribute__(kind, "__mro__")
    slots = {name: slot for base in bases for name, slot in vars(base).items() if type(slot) is MemberDescriptorType}
    slots |= {name: vars(BaseException)[name] for name in _OF_AN_ERROR if BaseException in bases}
    return functools.partial(_of_instance, next((each for each in (dict, *_COLLECTIONS) if each in bases), None), slots)


def is_a_hook(kind: type) -> bool:
    """The harness itself hangs these on the user's futures and triggers."""
    return kind is Trigger or home_of(kind) == uncaught_exceptions.__name__


def is_machinery(kind: type) -> bool:
    """The harness's working parts lead to all of the run. Its records, errors and job kinds only carry data."""
    home = home_of(kind)
    if package_of(home) != HARNESS or issubclass(kind, type):
        return home == "kubernetes.client.api_client"
    carries = issubclass(kind, tuple | BaseException) or home.startswith(
        ("harness.jobs", "harness.controllers.python.reconciler")
    )
    return not is_a_hook(kind) and not (carries or "__dataclass_fields__" in vars(kind))


def _of_instance(base: Any, slots: dict[str, Any], value: Any) -> tuple[Items, Attributes]:
    items: Items = None
    with suppress(RuntimeError):  # Another thread is changing it.
        items = dict(dict.items(value)) if base is dict else list(base.__iter__(value)) if base else None
    own = _dict_of(value)
    attributes = {**own, **_hidden_in(value), "__class__": type(value)}
    for name, slot in slots.items():
        with suppress(AttributeError):
            if name not in ("__dict__", "__weakref__"):
                attributes[name] = slot.__get__(value)
    if not base:
        # Whatever else it is made of, as a frame, a generator or an iterator is.
        named = {id(own), *map(id, attributes.values())}
        rest = [each for each in gc.get_referents(value) if id(each) not in named]
        if issubclass(type(value), threading.local):
            rest = [each for part in rest if type(part) is dict for each in list(part.values()) if each is not own]
        attributes |= {f"<part {number}>": each for number, each in enumerate(rest)}
    return items, attributes


def _dict_of(value: object) -> Attributes:
    kind = type(value)
    base: Any = threading.local if issubclass(kind, threading.local) else object
    with suppress(AttributeError, TypeError):
        if type(own := base.__getattribute__(value, "__dict__")) is dict:
            return own
    return {}


def _hidden_in(value: Any) -> Attributes:
    """What the garbage collector is not told of, or has no name for."""
    kind = type(value)
    with suppress(ValueError, ReferenceError, AttributeError):  # It is closed, or dead.
        if kind is contextvars.ContextVar:
            return {"get()": value.get(None)}
        # Only a frame that has finished refers to its code. Reading a running one's variables would disturb it.
        if kind is FrameType and any(each is value.f_code for each in gc.get_referents(value)):
            if not value.f_code.co_flags & inspect.CO_OPTIMIZED:
                return {}  # A module's, whose variables are its globals.
            return {f"<local {name}>": each for name, each in value.f_locals.items()}
        if issubclass(kind, bytearray):
            return {"<content>": bytes(memoryview(value))}
        for buffer in (io.StringIO, io.BytesIO):
            if issubclass(kind, buffer):
                return {"getvalue()": buffer.getvalue(value)}
        if kind in weakref.ProxyTypes:
            return {"<weakly>": value.__sizeof__.__self__}
        # Libraries note classes in this way, as `singledispatch` does, whoever has defined them.
        if issubclass(kind, weakref.ref) and not issubclass(type(target := weakref.ref.__call__(value)), type):
            return {"<weakly>": target}
    return {}


def _of_class(kind: type) -> Attributes:
    members = dict(type.__getattribute__(kind, "__dict__"))
    bases = {f"<base {number}>": each for number, each in enumerate(type.__getattribute__(kind, "__bases__"))}
    return {**members, **bases, "__class__": type(kind)}


def _cached(function: Any) -> Attributes:
    own = vars(function)
    kept = [each for each in gc.get_referents(function) if each is not own and each is not own.get("__wrapped__")]
    return {**own, IN_A_CACHE: tuple(each for each in kept if not isinstance(each, type | ModuleType))}


def _captured(function: FunctionType) -> Attributes:
    code = function.__code__
    found = vars(function).copy()
    if function.__defaults__ or function.__kwdefaults__:
        names = reversed(code.co_varnames[: code.co_argcount])
        defaults = dict(zip(names, reversed(function.__defaults__ or ()), strict=False))
        found |= {f"<default {name}>": each for name, each in (defaults | (function.__kwdefaults__ or {})).items()}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            found[f"<closure {name}>"] = cell.cell_contents
    return found
