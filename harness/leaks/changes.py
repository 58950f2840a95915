"""How an object differs from what it was, and whether that is more than a table being filled or a count going up."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from operator import is_
from typing import Any, Literal, NamedTuple

from harness.leaks.referents import NUMBERS
from harness.leaks.walk import KEY, Place, label, step_to_attribute

ABSENT = object()
_PLAIN = NUMBERS | {str, bytes}


class Arrival(NamedTuple):
    """Something that an object did not hold before."""

    holder: Place
    role: Literal["entry", "key", "item", "attribute"]
    key: Any
    """The dict's key, the item's number or the attribute's name."""
    value: Any
    old: Any = ABSENT

    @property
    def step(self) -> str:
        if self.role == "item":
            return self.holder.step_to_item(self.key)
        if self.role == "attribute":
            return step_to_attribute(self.key)
        return KEY if self.role == "key" else f"[{label(self.key)}]"

    @property
    def path(self) -> str:
        return self.holder.path + self.step


def is_unchanged(before: Place, after: Place) -> bool:
    return _identical(before.attributes, after.attributes) and _identical(before.items, after.items)


def arrivals(before: Place | None, after: Place) -> Iterator[Arrival]:
    items, attributes = (before.items, before.attributes) if before else (None, {})
    if isinstance(after.items, dict):
        for key, value in after.items.items():
            old = items.get(key, ABSENT) if isinstance(items, dict) else ABSENT
            if not _same(old, value):
                yield Arrival(after, "entry", key, value, old)
            if old is ABSENT:
                yield Arrival(after, "key", key, key)
    elif after.items:
        earlier = items if isinstance(items, list) else []
        known = set(map(id, earlier))
        for number, value in enumerate(after.items):
            old = earlier[number] if number < len(earlier) else ABSENT
            if id(value) not in known and not _same(old, value):
                yield Arrival(after, "item", number, value, old)
    for name, value in after.attributes.items():
        if not _same(old := attributes.get(name, ABSENT), value):
            yield Arrival(after, "attribute", name, value, old)


def change_in(before: Place, after: Place, is_name: Callable[[object], bool]) -> tuple[str, str] | None:
    """The step to an entry of a container that is now state, and what happened to it."""
    old, new, kind = before.items, after.items, type(after.value)
    if isinstance(old, dict) and isinstance(new, dict):
        return _change_in_dict(old, new, is_name)
    if not (isinstance(old, list) and isinstance(new, list) and issubclass(kind, list | deque | set)):
        return None
    if issubclass(kind, set):
        if lost := set(old) - set(new):
            return "", f"lost {min(map(label, lost))}"
        return ("", f"gained {label(gained[0])}") if _is_a_note(gained := list(set(new) - set(old))) else None
    if len(new) < len(old) or _is_a_note(new[len(old) :]):
        return "", growth(before, after)
    return next(((f"[{n}]", "was replaced") for n, each in enumerate(old) if _is_overwritten(each, new[n])), None)


def growth(before: Place, after: Place) -> str:
    return f"went from {len(before.items or ())} to {len(after.items or ())} items"


def _change_in_dict(old: Any, new: Any, is_name: Callable[[object], bool]) -> tuple[str, str] | None:
    for key, value in old.items():
        if key not in new or _is_overwritten(value, new[key]):
            return f"[{label(key)}]", "was replaced" if key in new else "was removed"
    added = [(key, value) for key, value in new.items() if key not in old]
    if len(added) == 1 and type((entry := added[0])[0]) is str:
        key, value = entry
        # A flag, or a note on one of the test's objects. A memo's result is made of its key.
        if type(value) is bool or (is_name(key) and type(value) in _PLAIN and key not in str(value)):
            return f"[{label(key)}]", "was added"
    return None


def _is_a_note(added: list[Any]) -> bool:
    """One plain value, however often, is a record of what happened and no table. A float is a measurement."""
    return all(type(each) in _PLAIN - {float} for each in added) and len(set(added)) == 1


def _is_overwritten(old: object, new: Any) -> bool:
    counts_up = type(old) in (int, float) and type(new) in (int, float) and new > old
    # A container that takes the place of another is compared with that one.
    succeeds = type(old) is type(new) and type(new) in (dict, list, set, deque)
    return not (_same(old, new) or old is None or counts_up or succeeds)


def _same(old: object, new: object) -> bool:
    return old is new or (type(old) is type(new) and type(old) in _PLAIN and old == new)


def _identical(old: Iterable[Any] | None, new: Any) -> bool:
    if not old or not new:
        return not old and not new
    same_values = not isinstance(old, dict) or (isinstance(new, dict) and all(map(is_, old.values(), new.values())))
    return len(old) == len(new) and all(map(is_, old, new)) and same_values  # type: ignore[arg-type]
