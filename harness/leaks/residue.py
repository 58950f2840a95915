"""What a test has left in the globals of the user's code."""

import builtins
import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

from harness.leaks import walk
from harness.leaks.changes import ABSENT, is_unchanged
from harness.leaks.data_origins import Origins
from harness.leaks.findings import Finding
from harness.leaks.literals import Literals
from harness.leaks.owned_objects import OwnedObjects
from harness.leaks.scope import Scope, namespace_of
from harness.leaks.search import Search
from harness.leaks.stack import users_frame
from harness.leaks.walk import Place, Walk


class Globals:
    """Remembers how they were, so that only the test that made a change is blamed for it."""

    def __init__(self, scope: Scope, literals: Literals) -> None:
        self._scope = scope
        self._literals = literals
        literals.files.clear()
        # These keep their objects alive, so that no id is used again.
        self._before = self._walk().places
        self._excused: dict[int, Place] = {}
        """How an import or a wider fixture has left things. That excuses all but what is certainly the test's."""

    def remember(self) -> None:
        """Take in the modules that have come into scope since the last call."""
        known = {*self._before, *self._excused}
        if fresh := {name: each for name, each in self._scope.modules().items() if id(each) not in known}:
            self._before = Walk(self._scope, self._literals, known=known).from_modules(fresh).places | self._before

    def wrappers(self) -> list[tuple[object, str, object]]:
        """What a module holds once it is imported is its constants, and so is what the code parses from a file."""
        execute, open_file = SourceFileLoader.exec_module, io.open
        scope, files = self._scope, self._literals.files  # A library that is imported now may keep its `open`.

        def noting_import(loader: SourceFileLoader, module: ModuleType) -> None:
            execute(loader, module)
            if self._scope.owns_namespace(namespace := namespace_of(module)):
                known = {*self._before, *self._excused} - {id(namespace)}
                found = Walk(self._scope, self._literals, known=known).from_modules({loader.name: namespace}).places
                self._excused.update({key: each for key, each in found.items() if key not in known})

        def noting_open(file: Any, *args: Any, **kwargs: Any) -> Any:
            opened = open_file(file, *args, **kwargs)
            if not isinstance(file, int) and users_frame(scope, through_harness=False):
                files.add(os.path.abspath(os.fsdecode(file)))
            return opened

        return [
            (SourceFileLoader, "exec_module", noting_import),
            *((each, "open", noting_open) for each in (io, builtins)),
        ]

    @contextmanager
    def excusing(self) -> Iterator[None]:
        """What changes within the block is not the test's doing."""
        start = self._walk(self._before).places
        try:
            yield
        finally:
            for key, now in self._walk(self._before).places.items():
                if key not in start:
                    self._excused[key] = now
                elif not is_unchanged(then := start[key], now):
                    earlier = self._excused.get(key) or self._before.get(key) or replace(now, items=None, attributes={})
                    attributes = _with_changes(earlier.attributes, then.attributes, now.attributes)
                    items = _with_changes(earlier.items, then.items, now.items)
                    self._excused[key] = replace(now, items=items, attributes=attributes)

    def residue(self, owned: OwnedObjects, counts: Callable[[Finding], bool] = bool) -> Iterator[Finding]:
        """Those that `counts` accepts."""
        now, settled = self._walk(self._before), self._before | self._excused
        origins = Origins(owned.traces, self._literals, settled.values())
        yield from Search(now.places, owned, origins, self._scope).findings(self._before, settled, counts)
        for place in now.cut_short:
            how = f"holds more than {walk.MOST_PER_GLOBAL:,} objects, so the search of it was cut short"
            remedy = "load it in a fixture, or if it cannot hold a test's data, allow it"
            if counts(finding := Finding(f"{place.path} {how}; {remedy}", [place.path])):
                yield finding

    def _walk(self, earlier: dict[int, Place] | None = None) -> Walk:
        return Walk(self._scope, self._literals).from_modules(self._scope.modules()).into_libraries(earlier)


def _with_changes(earlier: Any, then: Any, now: Any) -> Any:
    if not isinstance(now, dict):
        return now
    kept = {key: each for key, each in (earlier or {}).items() if key in now or key not in then}
    return kept | {key: each for key, each in now.items() if then.get(key, ABSENT) is not each}
