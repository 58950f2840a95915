"""Telling a container that holds a test's state from a cache of constants."""

import datetime
import re
from collections import Counter, defaultdict, deque
from collections.abc import Set
from dataclasses import fields
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from logging import Logger
from operator import is_
from pathlib import PurePath
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from harness.leaks.walk import label

CONTAINERS = (dict, list, set, deque, bytearray)
_CONSTANTS = (
    *(int, float, complex, bytes, type(None), Decimal, Fraction, datetime.timedelta, range),
    *(re.Pattern, Enum, PurePath, BuiltinFunctionType, Logger),
)
_DEEPEST_CONSTANT = 8
_ABSENT = object()


def contents(container: Any) -> Any:
    """A shallow copy, as a plain dict, set or list."""
    kind = type(container)
    if issubclass(kind, dict):
        return dict(dict.items(container))
    base: Any = next(each for each in CONTAINERS if issubclass(kind, each))
    return set.copy(container) if base is set else list(base.__iter__(container))


def change_in(container: Any, before: Any, names: Set[str]) -> tuple[str, str] | None:
    """The step to an entry that differs from `before`, and what happened to it. `names` are the test's own."""
    after = contents(container)
    if type(after) is not type(before):
        return "", "was replaced"
    if isinstance(after, dict):
        return _change_in_dict(container, before, after, names)
    if isinstance(after, set):
        gained, lost = {each for each in after - before if not _is_code(each)}, before - after
        return ("", f"{'gained' if gained else 'lost'} {min(map(label, gained or lost))}") if gained or lost else None
    if len(after) > len(before) and all(map(_is_code, after[len(before) :])):
        del after[len(before) :]
    if len(after) != len(before):
        return "", f"went from {len(before)} to {len(after)} items"
    if all(map(is_, before, after)):
        return None
    return next(((f"[{n}]", "was replaced") for n, each in enumerate(after) if not _same(before[n], each)), None)


def _change_in_dict(container: Any, before: Any, after: Any, names: Set[str]) -> tuple[str, str] | None:
    if len(before) == len(after) and all(map(is_, before, after)) and all(map(is_, before.values(), after.values())):
        return None
    tallies = issubclass(type(container), Counter | defaultdict)
    for key, value in after.items():
        if (old := before.get(key, _ABSENT)) is _ABSENT:
            # A flag or a tally is state, though each of its values is a constant.
            if tallies or type(value) is bool or not is_constant((key, value), names):
                return f"[{label(key)}]", "was added"
        elif not _same(old, value):
            return f"[{label(key)}]", "was replaced"
    return next(((f"[{label(key)}]", "was removed") for key in before if key not in after), None)


def _is_code(value: Any) -> bool:
    """Such as a module adds to a registry when it is first imported."""
    return not value.__closure__ if type(value) is FunctionType else issubclass(type(value), type | ModuleType)


def _same(old: object, new: object) -> bool:
    return old is new or (type(old) is type(new) and type(old) in (str, int, float, bytes) and old == new)


def is_constant(value: Any, names: Set[str], depth: int = 0) -> bool:
    """Whether it cannot change, and does not mention one of the test's clusters or objects."""
    kind = type(value)
    if issubclass(kind, str):
        return names.isdisjoint((value, *re.split("[/:@ ]", value)))
    if issubclass(kind, tuple | frozenset):
        return depth < _DEEPEST_CONSTANT and all(is_constant(each, names, depth + 1) for each in value)
    if getattr(getattr(kind, "__dataclass_params__", None), "frozen", False):
        return is_constant(tuple(getattr(value, each.name, None) for each in fields(value)), names, depth)
    return _is_code(value) or issubclass(kind, _CONSTANTS)
