"""Everything that can be reached from the globals of the user's modules, as it is at one moment."""

import builtins
import logging
import os
import sys
from collections import deque
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from harness.leaks.literals import Literals
from harness.leaks.referents import FUNCTOOLS_CACHE, NUMBERS, Attributes, Items, Reader, reader_for
from harness.leaks.scope import Namespace, Scope, home_of, namespace_of

MOST_PER_GLOBAL = 2_000_000
"""Containers and other objects that are entered below one global. Strings and numbers do not count."""
KEY = "<key>"
_PLAIN = NUMBERS | {str, bytes}
_HEAP_TYPE = 1 << 9
_CODE = (FunctionType, FUNCTOOLS_CACHE, type)
_TRANSPARENT = (dict, list, tuple, deque, set, frozenset, SimpleNamespace, staticmethod, classmethod)
# The interpreter's and pytest's own notes in a module.
_BOOKKEEPING = ("__builtins__", "__loader__", "__spec__", "__warningregistry__", "__path__", "__cached__")
_OF_SYS = ("modules", "meta_path", "path_importer_cache", "last_exc", "last_value", "last_traceback")


@dataclass(slots=True)
class Place:
    """An object, with a shallow copy of what it holds."""

    value: Any
    parent: "Place | None"
    name: str
    """Only for one with no parent."""
    items: Items
    attributes: Attributes
    is_users: bool
    """Whether the user's code keeps it, and not a library's object for its own ends."""
    _steps: dict[int, str] | None = None

    @property
    def path(self) -> str:
        steps, place = [], self
        while place.parent:
            steps.append(place.parent.step_to(place.value))
            place = place.parent
        if len(steps) > 40:
            steps[20:-20] = ["<...>"]
        return place.name + "".join(reversed(steps))

    def step_to(self, child: object) -> str:
        if self._steps is None:
            self._steps = {}
            for step, each in self._parts():
                self._steps.setdefault(id(namespace_of(each) or each), step)
        return self._steps.get(id(child), "")

    def step_to_item(self, number: int) -> str:
        return "<member>" if issubclass(type(self.value), set | frozenset) else f"[{number}]"

    def children(self) -> list[Any]:
        values = self.items.values() if isinstance(self.items, dict) else ()
        return [*values, *(self.items or ()), *self.attributes.values()]

    def _parts(self) -> Iterator[tuple[str, Any]]:
        if isinstance(self.items, dict):
            yield from ((f"[{label(key)}]", each) for key, each in self.items.items())
            yield from ((KEY, key) for key in self.items)
        else:
            yield from ((self.step_to_item(number), each) for number, each in enumerate(self.items or ()))
        yield from ((step_to_attribute(name), each) for name, each in self.attributes.items())


def step_to_attribute(name: object) -> str:
    return str(name) if str(name)[:1] in "<" else f".{name}"


def label(key: object) -> str:
    if type(key) in _PLAIN:
        return repr(key)[:80]
    if issubclass(type(key), tuple):
        return f"({', '.join(map(label, islice(tuple.__iter__(key), 5)))})"  # type: ignore[arg-type]
    return f"<{type(key).__name__}>"


