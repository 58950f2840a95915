"""Everything that can be reached from the globals of the user's modules, each with its path.

Objects are read through their base types, so that no property, `__getattr__` or `__repr__` of theirs is run.
"""

import contextvars
import functools
import gc
import logging
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from types import BuiltinMethodType, FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from harness.leaks.scope import HARNESS, home_of, package_of

MOST_PER_GLOBAL = 5_000
"""Objects looked at below one global, nearest first. A huge table of constants must not slow every test."""
_MOST_LIBRARY_HOPS = 3
_SCALARS = frozenset({int, float, bool, complex, bytes, type(None)})
_SEQUENCES = (list, tuple, deque)
_OPAQUE = (ModuleType, logging.Logger, logging.Handler, threading.Thread)
_FUNCTOOLS_CACHE = type(functools.cache(len))
# What these keep changes in every test, and is nobody's leak.
_RUNNERS = ("_pytest", "pluggy", "hypothesis")


class Place(NamedTuple):
    path: str
    value: Any
    library_hops: int
    """How many objects of libraries lie between the user's code and this one."""
    module: str
    """Whose global it was reached from."""


def walk(modules: Mapping[str, ModuleType], *, of: Iterable[str] | None = None) -> Iterator[Place]:
    """From the globals of `modules`, or only of those named by `of`."""
    return walk_from(_globals(modules, modules if of is None else of), modules)


def walk_from(roots: Iterable[tuple[str, object]], modules: Mapping[str, ModuleType]) -> Iterator[Place]:
    """Strings and the harness's objects are given wherever they are held, and anything else once."""
    seen: dict[int, object] = {id(each): each for each in (sys.modules, sys.path, sys.meta_path, sys.argv)}
    for path, root in roots:
        waiting, budget = deque([Place(path, root, 0, path.rpartition(".")[0])]), MOST_PER_GLOBAL
        while waiting:
            place = waiting.popleft()
            value = place.value
            if type(value) is str or _is_harness_object(value):
                yield place
            elif type(value) not in _SCALARS and id(value) not in seen:
                seen[id(value)] = value
                yield place
                hops = _hops_below(place, modules)
                for step, child in islice(_children(value, modules), budget) if hops <= _MOST_LIBRARY_HOPS else ():
                    budget -= 1
                    waiting.append(Place(place.path + step, child, hops, place.module))


def _is_harness_object(value: object) -> bool:
    kind = type(value)
    home = str(kind.__module__)
    # Watches, webhooks and keys only carry what the user put into them.
    carries = home == "harness.runtime.reconciler" or issubclass(kind, tuple)
    return (package_of(home) == HARNESS and not carries) or home == "kubernetes.client.api_client"


def label(key: object) -> str:
    if type(key) in _SCALARS or type(key) is str:
        return repr(key)[:80]
    if issubclass(type(key), tuple):
        return f"({', '.join(map(label, islice(tuple.__iter__(key), 5)))})"  # type: ignore[arg-type]
    return f"<{type(key).__name__}>"


def _globals(modules: Mapping[str, ModuleType], names: Iterable[str]) -> Iterator[tuple[str, object]]:
    for module_name in names:
        for name, value in vars(modules[module_name]).copy().items():
            is_code = type(value) in (FunctionType, _FUNCTOOLS_CACHE) or issubclass(type(value), type)
            home = getattr(value, "__module__", None) if is_code else None
            imported = home != module_name and home in modules and vars(modules[str(home)]).get(name) is value
            if not imported and not name.startswith(("__", "@")):
                yield f"{module_name}.{name}", value


def _hops_below(place: Place, modules: Mapping[str, ModuleType]) -> int:
    kind = type(place.value)
    # A library's decorator gives its wrapper the module of the user's function, but not its globals.
    home = place.value.__globals__.get("__name__") if kind is FunctionType else home_of(place.value)
    if home in modules:
        return 0
    plain = issubclass(kind, (dict, set, frozenset, *_SEQUENCES, SimpleNamespace, staticmethod, classmethod))
    return place.library_hops + (not plain)


def _children(value: Any, modules: Mapping[str, ModuleType]) -> Iterator[tuple[str, object]]:
    kind = type(value)
    if issubclass(kind, _OPAQUE) or package_of(str(kind.__module__)) in _RUNNERS:
        return
    if issubclass(kind, type):
        if home_of(value) in modules:
            members = vars(value).copy().items()
            yield from ((f".{name}", each) for name, each in members if not name.startswith("__") or callable(each))
        return
    if kind is FunctionType:
        yield from _captured(value)
    elif kind is _FUNCTOOLS_CACHE:
        yield "", value.__wrapped__
        yield from (("<functools cache>", each) for each in gc.get_referents(value) if each is not vars(value))
        return
    elif kind in (MethodType, BuiltinMethodType):
        yield ".__self__", value.__self__
    elif kind in (staticmethod, classmethod):
        yield "", value.__func__
    elif kind is contextvars.ContextVar:
        yield ".get()", value.get(None)
    else:
        yield from _items(value)
        yield from _slots(value)
    with suppress(AttributeError, TypeError):
        base: Any = threading.local if issubclass(kind, threading.local) else object
        attributes = dict(base.__getattribute__(value, "__dict__"))
        yield from ((f".{name}", each) for name, each in attributes.items())


def _items(value: Any) -> Iterator[tuple[str, object]]:
    kind = type(value)
    # Each is copied first, as another thread may be changing it.
    with suppress(RuntimeError):
        if issubclass(kind, dict):
            for key, each in list(islice(dict.items(value), MOST_PER_GLOBAL)):
                if type(each) not in _SCALARS:
                    yield f"[{label(key)}]", each
                if type(key) not in _SCALARS:
                    yield "<key>", key
        for base in (*_SEQUENCES, set, frozenset):
            if issubclass(kind, base):
                members = list(islice(base.__iter__(value), MOST_PER_GLOBAL))
                yield from ((f"[{n}]" if base in _SEQUENCES else "<member>", each) for n, each in enumerate(members))


def _slots(value: object) -> Iterator[tuple[str, object]]:
    for base in type(value).__mro__:
        if "__slots__" in vars(base) or base is functools.partial:
            for name, slot in vars(base).items():
                if type(slot) is MemberDescriptorType:
                    with suppress(AttributeError):
                        yield f".{name}", slot.__get__(value)


def _captured(function: FunctionType) -> Iterator[tuple[str, object]]:
    code = function.__code__
    defaults = zip(reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()), strict=False)
    for name, default in (*defaults, *(function.__kwdefaults__ or {}).items()):
        yield f"<default {name}>", default
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            yield f"<closure {name}>", cell.cell_contents
