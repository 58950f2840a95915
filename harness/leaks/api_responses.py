"""The very objects that a test and its reconcilers were given by their clusters."""

import json
import sys
from collections import deque
from collections.abc import Callable
from typing import Any

import orjson

_CLIENTS = ("harness.kube.", "harness.controllers.python.", "kubernetes.")
# Of the first, and of the latest. What came between is still recognised by what it says.
_MOST_KEPT = 1000


class Answers:
    def __init__(self, is_users_turn: Callable[[], bool]) -> None:
        self._is_users_turn = is_users_turn
        self._first: list[object] = []
        self._latest: deque[object] = deque(maxlen=_MOST_KEPT)

    def wrappers(self) -> list[tuple[object, str, object]]:
        """Answers, watch events, cached reads and admission requests all come out of one of these."""

        def noting(parse: Callable[..., Any]) -> Callable[..., Any]:
            def wrapper(*args: Any, **kwargs: Any) -> Any:
                parsed = parse(*args, **kwargs)
                if self._is_users_turn() and str(sys._getframe(1).f_globals.get("__name__")).startswith(_CLIENTS):
                    (self._first if len(self._first) < _MOST_KEPT else self._latest).append(parsed)
                return parsed

            return wrapper

        return [(each, "loads", noting(each.loads)) for each in (json, orjson)]

    def take(self) -> list[object]:
        taken, self._first = [*self._first, *self._latest], []
        self._latest.clear()
        return taken
