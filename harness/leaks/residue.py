"""What a test has left in the globals of the user's code."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any

from harness.leaks.belongings import Belongings
from harness.leaks.containers import CONTAINERS, change_in, contents
from harness.leaks.findings import Finding
from harness.leaks.scope import Scope
from harness.leaks.walk import Place, walk


class Globals:
    """Remembers how they were, so that only the test that made a change is blamed for it."""

    def __init__(self, scope: Scope, *, compares: bool = True) -> None:
        self._scope = scope
        self._compares = compares
        self._modules: set[str] = set()
        self._texts: set[str] = set()
        # This keeps the containers alive, so that no id is used again.
        self._contents: dict[int, tuple[object, Any]] = {}
        self._paths: dict[str, object] = {}
        self.remember()

    def remember(self) -> None:
        """Take in the modules that have come into scope since the last call."""
        modules = self._scope.modules()
        fresh = [name for name in modules if name not in self._modules]
        self._modules.update(fresh)
        for place in walk(modules, of=fresh):
            self._paths[place.path] = value = place.value
            if _is_text(value):
                self._texts.add(str(value))
            elif _is_users_container(place) and id(value) not in self._contents:
                self._contents[id(value)] = value, contents(value)

    @contextmanager
    def excusing(self) -> Iterator[None]:
        """A container that changes within the block is not compared in this test."""
        before = Globals(self._scope)
        try:
            yield
        finally:
            for place in walk(self._scope.modules()):
                rebound = place.value is not before._paths.get(place.path)
                if rebound or (_is_users_container(place) and before._change_at(place, Belongings())):
                    self._contents.pop(id(place.value), None)
                    self._paths[place.path] = place.value

    def residue(self, belongings: Belongings) -> Iterator[Finding]:
        held: dict[str, str] = {}
        changed: dict[str, str] = {}
        for place in walk(self._scope.modules()):
            path, value = place.path, place.value
            if what := self._held_at(place, belongings):
                if not any(each in held for each in _ancestors(path)):
                    held[path] = what
            elif self._compares and _is_users_container(place) and (change := self._change_at(place, belongings)):
                changed[path + change[0]] = change[1]
            elif type(value) is str and self._was_set_to_a_name(place, belongings):
                changed[path] = f"was set to {value!r}"
        explained = {*held, *(each for path in held for each in _ancestors(path))}
        yield from (Finding(f"{path} still holds {what}", [path]) for path, what in held.items())
        yield from (Finding(f"{path} {how}", [path]) for path, how in changed.items() if path not in explained)

    def _held_at(self, place: Place, belongings: Belongings) -> str | None:
        # An object that outlives a rewind, such as a built-in namespace, has the same uid in every test.
        return None if _is_text(place.value) and str(place.value) in self._texts else belongings.describe(place.value)

    def _was_set_to_a_name(self, place: Place, belongings: Belongings) -> bool:
        """As by `global current; current = client.cluster`."""
        if not self._compares or place.value not in belongings.names or place.library_hops:
            return False
        is_variable = "[" not in place.path and "<" not in place.path
        old = self._paths.get(place.path)
        was_seen = place.module in self._modules and place.path.count(".") <= place.module.count(".") + 2
        return is_variable and was_seen and not (type(old) is str and old == place.value)

    def _change_at(self, place: Place, belongings: Belongings) -> tuple[str, str] | None:
        # A global that was bound to a new container is compared with the one that it held.
        entry = self._contents.get(id(place.value)) or self._contents.get(id(self._paths.get(place.path)))
        return change_in(place.value, entry[1], belongings.names) if entry else None


def _is_text(value: object) -> bool:
    return type(value) is str or issubclass(type(value), PurePath)


def _is_users_container(place: Place) -> bool:
    return not place.library_hops and issubclass(type(place.value), CONTAINERS)


def _ancestors(path: str) -> Iterator[str]:
    return (path[:end] for end, character in enumerate(path) if character in ".[<")