class Walk:
    """A library's modules, classes and functions are entered only by the names that the user's code uses."""

    def __init__(self, scope: Scope, literals: Literals, *, known: Container[int] = ()) -> None:
        """What is `known`, by id, is not entered."""
        self.places: dict[int, Place] = {}
        """By the id of the object, or of a module's globals. Parents come before their children."""
        self.cut_short: list[Place] = []
        self._scope = scope
        self._literals = literals
        self._known = known
        self._passed = {id(each): each for each in (sys.modules, vars(builtins), os.environ, os.environb)}
        self._readers: dict[int, Reader | None] = {}
        self._owned: dict[str, bool] = {}
        self._libraries: list[tuple[str, Any]] = [("builtins", vars(builtins))]

    def from_modules(self, modules: Mapping[str, Namespace]) -> "Walk":
        for home in [self._enter_module(name, each) for name, each in modules.items() if id(each) not in self.places]:
            own = [each for name, each in home.attributes.items() if not _is_imported(name, each, home.value, modules)]
            self._descend(home, own)
        return self

    def from_object(self, name: str, value: object) -> "Walk":
        self._descend(self._add(Place(None, None, name, None, {"": value}, True)), [value])
        return self

    def into_libraries(self, earlier: Mapping[int, Place] | None = None) -> "Walk":
        """What is private to a library is entered only if it has been set since the `earlier` walk."""
        words = self._literals.words
        # A module that is imported inside a function is in no global.
        for name in sorted(sys.modules.keys() & words):
            self._enter(sys.modules.get(name), Place(None, None, name, None, {}, False))
        for name, library in self._libraries:
            members = dict(library if type(library) is dict else _read(library, "__dict__"))
            used = {key: members[key] for key in sorted(members.keys() & words) if not _is_bookkeeping(name, key)}
            if library is vars(logging):
                loggers = {"": logging.root, **logging.root.manager.loggerDict}.items()
                used |= {f"getLogger({key!r})": each for key, each in loggers if _is_fitted(each)}
            root = self._add(Place(library, None, name, None, members | used if earlier is None else used, False))
            before = root if earlier is None else earlier.get(id(library))
            known = before.attributes if before else {}
            self._descend(root, [each for key, each in used.items() if key[:1] != "_" or known.get(key) is not each])
        return self

    def _add(self, place: Place) -> Place:
        self.places[id(place.value)] = place
        return place

    def _enter_module(self, name: str, namespace: Namespace, parent: Place | None = None) -> Place:
        attributes = {key: each for key, each in self._scope.variables_of(namespace).items() if key not in _BOOKKEEPING}
        return self._add(Place(namespace, parent, name, None, attributes, True))

    def _descend(self, root: Place, values: Iterable[object]) -> None:
        # All of them first, so that a global is not named by a longer path through another.
        for top in [place for each in values if (place := self._enter(each, root))]:
            waiting, limit = deque([top]), len(self.places) + MOST_PER_GLOBAL
            while waiting and len(self.places) <= limit:
                place = waiting.popleft()
                for each in place.children():
                    if type(each) not in _PLAIN and (entered := self._enter(each, place)):
                        waiting.append(entered)
            if waiting:
                self.cut_short.append(top)

    def _enter(self, value: Any, parent: Place) -> Place | None:
        kind = type(value)
        if self._has_met(value):
            return None
        if issubclass(kind, ModuleType):
            return self._enter_namespace(namespace_of(value), parent)
        if kind is dict and "__builtins__" in value:
            return self._enter_namespace(value, parent)
        if id(kind) not in self._readers:
            self._readers[id(kind)] = reader_for(kind)
        if not (read := self._readers[id(kind)]):
            return None
        if kind is dict or kind is list or kind is tuple:
            is_users = parent.is_users
        elif kind is FunctionType and self._owns_function(value):
            self._literals.note(value.__code__, value.__doc__)
            is_users = True
        elif issubclass(kind, _CODE) and (name := self._name_in_library(value)):
            self._passed[id(value)] = value
            if parent.is_users or issubclass(kind, type):
                self._libraries.append((name, value))
            return None
        else:
            is_own = kind is not FunctionType and self._owns(home_of(value))
            is_users = is_own or (parent.is_users and issubclass(kind, _TRANSPARENT))
        place = Place(value, parent, "", *read(value), is_users)
        if kind is FunctionType and is_users:
            place.attributes["__globals__"] = value.__globals__
        return self._add(place)

    def _has_met(self, value: object) -> bool:
        return (identity := id(value)) in self.places or identity in self._passed or identity in self._known

    def _enter_namespace(self, namespace: Namespace, parent: Place) -> Place | None:
        if self._has_met(namespace):
            return None
        name = str(namespace.get("__name__"))
        if self._scope.owns_namespace(namespace):
            self._owned.setdefault(name, True)
            return self._enter_module(name, namespace, parent)
        self._passed[id(namespace)] = namespace
        self._libraries.append((name, namespace))
        return None

    def _owns(self, module: str) -> bool:
        if module not in self._owned:
            self._owned[module] = self._scope.owns(module)
        return self._owned[module]

    def _owns_function(self, function: FunctionType) -> bool:
        # A library's decorator gives its wrapper the module of the user's function, but not its globals.
        namespace = function.__globals__
        name = str(namespace.get("__name__"))
        return self._owns(name) if name in sys.modules else self._scope.owns_namespace(namespace)

    def _name_in_library(self, code: Any) -> str | None:
        """Unless it was made for the user, as a wrapper or a mock's class is."""
        home, name = str(_read(code, "__module__")), _read(code, "__name__")
        is_built_in = issubclass(type(code), type) and not _read(code, "__flags__") & _HEAP_TYPE
        if is_built_in or (not self._owns(home) and namespace_of(sys.modules.get(home)).get(name) is code):
            return f"{home}.{name}"
        return None


def _read(code: Any, name: str) -> Any:
    """Of a class or a function, without running a metaclass's code."""
    return type.__getattribute__(code, name) if issubclass(type(code), type) else getattr(code, name, "")


def _is_bookkeeping(library: str, name: str) -> bool:
    return name in _BOOKKEEPING or (library == "sys" and name in _OF_SYS)


def _is_fitted(logger: object) -> bool:
    return isinstance(logger, logging.Logger) and bool(logger.handlers or logger.filters)


def _is_imported(name: str, value: Any, namespace: Namespace, modules: Mapping[str, Namespace]) -> bool:
    """A class or function is named by the module that defines it."""
    if not issubclass(type(value), _CODE):
        return False
    home = modules.get(str(getattr(value, "__module__", "")) if type(value) is FUNCTOOLS_CACHE else home_of(value), {})
    return home is not namespace and home.get(name) is value
